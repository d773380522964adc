//! A run's branch, and what the user has since made of the run.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Run, Status, TaskState, TaskStatus};
use crate::error::{Error, Result};

pub const BRANCH_PREFIX: &str = "loopwright/";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    pub branch: String,
    /// What its first commit builds on. `None` in a repository without commits.
    pub base: Option<String>,
    /// Where an isolated run works.
    pub copy: Option<PathBuf>,
    /// Where the branch stood when this run took it over from another.
    pub start: Option<String>,
    pub merging: Option<Merging>,
}

/// The run makes its branch fit another commit. Its base is the two merged, with any conflicts marked.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Merging {
    pub commit: String,
    /// What the user calls that commit.
    pub name: String,
    /// From the repository's top.
    pub conflicts: Vec<String>,
    /// The merge commit, once the run has made it.
    pub result: Option<String>,
}

/// Why a run asks no more of the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fate {
    Merged { into: String, commit: String },
    Discarded,
    Continued { by: String },
}

impl std::fmt::Display for Fate {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Merged { into, commit } => write!(formatter, "merged into {into} as {commit:.10}"),
            Self::Discarded => write!(formatter, "discarded"),
            Self::Continued { by } => write!(formatter, "continued by run {by}"),
        }
    }
}

/// The runs on one branch share a copy, since what is installed in it holds its path.
pub fn copy_name(branch: &str) -> &str {
    branch.trim_start_matches(BRANCH_PREFIX)
}

impl Run {
    /// The folder that it works in.
    pub fn root(&self) -> &Path {
        self.delivery.as_ref().and_then(|delivery| delivery.copy.as_deref()).unwrap_or(&self.workspace)
    }

    pub fn copy_name(&self) -> &str {
        self.delivery.as_ref().map_or(&self.id, |delivery| copy_name(&delivery.branch))
    }

    /// The branch, while that holds something.
    pub fn branch(&self) -> Option<&str> {
        let has_commit = |state: &TaskState| state.commit.is_some() && state.status == TaskStatus::Done;
        let delivery = self.delivery.as_ref().filter(|_| self.fate != Some(Fate::Discarded))?;
        (delivery.start.is_some() || self.states().any(has_commit)).then_some(&delivery.branch)
    }

    /// The last commit that it put on its branch or found there.
    pub fn tip(&self) -> Option<&str> {
        let delivery = self.delivery.as_ref()?;
        let own = match &delivery.merging {
            Some(merging) => merging.result.as_deref(),
            None => self.last_commit(),
        };
        own.or(delivery.start.as_deref())
    }

    /// Whether it has moved its branch on from where it found it.
    pub fn has_delivered(&self) -> bool {
        self.tip() != self.delivery.as_ref().and_then(|delivery| delivery.start.as_deref())
    }

    pub fn last_commit(&self) -> Option<&str> {
        self.landed().into_iter().rev().find_map(|state| state.commit.as_deref())
    }

    /// Ends it, if it has not ended.
    pub fn meet(&mut self, fate: Fate) {
        if !self.status.has_ended() {
            (self.status, self.reason, self.pause) = (Status::Failed, Some(format!("it was {fate}")), None);
            self.journal.take_if(|_| self.options.isolate);
        }
        self.fate = Some(fate);
    }

    pub fn refuse_if_settled(&self) -> Result<()> {
        let Some(fate) = &self.fate else { return Ok(()) };
        let hint = match fate {
            Fate::Continued { .. } => "name that run instead",
            _ => "start a new run",
        };
        Err(Error::usage(format!("run {} was {fate}", self.id)).hint(hint))
    }
}
