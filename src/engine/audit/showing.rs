//! Tries the test or command that is said to show a criterion.

use super::Auditor;
use crate::engine::verify::Testimony;
use crate::engine::work_area::Attempt;
use crate::error::Result;
use crate::events::Stage;
use crate::rules::Class;
use crate::run::CriterionState::{Reviewed, Shown, Unmet};
use crate::run::{Criterion, Run};
use crate::text::{clip, title};

impl Auditor<'_> {
    /// Each ends shown, unmet, or as an opinion. Without any work, to pass is to show that none was needed.
    pub(super) fn try_claims(&self, run: &Run, criteria: Vec<&mut Criterion>) -> Result<()> {
        if criteria.is_empty() {
            return Ok(());
        }
        let (witnesses, has_work) = (self.prover.witnesses()?, !run.changes().is_empty());
        let mut passing = Vec::new();
        for criterion in criteria {
            let was_shown = criterion.state == Shown;
            match criterion.test.as_deref().map(|cited| witnesses.on(cited)) {
                Some(Testimony::Shows(name)) => criterion.settle(Shown, &format!("the test {name}")),
                Some(Testimony::Passes(name)) if !has_work => criterion.settle(Shown, &format!("the test {name}")),
                Some(Testimony::Fails(name)) => criterion.settle(Unmet, &format!("the test {name} fails")),
                testimony => {
                    let test = criterion.test.take();
                    match testimony {
                        Some(Testimony::Passes(name)) => {
                            criterion.settle(Reviewed, &format!("{name} passes, but also on the old code"))
                        }
                        Some(_) if was_shown => {
                            criterion.settle(Unmet, &format!("{} no longer runs", test.unwrap_or_default()))
                        }
                        _ => {}
                    }
                    if self.try_command(criterion)? && !(was_shown && criterion.state == Shown) {
                        passing.push(criterion);
                    }
                }
            }
        }
        if passing.is_empty() {
            return Ok(());
        }
        let mut contrast = |attempt: &mut Attempt| {
            for criterion in &mut passing {
                let command = criterion.command.clone().unwrap_or_default();
                // One that passes in an empty folder says nothing of the project.
                let control =
                    if has_work { command.clone() } else { format!("cd \"$(mktemp -d)\" && (\n{command}\n)") };
                match self.checks.check(attempt, &control, Stage::WithoutChange, None)?.passed {
                    true => criterion
                        .settle(Reviewed, &format!("`{}` passes, but also on the old code", title(&command, 200))),
                    false => criterion.settle(Shown, &format!("`{}`", title(&command, 200))),
                }
            }
            Ok(())
        };
        if has_work { self.prover.without_change(&mut contrast).map(drop) } else { self.checks.experiment(contrast) }
    }

    /// Whether it has a command that runs to its end and passes. One that needs a person's permission is not run.
    fn try_command(&self, criterion: &mut Criterion) -> Result<bool> {
        let Some(command) = criterion.command.clone() else { return Ok(false) };
        let shown = title(&command, 200);
        if !matches!(self.questions.class_of(&command), Class::Allow { .. }) {
            let state = if criterion.is_fixed { Unmet } else { Reviewed };
            criterion.settle(state, &format!("the command rules do not allow `{shown}`"));
            return Ok(false);
        }
        self.checks.experiment(|attempt| {
            let result = self.checks.check(attempt, &command, Stage::Evidence, None)?;
            if !result.passed {
                criterion.settle(Unmet, &format!("`{shown}` fails: {}", clip(&result.output, 200)));
                return Ok(false);
            }
            let doubt = self.prover.completion().doubt(attempt, &command, &Default::default(), &result)?;
            match &doubt {
                Some(doubt) => criterion.settle(Reviewed, &format!("`{shown}` passes, but {doubt}")),
                None if criterion.state == Unmet => criterion.settle(Reviewed, &format!("`{shown}` passes")),
                None => {}
            }
            Ok(doubt.is_none())
        })
    }
}
