//! Why a run is paused, and how far a person has approved it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Kind};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub reason: PauseReason,
    /// When it is worth resuming without a person's help.
    pub resume_after: Option<DateTime<Utc>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseReason {
    Question,
    Budget,
    Interrupted,
    /// By `stop`. An answer does not start it again.
    Stopped,
    /// Something outside must change first, such as an endpoint that is down or a full disk.
    Obstacle,
}

impl Pause {
    /// `None` for an error that ends the run.
    pub fn for_error(error: &Error) -> Option<Self> {
        let reason = match error.kind {
            Kind::Parked => PauseReason::Question,
            Kind::OverBudget => PauseReason::Budget,
            Kind::Interrupted => PauseReason::Interrupted,
            Kind::Paused => PauseReason::Obstacle,
            Kind::Usage | Kind::Failed | Kind::Stuck | Kind::PromptTooLong => return None,
        };
        Some(Self { reason, resume_after: error.resume_after })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    #[default]
    Pending,
    /// A person at the terminal is still asked before each task.
    Plan,
    WholeRun,
}
