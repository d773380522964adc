//! One stretch of a shared run: from its last checkpoint to its end or its next pause.
//!
//! A commit is deposited in the repository before a checkpoint names it, and the branch is pushed only after the
//! server has accepted the checkpoint of the run's end. So a worker that has lost its lease cannot push the branch.

use std::fs::File;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use temporalio_client::RetryOptions;
use temporalio_client::errors::WorkflowUpdateError;
use tokio_util::sync::CancellationToken;

use super::client::Server;
use super::workflow::{Lease, SharedRun};
use crate::child;
use crate::config::{Overrides, Settings, Sources, state_folder};
use crate::engine::{self, Engine, Front, Host};
use crate::error::{Error, IoContext, Result};
use crate::events::Event;
use crate::run::{BRANCH_PREFIX, Pause, PauseReason, Publication, Run, Status};
use crate::store::{Checkpoint, Store, to_json};
use crate::workspace::Remote;

/// Temporal refuses a payload of 2 MB.
const MAX_CHECKPOINT_BYTES: usize = 1_900_000;
/// How long a run that is told to stop still waits for the server.
const STOP_PATIENCE: Duration = Duration::from_secs(3);

/// The first line of the process's input.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub run: String,
    pub overrides: Overrides,
    pub sources: Sources,
}

struct Stretch {
    server: Server,
    store: Store,
    settings: Settings,
    cancel: CancellationToken,
    run: String,
    lease: u32,
    /// What the server has.
    saved: Mutex<Checkpoint>,
}

/// An error makes Temporal try again, on any worker. The end of the input stops the run.
pub fn work(cancel: CancellationToken) -> Result<()> {
    let on_end = cancel.clone();
    let Order { run, overrides, sources } = child::take_order(move || on_end.cancel())?;
    // While the server is away, the run waits at its next checkpoint.
    let patient = RetryOptions::builder().max_elapsed_time(None).max_retries(0).build();
    let server = Server::connect(&Settings::from_sources(overrides.clone(), sources.clone())?.config.queue, patient)?;
    let workflow = server.workflow(&run);
    let taking = workflow.execute_update(SharedRun::take, (), Default::default());
    let Lease { number, mut checkpoint } = await_update(&server, &cancel, taking)?.map_err(Error::paused)?;
    let saved = Mutex::new(checkpoint.clone());
    checkpoint.run = checkpoint.run.vetted(&run)?;
    engine::place(&mut checkpoint.run)?;
    let _clone = lock_clone(&checkpoint.run, &cancel)?;
    let settings = Settings::from_sources(checkpoint.run.overrides.clone().over(overrides), sources)?;
    let store = Store::open(&state_folder()?)?;
    store.restore(&checkpoint)?;
    let stretch = Stretch { server, store, settings, cancel, run, lease: number, saved };
    let outcome = stretch.advance(checkpoint.run);
    stretch.conclude(outcome)
}

/// Waits while another run of this machine uses the clone.
fn lock_clone(run: &Run, cancel: &CancellationToken) -> Result<File> {
    let file = File::create(run.workspace.with_extension("lock")).cannot("lock the clone")?;
    while file.try_lock().is_err() {
        if cancel.is_cancelled() {
            return Err(Error::interrupted());
        }
        std::thread::sleep(Duration::from_millis(200));
    }
    Ok(file)
}

/// The reason, where the workflow has refused the update for certain.
type Verdict<T> = Result<T, String>;

fn await_update<T>(
    server: &Server,
    cancel: &CancellationToken,
    update: impl Future<Output = Result<T, WorkflowUpdateError>>,
) -> Result<Verdict<T>> {
    let given_up = async {
        cancel.cancelled().await;
        tokio::time::sleep(STOP_PATIENCE).await;
    };
    server.runtime.block_on(async {
        tokio::select! {
            () = given_up => Err(Error::interrupted()),
            outcome = update => match outcome {
                Ok(value) => Ok(Ok(value)),
                Err(WorkflowUpdateError::Failed(failure)) => Ok(Err(failure.message)),
                Err(WorkflowUpdateError::NotFound(_)) => Ok(Err("the run has ended or was stopped".to_owned())),
                Err(cause) => Err(server.fault(cause)),
            },
        }
    })
}

