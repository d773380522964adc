//! One task: feedback, routing, then proposals through the gate until one is accepted.

mod commit_message;
mod feedback;
mod findings;
mod opening;
mod renaming;
mod retries;
mod routing;
mod scheduler;
mod unmasking;
mod worker;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use feedback::Feedback;
pub use routing::Router;
pub use scheduler::Scheduler;

use self::retries::Retries;
use self::routing::Route;
use self::worker::Worker;
use super::briefing::{Briefer, Lessons};
use super::models::Models;
use super::questions::Questions;
use super::record::{Log, Record};
use super::research::Research;
use super::tool_loop::{Rejected, Toolbox};
use super::verify::{Candidates, Gate, Rejection};
use super::work_area::{Attempt, Proposal, WorkArea};
use crate::agents::command::Command;
use crate::checklist::TaskId;
use crate::config::Settings;
use crate::error::{Error, Kind, Refusable, Result, refuse};
use crate::events::Event;
use crate::question::QuestionKind;
use crate::run::TaskState;
use crate::text::clip;
use crate::workspace::Workspace;

pub struct TaskRunner<'h> {
    pub log: Arc<Log<'h>>,
    pub record: Arc<Record<'h>>,
    pub settings: Arc<Settings>,
    pub workspace: Arc<Workspace>,
    pub models: Arc<Models<'h>>,
    pub area: Arc<WorkArea<'h>>,
    pub questions: Arc<Questions<'h>>,
    pub briefer: Arc<Briefer<'h>>,
    pub lessons: Arc<Lessons<'h>>,
    pub toolbox: Arc<Toolbox<'h>>,
    pub feedback: Feedback<'h>,
    pub router: Router<'h>,
    pub research: Research<'h>,
    pub gate: Gate<'h>,
}

