//! Applies a proposal and puts it through each layer of the gate, cheapest first.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::candidates::{Behaviour, Candidates};
use super::checks::Checks;
use super::environment::Environment;
use super::gaps::GapFinder;
use super::linters::{Linters, Subject};
use super::meter::{Gain, Meter};
use super::smoke::Smoke;
use super::syntax::Syntax;
use super::tests_first::NewTests;
use crate::agents::command::Command;
use crate::checklist::{Task, TaskId};
use crate::config::Settings;
use crate::engine::record::{Log, Record};
use crate::engine::work_area::{Attempt, Proposal, WorkArea};
use crate::error::{Refusable, Result, refuse};
use crate::events::{Event, Stage};
use crate::gate::{Guards, Protection, Stance, TextChange, removals, undeclared_loss, unmet};
use crate::path::RelPath;
use crate::profile::{Miss, Strategy};
use crate::prose;
use crate::run::{Change, CheckResult, Entry, Purpose, Run, TaskState, TaskStatus};
use crate::text::clip;
use crate::workspace::Workspace;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rejection {
    Refused(String),
    NoChange,
    /// It only adds tests, which belong in this file.
    Misplaced(RelPath),
    /// Nothing speaks against it, and it waits for another sample to agree.
    Unconfirmed,
    /// It passed every layer but the objective's check.
    StillRed {
        changes: Vec<Change>,
        output: String,
    },
}

impl Rejection {
    pub fn is_red(&self) -> bool {
        matches!(self, Self::StillRed { .. })
    }

    pub fn text_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Refused(text) | Self::StillRed { output: text, .. } => Some(text),
            Self::NoChange | Self::Misplaced(_) | Self::Unconfirmed => None,
        }
    }

    pub fn reason(&self) -> String {
        match self {
            Self::Refused(reason) => reason.clone(),
            Self::NoChange => "the reply changes nothing".to_owned(),
            Self::Misplaced(path) => format!("tests belong in {path}"),
            Self::Unconfirmed => "no two of its samples do the same, so the model is guessing".to_owned(),
            Self::StillRed { output, .. } => format!("the check fails:\n{output}"),
        }
    }
}

enum Applied {
    Nothing,
    /// With what its command printed.
    Change {
        output: Option<String>,
    },
}

/// What an accepted attempt leaves on record.
#[derive(Default)]
struct Accepted {
    check: Option<CheckResult>,
    output: Option<String>,
    provisional: bool,
    new_tests: Option<NewTests>,
    gain: Option<Gain>,
}

pub struct Gate<'h> {
    pub log: Arc<Log<'h>>,
    pub record: Arc<Record<'h>>,
    pub settings: Arc<Settings>,
    pub workspace: Arc<Workspace>,
    pub area: Arc<WorkArea<'h>>,
    pub checks: Arc<Checks<'h>>,
    pub environment: Arc<Environment<'h>>,
    pub syntax: Syntax<'h>,
    pub smoke: Smoke<'h>,
    pub gaps: Arc<GapFinder<'h>>,
    pub meter: Arc<Meter<'h>>,
    pub linters: Arc<Linters<'h>>,
    pub strategy: &'static dyn Strategy,
}

