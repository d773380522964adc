//! Applies a proposal and puts it through each layer of the gate, cheapest first.

use super::Engine;
use super::attempt::Attempt;
use super::quality::Subject;
use super::tests_first::NewTests;
use super::worker::Proposal;
use crate::checklist::TaskId;
use crate::config::Profile;
use crate::error::Result;
use crate::events::{Event, Stage};
use crate::gate::{Guards, Protection, doubt_code, doubt_effect};
use crate::intent::Intent;
use crate::run::{Change, CheckResult, Run, TaskState, TaskStatus};
use crate::text::clip;

#[derive(Debug, Clone)]
pub(super) enum Rejection {
    /// It passed every layer, but looks as if it misses the task.
    Doubted {
        changes: Vec<Change>,
        doubt: String,
    },
    Refused(String),
    NoChange,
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

    pub fn is_doubt(&self) -> bool {
        matches!(self, Self::Doubted { .. })
    }

    pub fn reason(&self) -> String {
        match self {
            Self::Refused(reason) | Self::Doubted { doubt: reason, .. } => reason.clone(),
            Self::NoChange => "the reply changes nothing".to_owned(),
            Self::StillRed { output, .. } => format!("the check fails:\n{output}"),
        }
    }
}

/// What an accepted attempt leaves on record.
#[derive(Default)]
struct Accepted {
    check: Option<CheckResult>,
    output: Option<String>,
    provisional: bool,
    new_tests: Option<NewTests>,
}

