//! A person's say on the plan.

use super::Engine;
use super::grants::{asks_to_lift, plan_question};
use crate::agents::planner::read_checklist;
use crate::error::{Error, Result};
use crate::question::{Answer, QuestionKind};
use crate::run::{Author, Run};
use crate::text::title;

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
            let mut lifted = if run.options.yes { Vec::new() } else { self.protected_targets(&run)? };
            // Files may have come since an earlier sitting asked.
            if let Some(asked) = self.stored_question(QuestionKind::Plan, None)? {
                lifted.retain(|path| asks_to_lift(&asked, path));
            }
            let (answer, by_person) = if run.options.yes {
                (Answer::Yes, false)
            } else {
                self.ask_for_run(QuestionKind::Plan, &(plan_question(&lifted) + &steps))?
            };
            match answer {
                Answer::Words(guidance) => self.amend_plan(guidance)?,
                Answer::Edit if !by_person => {
                    return Err(Error::paused("the default answer is to edit the plan, which takes a person")
                        .hint("change the default under [questions], then run `loopwright resume`"));
                }
                Answer::Edit => self.edit_plan(&run)?,
                Answer::No | Answer::Skip => return Err(Error::failed("the plan was turned down")),
                answer => {
                    let lifted = if by_person { lifted } else { Vec::new() };
                    self.withdraw(QuestionKind::Plan, None)?;
                    self.commit(Vec::new(), |run| {
                        (run.plan_approved, run.unprompted, run.lifted) = (true, answer == Answer::All, lifted);
                        share_decisions(run);
                    })?;
                }
            }
        }
    }

    /// Whatever comes of it, the plan is put to the user again.
    fn edit_plan(&self, run: &Run) -> Result<()> {
        if !self.is_attended() {
            return self.warn("editing the plan needs a terminal: run `loopwright resume` in one, and answer e");
        }
        let current = run.checklist();
        let text = run.reflection.invalid_edit.clone().unwrap_or_else(|| format!("{:#}\n", serde_json::json!(current)));
        let edited = match self.front.edit(&text) {
            Ok(edited) => edited,
            Err(error) => return self.warn(format!("{error}; the plan stays as it is")),
        };
        let plan = read_checklist(&edited, self.settings.config.limits.tasks);
        match plan.and_then(|mut plan| self.settle_paths(&mut plan).map(|()| self.redacted(plan))) {
            Ok(plan) if plan == current => self.commit(Vec::new(), |run| run.reflection.invalid_edit = None)?,
            Ok(plan) => self.adopt(plan, Author::User, Vec::new(), |_| {})?,
            Err(why) => {
                let kept = Some(self.secrets.redact(&edited).into_owned()).filter(|text| !text.trim().is_empty());
                let next = if kept.is_some() { "e reopens your text" } else { "e starts afresh" };
                self.commit(Vec::new(), |run| run.reflection.invalid_edit = kept)?;
                return self.warn(format!("your edit is not valid, so the plan stays as it was: {why}; {next}"));
            }
        }
        self.announce_plan()
    }
}

/// A worker sees only its own task.
fn share_decisions(run: &mut Run) {
    let decisions: String = run.reflection.design().decisions.iter().map(|text| format!("\n- {text}")).collect();
    for state in run.tasks.iter_mut().filter(|_| !decisions.is_empty()) {
        let own = state.task.context.take().map(|context| context + "\n").unwrap_or_default();
        state.task.context = Some(format!("{own}Decided for the whole plan:{decisions}"));
    }
}
