//! A person's say: on the plan, before a task, and after one has failed.

use super::Engine;
use crate::agents::feedback::{Decision, interpret};
use crate::checklist::Task;
use crate::error::{Error, Result};
use crate::events::{Answer, Event, QuestionKind};
use crate::run::TaskStatus;
use crate::text::{clip, title};

impl Engine<'_> {
    pub(super) fn seek_plan_approval(&self) -> Result<()> {
        loop {
            let run = self.state();
            if run.plan_approved {
                return Ok(());
            }
            let steps: String = run
                .pending()
                .map(|state| format!("\n{}. {}", state.task.id, title(&state.task.description, 200)))
                .collect();
            let lifted = if run.options.yes { Vec::new() } else { self.protected_targets(&run)? };
            let need = match lifted.iter().map(|path| path.as_str()).collect::<Vec<_>>().join(", ") {
                names if names.is_empty() => names,
                names => format!(", and let it change what is protected: {names}"),
            };
            let answer = if run.options.yes {
                Some(Answer::Yes)
            } else {
                self.ask(QuestionKind::Plan, None, &format!("Run this plan{need}?{steps}"))?
            };
            match answer {
                None => return self.pause_for_open_questions(),
                Some(Answer::Words(guidance)) => self.amend_plan(guidance)?,
                Some(Answer::No | Answer::Skip) => return Err(Error::failed("the plan was turned down")),
                Some(answer) => {
                    self.withdraw(QuestionKind::Plan, None)?;
                    self.commit(Vec::new(), |run| {
                        (run.plan_approved, run.unprompted, run.lifted) = (true, answer == Answer::All, lifted)
                    })?;
                }
            }
        }
    }

    /// Whether the task is to be done.
    pub(super) fn consult_before(&self, task: &Task) -> Result<bool> {
        if !self.is_attended() || self.run.lock().unprompted {
            return self.withdraw(QuestionKind::Task, Some(task.id)).map(|()| true);
        }
        let text = format!("Next: task {}, {}", task.id, title(&task.description, 300));
        self.act_on(task, self.ask(QuestionKind::Task, Some(task.id), &text)?)
    }

    /// Leaves the task failed, dropped, parked, or pending for another try.
    pub(super) fn consult_on_failure(&self, task: &Task, reason: &str) -> Result<()> {
        if self.run.lock().options.yes {
            self.withdraw(QuestionKind::FailedTask, Some(task.id))?;
            return self.fail_task(task, reason);
        }
        let heading = format!("Task {} failed. Retry, skip or abort?\n", task.id);
        let text = format!("{heading}{}", clip(reason.trim_start_matches(&heading), 1500));
        self.act_on(task, self.ask(QuestionKind::FailedTask, Some(task.id), &text)?).map(drop)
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
