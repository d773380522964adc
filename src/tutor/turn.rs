//! What a learner can put to the tutor, and the commands that they can type for it.

use super::Submission;
use crate::error::{Error, Result};

pub const COMMANDS: &str = "/exercise [TOPIC], /show, /hint [QUESTION], /progress, /level 1-5";

pub enum Turn {
    /// Free words: the model says whether they ask for an exercise, a level or help.
    Say(String),
    /// On this topic, which may be empty.
    Exercise(String),
    /// On this question, which may be empty.
    Hint(String),
    HandIn(Submission),
    /// The learner's own estimate.
    Level(u8),
    /// The open exercise once more.
    Repeat,
    Progress,
}

impl Turn {
    pub fn typed(line: &str) -> Result<Self> {
        let (command, rest) = line.split_once(' ').map_or((line, ""), |(command, rest)| (command, rest.trim()));
        let unknown = || Error::usage(format!("{command} is not complete, or not a command")).hint(COMMANDS);
        Ok(match command {
            "/exercise" => Self::Exercise(rest.to_owned()),
            "/show" => Self::Repeat,
            "/hint" => Self::Hint(rest.to_owned()),
            "/progress" => Self::Progress,
            "/level" => Self::Level(rest.parse().map_err(|_| unknown())?),
            _ if command.starts_with('/') => return Err(unknown()),
            _ => Self::Say(line.to_owned()),
        })
    }
}
