//! `loopwright worker`: polls the server, and gives each stretch of a run to a process of its own.

use std::io::Write;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio_util::sync::CancellationToken;
use tracing::{info, warn};

use super::client::Server;
use super::stretch::Order;
use super::workflow::SharedRun;
use crate::child;
use crate::config::Settings;
use crate::error::{Error, IoContext, Result};
use crate::store::to_json;
use crate::text::title;

/// Also how soon a `stop` arrives.
const HEARTBEAT: Duration = Duration::from_secs(2);
/// How long a workflow waits for the worker that has it cached, which may be dead.
const STICKY_TIMEOUT: Duration = Duration::from_secs(2);
const WORKFLOW_SLOTS: usize = 16;

pub struct Activities {
    settings: Settings,
    cancel: CancellationToken,
}

#[activities]
impl Activities {
    #[activity]
    pub async fn stretch(self: Arc<Self>, ctx: ActivityContext) -> Result<(), ActivityError> {
        let run = ctx.info().workflow_id.clone().unwrap_or_default();
        info!(run, attempt = ctx.info().attempt, "taken");
        match self.supervise(&run, &ctx).await {
            Ok(()) => {
                info!(run, "handed back");
                Ok(())
            }
            Err(_) if ctx.is_cancelled() && !self.cancel.is_cancelled() => {
                info!(run, "stopped, or taken over");
                Err(ActivityError::cancelled())
            }
            Err(error) => {
                warn!(run, "{error}");
                Err(Error::paused(self.settings.secrets().redact(&error.message)).into())
            }
        }
    }
}

impl Activities {
    async fn supervise(&self, run: &str, ctx: &ActivityContext) -> Result<()> {
        let Settings { overrides, sources, .. } = self.settings.clone();
        let order = to_json(&Order { run: run.to_owned(), overrides, sources })?;
        let mut process =
            child::command("--stretch")?.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().cannot("start a run")?;
        // Closing it stops the run, as does this process's death.
        let mut leash = process.stdin.take();
        let _ = leash.as_mut().map(|leash| writeln!(leash, "{order}"));
        let mut exit = tokio::task::spawn_blocking(move || process.wait_with_output());
        let mut beats = tokio::time::interval(HEARTBEAT);
        let output = loop {
            tokio::select! {
                exited = &mut exit => break exited.map_err(std::io::Error::other).flatten().cannot("wait for a run")?,
                _ = beats.tick() => ctx.record_heartbeat(()).await.unwrap_or_default(),
                () = ctx.cancelled(), if leash.is_some() => leash = None,
                () = self.cancel.cancelled(), if leash.is_some() => leash = None,
            }
        };
        match String::from_utf8_lossy(&output.stderr) {
            _ if output.status.success() => Ok(()),
            said if said.is_empty() => Err(Error::paused(format!("its process ended with {}", output.status))),
            said => Err(Error::paused(title(&said, 500))),
        }
    }
}

/// Returns once `cancel` has fired and every run has been handed back.
pub fn serve(settings: Settings, cancel: &CancellationToken) -> Result<()> {
    let (queue, slots) = (settings.config.queue.clone(), settings.config.daemon.concurrency.get());
    let server = Server::connect(&queue, Default::default())?;
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .build();
    server.runtime.block_on(async {
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(|cause| server.fault(cause))?;
        let options = WorkerOptions::new(queue.task_queue.clone())
            .register_activities(Activities { settings, cancel: cancel.clone() })
            .register_workflow::<SharedRun>()
            .map_err(|cause| server.fault(cause))?
            .tuner(tuner)
            .max_heartbeat_throttle_interval(HEARTBEAT)
            .sticky_queue_schedule_to_start_timeout(STICKY_TIMEOUT)
            .build();
        let mut worker = Worker::new(&runtime, server.client.clone(), options).map_err(|cause| server.fault(cause))?;
        let shut_down = worker.shutdown_handle();
        let until_cancelled = async {
            cancel.cancelled().await;
            info!("stopping");
            shut_down();
            std::future::pending().await
        };
        info!(queue = queue.task_queue, slots, "ready");
        tokio::select! {
            ended = worker.run() => ended.map_err(|cause| server.fault(cause)),
            never = until_cancelled => never,
        }
    })
}
