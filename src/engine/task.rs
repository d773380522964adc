//! One task: feedback, routing, then proposals through the gate until one is accepted.

use std::sync::Arc;

use super::Engine;
use super::attempt::Attempt;
use super::gate::Rejection;
use super::routing::Route;
use super::tries::Tries;
use super::worker::{Proposal, Worker};
use crate::checklist::TaskId;
use crate::error::{Kind, Result};
use crate::events::Event;
use crate::intent::Intent;
use crate::question::QuestionKind;
use crate::run::TaskState;
use crate::text::clip;

impl Engine<'_> {
    /// Leaves the task settled, or parked on a question.
    pub(super) fn perform(&self, id: TaskId, turn: Arc<()>) -> Result<()> {
        self.carry_out(id, turn).or_else(|error| if error.kind == Kind::Parked { Ok(()) } else { Err(error) })
    }

    fn carry_out(&self, id: TaskId, turn: Arc<()>) -> Result<()> {
        self.await_permits(Some(id))?;
        self.await_answer_for_worker(Some(id))?;
        let current = || self.run.lock().task(id).cloned().unwrap_or_default();
        let task = current().task;
        if let Some(text) = self.question_left(QuestionKind::FailedTask, id)? {
            return self.consult_on_failure(&task, &text);
        }
        if !self.consult_before(&task)? {
            return Ok(());
        }
        drop(turn);
        let state = current();
        self.emit(Event::TaskStarted { task: id, description: state.task.description.clone() })?;
        let route = match self.refusal_of_check(&state)? {
            Some(refusal) => Err(refusal),
            None if state.awaited_command.is_some() => Ok(Route::Command),
            None => self.route(&state.task)?,
        };
        let rejection = match route {
            Ok(route) => match self.try_until_accepted(&state, route) {
                Err(error) if error.kind == Kind::Stuck => Some(Rejection::Refused(error.message)),
                tried => tried?,
            },
            Err(refusal) => Some(Rejection::Refused(refusal)),
        };
        let run = self.state();
        match rejection {
            None => Ok(()),
            // Another worker has dropped it meanwhile.
            Some(_) if run.pending().all(|state| state.task.id != id) => Ok(()),
            Some(Rejection::StillRed { changes, .. }) if self.land_again(id, &changes, true)? => Ok(()),
            Some(Rejection::Doubted { changes, doubt }) if self.land_again(id, &changes, false)? => {
                self.warn(format!("task {id} may have missed something: {doubt}"))
            }
            Some(Rejection::NoChange) if run.check.is_some() || !run.landed().is_empty() => {
                self.drop_task(&state.task, "the worker found nothing to change")
            }
            Some(rejection) if state.is_repair || state.from_review => self.drop_task(
                &state.task,
                &format!("the {} did not work: {}", if state.is_repair { "repair" } else { "fix" }, rejection.reason()),
            ),
            Some(rejection) => self.consult_on_failure(&state.task, &self.secrets.redact(&rejection.reason())),
        }
    }

    /// A check that the planner wrote is a model's command like any other.
    fn refusal_of_check(&self, state: &TaskState) -> Result<Option<String>> {
        let Some(check) = state.task.check.as_ref().filter(|_| !self.run.lock().given_checklist) else {
            return Ok(None);
        };
        Ok(self.permit(Some(state.task.id), check)?.err().map(|why| format!("its check `{check}` cannot run: {why}")))
    }

    /// Remembers a command that waits for permission, so that the answer applies to that very command.
    fn submit(
        &self,
        attempt: &mut Attempt,
        state: &TaskState,
        intent: &Intent,
        proposal: &Proposal,
    ) -> Result<Option<Rejection>> {
        let verdict = self.gate(attempt, state, intent, proposal);
        let awaited = match (&verdict, proposal) {
            (Err(error), Proposal::Command(script)) if error.kind == Kind::Parked => Some(script.clone()),
            (Err(_), _) => return verdict,
            _ => None,
        };
        if awaited != state.awaited_command {
            self.commit(Vec::new(), |run| run.update_task(state.task.id, |state| state.awaited_command = awaited))?;
        }
        verdict
    }

    /// `None` once a proposal is accepted; otherwise the rejection that came closest.
    fn try_until_accepted(&self, state: &TaskState, route: Route) -> Result<Option<Rejection>> {
        let run = self.state();
        let usual = self.choice.profile.pick(if state.is_repair { 4 } else { 8 }, 4);
        let attempts = self.settings.config.limits.attempts.map_or(usual, std::num::NonZero::get);
        let intent = Intent::of(&format!("{}\n{}", run.objective, state.task.wording()));
        // What a page says must not reach later runs as a lesson.
        let teaches = !matches!(route, Route::Research(_));
        let mut worker = Worker::new(self, state, &intent, route);
        let mut tries = Tries::new(&run, state, self.choice.profile);
        for number in 1..=attempts {
            let (proposal, verdict) = self.transaction(|attempt| {
                let proposal = match state.awaited_command.clone().filter(|_| number == 1) {
                    Some(script) => Ok(Proposal::Command(script)),
                    None => worker.propose(attempt)?,
                };
                // On top of what its looks wrote, the same proposal is another change.
                let alone = attempt.changes().is_empty().then(|| proposal.clone());
                let verdict = match (tries.verdict_on(alone.as_ref()), &proposal) {
                    (Some(rejection), Ok(Proposal::Edits(edits))) if !edits.is_empty() => Some(rejection.clone()),
                    (_, Err(problem)) => Some(Rejection::Refused(problem.clone())),
                    (_, Ok(proposal)) => self.submit(attempt, state, &intent, proposal)?,
                };
                match (&verdict, &proposal) {
                    (None, _) => self.learn_from_tries(&state.task, &tries.missteps, proposal.as_ref().ok()),
                    (Some(rejection), Ok(proposal)) if teaches => {
                        tries.note_misstep(proposal, rejection, attempt.changes())
                    }
                    _ => {}
                }
                worker.explorer.forget(attempt.changes())?;
                Ok((alone, verdict))
            })?;
            let Some(rejection) = verdict else { return Ok(None) };
            // A worker that says that nothing needs changing is believed, unless it has just tried a change.
            let says_done = proposal == Some(Ok(Proposal::Edits(Vec::new())));
            if says_done && matches!(rejection, Rejection::NoChange) && number == 1 {
                return Ok(Some(rejection));
            }
            let reason = clip(&rejection.reason(), 4000);
            self.emit(Event::AttemptRejected { task: state.task.id, attempt: number, reason })?;
            let changes_approach = worker.reject(&rejection.reason(), rejection.is_red());
            tries.add(proposal, rejection);
            if changes_approach {
                tries.start_afresh();
            }
            if tries.are_spent() {
                break;
            }
        }
        self.learn_from_tries(&state.task, &tries.missteps, None);
        Ok(tries.closest())
    }
}
