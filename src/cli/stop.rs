use clap::Args;
use serde_json::json;

use super::salvage::Salvaged;
use super::{Common, open_store, output};
use crate::daemon;
use crate::engine::true_status;
use crate::error::{Error, Result};
use crate::run::{BATCH_PREFIX, Status};
use crate::store::RunSummary;
use crate::temporal::SharedQueue;
use crate::text::counted;

#[derive(Args)]
pub struct Stop {
    /// A run or a batch [default: the latest run in this workspace]
    run: Option<String>,
}

impl Stop {
    pub fn execute(self, common: &Common) -> Result<()> {
        let salvaged = Salvaged::load(common)?;
        if let Some(batch) = self.run.as_deref().filter(|id| id.starts_with(BATCH_PREFIX)) {
            return stop_batch(common, batch);
        }
        let (run, status) = match common.queue_of(self.run.as_deref())? {
            Some((queue, run)) => {
                let summary = queue.listing(run)?.summary;
                summary.is_concluded().then(|| daemon::refuse_if_ended(run, summary.status)).transpose()?;
                stop_shared(&*queue, &[run.to_owned()])?;
                (run.to_owned(), Status::Paused)
            }
            None => {
                let (store, run) = salvaged.find_run(self.run.as_deref())?;
                let run = daemon::stop(&store, &run)?;
                (run.id, true_status(&store, run.status, &run.workspace))
            }
        };
        if common.json {
            output::print_json(&json!({"run": run, "status": status}));
        } else {
            output::print(&format!("Stopped. `loopwright resume {run}` goes on."));
        }
        Ok(())
    }
}

fn stop_batch(common: &Common, batch: &str) -> Result<()> {
    let store = open_store()?;
    let is_member = |run: &RunSummary| run.batch.as_ref().is_some_and(|it| it.id == batch);
    let mut members: Vec<RunSummary> = store.batch_runs()?.into_iter().filter(is_member).collect();
    let queue = if members.is_empty() { common.shared_queue()? } else { None };
    if let Some(queue) = &queue {
        members = queue.listings()?.into_iter().map(|listing| listing.summary).filter(is_member).collect();
    }
    if members.is_empty() {
        return Err(Error::usage(format!("there is no batch {batch:?}")).hint("`loopwright status --all` lists them"));
    }
    // Temporal would go on trying a push that is owed.
    let is_over = |run: &RunSummary| if queue.is_some() { run.is_concluded() } else { run.status.has_ended() };
    let runs: Vec<String> = members.into_iter().filter(|run| !is_over(run)).map(|run| run.run).collect();
    match queue {
        Some(queue) => stop_shared(&*queue, &runs)?,
        // The newest first, so that the daemon starts no other in the place of one that stops.
        None => runs.iter().rev().try_for_each(|id| {
            let run = store.find_run(Some(id), "".as_ref())?;
            if run.status.has_ended() { Ok(()) } else { daemon::stop(&store, &run).map(drop) }
        })?,
    }
    if common.json {
        output::print_json(&json!({"batch": batch, "stopped": runs}));
    } else {
        output::print(&format!("Stopped {}. `loopwright resume RUN` goes on with one.", counted(runs.len(), "run")));
    }
    Ok(())
}

fn stop_shared(queue: &dyn SharedQueue, runs: &[String]) -> Result<()> {
    if queue.stop(runs)? > 0 {
        output::warn("the server has taken the request, and `status` will show it once a worker has too");
    }
    Ok(())
}
