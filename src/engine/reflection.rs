//! A critic judges the plan and a refiner rewrites it. Each reply is stored before the next call.

use super::Engine;
use crate::agents::{critic, planner};
use crate::error::Result;
use crate::events::Event;
use crate::run::{Author, Critique, Draft, Run};

impl Engine<'_> {
    pub(super) fn reflect(&self) -> Result<()> {
        let rounds = self.settings.config.planning.rounds_for(self.choice.profile) as usize;
        loop {
            let run = self.state();
            let Some(draft) = run.reflection.drafts.last().filter(|_| run.reflection.is_open) else { return Ok(()) };
            let goes_on = match run.reflection.critique_of(draft) {
                _ if draft.draft > rounds => false,
                None => self.criticise(&run, draft)?,
                Some(critique) => !critique.approved && self.refine(&run, draft, critique)?,
            };
            if !goes_on {
                return self.commit(Vec::new(), |run| run.reflection.is_open = false);
            }
        }
    }

    /// Whether there is a critique.
    fn criticise(&self, run: &Run, draft: &Draft) -> Result<bool> {
        let asked = self.fitting(|| critic::judge(&self.calls(None), &self.survey(run)?, draft));
        let Some(critique) = self.usable("critic", asked)? else { return Ok(false) };
        let critique = self.redacted(critique);
        self.commit(vec![Event::PlanCritiqued(critique.clone())], |run| run.reflection.critiques.push(critique))?;
        Ok(true)
    }

    /// Whether there is a new draft.
    fn refine(&self, run: &Run, draft: &Draft, critique: &Critique) -> Result<bool> {
        let asked = self.fitting(|| {
            let (situation, max_tasks) = (self.survey(run)?, self.settings.config.limits.tasks);
            let vet = |plan: &mut _| self.settle_paths(plan);
            planner::refine(&self.calls(None), &situation, &draft.plan, &critique.findings, max_tasks, vet)
        });
        let Some(plan) = self.usable("refiner", asked)? else { return Ok(false) };
        let mut plan = self.redacted(plan);
        let events = self.tidy(&mut plan, run, &[])?;
        plan.design.inherit(draft.plan.design.clone());
        plan.renumber(1);
        if plan.tasks.is_empty() || plan == draft.plan {
            return self.warn("the refiner made no usable change, so the plan stays as it is").map(|()| false);
        }
        self.adopt(plan, Author::Refiner, events, |_| {}).map(|()| true)
    }

    /// A run can do without reflection, so only what can be resumed stops it.
    fn usable<T>(&self, role: &str, asked: Result<Result<T, String>>) -> Result<Option<T>> {
        let why = match asked {
            Ok(Ok(reply)) => return Ok(Some(reply)),
            Ok(Err(why)) => why,
            Err(error) if error.kind.is_resumable() => {
                return Err(error);
            }
            Err(error) => error.message,
        };
        self.warn(format!("the {role} gave no usable reply, so the plan stays as it is: {why}")).map(|()| None)
    }
}
