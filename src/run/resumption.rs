//! What `resume` may change about a run.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::{Run, TaskStatus};
use crate::config::globs;
use crate::error::{Error, Result};

/// Each part that is left out stays as the run has it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resumption {
    pub yes: bool,
    pub jobs: Option<NonZeroUsize>,
    /// A blank one means none.
    pub check: Option<String>,
    /// Besides those that the run has.
    pub allow_edit: Vec<String>,
    pub allow_install: bool,
    pub accept_failing: bool,
    pub require_verified: bool,
}

impl Resumption {
    /// Refuses bad input, and new terms for a run that has had its verdict.
    pub fn validate(&self, run: &Run) -> Result<()> {
        globs(&self.allow_edit)?;
        if run.status.has_ended() && (self.check.is_some() || !self.allow_edit.is_empty() || self.accept_failing) {
            return Err(Error::usage(format!("run {} has ended, so its check and its rights cannot change", run.id))
                .hint("give the same flags to `loopwright run --continue`, which follows on from it"));
        }
        Ok(())
    }

    pub fn apply(&self, run: &mut Run) {
        let Self { yes, jobs, check, allow_edit, allow_install, accept_failing, require_verified } = self;
        let options = &mut run.options;
        let starts_accepting = *accept_failing && !options.accept_failing;
        options.yes |= yes;
        options.require_verified |= require_verified;
        options.allow_install |= allow_install;
        options.jobs = jobs.or(options.jobs);
        options.accept_failing |= accept_failing;
        options.allow_edit.retain(|glob| !allow_edit.contains(glob));
        options.allow_edit.extend(allow_edit.iter().cloned());

        let check = check.clone().or(run.next_check.take());
        run.next_check = None;
        if let Some(unstarted) = &mut run.unstarted {
            unstarted.check = check.or(unstarted.check.take());
            return;
        }
        if let Some(check) = check {
            run.name_check(Some(check).filter(|check| !check.trim().is_empty()));
        }
        // Where the model's tests have joined the check, the user's own were not failing.
        let was_red = run.check_before_new_tests.is_none() && run.baseline.as_ref().is_some_and(|check| !check.passed);
        if starts_accepting && was_red {
            run.forget_baseline();
        }
    }
}

impl Run {
    fn name_check(&mut self, check: Option<String>) {
        (self.check_is_detected, self.check_is_guess) = (false, false);
        if self.first_check() != check.as_deref() {
            // The new check need not run the tests that the model wrote, so they prove nothing of it.
            (self.check, self.check_before_new_tests, self.failing_tests) = (check, None, Vec::new());
            self.forget_baseline();
        }
    }

    pub(super) fn forget_baseline(&mut self) {
        (self.baseline, self.latest, self.repair_rounds) = (None, None, 0);
        (self.proof, self.criteria.judged_at) = Default::default();
        // Work that has landed needs a verdict, whatever the new baseline is.
        self.options.only_if_red &= self.landed().is_empty();
        let repairs = self.pending().filter(|state| state.is_repair && !state.from_review);
        for id in repairs.map(|state| state.task.id).collect::<Vec<_>>() {
            self.settle_task(id, TaskStatus::Dropped, "it was planned for the check as it was");
        }
    }
}
