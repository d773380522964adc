//! A run's place in a batch: one objective for many repositories.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Run;
use crate::config::state_folder;
use crate::error::{Error, Result};

pub const BATCH_PREFIX: &str = "batch-";
/// Questions of runs on a shared queue are numbered from here, and all others below.
pub const SHARED_QUESTIONS: i64 = 10_000_000_000_000;
const QUESTIONS_PER_RUN: i64 = 1000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    pub id: String,
    /// Where the run clones from and pushes to.
    pub repository: String,
    /// It is on a queue that several machines share, so a record of it here may be out of date.
    pub is_shared: bool,
}

impl Membership {
    /// Runs on one repository share a clone, and with it caches and lessons.
    pub fn clone_folder(&self) -> Result<PathBuf> {
        Ok(state_folder()?.join("clones").join(&blake3::hash(self.repository.as_bytes()).to_hex()[..16]))
    }
}

impl Run {
    pub fn is_shared(&self) -> bool {
        self.batch.as_ref().is_some_and(|batch| batch.is_shared)
    }

    /// A shared run's own range gives its questions the same numbers on every machine.
    pub fn question_ids(&self) -> Range<i64> {
        if !self.is_shared() {
            return 1..SHARED_QUESTIONS;
        }
        let hash = blake3::hash(self.id.as_bytes());
        let drawn = hash.as_bytes()[..7].iter().fold(0, |number, &byte| number << 8 | i64::from(byte));
        let first = SHARED_QUESTIONS + drawn % (9 * SHARED_QUESTIONS) / QUESTIONS_PER_RUN * QUESTIONS_PER_RUN;
        first..first + QUESTIONS_PER_RUN
    }

    /// Without what holds only on this machine. Its settings may name a secret.
    #[cfg(feature = "temporal")]
    pub fn without_places(mut self) -> Self {
        (self.workspace, self.overrides, self.process, self.journal) = Default::default();
        (self.kept, self.replaced, self.set_up_for, self.may_expose_secrets) = Default::default();
        self.delivery.iter_mut().for_each(|delivery| delivery.copy = None);
        self
    }

    /// Whoever can write to the queue can write a run, so it must name nothing that `add` and a worker would not.
    #[cfg(feature = "temporal")]
    pub fn vetted(self, id: &str) -> Result<Self> {
        let is_commit = |name: &String| name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_own = |delivery: &super::Delivery| {
            delivery.branch == format!("{}{id}", super::BRANCH_PREFIX)
                && delivery.base.iter().all(is_commit)
                && (delivery.start.is_none() && delivery.merging.is_none())
        };
        let is_sound = self.id == id
            && crate::text::pattern!(r"^\d+-[0-9a-z]+$").is_match(id)
            && (self.is_shared() && self.options.isolate && self.follows.is_none())
            && self.unstarted.as_ref().is_none_or(|unstarted| !unstarted.continues && !unstarted.resolves)
            && self.delivery.iter().all(is_own)
            && self.states().flat_map(|state| &state.commit).all(is_commit);
        let error = Error::usage("the record on the server was not made by `loopwright add`");
        if is_sound { Ok(self.without_places()) } else { Err(error) }
    }

    pub fn refuse_if_shared(&self) -> Result<()> {
        let error = Error::usage(format!("run {} is on the Temporal queue", self.id))
            .hint("with [queue] in the settings, `show`, `answer`, `stop` and `resume` reach it");
        if self.is_shared() { Err(error) } else { Ok(()) }
    }
}
