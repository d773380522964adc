//! A person's say on the plan.

use super::Engine;
use crate::error::{Error, Result};
use crate::events::{Answer, QuestionKind};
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
            let lifted = if run.options.yes { Vec::new() } else { self.protected_targets(&run)? };
            let need = match lifted.iter().map(|path| path.as_str()).collect::<Vec<_>>().join(", ") {
                names if names.is_empty() => names,
                names => format!(", and let it change what is protected: {names}"),
            };
            let (answer, by_person) = if run.options.yes {
                (Answer::Yes, false)
            } else {
                self.ask_for_run(QuestionKind::Plan, &format!("Run this plan{need}?{steps}"))?
            };
            match answer {
                Answer::Words(guidance) => self.amend_plan(guidance)?,
                Answer::No | Answer::Skip => return Err(Error::failed("the plan was turned down")),
                answer => {
                    let lifted = if by_person { lifted } else { Vec::new() };
                    self.withdraw(QuestionKind::Plan, None)?;
                    self.commit(Vec::new(), |run| {
                        (run.plan_approved, run.unprompted, run.lifted) = (true, answer == Answer::All, lifted)
                    })?;
                }
            }
        }
    }
}
