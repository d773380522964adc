//! What a run asks of a person, and what a person tells a run.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::checklist::TaskId;
use crate::error::Error;

// The words before the protected files that a question names.
pub const PLAN: &str = "Run this plan, and let it change what is protected: ";
pub const TESTS: &str = "Keep the changes to the tests or the check's configuration in ";
pub const REQUEST: &str = "The answer \"yes\" also lets it change what is protected: ";

/// Everything that a run wants from a person is one of these. Any front can answer it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Question {
    pub id: i64,
    pub run: String,
    pub task: Option<TaskId>,
    pub kind: QuestionKind,
    pub text: String,
    pub answer: Option<String>,
    pub asked: Option<DateTime<Utc>>,
    /// How many questions of this kind its task has had before.
    #[serde(default, skip_serializing)]
    pub earlier: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum QuestionKind {
    Plan,
    Task,
    FailedTask,
    Review,
    Permission,
    /// Whether what the project declares may be installed.
    Install,
    /// Whether the run's changes to existing tests are to stay.
    Tests,
    /// A planner's or worker's own.
    Worker,
}

impl Question {
    pub fn not_open(id: i64) -> Error {
        Error::usage(format!("question {id} is not open")).hint("`loopwright questions` lists the open ones")
    }

    pub fn protected_names(&self) -> Option<&str> {
        match self.kind {
            QuestionKind::Plan => self.text.lines().next()?.strip_prefix(PLAN)?.strip_suffix('?'),
            QuestionKind::Tests => self.text.lines().next()?.strip_prefix(TESTS)?.strip_suffix('?'),
            QuestionKind::Worker => self.text.lines().last()?.strip_prefix(REQUEST),
            _ => None,
        }
    }
}

impl QuestionKind {
    /// The answers that it takes.
    pub fn choices(self) -> &'static str {
        match self {
            Self::Plan => "Enter: yes · a: run all · e: edit · n: no · q: quit · or say what to change",
            Self::Task => {
                "Enter: go on · a: run all · s: skip · q: quit · or give guidance\n+ TEXT: add a task · ! TEXT: an instruction for the rest of the run"
            }
            Self::Review => "Enter: fix · accept · abort · q: quit · or say what to fix",
            Self::FailedTask => "Enter: retry · s: skip · abort · q: quit · or give guidance",
            Self::Worker => "Your answer · Enter: let it decide · q: quit",
            Self::Install => "y: install · a: always for this project · n: go on without · q: quit",
            Self::Tests => "y: keep them · n: restore them and try again · q: quit · or say what to do instead",
            Self::Permission => "y: allow · n: refuse · q: quit · or say what to do instead",
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    Yes,
    No,
    All,
    Skip,
    Quit,
    Abort,
    /// Of a plan.
    Edit,
    Words(String),
}

impl Answer {
    pub fn as_note(&self) -> Option<(NoteKind, &str)> {
        let Self::Words(words) = self else { return None };
        let task = words.strip_prefix("+ ").map(|text| (NoteKind::Task, text));
        task.or(words.strip_prefix("! ").map(|text| (NoteKind::Instruction, text)))
    }

    /// Words that decide nothing, whatever they are.
    pub fn quote(words: &str) -> String {
        format!("“{}”", words.trim())
    }

    /// What it decides for a question of this kind.
    pub fn outcome(&self, kind: QuestionKind) -> &'static str {
        use QuestionKind::*;
        match (kind, self) {
            (_, Self::Quit) => "Paused",
            (_, Self::Abort) => "Aborted",
            (Worker, Self::Words(_)) => "Answered",
            (Worker, _) => "Left to the model",
            (Permission | Install, Self::Yes | Self::All) => "Allowed",
            (Permission | Install, _) => "Refused",
            (Tests, Self::Yes | Self::All) => "Kept",
            (Tests, Self::No | Self::Words(_)) => "Restored",
            (Tests, _) => "Left open",
            (Review, Self::Skip | Self::No) => "Accepted",
            (Review, _) => "To be fixed",
            (_, Self::Words(_) | Self::Edit) => "To be changed",
            (Plan, Self::Skip | Self::No) => "Rejected",
            (_, Self::Skip | Self::No) => "Skipped",
            (FailedTask, _) => "To be retried",
            (Plan | Task, _) => "Approved",
        }
    }

    pub fn parse(kind: QuestionKind, text: &str) -> Self {
        match text.trim().trim_end_matches(['.', '!']).to_lowercase().as_str() {
            "q" | "quit" | "exit" => Self::Quit,
            "abort" => Self::Abort,
            words if kind == QuestionKind::Worker && !words.is_empty() => Self::Words(text.trim().to_owned()),
            "e" | "edit" if kind == QuestionKind::Plan => Self::Edit,
            "f" | "fix" if kind == QuestionKind::Review => Self::Yes,
            "a" | "accept" | "approve" if kind == QuestionKind::Review => Self::Skip,
            // A stray Enter must not grant anything.
            "" if matches!(kind, QuestionKind::Permission | QuestionKind::Install) => Self::No,
            "always" if kind == QuestionKind::Install => Self::All,
            "" if kind == QuestionKind::Tests => Self::Skip,
            "r" | "retry" if kind == QuestionKind::Tests => Self::No,
            "" | "y" | "yes" | "ok" | "go" | "approve" | "allow" | "continue" | "r" | "retry" => Self::Yes,
            "n" | "no" | "deny" | "reject" => Self::No,
            "a" | "all" => Self::All,
            "s" | "skip" => Self::Skip,
            _ => Self::Words(text.trim().to_owned()),
        }
    }
}

#[derive(Debug, Deserialize)]
pub struct Note {
    pub id: i64,
    pub kind: NoteKind,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoteKind {
    Task,
    Instruction,
}
