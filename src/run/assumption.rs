//! What a model took for granted where nobody was there to answer its question.

use serde::{Deserialize, Serialize};

use crate::checklist::TaskId;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Assumption {
    pub task: Option<TaskId>,
    pub question: String,
    /// `None` where it went on without saying.
    pub assumed: Option<String>,
}

impl std::fmt::Display for Assumption {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.assumed {
            Some(assumed) => write!(formatter, "{} Assumed: {assumed}", self.question),
            None => write!(formatter, "{} The model decided, and did not say how.", self.question),
        }
    }
}