impl Gate<'_> {
    /// `None` means accepted.
    pub fn submit(
        &self,
        attempt: &mut Attempt,
        state: &TaskState,
        proposal: &Proposal,
        candidates: &mut Candidates,
    ) -> Result<Option<Rejection>> {
        attempt.hold();
        self.log.stop_if_cancelled()?;
        let (run, id) = (self.record.state(), state.task.id);
        if run.task(id).is_none_or(|now| now.status != TaskStatus::Pending) {
            // Another worker has dropped it meanwhile.
            return Err(crate::error::Error::parked());
        }
        let refused = |reason| Ok(Some(Rejection::Refused(reason)));
        let mut accepted = match self.apply(attempt, &run, state, proposal) {
            Ok(Applied::Nothing) => return Ok(Some(Rejection::NoChange)),
            Ok(Applied::Change { output }) => Accepted { output, ..Accepted::default() },
            Err(setback) => return refused(setback.refusal()?),
        };
        if !run.runs_commands() {
            return self.accept(attempt, id, accepted).map(|()| None);
        }
        if let Some(failure) = self.environment.set_up(attempt)? {
            return refused(failure);
        }
        if let Some(objection) = self.environment.package_objection(attempt, id)? {
            return refused(objection);
        }
        // Installing may have given the checks another interpreter.
        let run = self.record.state();
        let state = run.task(id).unwrap_or(state);
        if !state.is_optional() && self.writes_tests_first(attempt, &run, state) {
            // Once they are protected, nothing can tidy them.
            if let Some(findings) = self.linters.quality_objection(attempt, Subject::TestsAlone)? {
                return refused(findings);
            }
            accepted.new_tests = self.try_new_tests(attempt, &run, state)?;
        }
        // Tests for code that is yet to come cannot satisfy a type checker or a check.
        if matches!(accepted.new_tests, Some(NewTests::Failing { .. })) {
            return self.accept(attempt, id, accepted).map(|()| None);
        }
        if let Some(findings) = self.linters.quality_objection(attempt, Subject::Code)? {
            return refused(findings);
        }
        if let Some(command) = &state.task.check {
            let check = self.checks.check(attempt, command, Stage::Task, Some(id))?;
            if !check.passed {
                return refused(format!("the task's check `{command}` fails:\n{}", check.output));
            }
        }
        // Before the check, whose outputs are then those of the real code.
        match (state.purpose, &run.options.goal) {
            (Some(Purpose::CloseGaps), _) => {
                if let Some(objection) = self.gaps.objection(attempt)? {
                    return refused(objection);
                }
            }
            (Some(Purpose::Improve), Some(goal)) => match self.meter.judge(attempt, goal, id) {
                Ok(gain) => accepted.gain = Some(gain),
                Err(setback) => return refused(setback.refusal()?),
            },
            _ => {}
        }
        if state.is_optional() || (must_end_green(&run) && !self.checks.is_slow(&run)) {
            accepted.check = self.checks.objective_check(attempt, Stage::Objective, Some(id))?;
        } else if must_end_green(&run) {
            accepted.check = self.checks.failure_nearby(attempt, id)?;
        }
        match accepted.check.take_if(|check| !check.passed && !run.may_stay_red(check)) {
            Some(check) if state.is_optional() => {
                refused(format!("the check passed before, and now fails:\n{}", check.output))
            }
            Some(check) if check.cheated => refused(check.output),
            Some(check) => Ok(Some(Rejection::StillRed { changes: attempt.changes(), output: check.output })),
            None => {
                let is_proven = state.task.check.is_some()
                    || accepted.gain.is_some()
                    || (accepted.check.is_some() && run.baseline.as_ref().is_some_and(|check| !check.passed));
                let is_silent = !is_proven && accepted.output.is_none();
                if is_silent && self.shirks(attempt, &run, &state.task) {
                    return refused("it changed nothing and printed nothing".to_owned());
                }
                match if is_proven { None } else { self.doubt(attempt, &run, state, proposal, candidates)? } {
                    None => self.accept(attempt, id, accepted).map(|()| None),
                    doubt => Ok(doubt),
                }
            }
        }
    }

    /// Whether a small model has changed nothing for a task about files.
    fn shirks(&self, attempt: &Attempt, run: &Run, Task { description, agent, .. }: &Task) -> bool {
        self.strategy.tuning().needs_smoke_tests
            && agent.is_none()
            && must_end_green(run)
            && attempt.changes().is_empty()
            && !(prose::extensions(description).is_empty() && prose::files(description).is_empty())
    }

    /// What evidence can be had where no check decides.
    fn doubt(
        &self,
        attempt: &mut Attempt,
        run: &Run,
        state: &TaskState,
        proposal: &Proposal,
        candidates: &mut Candidates,
    ) -> Result<Option<Rejection>> {
        let changes = attempt.changes();
        match self.strategy.likely_miss(&self.workspace, run, state, &changes)? {
            Some(Miss::Fault(fault)) => return Ok(Some(Rejection::Refused(fault))),
            Some(Miss::BelongsIn(path)) => return Ok(Some(Rejection::Misplaced(path))),
            // Nobody asked for anything to be run, or to be run twice.
            None if self.strategy.tuning().needs_smoke_tests && self.area.sandbox.is_sealed() => {}
            None => return Ok(None),
        }
        if !changes.is_empty() && candidates.has_passed(proposal) {
            return Ok(None);
        }
        let observed = match self.smoke.observe(attempt, run, must_end_green(run)) {
            Ok(observed) => observed,
            Err(setback) => return Ok(Some(Rejection::Refused(setback.refusal()?))),
        };
        if changes.is_empty() && candidates.count() > 0 {
            return Ok(Some(Rejection::Refused("it changed nothing".to_owned())));
        }
        let is_saved = !Change::entries(&changes).any(|entry| matches!(entry, Entry::Unsaved(_)));
        if !must_end_green(run)
            || candidates.admits(proposal)
            || changes.is_empty()
            || !is_saved
            || !run.permits.is_empty()
        {
            return Ok(None);
        }
        let files = changes.iter().filter(|change| !change.is_folder());
        let files: Vec<_> = files.map(|change| TextChange::load(&self.workspace, change)).collect::<Result<_>>()?;
        let behaviour = match state.routing.as_ref().and_then(|routing| routing.file.as_ref()) {
            Some(_) => Behaviour::of_edit(&files, &observed, candidates.count() > 0),
            None => Some(Behaviour::of_effect(&files)),
        };
        Ok(behaviour.map(|behaviour| candidates.add(proposal.clone(), behaviour)).map(|()| Rejection::Unconfirmed))
    }

    /// Makes the change if the guards let it pass.
    fn apply(&self, attempt: &mut Attempt, run: &Run, state: &TaskState, proposal: &Proposal) -> Refusable<Applied> {
        let guards = Guards {
            workspace: &self.workspace,
            protection: &Protection::new(run, &self.settings)?,
            secrets: &self.log.secrets,
            by_command: matches!(proposal, Proposal::Command(_)),
        };
        let applied = match proposal {
            Proposal::Edits(edits) => {
                let staged = attempt.stage(edits)?;
                // The worker's tool calls may have written too.
                let changes = Change::combine(attempt.changes().iter().chain(&staged));
                if changes.is_empty() && state.task.check.is_none() {
                    return Ok(Applied::Nothing);
                }
                guards.objection(&changes)?.map_or(Ok(()), refuse)?;
                self.syntax.objection(&changes)?.map_or(Ok(()), refuse)?;
                attempt.write(&staged)?;
                Applied::Change { output: None }
            }
            Proposal::Command(Command { script, removes }) => {
                let outcome = self.environment.run_command(attempt, Some(state.task.id), script)?;
                let output = clip(&outcome.report(), 4000);
                self.log.emit(Event::CommandFinished {
                    task: state.task.id,
                    command: script.clone(),
                    passed: outcome.passed(),
                    output: output.clone(),
                })?;
                if !outcome.passed() {
                    return refuse(format!("the command `{}` failed:\n{}", clip(script, 200), outcome.report()));
                }
                guards.objection(&attempt.changes())?.map_or(Ok(()), refuse)?;
                self.syntax.objection(&attempt.changes())?.map_or(Ok(()), refuse)?;
                for pattern in removes {
                    attempt.declare_removed(pattern);
                }
                Applied::Change { output: Some(output).filter(|text| !text.is_empty()) }
            }
        };
        if run.options.goal.is_some() {
            self.meter.objection(run, &attempt.changes())?;
        }
        if state.is_repair {
            // The run's own files are no loss to the user.
            attempt.meant_removals.extend(run.created());
        }
        undeclared_loss(&attempt.changes(), &state.task.declared, &attempt.meant_removals).map_or(Ok(applied), refuse)
    }

    /// Lands a change that left the check red, for a repair to build on. False if its files have moved on.
    pub fn land_provisionally(&self, id: TaskId, changes: &[Change]) -> Result<bool> {
        self.area.transaction(|attempt| {
            let is_back = attempt.redo(changes)?;
            if is_back {
                self.accept(attempt, id, Accepted { provisional: true, ..Accepted::default() })?;
            }
            Ok(is_back)
        })
    }

    /// Whoever watches the run learns now what it will ask at its end.
    fn notices_of_altered_tests(&self, id: TaskId, changes: &[Change]) -> Result<Vec<Event>> {
        const MOST_NAMED: usize = 5;
        let (protection, mut notices) = (Protection::new(&self.record.state(), &self.settings)?, Vec::new());
        for change in changes.iter().filter(|change| !change.is_folder()) {
            if notices.len() < MOST_NAMED
                && protection.stance(&TextChange::load(&self.workspace, change)?) == Stance::Alteration
            {
                let path = &change.path;
                let message =
                    format!("task {id} alters {path}; without --allow-edit {path} the run asks about that at its end");
                notices.push(Event::Warning { message });
            }
        }
        Ok(notices)
    }

    fn accept(&self, attempt: &mut Attempt, id: TaskId, accepted: Accepted) -> Result<()> {
        const MAX_DIFF_BYTES: usize = 100_000;
        let changes = attempt.changes();
        let uncertain = attempt.is_uncertain();
        let diff = clip(&self.log.secrets.redact(&self.workspace.diff(&changes)?), MAX_DIFF_BYTES);
        let removed = removals(&self.workspace, &changes)?;
        let declared = self.record.lock().task(id).map(|state| state.task.declared.clone()).unwrap_or_default();
        let warning = unmet(&self.workspace, &declared)
            .map(|what| Event::Warning { message: format!("task {id} differs from its plan: {what}") });
        let done = Event::TaskDone { task: id, diff, provisional: accepted.provisional };
        let altered = self.notices_of_altered_tests(id, &changes)?;
        let (measured, keep) = accepted.gain.map(|gain| self.meter.keep(gain, id, &changes)).transpose()?.unzip();
        attempt.commit(warning.into_iter().chain(altered).chain(measured).chain([done]).collect(), |run| {
            keep.into_iter().for_each(|keep| keep(run));
            let landed = run.next_landing();
            run.latest = accepted.check;
            accepted.new_tests.into_iter().for_each(|tests| tests.record(run, &changes));
            run.update_task(id, |state| {
                (state.status, state.changes, state.landed) = (TaskStatus::Done, changes, landed);
                (state.output, state.provisional, state.uncertain) = (accepted.output, accepted.provisional, uncertain);
                state.removed = removed;
            });
        })
    }
}

/// The check may be red between the steps of a plan, but the last step must leave it green.
fn must_end_green(run: &Run) -> bool {
    run.pending().count() == 1 && run.first_failed().is_none()
}
