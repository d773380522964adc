//! The rejected tries at one task: when to give up, which came closest, and what there is to learn.

use super::gate::Rejection;
use super::lessons::Misstep;
use super::worker::Proposal;
use crate::config::Profile;
use crate::memory::Fault;
use crate::run::{Change, Run, TaskState};

/// A worker that has repeated a rejected proposal this often has no other to give.
const MAX_REPEATS: u32 = 3;
/// After this many doubted samples of one approach, the doubts are likelier to be wrong than the model.
const MAX_DOUBTS: u32 = 4;

/// A proposal, or why the reply could not be read as one.
pub(super) type Proposed = Result<Proposal, String>;

pub(super) struct Tries {
    /// Without its proposal where that stood on what the worker's looks had written.
    rejected: Vec<(Option<Proposed>, Rejection)>,
    pub missteps: Vec<Misstep>,
    repeats: u32,
    doubts: u32,
    max_red: usize,
}

impl Tries {
    pub fn new(run: &Run, state: &TaskState, profile: Profile) -> Self {
        let failure = run.latest.as_ref().filter(|check| state.is_repair && !check.passed);
        let repaired = failure.map(|check| Fault::of(&format!("the check fails:\n{}", check.output)));
        let missteps = repaired.map(|fault| Misstep { fault, command: None, changes: Vec::new() });
        // Where earlier tasks share the blame for a red check, a repair is likelier to help than more tries.
        let shares_blame = !state.is_repair && !run.changes().is_empty();
        let max_red = if shares_blame { profile.pick(6, 3) } else { usize::MAX };
        Self { rejected: Vec::new(), missteps: missteps.into_iter().collect(), repeats: 0, doubts: 0, max_red }
    }

    /// What became of this proposal before.
    pub fn verdict_on(&self, proposed: Option<&Proposed>) -> Option<&Rejection> {
        let earlier = self.rejected.iter().find(|(earlier, _)| earlier.is_some() && earlier.as_ref() == proposed);
        earlier.map(|(_, rejection)| rejection)
    }

    pub fn note_misstep(&mut self, proposal: &Proposal, rejection: &Rejection, changes: Vec<Change>) {
        let command = if let Proposal::Command(script) = proposal { Some(script.clone()) } else { None };
        if !matches!(rejection, Rejection::NoChange) {
            self.missteps.push(Misstep { fault: Fault::of(&rejection.reason()), command, changes });
        }
    }

    pub fn add(&mut self, proposed: Option<Proposed>, rejection: Rejection) {
        self.repeats += u32::from(self.verdict_on(proposed.as_ref()).is_some());
        self.doubts += u32::from(rejection.is_doubt());
        self.rejected.push((proposed, rejection));
    }

    /// Another approach is not to blame for the faults of the last.
    pub fn start_afresh(&mut self) {
        (self.repeats, self.doubts) = (0, 0);
    }

    pub fn are_spent(&self) -> bool {
        let red = self.rejected.iter().filter(|(_, rejection)| rejection.is_red()).count();
        self.repeats >= MAX_REPEATS || self.doubts >= MAX_DOUBTS || red >= self.max_red
    }

    pub fn closest(&self) -> Option<Rejection> {
        let all = || self.rejected.iter().map(|(_, rejection)| rejection);
        let near = all().find(|rejection| rejection.is_doubt()).or(all().find(|rejection| rejection.is_red()));
        near.or(all().next_back()).cloned()
    }
}
