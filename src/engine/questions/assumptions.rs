//! In a run that was left to itself, a model's question first gets an assumption, which the user can overrule later.

use super::Questions;
use crate::checklist::TaskId;
use crate::error::Result;
use crate::events::Event;
use crate::question::QuestionKind;
use crate::run::Assumption;
use crate::text::title;

/// A run that rests on more is better held up.
const MAX_ASSUMPTIONS: usize = 20;
const WAY_OUT: &str = "If no assumption is safe, ask the very same question again, and the work will wait.";

impl Questions<'_> {
    /// Gives what the model is told, or `None` where the question is to be put to a person.
    pub(super) fn assume(&self, task: Option<TaskId>, question: &str, assumed: Option<&str>) -> Result<Option<String>> {
        let short = |text: &str| title(&self.log.secrets.redact(text), 400);
        let new =
            Assumption { task, question: short(question), assumed: assumed.map(short).filter(|it| !it.is_empty()) };
        let (run, kind) = (self.record.state(), QuestionKind::Worker);
        let is_same = |old: &Assumption| old.task == task && old.question == new.question;
        let insists =
            run.assumptions.iter().any(|old| is_same(old) && (old.assumed.is_some() || new.assumed.is_none()));
        if insists {
            self.record.commit(Vec::new(), |run| run.assumptions.retain(|old| !is_same(old)))?;
        }
        let may_assume = run.options.yes && self.settings.config.questions.assume && !self.has_default(kind);
        if !may_assume
            || insists
            || run.assumptions.len() >= MAX_ASSUMPTIONS
            || self.stored_question(kind, task)?.is_some()
        {
            return Ok(None);
        }
        self.record.commit(vec![Event::Assumed(new.clone())], |run| {
            run.assumptions.retain(|old| !is_same(old));
            run.assumptions.push(new.clone());
        })?;
        Ok(Some(match new.assumed {
            Some(_) => {
                format!("Nobody is there now. Go on with your assumption, which the user will be shown. {WAY_OUT}")
            }
            None => {
                format!("Nobody is there now. Choose the likeliest answer, and state it as `assumption`. {WAY_OUT}")
            }
        }))
    }
}
