//! Whether a run has succeeded, and what it may claim.

use std::sync::Arc;

use super::checks::Checks;
use super::environment::Environment;
use crate::checklist::{Agent, TaskId, WorkKind};
use crate::engine::record::{Log, Record};
use crate::engine::work_area::WorkArea;
use crate::error::{Error, Result};
use crate::run::{Change, CheckResult, CriterionState, Run, TaskState, TaskStatus};
use crate::text::{clip, counted};
use crate::workspace::Workspace;

pub struct Verdict<'h> {
    pub log: Arc<Log<'h>>,
    pub record: Arc<Record<'h>>,
    pub workspace: Arc<Workspace>,
    pub area: Arc<WorkArea<'h>>,
    pub checks: Arc<Checks<'h>>,
    pub environment: Arc<Environment<'h>>,
}

impl Verdict<'_> {
    /// Succeeds only if the check passes on the final tree, every task is done or dropped, and nothing falls short.
    pub fn judge(&self) -> Result<()> {
        let run = self.record.state();
        let red = run.latest.as_ref().filter(|check| !check.passed);
        let cause = match (run.first_failed(), red) {
            (None, None)
                if run.options.isolate && run.branch().is_none() && Change::files(&run.changes()).next().is_some() =>
            {
                return Err(Error::failed(
                    "nothing could be delivered: the run changed only files that are never committed",
                )
                .hint("`loopwright show --diff` prints its work"));
            }
            (None, None) => return shortfall(&run).map_or(Ok(()), Err),
            (Some(failed), _) => {
                format!("task {} failed: {}", failed.task.id, clip(failed.reason.as_deref().unwrap_or_default(), 1200))
            }
            (None, Some(check)) => format!("the check still fails:\n{}", clip(&check.output, 1200)),
        };
        let (landed, failures) =
            (run.landed(), |check: &Option<CheckResult>| check.as_ref()?.tests.map(|tests| tests.failed));
        let broke_check = red.is_some() && run.baseline.as_ref().is_some_and(|check| check.passed);
        let made_progress = matches!((failures(&run.baseline), failures(&run.latest)), (Some(before), Some(now)) if 0 < now && now < before);
        let keep = landed
            .iter()
            .take_while(|state| {
                red.is_none() || !(broke_check || (!made_progress && (state.provisional || state.is_repair)))
            })
            .count()
            .max(run.green_after.min(landed.len()));
        let undone: Vec<TaskId> = landed[keep..].iter().map(|state| state.task.id).collect();
        if undone.is_empty() {
            return Err(Error::failed(cause)
                .hint("`loopwright show` tells what was tried; `loopwright run --continue` follows on"));
        }
        let what = if broke_check && keep > 0 {
            "the work since the check last passed was undone"
        } else if broke_check {
            "the run was undone, since it turned a green check red"
        } else {
            "the changes that did not help were taken back"
        };
        let uncertain = landed[keep..].iter().any(|state| state.uncertain);
        self.area.transaction(|attempt| {
            attempt.hold();
            let reversal = self.workspace.reversal(landed[keep..].iter().map(|state| &state.changes[..]))?;
            attempt.take_back(&reversal, uncertain)?;
            attempt.commit(Vec::new(), |run| {
                let lost =
                    run.criteria.list.iter_mut().filter(|it| it.state != CriterionState::Unmet && it.met_after > keep);
                lost.for_each(|criterion| criterion.settle(CriterionState::Unmet, what));
                for &id in &undone {
                    run.update_task(id, |state| {
                        (state.undone, state.status, state.reason) = (true, TaskStatus::Failed, Some(what.to_owned()))
                    });
                }
            })
        })?;
        self.area.deliver()?;
        self.environment.set_up_after_restore()?;
        let way_back = match undone[..] {
            _ if run.options.isolate => String::new(),
            _ if keep == 0 => format!(", and `loopwright undo {}` brings it back", run.id),
            _ => format!(", and `loopwright undo {} --task ID` brings a task's part back", run.id),
        };
        Err(Error::failed(cause)
            .hint(format!("{what}; `loopwright show {} --diff` prints that work{way_back}", run.id)))
    }

    /// A run that fails before its verdict, as by an abort, must not leave a green check red either.
    pub fn leave_no_breakage(&self, error: Error) -> Error {
        let run = self.record.state();
        let was_green = run.baseline.as_ref().is_some_and(|check| check.passed);
        if error.kind.exit_code() != 1 || !was_green || run.landed().is_empty() {
            return error;
        }
        self.log.set_halt(None);
        match self.checks.final_check() {
            Ok(true) => error,
            Ok(false) => Error { hint: self.judge().err().and_then(|verdict| verdict.hint), ..error },
            Err(_) => error.hint("its changes so far were not checked; `loopwright undo` takes them back"),
        }
    }
}

/// Why a run whose check passes and whose tasks are settled is not done.
fn shortfall(run: &Run) -> Option<Error> {
    let (unmet, findings): (Vec<_>, _) = (run.criteria.unmet().collect(), run.reviews.open_findings());
    let lines = |lines: Vec<String>| clip(&lines.iter().map(|line| format!("\n- {line}")).collect::<String>(), 3000);
    let message = if !unmet.is_empty() {
        let (total, list) =
            (run.criteria.list.len(), lines(unmet.iter().map(|it| it.standing().to_string()).collect()));
        format!("the objective is not met, in {} of {total} criteria:{list}", unmet.len())
    } else if !findings.is_empty() {
        let list = lines(findings.iter().map(ToString::to_string).collect());
        format!("the review has {} that nobody accepted:{list}", counted(findings.len(), "serious finding"))
    } else if !run.changes().is_empty() || needs_no_change(run) {
        return None;
    } else if run.options.goal.is_some() {
        "no change bettered the number".to_owned()
    } else {
        "nothing was changed, and nothing shows that the objective was met already".to_owned()
    };
    let kept = if run.changes().is_empty() { "" } else { "the work stays; " };
    Some(Error::failed(message).hint(format!("{kept}`loopwright run --continue` follows on")))
}

fn needs_no_change(run: &Run) -> bool {
    let is_its_own_end = |state: &TaskState| {
        let is_command = state.routing.as_ref().is_some_and(|routing| routing.agent == Agent::CommandExecutor)
            && state.task.declared.kind.is_none_or(|kind| kind == WorkKind::Command);
        is_command || (run.given_checklist && state.task.check.is_some())
    };
    let was_met = !run.criteria.list.is_empty() && run.criteria.are_shown();
    let mut planned = run.states().filter(|state| !state.is_repair);
    run.is_research()
        || run.options.is_recurring
        || run.delivery.as_ref().is_some_and(|delivery| delivery.merging.is_some())
        || was_met
        || run.proof.evidence.shows_the_work()
        || !run.test_changes.inherited.is_empty()
        || (run.options.goal.is_some() && run.tasks.is_empty())
        || (!run.landed().is_empty() && planned.all(is_its_own_end))
}
