//! What the program has seen of a run's work, and so what the run may claim.

use serde::{Deserialize, Serialize};

use super::{Run, Status};
use crate::path::RelPath;
use crate::text::{counted, listed, title};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    RedToGreen,
    StayedGreen,
    ModelWritten,
    Improved,
    #[default]
    None,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    /// It counts only if the run is done.
    pub evidence: Evidence,
    /// Why a check that passes shows nothing.
    pub doubt: Option<String>,
    /// What ran the model's tests, if the run's check did not.
    pub command: Option<String>,
    /// What it was found of.
    pub subject: Option<Subject>,
    pub gaps: Gaps,
}

/// A state of a run's work.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    landed: usize,
    last: u32,
    is_green: bool,
}

/// What the tests do not notice.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Gaps {
    /// Changed functions that leave the check green when they are broken.
    pub unnoticed: Vec<Function>,
    /// How many there was no time to break.
    pub untried: usize,
    /// How many tasks had landed at the time.
    pub landed: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub path: RelPath,
    pub name: String,
    pub line: usize,
}

impl Evidence {
    pub fn shows_the_work(self) -> bool {
        matches!(self, Self::RedToGreen | Self::ModelWritten | Self::Improved)
    }
}

impl std::fmt::Display for Function {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({}:{})", self.name, self.path, self.line)
    }
}

impl Gaps {
    pub fn remarks(&self) -> Vec<String> {
        let unnoticed = format!("The check stays green when these are broken: {}", listed(&self.unnoticed));
        let untried = format!("There was no time to try breaking {}.", counted(self.untried, "changed function"));
        (!self.unnoticed.is_empty())
            .then_some(unnoticed)
            .into_iter()
            .chain((self.untried > 0).then_some(untried))
            .collect()
    }
}

impl Run {
    pub fn verified(&self) -> bool {
        self.status == Status::Done
            && self.evidence.shows_the_work()
            && (!self.criteria.are_stated || self.criteria.are_shown())
            && !self.was_undone()
    }

    pub fn subject(&self) -> Subject {
        let (landed, is_green) = (self.landed(), self.latest.as_ref().is_none_or(|check| check.passed));
        Subject { landed: landed.len(), last: landed.last().map_or(0, |state| state.landed), is_green }
    }

    /// What its evidence is, in words.
    pub fn shown_by(&self) -> Option<String> {
        let quoted = |command: &String| format!("`{}`", title(command, 120));
        let check = self.proof.command.as_ref().or(self.check.as_ref()).map(quoted);
        match self.evidence {
            Evidence::RedToGreen => Some(format!("{} failed before and passes now", check?)),
            Evidence::ModelWritten => {
                Some(format!("{} passes, on tests that the model wrote and that fail without the change", check?))
            }
            Evidence::Improved => {
                let (command, (first, last)) =
                    (quoted(&self.options.goal.as_ref()?.command), self.measurements.span()?);
                Some(format!("{command} went from {first} to {last}"))
            }
            Evidence::StayedGreen | Evidence::None => None,
        }
    }
}
