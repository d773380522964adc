//! What a user can put to a conversation.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::secrets::Secrets;
use crate::text::{counted, title};
use crate::tutor::{Submission, Turn};

const MAX_MESSAGE_BYTES: usize = 32_000;

#[derive(Serialize, Deserialize)]
pub enum Speech {
    Say(String),
    Exercise(String),
    Hint(String),
    /// The contents are in base64, for the way to the turn's process.
    HandIn(BTreeMap<RelPath, String>),
}

impl Speech {
    pub fn hand_in(submission: Submission) -> Self {
        Self::HandIn(submission.files.into_iter().map(|(path, bytes)| (path, BASE64_STANDARD.encode(bytes))).collect())
    }

    pub(super) fn validate(&self, is_lesson: bool) -> Result<()> {
        match self {
            Self::Exercise(_) | Self::Hint(_) | Self::HandIn(_) if !is_lesson => {
                Err(Error::usage("a chat has no exercises").hint("start a lesson for that"))
            }
            Self::Say(text) if text.trim().is_empty() => Err(Error::usage("the message is empty").hint("write one")),
            Self::Say(text) | Self::Exercise(text) | Self::Hint(text) if text.len() > MAX_MESSAGE_BYTES => {
                Err(Error::usage(format!("the message is over {} kB", MAX_MESSAGE_BYTES / 1000))
                    .hint("shorten it, or put the text in a file and name that"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn redacted(mut self, secrets: &Secrets) -> Self {
        if let Self::Say(text) | Self::Exercise(text) | Self::Hint(text) = &mut self {
            *text = secrets.redact(text.trim()).into_owned();
        }
        self
    }

    /// How it reads in the conversation.
    pub(super) fn wording(&self) -> String {
        match self {
            Self::Say(text) => text.clone(),
            Self::Exercise(topic) if topic.is_empty() => "A new exercise, please.".to_owned(),
            Self::Exercise(topic) => format!("A new exercise, please: {topic}"),
            Self::Hint(question) if question.is_empty() => "A hint, please.".to_owned(),
            Self::Hint(question) => format!("A hint, please: {question}"),
            Self::HandIn(files) => {
                let names: Vec<&str> = files.keys().map(RelPath::as_str).collect();
                format!("I hand in {}: {}", counted(names.len(), "file"), title(&names.join(", "), 500))
            }
        }
    }

    /// The objective of `/run OBJECTIVE`.
    pub(super) fn run_command(&self) -> Option<&str> {
        let Self::Say(text) = self else { return None };
        text.strip_prefix("/run").filter(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
    }

    pub(super) fn for_tutor(self) -> Result<Turn> {
        Ok(match self {
            Self::Say(text) => Turn::typed(&text)?,
            Self::Exercise(topic) => Turn::Exercise(topic),
            Self::Hint(question) => Turn::Hint(question),
            Self::HandIn(files) => {
                let files =
                    files.into_iter().map(|(path, text)| BASE64_STANDARD.decode(text).map(|bytes| (path, bytes)));
                let damaged = |cause| Error::failed(format!("the files were damaged on their way: {cause}"));
                Turn::HandIn(Submission { files: files.collect::<Result<_, _>>().map_err(damaged)? })
            }
        })
    }
}
