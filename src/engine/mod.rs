//! The loop. The program owns the checklist, the limits and the verdict; the model only proposes.
//! Nothing here prints: a `Front` hears the events.

mod assembly;
mod audit;
mod batch;
mod briefing;
mod chat;
mod discard;
mod doctor;
mod finish;
mod improvement;
mod merge;
mod models;
mod plan;
mod pull_request;
mod questions;
mod record;
mod reports;
mod request;
mod research;
mod review;
mod standalone;
mod start;
mod succession;
#[cfg(feature = "temporal")]
mod takeover;
mod task;
mod tool_loop;
mod verify;
mod work_area;

use std::sync::Arc;

pub use batch::enqueue_member;
pub use briefing::{Found, search};
pub use chat::{Chat, ChatTools, Said, answer_in_chat};
pub use discard::{Discarded, discard};
pub use doctor::Doctor;
pub use merge::{MergeRequest, Merged, merge, run_to_merge, runs_hooks};
pub use models::{Live, live_reply};
pub use pull_request::{MARK, inline, push_work, standing};
pub use questions::granted_by;
pub use record::{Front, Host, Nobody};
pub use reports::{
    Agenda, AgendaItem, Batch, Finished, RunDetails, as_it_stands, changed_files, current_report, diff_of, file_change,
    late_warnings, list_runs, open_questions, report_of, true_status, verdict_of,
};
pub use request::{Follows, NewRun, refuse_to_start};
pub use standalone::Standalone;
pub use succession::settle;
pub use work_area::{UndoRequest, Undone, known_secrets, undo};
#[cfg(feature = "temporal")]
pub use {batch::place, pull_request::remote_of, takeover::take_over};

use self::audit::Auditor;
use self::improvement::Improver;
use self::models::Models;
use self::plan::{Next, Planner};
use self::questions::Questions;
use self::record::{Log, Record};
use self::review::RunReview;
use self::task::Scheduler;
use self::verify::{Checks, GapFinder, Linters, Preparation, Prover, TestChanges, Verdict};
use self::work_area::WorkArea;
use crate::config::Settings;
use crate::error::Result;
use crate::run::{Run, Status};

pub struct Engine<'h> {
    log: Arc<Log<'h>>,
    record: Arc<Record<'h>>,
    settings: Arc<Settings>,
    models: Arc<Models<'h>>,
    area: Arc<WorkArea<'h>>,
    questions: Arc<Questions<'h>>,
    linters: Arc<Linters<'h>>,
    checks: Arc<Checks<'h>>,
    preparation: Preparation<'h>,
    planner: Planner<'h>,
    scheduler: Scheduler<'h>,
    auditor: Auditor<'h>,
    improver: Improver<'h>,
    prover: Arc<Prover<'h>>,
    gaps: Arc<GapFinder<'h>>,
    review: RunReview<'h>,
    test_changes: TestChanges<'h>,
    verdict: Verdict<'h>,
}

impl Engine<'_> {
    /// Takes the run from wherever it stands to a verdict or a pause.
    pub fn drive(&self) -> Finished {
        self.finish(self.work().map_err(|error| self.verdict.leave_no_breakage(error)))
    }

    /// Plans the run and leaves it for `resume`.
    pub fn plan_only(&self) -> Result<Run> {
        self.get_ready()
            .and_then(|()| self.planner.plan())
            .and_then(|()| self.record.commit(Vec::new(), |run| run.status = Status::Planned))
            .map(|()| self.record.state())
            .map_err(|error| self.finish(Err(error.clone())).error.unwrap_or(error))
    }

    /// In a run that is resumed, each step skips what is done already.
    fn work(&self) -> Result<()> {
        self.get_ready()?;
        // Work that could not be handed on is not begun.
        self.log.front.checkpoint()?;
        self.planner.draft_early_if_asked()?;
        self.preparation.prepare()?;
        self.linters.choose(&self.settings);
        self.checks.take_baseline().map_err(|error| self.spare_landed_work(error))?;
        if self.record.lock().is_needless() {
            return Ok(());
        }
        self.area.deliver()?;
        match self.record.state().options.goal {
            Some(goal) => self.improver.begin(&goal)?,
            None => {
                self.planner.plan()?;
                self.planner.seek_plan_approval()?;
                self.planner.set_unrelated_failures_aside()?;
                self.log.front.checkpoint()?;
            }
        }
        loop {
            let may_go_on = self.work_in_rounds().map(|()| true);
            let may_go_on = may_go_on.or_else(|error| self.improver.stop_at_budget(error).map(|()| false))?;
            self.checks.final_check()?;
            self.prover.prove()?;
            // The user may have said something while those ran.
            if !may_go_on || !self.questions.act_on_late_notes()? {
                break;
            }
        }
        self.improver.conclude()?;
        self.verdict.judge()?;
        self.area.conclude_merge()
    }

    /// Does the tasks until nothing calls for another.
    fn work_in_rounds(&self) -> Result<()> {
        loop {
            self.scheduler.perform_ready_tasks()?;
            self.questions.pause_for_parked_tasks()?;
            self.preparation.follow_changes()?;
            let goes_on = self.planner.set_stuck_tasks_aside()?
                || self.check_or_repair()?
                || self.questions.act_on_late_notes()?
                || self.improver.try_again()?
                || self.pursue_criteria()?
                || self.examine()?
                || self.test_changes.settle()?
                || self.questions.act_on_late_notes()?;
            if !goes_on {
                return Ok(());
            }
        }
    }

    fn get_ready(&self) -> Result<()> {
        self.announce()?;
        self.questions.ask_permission_to_run_unconfined(&self.area.sandbox)?;
        self.questions.ask_permission_to_expose_secrets(&self.area.sandbox, &self.area.workspace)
    }

    fn check_or_repair(&self) -> Result<bool> {
        let is_green = self.checks.final_check()?;
        let run = self.record.state();
        Ok(!is_green && !run.latest.as_ref().is_some_and(|red| run.may_stay_red(red)) && self.planner.plan_repair()?)
    }

    fn pursue_criteria(&self) -> Result<bool> {
        loop {
            self.auditor.audit()?;
            match self.planner.plan_round()? {
                Next::Audit => {}
                next => return Ok(next == Next::Tasks),
            }
        }
    }

    /// For work that passes the check: what its tests miss, and what a reviewer finds.
    fn examine(&self) -> Result<bool> {
        if self.record.lock().latest.as_ref().is_some_and(|check| !check.passed) {
            return Ok(false);
        }
        self.prover.prove()?;
        self.review.note_outdated_review()?;
        // The user may have changed files meanwhile.
        Ok(self.gaps.find_and_close()?
            || (self.review.needs_review() && self.review.review()?)
            || self.check_or_repair()?)
    }
}