impl Stretch {
    fn advance(&self, mut run: Run) -> Result<()> {
        let Self { store, settings, .. } = self;
        let refuse = |error| engine::refuse_to_start(store, Some(settings), &self.run, error);
        if let Err(error) = engine::take_over(settings, store, &mut run) {
            return refuse(error);
        }
        if run.status.has_ended() {
            return engine::push_work(settings, store, &mut run);
        }
        let host = Host { front: self, cancel: self.cancel.clone() };
        match Engine::resume(settings.clone(), run, Default::default(), host) {
            Ok(engine) => engine.drive().error.map_or(Ok(()), Err),
            Err(error) => refuse(error),
        }
    }

    fn conclude(&self, outcome: Result<()>) -> Result<()> {
        self.checkpoint()?;
        let run = self.store.find_run(Some(&self.run), "".as_ref())?;
        if run.status.has_ended() && !run.owes_push() {
            // After a clash, the deposits are the only place that has the run's commits.
            if latest_commit(&run).is_some() && run.publication != Some(Publication::Clashing) {
                let _ = self.remote().and_then(|remote| remote.withdraw(&run.id, None));
            }
            return Ok(());
        }
        // The workflow waits for these, and holds no worker meanwhile.
        let waits = run.pause.is_some_and(|pause| {
            matches!(pause.reason, PauseReason::Question | PauseReason::Budget) || pause.resume_after.is_some()
        });
        if waits { Ok(()) } else { outcome.and(Err(Error::paused("the run did not get to its end"))) }
    }

    fn remote(&self) -> Result<Remote> {
        engine::remote_of(&self.settings, &self.store.find_run(Some(&self.run), "".as_ref())?)
    }

    fn save(&self, checkpoint: Checkpoint) -> Result<Verdict<()>> {
        let workflow = self.server.workflow(&self.run);
        let saving =
            workflow.execute_update(SharedRun::save, Lease { number: self.lease, checkpoint }, Default::default());
        await_update(&self.server, &self.cancel, saving)
    }
}

impl Front for Stretch {
    fn event(&self, _: &Event) {}

    fn checkpoint(&self) -> Result<()> {
        let mut saved = self.saved.lock();
        // What the server has been told is no secret from it, and a mask would spoil an address or a check.
        let (told, branch) = (to_json(&*saved)?, format!("{BRANCH_PREFIX}{}", self.run));
        let is_public = |text: &str| text == branch || to_json(&text).is_ok_and(|json| told.contains(&json));
        let secrets = engine::known_secrets(&self.settings)?;
        let mut checkpoint = secrets.redact_within_but(self.store.checkpoint(&self.run)?, &is_public);
        let json = to_json(&checkpoint)?;
        if json == told {
            return Ok(());
        }
        let new_commit = latest_commit(&checkpoint.run).filter(|new| latest_commit(&saved.run).as_ref() != Some(new));
        let ready = match &new_commit {
            _ if json.len() > MAX_CHECKPOINT_BYTES => {
                Err(Error::paused("the run's record has outgrown the 2 MB that Temporal takes")
                    .hint("split the objective, or run it without [queue]"))
            }
            Some(commit) => self.remote().and_then(|remote| remote.deposit(&self.run, commit)),
            None => Ok(()),
        };
        if let Err(error) = &ready {
            // The work stays as it was last saved, and the table tells why.
            checkpoint.run = saved.run.clone();
            let run = &mut checkpoint.run;
            (run.status, run.reason) = (Status::Paused, Some(secrets.redact(&error.message).into_owned()));
            run.pause = Some(Pause { reason: PauseReason::Obstacle, resume_after: None });
        }
        if let Err(reason) = self.save(checkpoint.clone())? {
            self.cancel.cancel();
            let _ = new_commit.map(|commit| self.remote()?.withdraw(&self.run, Some(&commit)));
            return Err(Error::paused(reason));
        }
        *saved = checkpoint;
        ready
    }
}

/// The base is deposited too: that shows before any model is paid that the repository takes pushes.
fn latest_commit(run: &Run) -> Option<String> {
    run.tip().or(run.delivery.as_ref()?.base.as_deref()).map(str::to_owned)
}
