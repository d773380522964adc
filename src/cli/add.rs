use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::run::Request;
use super::{Common, open_store, output};
use crate::config::Settings;
use crate::daemon;
use crate::engine::{NewRun, enqueue_member};
use crate::error::{Error, Result};
use crate::run::Run;
use crate::text::{counted, read_input_up_to};

const NO_DAEMON: &str = "No daemon is running; `loopwright daemon` starts one.";

#[derive(Args)]
pub struct Add {
    #[command(flatten)]
    request: Request,
    /// Clone this repository, work in a private copy and push the run's branch to it; may be repeated
    #[arg(long, value_name = "URL", group = "copied", conflicts_with_all = ["continues", "issue"])]
    repo: Vec<String>,
    /// The same for each repository in this file, one on each line
    #[arg(long, value_name = "FILE", group = "copied", conflicts_with_all = ["continues", "issue"])]
    repos: Option<PathBuf>,
}

impl Add {
    pub fn execute(self, common: &Common) -> Result<()> {
        let settings = common.settings()?;
        let new = self.request.read(&settings)?;
        if !self.repo.is_empty() || self.repos.is_some() {
            let list = self.repos.map(|file| read_input_up_to(&file, 16)).transpose()?.unwrap_or_default();
            let listed = list.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
            let repositories: Vec<String> = self.repo.into_iter().chain(listed.map(str::to_owned)).collect();
            return add_batch(common, &settings, new, &repositories);
        }
        let (store, run) = new.enqueue(&settings)?;
        let is_up = daemon::is_up(&store);
        if common.json {
            output::print_json(&json!({"run": run.id, "status": run.status, "daemon": is_up}));
        } else {
            output::print(&format!("Queued run {} in {}.", run.id, run.workspace.display()));
        }
        if !is_up {
            output::progress(NO_DAEMON);
        }
        Ok(())
    }
}

fn add_batch(common: &Common, settings: &Settings, new: NewRun, repositories: &[String]) -> Result<()> {
    let runs = new.into_batch(settings, repositories, settings.config.queue.address.is_some())?;
    let (queue, store, secrets) = (common.shared_queue()?, open_store()?, settings.secrets());
    let batch = runs.iter().find_map(|run| Some(run.batch.as_ref()?.id.as_str())).unwrap_or_default();
    let repository = |run: &Run| run.batch.as_ref().map(|batch| batch.repository.clone()).unwrap_or_default();
    for (done, run) in runs.iter().enumerate() {
        let added = match &queue {
            Some(queue) => queue.add(secrets.redact_within(run.clone())),
            None => enqueue_member(&store, run.clone()),
        };
        added.map_err(|error| match done {
            0 => error,
            _ => Error {
                message: format!("only the first {done} of {} are queued, as {batch}: {error}", runs.len()),
                ..error
            }
            .hint(format!("add the rest, from {} on, unless `loopwright status` lists that", repository(run))),
        })?;
    }
    if common.json {
        let each: Vec<_> = runs.iter().map(|run| json!({"run": run.id, "repository": repository(run)})).collect();
        output::print_json(&json!({"batch": batch, "runs": each}));
    } else {
        output::print(&format!("Queued {} as {batch}. `loopwright status` shows them.", counted(runs.len(), "run")));
    }
    let sets_own = common.set.iter().any(|assignment| !assignment.trim_start().starts_with("queue."));
    match queue {
        Some(_) if sets_own || common.model.is_some() || common.base_url.is_some() || common.agent.is_some() => {
            output::warn("workers use their own settings, so --set, --model, --base-url and --agent do not reach them");
        }
        None if !daemon::is_up(&store) => output::progress(NO_DAEMON),
        _ => {}
    }
    Ok(())
}