impl Engine<'_> {
    /// `None` means accepted.
    pub(super) fn gate(
        &self,
        attempt: &mut Attempt,
        state: &TaskState,
        intent: &Intent,
        proposal: &Proposal,
    ) -> Result<Option<Rejection>> {
        attempt.hold();
        self.stop_if_cancelled()?;
        let (run, id) = (self.state(), state.task.id);
        if run.task(id).is_none_or(|now| now.status != TaskStatus::Pending) {
            // Another worker has dropped it meanwhile.
            return Err(crate::error::Error::parked());
        }
        let refused = |reason| Ok(Some(Rejection::Refused(reason)));
        let mut accepted = match self.apply(attempt, &run, state, intent, proposal)? {
            Ok(output) => Accepted { output, ..Accepted::default() },
            Err(rejection) => return Ok(Some(rejection)),
        };
        if !run.runs_commands() {
            return self.accept(attempt, id, accepted).map(|()| None);
        }
        if let Some(failure) = self.set_up(attempt)? {
            return refused(failure);
        }
        if let Some(objection) = self.package_objection(attempt, id)? {
            return refused(objection);
        }
        if self.writes_tests_first(attempt, &run, state) {
            // Once they are protected, nothing can tidy them.
            if let Some(findings) = self.quality_objection(attempt, Subject::TestsAlone)? {
                return refused(findings);
            }
            accepted.new_tests = self.try_new_tests(attempt, &run, state)?;
        }
        // Tests for code that is yet to come cannot satisfy a type checker or a check.
        if matches!(accepted.new_tests, Some(NewTests::Failing { .. })) {
            return self.accept(attempt, id, accepted).map(|()| None);
        }
        if let Some(findings) = self.quality_objection(attempt, Subject::Code)? {
            return refused(findings);
        }
        if let Some(command) = &state.task.check {
            let check = self.check(attempt, command, Stage::Task, Some(id))?;
            if !check.passed {
                return refused(format!("the task's check `{command}` fails:\n{}", check.output));
            }
        }
        if state.from_review || self.must_end_green(&run) {
            accepted.check = self.objective_check(attempt, Stage::Objective, Some(id))?;
        }
        match accepted.check.take_if(|check| !check.passed) {
            Some(check) if state.from_review => {
                refused(format!("the check passed before, and now fails:\n{}", check.output))
            }
            Some(check) if check.cheated => refused(check.output),
            Some(check) => Ok(Some(Rejection::StillRed { changes: attempt.changes(), output: check.output })),
            None => {
                let is_proven = state.task.check.is_some()
                    || (accepted.check.is_some() && run.baseline.as_ref().is_some_and(|check| !check.passed));
                let changes = attempt.changes();
                match if is_proven { None } else { self.doubt(&run, state, &changes)? } {
                    Some(doubt) => Ok(Some(Rejection::Doubted { changes, doubt })),
                    None => self.accept(attempt, id, accepted).map(|()| None),
                }
            }
        }
    }

    /// Makes the change if the guards let it pass, and gives what its command printed.
    fn apply(
        &self,
        attempt: &mut Attempt,
        run: &Run,
        state: &TaskState,
        intent: &Intent,
        proposal: &Proposal,
    ) -> Result<Result<Option<String>, Rejection>> {
        let guards = Guards {
            workspace: &self.workspace,
            protection: &Protection::new(run, &self.settings)?,
            secrets: &self.secrets,
            intent,
            disposable: if state.is_repair { run.created() } else { Vec::new() },
            check_syntax: self.settings.config.gate.syntax,
        };
        let refused = |reason| Ok(Err(Rejection::Refused(reason)));
        match proposal {
            Proposal::Edits(edits) => {
                let staged = match self.workspace.stage(edits)? {
                    Ok(staged) => staged,
                    Err(reason) => return refused(reason),
                };
                // The worker's looks may have written too.
                let changes = Change::combine(attempt.changes().iter().chain(&staged));
                if changes.is_empty() && state.task.check.is_none() {
                    return Ok(Err(Rejection::NoChange));
                }
                match guards.objection(&changes)? {
                    Some(objection) => refused(objection),
                    None => attempt.write(&staged).map(|()| Ok(None)),
                }
            }
            Proposal::Command(script) => {
                let outcome = match self.permit(Some(state.task.id), script)? {
                    Ok(job) => attempt.command(job)?,
                    Err(reason) => return refused(reason),
                };
                let output = clip(&outcome.report(), 4000);
                self.emit(Event::CommandFinished {
                    task: state.task.id,
                    command: script.clone(),
                    passed: outcome.passed(),
                    output: output.clone(),
                })?;
                if !outcome.passed() {
                    return refused(format!("the command `{}` failed:\n{}", clip(script, 200), outcome.report()));
                }
                guards
                    .objection(&attempt.changes())?
                    .map_or(Ok(Ok(Some(output).filter(|text| !text.is_empty()))), refused)
            }
        }
    }

    fn doubt(&self, run: &Run, state: &TaskState, changes: &[Change]) -> Result<Option<String>> {
        if self.choice.profile == Profile::Large || state.is_repair || run.research_agent(&state.task).is_some() {
            return Ok(None);
        }
        let intent = Intent::of(&self.assignment(run, state).0);
        match state.task.file_path {
            Some(_) => doubt_code(&self.workspace, &intent, changes),
            None => Ok(doubt_effect(&self.workspace, &intent, changes)),
        }
    }

    /// The check may be red between the steps of a plan, but the last step must leave it green.
    fn must_end_green(&self, run: &Run) -> bool {
        let is_slow = run
            .baseline
            .as_ref()
            .is_some_and(|check| u128::from(check.millis) > self.settings.config.gate.slow_check.as_millis());
        run.pending().count() == 1 && run.first_failed().is_none() && !is_slow
    }

    /// Lands the best of the rejected changes after all. False if its files have moved on.
    pub(super) fn land_again(&self, id: TaskId, changes: &[Change], provisional: bool) -> Result<bool> {
        self.transaction(|attempt| {
            let is_back = attempt.redo(changes)?;
            if is_back {
                self.accept(attempt, id, Accepted { provisional, ..Accepted::default() })?;
            }
            Ok(is_back)
        })
    }

    fn accept(&self, attempt: &mut Attempt, id: TaskId, accepted: Accepted) -> Result<()> {
        const MAX_DIFF_BYTES: usize = 100_000;
        let changes = attempt.changes();
        let uncertain = attempt.is_uncertain();
        let diff = clip(&self.secrets.redact(&self.workspace.diff(&changes)?), MAX_DIFF_BYTES);
        attempt.commit(vec![Event::TaskDone { task: id, diff, provisional: accepted.provisional }], |run| {
            let landed = run.tasks.iter().map(|state| state.landed).max().unwrap_or(0) + 1;
            run.latest = accepted.check;
            accepted.new_tests.into_iter().for_each(|tests| tests.record(run, &changes));
            run.update_task(id, |state| {
                (state.status, state.changes, state.landed) = (TaskStatus::Done, changes, landed);
                (state.output, state.provisional, state.uncertain) = (accepted.output, accepted.provisional, uncertain);
            });
        })
    }
}
