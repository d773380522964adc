//! The commands' side of the server.

use std::collections::HashSet;
use std::error::Error as StdError;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::{
    Client, ClientOptions, ConnectionOptions, RetryOptions, WorkflowExecutionStatus, WorkflowHandle,
    WorkflowStartOptions,
};
use temporalio_common::envconfig::{LoadClientConfigProfileOptions, load_client_config_profile};
use temporalio_common::{Memo, MemoValues};
use tokio::runtime::Runtime;

use super::history::{Replayed, replay};
use super::workflow::{MEMO, SharedRun, listing_of};
use super::{Listing, SharedQueue};
use crate::config::QueueConfig;
use crate::error::{Error, IoContext, Result};
use crate::question::{Answer, Question};
use crate::run::{Pause, PauseReason, Resumption, Run, Status};
use crate::store::{Checkpoint, Store};
use crate::text::title;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const STOP_PATIENCE: Duration = Duration::from_secs(10);
const CALLS_AT_ONCE: usize = 16;

pub struct Server {
    pub runtime: Runtime,
    pub client: Client,
    config: QueueConfig,
}

pub fn connect(config: &QueueConfig) -> Result<Box<dyn SharedQueue>> {
    Ok(Box::new(Server::connect(config, RetryOptions::default())?))
}

impl Server {
    /// The API key and the certificates come from Temporal's own `TEMPORAL_*` variables.
    pub fn connect(config: &QueueConfig, retries: RetryOptions) -> Result<Self> {
        let address = config.address.clone().ok_or_else(|| {
            Error::usage("the settings name no Temporal server").hint(r#"set address = "HOST:7233" under [queue]"#)
        })?;
        let invalid = |cause| {
            Error::usage(format!("cannot use the Temporal server {address}: {}", root_cause(&cause)))
                .hint("check `address` under [queue], and the TEMPORAL_* variables")
        };
        let only_variables = LoadClientConfigProfileOptions::builder().disable_file(true).build();
        let mut profile = load_client_config_profile(only_variables, None).map_err(invalid)?;
        profile.address = Some(address.clone());
        let mut options = ConnectionOptions::try_from(profile).map_err(invalid)?;
        options.connect_timeout = Some(CONNECT_TIMEOUT);
        crate::net::choose_cryptography();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.cannot("start the connection's thread")?;
        let connecting = Client::connect(options, ClientOptions::new(config.namespace.clone()).build());
        let mut client = runtime.block_on(connecting).map_err(|cause| fault(config, &cause))?;
        *client.connection_mut().retry_options_mut() = retries;
        Ok(Self { runtime, client, config: config.clone() })
    }

    pub fn fault(&self, cause: impl StdError + 'static) -> Error {
        fault(&self.config, &cause)
    }

    pub fn workflow(&self, run: &str) -> WorkflowHandle<Client, SharedRun> {
        self.client.get_workflow_handle(run)
    }

    fn start_options(&self, checkpoint: &Checkpoint) -> WorkflowStartOptions {
        let mut memo = MemoValues::new();
        memo.insert(MEMO, listing_of(checkpoint));
        WorkflowStartOptions::new(self.config.task_queue.clone(), checkpoint.run.id.clone()).memo(memo).build()
    }

    async fn describe(&self, run: &str) -> Result<(Listing, WorkflowExecutionStatus)> {
        let missing = || Error::usage(format!("there is no run {run:?}")).hint("`loopwright status` lists the runs");
        match self.workflow(run).describe(Default::default()).await {
            Ok(found) => Ok((read_listing(&found.memo(), found.status()).ok_or_else(missing)?, found.status())),
            Err(WorkflowInteractionError::NotFound(_)) => Err(missing()),
            Err(cause) => Err(self.fault(cause)),
        }
    }

    fn list(&self, condition: &str) -> Result<Vec<Listing>> {
        let query = format!("WorkflowType = 'loopwright'{condition}");
        let found: Vec<_> = self
            .runtime
            .block_on(self.client.list_workflows(query, Default::default()).try_collect())
            .map_err(|cause| self.fault(cause))?;
        let mut found: Vec<_> = found.iter().filter(|it| it.task_queue() == self.config.task_queue).collect();
        // A run that was stopped and resumed has had several workflows.
        found.sort_by_key(|it| std::cmp::Reverse(it.start_time()));
        let mut seen = HashSet::new();
        Ok(found
            .iter()
            .filter(|it| seen.insert(it.id()))
            .filter_map(|it| read_listing(&it.memo(), it.status()))
            .collect())
    }

    /// The listing knows how the run stands since its last checkpoint.
    fn record(&self, run: &str) -> Result<Replayed> {
        let (Listing { summary, .. }, workflow) = self.runtime.block_on(self.describe(run))?;
        let history = self.workflow(run).fetch_history(Default::default());
        let mut record = replay(self.runtime.block_on(history.into_events()).map_err(|cause| self.fault(cause))?)?;
        let (run, is_open) = (&mut record.checkpoint.run, workflow == WorkflowExecutionStatus::Running);
        record.was_told_to_stop &= is_open;
        if !run.status.has_ended() {
            (run.status, run.reason) = (summary.status, summary.reason);
            run.pause =
                if is_open { run.pause } else { Some(Pause { reason: PauseReason::Stopped, resume_after: None }) };
        }
        Ok(record)
    }
}

impl SharedQueue for Server {
    fn add(&self, run: Run) -> Result<()> {
        let checkpoint = Checkpoint::of(run.without_places());
        let options = self.start_options(&checkpoint);
        let started = self.runtime.block_on(self.client.start_workflow(SharedRun::run, checkpoint, options));
        started.map(drop).map_err(|cause| self.fault(cause))
    }

