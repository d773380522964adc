//! The tutor: sets an exercise, gives hints, and tests what is handed in.

mod submission;

use serde::Serialize;

pub use submission::Submission;

use crate::config::Settings;
use crate::engine::Host;
use crate::error::{Error, Result};
use crate::model::Message;
use crate::store::Store;

/// Who learns, unless a name is given.
pub const DEFAULT_LEARNER: &str = "learner";

pub enum Turn {
    /// Free words: the tutor decides whether they ask for an exercise or for help.
    Say(String),
    /// On this topic, which may be empty.
    Exercise(String),
    /// On this question, which may be empty.
    Hint(String),
    HandIn(Submission),
}

#[derive(Serialize)]
pub struct Progress {}

/// Returns the tutor's answer in Markdown. `earlier` is the conversation so far.
pub fn take_turn(
    _settings: Settings,
    _learner: &str,
    _earlier: &[Message],
    _turn: Turn,
    _host: Host,
) -> Result<String> {
    Err(Error::usage("there is no tutor"))
}

pub fn progress(_store: &Store, _learner: &str) -> Result<Progress> {
    Ok(Progress {})
}
