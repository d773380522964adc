//! What a run sends to its remote: its branch, and perhaps a pull request.

use serde::{Deserialize, Serialize};

use super::Run;

pub const CLASH: &str = "someone has pushed commits to the branch that conflict with the run's";

/// What is asked for.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PullOptions {
    /// The remote's branch that it is for. It is settled when the run begins.
    pub base: Option<String>,
    /// The issue that it resolves.
    pub issue: Option<u64>,
    pub title: Option<String>,
}

/// What has come of it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Publication {
    Published {
        number: u64,
        url: String,
    },
    /// The branch alone, since no pull request was asked for.
    Pushed,
    /// It is to be tried again.
    Delayed {
        cause: String,
    },
    /// Someone has pushed commits to the branch that conflict with the run's.
    Clashing,
}

impl Run {
    pub fn is_for_remote(&self) -> bool {
        self.options.pr.is_some() || self.batch.is_some()
    }

    pub fn owes_push(&self) -> bool {
        let is_due = self.is_for_remote() && self.status.has_ended() && self.fate.is_none() && self.branch().is_some();
        is_due && matches!(self.publication, None | Some(Publication::Delayed { .. }))
    }

    pub fn pull_request_url(&self) -> Option<&str> {
        if let Some(Publication::Published { url, .. }) = &self.publication { Some(url) } else { None }
    }
}
