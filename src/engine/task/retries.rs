//! The retry policy of one task: what the model is told, when to take another route, and when to give up.

use super::routing::Route;
use crate::checklist::Agent;
use crate::config::Config;
use crate::engine::briefing::Misstep;
use crate::engine::tool_loop::Rejected;
use crate::engine::verify::{Candidates, Rejection};
use crate::engine::work_area::Proposal;
use crate::error::Result;
use crate::memory::Fault;
use crate::profile::{Tuning, Way, is_data};
use crate::run::{Purpose, Run, TaskState};

/// A worker that has repeated a rejected proposal this often has no other to give.
const MAX_REPEATS: u32 = 3;
/// A model that failed this often in one way may do better in another.
const SAMPLES_BEFORE_SWITCH: u32 = 3;
/// Further samples for when those that passed disagree.
const TIE_BREAKERS: u32 = 4;

/// Tests that close gaps are worth little of a run's time.
const GAP_ATTEMPTS: u32 = 2;

/// A proposal, or why the reply could not be read as one.
pub type Proposed = Result<Proposal, String>;

pub struct Retries {
    tuning: &'static Tuning,
    pub route: Route,
    /// How many proposals were rejected.
    pub samples: u32,
    /// What to tell the model of the last rejection.
    pub problem: Option<String>,
    /// Without its proposal where that stood on what the worker's tool calls had written.
    rejected: Vec<(Option<Proposed>, Rejection)>,
    pub missteps: Vec<Misstep>,
    pub candidates: Candidates,
    may_script_edit: bool,
    repeats: u32,
    /// How many samples came before this route's.
    switched_at: u32,
    max_attempts: u32,
    tie_breakers: u32,
    max_red: usize,
}

impl Retries {
    pub fn new(run: &Run, state: &TaskState, route: Route, config: &Config, tuning: &'static Tuning) -> Self {
        let failure = run.latest.as_ref().filter(|check| state.is_repair && !check.passed);
        let repaired = failure.map(|check| Fault::of(&format!("the check fails:\n{}", check.output)));
        let missteps =
            repaired.map(|fault| Misstep { fault, command: None, changes: Vec::new() }).into_iter().collect();
        let usual_attempts = match state.purpose {
            Some(Purpose::CloseGaps) => GAP_ATTEMPTS,
            Some(Purpose::Improve) => tuning.repair_attempts,
            None if state.is_repair => tuning.repair_attempts,
            None => tuning.attempts,
        };
        // Where earlier tasks share the blame for a red check, a repair is likelier to help than more tries.
        let shares_blame = !state.is_repair && !run.changes().is_empty();
        // A command with no other way to do its work may be one that is not to be run twice.
        let is_comparable = !matches!(&route, Route::Effect { later, .. } if later.is_empty());
        Self {
            candidates: if is_comparable { Candidates::open() } else { Candidates::default() },
            tuning,
            route,
            samples: 0,
            problem: None,
            rejected: Vec::new(),
            missteps,
            may_script_edit: tuning.scripts_edits_of_data && state.task.agent.is_none(),
            repeats: 0,
            switched_at: 0,
            tie_breakers: if config.limits.attempts.is_none() { TIE_BREAKERS } else { 0 },
            max_attempts: config.limits.attempts.map_or(usual_attempts, std::num::NonZero::get),
            max_red: if shares_blame { tuning.red_attempts } else { usize::MAX },
        }
    }

    /// The number of the next attempt, from 1, unless they are spent.
    pub fn next_attempt(&mut self) -> Option<u32> {
        let made = self.rejected.len() as u32;
        let red = self.rejected.iter().filter(|(_, rejection)| rejection.is_red()).count();
        let is_futile = self.repeats >= MAX_REPEATS || red >= self.max_red;
        let extra = if self.candidates.count() > 1 { self.tie_breakers } else { 0 };
        let is_spent = made >= self.max_attempts + extra || is_futile;
        if is_spent {
            self.candidates.close();
        }
        (!is_spent || self.candidates.chosen.is_some()).then_some(made + 1)
    }

    /// What became of this proposal before.
    pub fn verdict_on(&self, proposed: Option<&Proposed>) -> Option<&Rejection> {
        let earlier = self.rejected.iter().find(|(earlier, _)| earlier.is_some() && earlier.as_ref() == proposed);
        earlier.map(|(_, rejection)| rejection)
    }

    /// For when the user has allowed something, so that the same proposal may fare better.
    pub fn forget_verdicts(&mut self) {
        self.rejected.iter_mut().for_each(|(proposed, _)| *proposed = None);
    }

    pub fn reject(&mut self, proposed: Option<Proposed>, rejected: Rejected) {
        let Rejected { rejection, was_proposal, command, changes } = rejected;
        self.samples += 1;
        if matches!(rejection, Rejection::Unconfirmed) {
            return self.rejected.push((None, rejection));
        }
        // What a page says must not reach later runs as a lesson.
        if was_proposal && !matches!(rejection, Rejection::NoChange) && !matches!(self.route, Route::Research(_)) {
            self.missteps.push(Misstep { fault: Fault::of(&rejection.reason()), command, changes });
        }
        self.repeats += u32::from(self.verdict_on(proposed.as_ref()).is_some());
        // A model that gets little from a failed test's output mostly gets a fresh start instead.
        let is_telling = self.tuning.learns_from_rejection
            || !rejection.is_red()
            || self.samples % 3 == 2
            || matches!(self.route, Route::Research(_));
        self.problem = is_telling.then(|| rejection.reason());
        self.rejected.push((proposed, rejection));
        if let Some(route) = self.other_route() {
            // It is not to blame for the faults of the last.
            (self.route, self.problem, self.repeats, self.switched_at) = (route, None, 0, self.samples);
        }
    }

    fn other_route(&self) -> Option<Route> {
        let has_candidate = self.rejected.iter().any(|(_, rejection)| matches!(rejection, Rejection::Unconfirmed));
        let is_stuck = self.samples - self.switched_at >= SAMPLES_BEFORE_SWITCH && !has_candidate;
        if let Some((_, Rejection::Misplaced(path))) = self.rejected.last() {
            return Some(Route::Code(Agent::CodeWriter, path.clone()));
        }
        match &self.route {
            Route::Effect { later, .. } if is_stuck => Route::by_first_of(later),
            // Where one of its edits has got as far as the check, it can write the file out.
            Route::Code(Agent::CodeRefactor, path) if is_stuck && self.may_script_edit && is_data(path) => {
                Route::by_first_of(&[Way::Script, Way::Command])
                    .filter(|_| !self.rejected.iter().any(|(_, it)| it.is_red()))
            }
            Route::Rename { path, .. } if self.samples > 1 => Some(Route::Code(Agent::CodeRefactor, path.clone())),
            _ => None,
        }
    }

    pub fn closest(&self) -> Option<Rejection> {
        let all = || self.rejected.iter().map(|(_, rejection)| rejection);
        all().find(|rejection| rejection.is_red()).or(all().next_back()).cloned()
    }
}
