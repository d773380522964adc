//! What a list tells of a run.

use std::path::PathBuf;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::run::{CLASH, Evidence, Fate, Membership, Publication, Run, Status, UndoState};
use crate::text::title;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RunSummary {
    pub run: String,
    pub status: Status,
    pub verified: bool,
    pub evidence: Evidence,
    pub objective: String,
    pub workspace: PathBuf,
    pub started: DateTime<Utc>,
    pub tasks_settled: usize,
    pub tasks_total: usize,
    /// Both are 0 where the plan states none.
    #[serde(default)]
    pub criteria_met: usize,
    #[serde(default)]
    pub criteria_total: usize,
    #[serde(default)]
    pub pruned: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unlisted: bool,
    pub job: Option<String>,
    pub resume_after: Option<DateTime<Utc>>,
    #[serde(default)]
    pub awaits_answer: bool,
    pub branch: Option<String>,
    pub fate: Option<Fate>,
    pub undo: Option<UndoState>,
    /// It was to work only on a red check, and found a green one.
    #[serde(default)]
    pub needless: bool,
    pub pull_request: Option<String>,
    #[serde(default)]
    pub owes_push: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<Membership>,
    /// For a run of a batch, what holds it or its push up, or why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl RunSummary {
    pub fn of(run: &Run) -> Self {
        let reason = match &run.publication {
            Some(Publication::Delayed { cause }) => Some(cause.as_str()),
            Some(Publication::Clashing) => Some(CLASH),
            _ => run.reason.as_deref(),
        };
        Self {
            run: run.id.clone(),
            status: run.status,
            verified: run.verified(),
            evidence: run.evidence,
            objective: title(&run.objective, 200),
            workspace: run.workspace.clone(),
            started: run.started,
            tasks_settled: run.states().filter(|state| state.is_settled()).count(),
            tasks_total: run.tasks.len(),
            criteria_met: if run.criteria.are_stated { run.criteria.met() } else { 0 },
            criteria_total: if run.criteria.are_stated { run.criteria.list.len() } else { 0 },
            pruned: run.pruned,
            unlisted: run.unlisted,
            job: run.job.clone(),
            resume_after: run.resume_after(),
            awaits_answer: run.awaits_answer(),
            branch: run.branch().map(str::to_owned),
            fate: run.fate.clone(),
            undo: run.undo_state(),
            needless: run.is_needless(),
            pull_request: run.pull_request_url().map(str::to_owned),
            owes_push: run.owes_push(),
            batch: run.batch.clone(),
            reason: reason.filter(|_| run.batch.is_some()).map(|reason| title(reason, 300)),
        }
    }

    /// Nothing more is to be done for it.
    pub fn is_concluded(&self) -> bool {
        self.status.has_ended() && !self.owes_push
    }
}
