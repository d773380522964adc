//! One run on the server. Its history is replayed, so a change to the order of its steps needs `ctx.patched`.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use temporalio_common::RetryPolicy;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::select;
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, MemoValue, SyncWorkflowContext, WorkflowContext, WorkflowContextView,
    WorkflowResult, WorkflowTermination,
};

use super::Listing;
use super::worker::Activities;
use crate::run::{Pause, PauseReason, Resumption, Status};
use crate::store::{Checkpoint, RunSummary};

pub const MEMO: &str = "listing";
/// How long a dead worker goes unnoticed.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(15);
/// The run's own budget is what limits its time.
const LONGEST_STRETCH: Duration = Duration::from_secs(7 * 24 * 3600);
const LONGEST_DELAY: Duration = Duration::from_secs(300);
/// About an hour of tries. After that the run waits for `resume`.
const MAX_ATTEMPTS: u32 = 20;

type Refusal = Box<dyn std::error::Error + Send + Sync>;

/// Only the holder of the latest lease can save a checkpoint.
#[derive(Serialize, Deserialize)]
pub struct Lease {
    pub number: u32,
    pub checkpoint: Checkpoint,
}

#[workflow]
pub struct SharedRun {
    checkpoint: Checkpoint,
    lease: u32,
    is_wanted_by_a_worker: bool,
    /// An answer or a `resume` has come since the last lease was taken.
    has_news: bool,
}

#[workflow_methods]
impl SharedRun {
    #[init]
    pub fn new(_: &WorkflowContextView, checkpoint: Checkpoint) -> Self {
        Self { checkpoint, lease: 0, is_wanted_by_a_worker: true, has_news: false }
    }

    #[run(name = "loopwright")]
    pub async fn run(ctx: &mut WorkflowContext<Self>) -> WorkflowResult<()> {
        loop {
            let outcome = ctx.execute_activity(Activities::stretch, (), stretch_options()).await;
            ctx.state_mut(|run| (run.is_wanted_by_a_worker, run.lease) = (false, run.lease + 1));
            if ctx.state(|run| run.listing().summary.is_concluded()) {
                return Ok(());
            }
            if ctx.cancellation_token().is_cancelled() {
                return Err(WorkflowTermination::cancelled());
            }
            if outcome.is_err() {
                ctx.state_mut(Self::give_up);
                ctx.upsert_memo(ctx.state(Self::memo))?;
            }
            let now = ctx.workflow_time().map(DateTime::<Utc>::from).unwrap_or_default();
            match ctx.state(|run| run.checkpoint.run.resume_after()) {
                Some(time) => select! {
                    _ = ctx.timer((time - now).to_std().unwrap_or_default()) => {}
                    news = ctx.wait_condition(|run: &Self| run.has_news) => { news?; }
                },
                None => ctx.wait_condition(|run| run.has_news).await?,
            }
            ctx.state_mut(|run| run.is_wanted_by_a_worker = true);
        }
    }

    #[update_validator(take)]
    fn may_take(&self, _: &WorkflowContextView, _: &()) -> Result<(), Refusal> {
        if self.is_wanted_by_a_worker { Ok(()) } else { Err("the run needs no worker now".into()) }
    }

    #[update]
    pub fn take(&mut self, ctx: &mut SyncWorkflowContext<Self>, _: ()) -> Lease {
        (self.lease, self.has_news) = (self.lease + 1, false);
        let lease = Lease { number: self.lease, checkpoint: self.checkpoint.clone() };
        let run = &mut self.checkpoint.run;
        if !run.status.has_ended() {
            (run.status, run.reason, run.pause) = (Status::Running, None, None);
        }
        let _ = ctx.upsert_memo(self.memo());
        lease
    }

    #[update_validator(save)]
    fn may_save(&self, _: &WorkflowContextView, lease: &Lease) -> Result<(), Refusal> {
        if lease.number == self.lease { Ok(()) } else { Err("another worker has taken the run over".into()) }
    }

    #[update]
    pub fn save(&mut self, ctx: &mut SyncWorkflowContext<Self>, lease: Lease) {
        self.checkpoint.give_way_to(lease.checkpoint);
        let _ = ctx.upsert_memo(self.memo());
    }

    #[signal]
    pub fn answer(&mut self, ctx: &mut SyncWorkflowContext<Self>, answer: (i64, String)) {
        self.has_news |= self.checkpoint.note_answer(answer.0, answer.1);
        let _ = ctx.upsert_memo(self.memo());
    }

    #[signal]
    pub fn resume(&mut self, _: &mut SyncWorkflowContext<Self>, terms: Resumption) {
        self.checkpoint.take_terms(&terms);
        self.has_news = true;
    }
}

impl SharedRun {
    fn give_up(&mut self) {
        let run = &mut self.checkpoint.run;
        if !run.status.has_ended() {
            let cause = run.reason.as_deref().unwrap_or("its workers died");
            run.reason = Some(format!("it waits for `resume` after {MAX_ATTEMPTS} tries: {cause}"));
            (run.status, run.pause) =
                (Status::Paused, Some(Pause { reason: PauseReason::Obstacle, resume_after: None }));
        }
    }

    fn listing(&self) -> Listing {
        listing_of(&self.checkpoint)
    }

    fn memo(&self) -> [(&'static str, Option<MemoValue>); 1] {
        [(MEMO, Some(MemoValue::new(self.listing())))]
    }
}

pub fn listing_of(checkpoint: &Checkpoint) -> Listing {
    let questions: Vec<_> = checkpoint.questions.iter().filter(|question| question.answer.is_none()).cloned().collect();
    Listing {
        summary: RunSummary { awaits_answer: !questions.is_empty(), ..RunSummary::of(&checkpoint.run) },
        questions,
    }
}

fn stretch_options() -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(LONGEST_STRETCH)
        .heartbeat_timeout(HEARTBEAT_TIMEOUT)
        .retry_policy(RetryPolicy::builder().maximum_interval(LONGEST_DELAY).maximum_attempts(MAX_ATTEMPTS).build())
        // So that a stopped run saves how it stands.
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .build()
}
