//! What the runs ask of the user: those that wait for them, those that are ready to merge, and those that failed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use chrono::{TimeDelta, Utc};
use serde::Serialize;

use super::asked::Asked;
use super::overview::{as_it_stands, verdict_of};
use crate::error::Result;
use crate::run::{Publication, Run, Status};
use crate::store::{RunSummary, Store};
use crate::text::clip;
use crate::workspace::Repository;

/// A failure that nobody has seen to for so long is only history.
const FAILURES_SHOWN_FOR: TimeDelta = TimeDelta::days(7);
const MAX_ITEMS: usize = 50;

/// Each list is newest first.
#[derive(Default, Serialize)]
pub struct Agenda {
    pub waiting: Vec<AgendaItem>,
    pub ready: Vec<AgendaItem>,
    pub failed: Vec<AgendaItem>,
}

#[derive(Serialize)]
pub struct AgendaItem {
    #[serde(flatten)]
    pub summary: RunSummary,
    /// Its verdict, or why it paused or failed.
    pub account: String,
    pub questions: Vec<Asked>,
    pub assumptions: usize,
    /// Why its job starts no further run.
    pub holds_up: Option<String>,
    /// The command that moves it on, or its pull request.
    pub next: String,
}

impl Agenda {
    /// Without a workspace, that of every one.
    pub fn of(store: &Store, workspace: Option<&Path>) -> Result<Self> {
        let (queue, jobs, unanswered) = (store.queue()?, store.jobs()?, store.unanswered()?);
        let (mut agenda, mut unmerged) = (Self::default(), HashMap::<PathBuf, Vec<String>>::new());
        // A batch has its own table.
        for summary in store.open_runs(workspace)?.into_iter().filter(|summary| summary.batch.is_none()) {
            let summary = as_it_stands(store, summary)?;
            let id = &summary.run;
            let queued = queue.iter().find(|entry| entry.summary.run == *id);
            let job = jobs.iter().find(|job| job.last_run.as_ref() == Some(id));
            let is_asking = unanswered.iter().any(|question| question.run == *id);
            let (list, holds_up) = match summary.status {
                _ if summary.owes_push => (&mut agenda.waiting, None),
                Status::Running if is_asking => (&mut agenda.waiting, None),
                Status::Paused | Status::Planned if queued.is_none_or(|entry| is_asking || !entry.is_answered) => {
                    let holds_up = queued.is_some_and(|entry| entry.job.is_some() && entry.report.is_none());
                    (&mut agenda.waiting, holds_up.then(|| "it starts no run until this one has ended".to_owned()))
                }
                Status::Done => {
                    let branches = unmerged.entry(summary.workspace.clone()).or_insert_with_key(|folder| {
                        Repository::around(folder).map(|repository| repository.unmerged_branches()).unwrap_or_default()
                    });
                    if !summary.branch.as_ref().is_some_and(|branch| branches.contains(branch)) {
                        continue;
                    }
                    (&mut agenda.ready, None)
                }
                Status::Failed => {
                    let rest = job.and_then(|job| job.rest());
                    let is_news =
                        Utc::now() - summary.started < FAILURES_SHOWN_FOR && (summary.job.is_none() || job.is_some());
                    if !is_news && rest.is_none() && summary.branch.is_none() {
                        continue;
                    }
                    (&mut agenda.failed, rest)
                }
                _ => continue,
            };
            if list.len() < MAX_ITEMS || is_asking {
                let run = store.find_run(Some(id), &summary.workspace)?;
                list.push(AgendaItem::of(summary, &run, Asked::of_run(store, &run)?, holds_up));
            }
        }
        Ok(agenda)
    }
}

impl AgendaItem {
    fn of(summary: RunSummary, run: &Run, questions: Vec<Asked>, holds_up: Option<String>) -> Self {
        let next = match (summary.status, questions.first()) {
            (_, Some(asked)) => format!("loopwright answer {} TEXT", asked.question.id),
            _ if summary.owes_push => format!("loopwright resume {}", run.id),
            _ if let Some(url) = run.pull_request_url() => url.to_owned(),
            (Status::Done, _) => format!("loopwright merge {}", run.id),
            (Status::Failed, _) => format!("loopwright run --continue={}", run.id),
            _ => format!("loopwright resume {}", run.id),
        };
        let account = match (summary.status, &run.reason) {
            _ if let Some(Publication::Delayed { cause }) = &run.publication => cause.clone(),
            (Status::Done, _) => verdict_of(run),
            (Status::Planned, _) => "it is planned, and has not begun".to_owned(),
            _ if run.is_stopped() => "it was stopped".to_owned(),
            (_, Some(reason)) => clip(reason, 1500),
            _ if questions.is_empty() => "it was cut short".to_owned(),
            _ => String::new(),
        };
        Self { summary, account, questions, assumptions: run.assumptions.len(), holds_up, next }
    }
}
