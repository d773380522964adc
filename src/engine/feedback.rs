//! A person's say: before a task, and after one has failed.

use super::Engine;
use crate::agents::feedback::{Decision, interpret};
use crate::checklist::Task;
use crate::error::Result;
use crate::events::Event;
use crate::question::{Answer, QuestionKind};
use crate::run::TaskStatus;
use crate::text::{clip, title};

impl Engine<'_> {
    pub(super) fn asks_before_tasks(&self) -> bool {
        self.is_attended() && !self.run.lock().unprompted
    }

    /// Whether the task is to be done.
    pub(super) fn consult_before(&self, task: &Task) -> Result<bool> {
        if !self.asks_before_tasks() {
            return self.withdraw(QuestionKind::Task, Some(task.id)).map(|()| true);
        }
        let text = format!("Next: task {}, {}", task.id, title(&task.description, 300));
        loop {
            let answer = self.ask(QuestionKind::Task, Some(task.id), &text)?;
            let Some((kind, note)) = answer.as_ref().and_then(Answer::as_note) else {
                return self.act_on(task, answer);
            };
            match self.store.add_note(&self.run_id(), kind, &self.secrets.redact(note)) {
                Ok(()) => self.take_up_notes().map(drop)?,
                Err(refusal) => self.warn(refusal.message)?,
            }
        }
    }

    /// Leaves the task failed, dropped, parked, or pending for another try.
    pub(super) fn consult_on_failure(&self, task: &Task, reason: &str) -> Result<()> {
        if self.run.lock().options.yes && !self.has_default(QuestionKind::FailedTask) {
            self.withdraw(QuestionKind::FailedTask, Some(task.id))?;
            return self.fail_task(task, reason);
        }
        let heading = format!("Task {} failed. Retry, skip or abort?\n", task.id);
        let text = format!("{heading}{}", clip(reason.trim_start_matches(&heading), 1500));
        let answer = self.ask(QuestionKind::FailedTask, Some(task.id), &text)?;
        let open = self.stored_question(QuestionKind::FailedTask, Some(task.id))?;
        let yes = self.run.lock().options.yes;
        // The default has had its rounds.
        if yes && open.is_some_and(|question| question.answer.is_none() && self.default_for(&question).is_none()) {
            self.withdraw(QuestionKind::FailedTask, Some(task.id))?;
            return self.fail_task(task, reason);
        }
        self.act_on(task, answer).map(drop)
    }

    fn act_on(&self, task: &Task, answer: Option<Answer>) -> Result<bool> {
        let skip = |reason: &str| self.drop_task(task, reason).map(|()| false);
        let guidance = match answer {
            Some(Answer::Words(guidance)) => self.secrets.redact(&guidance).into_owned(),
            Some(Answer::Skip | Answer::No) => return skip("skipped by the user"),
            Some(Answer::All) => return self.commit(Vec::new(), |run| run.unprompted = true).map(|()| true),
            answer => return Ok(answer.is_some()),
        };
        let description = match interpret(&self.calls(Some(task.id)), &task.description, &guidance)? {
            Decision::Skip => return skip(&format!("skipped on the user's guidance: {guidance}")),
            Decision::Change(description) => description,
            Decision::Keep => task.description.clone(),
        };
        self.learn_from_correction(task, &guidance);
        // The worker gets the user's own words too, in case the rewrite lost something.
        let context =
            task.context.iter().cloned().chain([format!("The user adds: {guidance}")]).collect::<Vec<_>>().join("\n");
        self.commit(vec![Event::TaskChanged { task: task.id, description: description.clone() }], |run| {
            run.update_task(task.id, |state| {
                (state.task.description, state.task.context) = (description, Some(context))
            });
        })?;
        Ok(true)
    }

    pub(super) fn drop_task(&self, task: &Task, reason: &str) -> Result<()> {
        let event = Event::TaskDropped {
            task: Some(task.id),
            description: task.description.clone(),
            reason: reason.to_owned(),
        };
        self.commit(vec![event], |run| run.settle_task(task.id, TaskStatus::Dropped, reason))
    }

    pub(super) fn fail_task(&self, task: &Task, reason: &str) -> Result<()> {
        self.commit(vec![Event::TaskFailed { task: task.id, reason: reason.to_owned() }], |run| {
            run.settle_task(task.id, TaskStatus::Failed, reason)
        })
    }
}
