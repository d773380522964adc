//! What a front in the daemon's process may see of the daemon, and ask of it.

use std::sync::Arc;
use std::sync::mpsc::Sender;

use parking_lot::Mutex;

use super::{Job, Message, worker};
use crate::config::Settings;
use crate::engine::true_status;
use crate::error::{Error, Result};
use crate::question::{Answer, Question};
use crate::run::{Run, Status, label};
use crate::store::Store;

#[derive(Clone)]
pub struct Handle {
    settings: Arc<Mutex<Arc<Settings>>>,
    /// Why the latest edit to the settings is not in force.
    pub fault: Arc<Mutex<Option<Error>>>,
    pub(super) messages: Sender<Message>,
}

impl Handle {
    pub(super) fn new(settings: Settings, messages: Sender<Message>) -> Self {
        Self { settings: Arc::new(Mutex::new(Arc::new(settings))), fault: Arc::default(), messages }
    }

    /// Those in force. Each reload makes a new `Arc`.
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.lock().clone()
    }

    pub(super) fn adopt(&self, settings: Settings) {
        (*self.settings.lock(), *self.fault.lock()) = (Arc::new(settings), None);
    }

    pub fn jobs(&self) -> Result<Vec<Job>> {
        let settings = self.settings();
        settings.config.jobs().map(|config| Job::new(config, &settings)).collect()
    }

    /// Queues a run of the job, even while it backs off. An inbox or a forge only looks for news.
    pub fn run_now(&self, store: &Store, job: &Job) -> Result<Option<String>> {
        if let Some(folder) = &job.config.folder {
            let _ = self.messages.send(Message::Changed(folder.canonicalize().ok()));
            return Ok(None);
        }
        if job.config.label.is_some() {
            let _ = self.messages.send(Message::PollForges);
            return Ok(None);
        }
        store.dequeue_spent(&job.key)?;
        if store.has_queued(&job.key)? {
            return Err(Error::usage("the job's last run has not ended").hint("wait for it, answer it or discard it"));
        }
        let run = job.enqueue(store, &store.job(&job.key)?, &job.config.objective, None, None)?;
        self.urge(&run);
        Ok(Some(run))
    }

    /// Those with which the daemon would work on the run.
    pub fn settings_of(&self, run: &Run) -> Result<Settings> {
        let own = self.settings();
        worker::settings_for(run, own.overrides.clone(), own.sources.clone())
    }

    /// Has a queued run started as soon as there is room, whatever delay it was to sit out.
    pub fn urge(&self, run: &str) {
        // A daemon that is stopping finds the run in the queue at its next start.
        let _ = self.messages.send(Message::Urged(run.to_owned()));
    }

    /// Puts the run back in the queue. It keeps its options, so one that asked for approval still does.
    pub fn resume(&self, store: &Store, run: &Run, check: Option<&str>) -> Result<()> {
        let hint = match true_status(store, run.status, &run.workspace) {
            Status::Done | Status::Failed => "`loopwright run --continue` follows on from it",
            Status::Running => "wait for it to pause or end",
            Status::Queued | Status::Planned | Status::Paused => {
                check.map(|check| store.set_next_check(&run.id, check)).transpose()?;
                return store.requeue(&run.id).map(|()| self.urge(&run.id));
            }
        };
        Err(Error::usage(format!("run {} cannot be resumed: it is {}", run.id, label(run.status))).hint(hint))
    }

    /// Answers a question, and resumes the run if that is what it was paused on.
    pub fn answer(&self, store: &Store, id: i64, text: &str) -> Result<Question> {
        let question = store.answer(id, text)?;
        let run = store.find_run(Some(&question.run), "".as_ref())?;
        // Without `yes`, it may have been interrupted while it asked at a terminal.
        let was_asking = run.awaits_answer() || (!run.options.yes && !run.is_stopped());
        let is_paused = true_status(store, run.status, &run.workspace) == Status::Paused;
        if is_paused && was_asking && Answer::parse(question.kind, text) != Answer::Quit {
            self.resume(store, &run, None)?;
        }
        Ok(question)
    }
}