    fn listing(&self, run: &str) -> Result<Listing> {
        Ok(self.runtime.block_on(self.describe(run))?.0)
    }

    fn listings(&self) -> Result<Vec<Listing>> {
        self.list("")
    }

    fn answer(&self, id: i64, text: &str) -> Result<Question> {
        let find = |listing: Listing| listing.questions.into_iter().find(|question| question.id == id);
        let listed = self.list(" AND ExecutionStatus = 'Running'")?.into_iter().find_map(find);
        // Lists lag a moment behind.
        let current = listed.map(|question| self.listing(&question.run)).transpose()?;
        let question = current.and_then(find).ok_or_else(|| Question::not_open(id))?;
        if Answer::parse(question.kind, text) == Answer::Quit {
            return self.stop(std::slice::from_ref(&question.run)).map(|_| question);
        }
        let workflow = self.workflow(&question.run);
        let sent = self.runtime.block_on(workflow.signal(SharedRun::answer, (id, text.to_owned()), Default::default()));
        sent.map_err(|cause| self.fault(cause))?;
        Ok(Question { answer: Some(text.to_owned()), ..question })
    }

    fn stop(&self, runs: &[String]) -> Result<usize> {
        let cancel = async |run: &String| match self.workflow(run).cancel(Default::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(cause) => Err(self.fault(cause)),
        };
        self.runtime.block_on(async {
            stream::iter(runs).map(cancel).buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().await?;
            let ends = stream::iter(runs).then(async |run| _ = self.workflow(run).get_result(Default::default()).await);
            Ok(runs.len() - ends.take_until(tokio::time::sleep(STOP_PATIENCE)).count().await)
        })
    }

    fn resume(&self, run: &str, terms: Resumption) -> Result<()> {
        let Replayed { mut checkpoint, was_told_to_stop } = self.record(run)?;
        terms.validate(&checkpoint.run)?;
        if listing_of(&checkpoint).summary.is_concluded() {
            return Err(Error::usage(format!("run {run} has ended")).hint("`loopwright show` tells how"));
        }
        if was_told_to_stop {
            return Err(Error::paused(format!("run {run} is still being stopped"))
                .hint("resume it once a worker has seen to that, which `loopwright status` shows"));
        }
        if checkpoint.run.status == Status::Running {
            return Err(Error::usage(format!("run {run} is running")).hint("to change its flags, `stop` it first"));
        }
        // The checkpoint is used only where the workflow has closed.
        if !checkpoint.run.status.has_ended() {
            (checkpoint.run.status, checkpoint.run.reason, checkpoint.run.pause) = (Status::Queued, None, None);
        }
        let options = self.start_options(&checkpoint);
        let starting =
            self.client.signal_with_start_workflow(SharedRun::run, checkpoint, SharedRun::resume, terms, options);
        self.runtime.block_on(starting).map(drop).map_err(|cause| self.fault(cause))
    }

    fn copy_into(&self, run: &str, store: &Store) -> Result<Run> {
        let checkpoint = self.record(run)?.checkpoint;
        store.restore(&checkpoint).map(|()| checkpoint.run)
    }
}

/// A workflow that closes before its run is concluded was cancelled or terminated.
fn read_listing(memo: &Memo, status: WorkflowExecutionStatus) -> Option<Listing> {
    let mut listing: Listing = memo.get(MEMO).ok()??;
    let summary = &mut listing.summary;
    if status != WorkflowExecutionStatus::Running && !summary.is_concluded() {
        summary.status = if summary.status.has_ended() { summary.status } else { Status::Paused };
        (summary.reason, summary.awaits_answer) = (Some("it was stopped".to_owned()), false);
        listing.questions.clear();
    }
    Some(listing)
}

fn fault(config: &QueueConfig, cause: &(dyn StdError + 'static)) -> Error {
    let address = config.address.as_deref().unwrap_or_default();
    Error::paused(format!("cannot use the Temporal server at {address}: {}", root_cause(cause)))
        .hint("check that it is up and has the namespace under [queue]; what is queued there stays")
}

fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |cause| (*cause).source());
    title(&causes.last().unwrap_or(error).to_string(), 300)
}