impl TaskRunner<'_> {
    /// Leaves the task settled, or parked on a question.
    pub fn perform(&self, id: TaskId, turn: Arc<()>) -> Result<()> {
        self.carry_out(id, turn).or_else(|error| if error.kind == Kind::Parked { Ok(()) } else { Err(error) })
    }

    fn carry_out(&self, id: TaskId, turn: Arc<()>) -> Result<()> {
        self.questions.await_permits(Some(id))?;
        self.questions.await_answer_for_worker(Some(id))?;
        let current = || self.record.lock().task(id).cloned().unwrap_or_default();
        let task = current().task;
        if let Some(text) = self.questions.question_left(QuestionKind::FailedTask, id)? {
            return self.feedback.consult_on_failure(&task, &text);
        }
        if !self.feedback.consult_before(&task)? {
            return Ok(());
        }
        drop(turn);
        let state = current();
        let continued = self.log.store.has_transcript(&self.log.id, id)?;
        self.log.emit(Event::TaskStarted { task: id, description: state.task.description.clone(), continued })?;
        let rejection = match self.route(&state) {
            // The assigner may have stated its kind.
            Ok(route) => match self.try_until_accepted(&current(), route) {
                Err(error) if error.kind == Kind::Stuck => Some(Rejection::Refused(error.message)),
                tried => tried?,
            },
            Err(setback) => Some(Rejection::Refused(setback.refusal()?)),
        };
        let run = self.record.state();
        let is_audited = self.models.tuning().plans_in_rounds && !run.given_checklist;
        match rejection {
            None => self.word_commit(id),
            // Another worker has dropped it meanwhile.
            Some(_) if run.pending().all(|state| state.task.id != id) => Ok(()),
            Some(Rejection::StillRed { changes, .. }) if self.gate.land_provisionally(id, &changes)? => Ok(()),
            Some(Rejection::NoChange) if run.takes_over(&state.task) => {
                self.record.drop_task(&state.task, "an earlier run has made this change")
            }
            Some(Rejection::NoChange) if run.check.is_some() || !run.landed().is_empty() || is_audited => {
                self.record.drop_task(&state.task, "the worker found nothing to change")
            }
            Some(rejection) if state.purpose.is_some() => {
                self.record.drop_task(&state.task, &self.log.secrets.redact(&clip(&rejection.reason(), 1000)))
            }
            Some(rejection) if state.is_repair || state.from_review => self.record.drop_task(
                &state.task,
                &format!("the {} did not work: {}", if state.is_repair { "repair" } else { "fix" }, rejection.reason()),
            ),
            Some(rejection) => {
                self.feedback.consult_on_failure(&state.task, &self.log.secrets.redact(&rejection.reason()))
            }
        }
    }

    fn route(&self, state: &TaskState) -> Refusable<Route> {
        // A check that the planner wrote is a model's command like any other.
        if let Some(check) = state.task.check.as_ref().filter(|_| !self.record.lock().given_checklist)
            && let Err(setback) = self.questions.permit(Some(state.task.id), check)
        {
            return refuse(format!("its check `{check}` cannot run: {}", setback.refusal()?));
        }
        if state.awaited_command.is_some() { Ok(Route::COMMAND) } else { self.router.route(state) }
    }

    /// Remembers a command that waits for permission, so that the answer applies to that very command.
    fn submit(
        &self,
        attempt: &mut Attempt,
        state: &TaskState,
        proposal: &Proposal,
        candidates: &mut Candidates,
    ) -> Result<Option<Rejection>> {
        let verdict = self.gate.submit(attempt, state, proposal, candidates);
        let awaited = match (&verdict, proposal) {
            (Err(error), Proposal::Command(command)) if error.kind == Kind::Parked => Some(command.clone()),
            (Err(_), _) => return verdict,
            _ => None,
        };
        let (script, removes) = awaited.map(|command| (command.script, command.removes)).unzip();
        if script != state.awaited_command {
            self.record.commit(Vec::new(), |run| {
                run.update_task(state.task.id, |state| {
                    (state.awaited_command, state.awaited_removals) = (script, removes.unwrap_or_default());
                })
            })?;
        }
        verdict
    }

    /// `None` once a proposal is accepted; otherwise the rejection that came closest.
    fn try_until_accepted(&self, state: &TaskState, route: Route) -> Result<Option<Rejection>> {
        let mut retries = Retries::new(&self.record.state(), state, route, &self.settings.config, self.models.tuning());
        let mut worker = Worker::new(self, state, &mut retries)?;
        let tried = self.try_each(state, &mut worker, &mut retries);
        worker.tools.conclude(tried)
    }

    fn try_each(&self, state: &TaskState, worker: &mut Worker, retries: &mut Retries) -> Result<Option<Rejection>> {
        let mut meant_removals = BTreeSet::new();
        let as_proposal = |script| Proposal::Command(Command { script, removes: state.awaited_removals.clone() });
        let mut awaited = state.awaited_command.clone().map(as_proposal);
        let mut lifted = self.record.lock().lifted.len();
        while let Some(number) = retries.next_attempt() {
            let (proposal, rejected) = self.area.transaction(|attempt| {
                // The worker may reapply a rejected change, with the removals that it meant then.
                attempt.meant_removals = std::mem::take(&mut meant_removals);
                worker.tools.go_on(attempt)?;
                let proposal = match awaited.take().or(retries.candidates.chosen.take()) {
                    Some(proposal) => Ok(proposal),
                    None => match worker.propose(attempt, retries) {
                        Ok(proposal) => Ok(proposal),
                        Err(setback) => Err(setback.refusal()?),
                    },
                };
                if std::mem::replace(&mut lifted, self.record.lock().lifted.len()) != lifted {
                    retries.forget_verdicts();
                }
                // On top of what its tool calls wrote, the same proposal is another change.
                let alone = attempt.changes().is_empty().then(|| proposal.clone());
                let verdict = match (retries.verdict_on(alone.as_ref()), &proposal) {
                    (Some(rejection), Ok(Proposal::Edits(edits))) if !edits.is_empty() => Some(rejection.clone()),
                    (_, Err(problem)) => Some(Rejection::Refused(problem.clone())),
                    (_, Ok(proposal)) => self.submit(attempt, state, proposal, &mut retries.candidates)?,
                };
                let Some(rejection) = verdict else {
                    self.lessons.learn_from_tries(&state.task, &retries.missteps, proposal.as_ref().ok());
                    return Ok((alone, None));
                };
                let command = if let Ok(Proposal::Command(it)) = &proposal { Some(it.script.clone()) } else { None };
                let rejected =
                    Rejected { rejection, was_proposal: proposal.is_ok(), command, changes: attempt.changes() };
                worker.tools.reject(rejected.clone(), attempt)?;
                meant_removals = std::mem::take(&mut attempt.meant_removals);
                Ok::<_, Error>((alone, Some(rejected)))
            })?;
            let Some(rejected) = rejected else { return Ok(None) };
            // A worker that says that nothing needs changing is believed, unless it has just tried a change.
            let says_done = proposal == Some(Ok(Proposal::Edits(Vec::new())));
            if says_done && matches!(rejected.rejection, Rejection::NoChange) && number == 1 {
                return Ok(Some(rejected.rejection));
            }
            if !matches!(rejected.rejection, Rejection::Unconfirmed) {
                let reason = clip(&rejected.rejection.reason(), 4000);
                self.log.emit(Event::AttemptRejected { task: state.task.id, attempt: number, reason })?;
            }
            retries.reject(proposal, rejected);
        }
        self.lessons.learn_from_tries(&state.task, &retries.missteps, None);
        Ok(retries.closest())
    }
}
