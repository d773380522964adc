//! The keys of `[questions]`: what counts as the answer when none comes.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QuestionRules {
    /// Whether a run that was left to itself lets a model assume the answer to its own question.
    pub assume: bool,
    pub plan: Option<Fallback>,
    pub task: Option<Fallback>,
    pub failed_task: Option<Fallback>,
    pub review: Option<Fallback>,
    pub permission: Option<Fallback>,
    pub worker: Option<Fallback>,
}

impl Default for QuestionRules {
    fn default() -> Self {
        Self { assume: true, plan: None, task: None, failed_task: None, review: None, permission: None, worker: None }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fallback {
    pub default: String,
    /// Without it, the default applies at once where nobody is at the terminal, and otherwise never.
    #[serde(default, with = "humantime_serde")]
    pub timeout: Option<Duration>,
}
