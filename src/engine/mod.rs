//! The loop. The program owns the checklist, the limits and the verdict; the model only proposes.
//! Nothing here prints: a `Front` hears the events.

mod apart;
mod approval;
mod attempt;
mod briefing;
mod budget;
mod calls;
mod chat;
mod checks;
mod delivery;
mod dependencies;
mod explorer;
mod failover;
mod fallback;
mod feedback;
mod footing;
mod found;
mod gate;
mod gathering;
mod grants;
mod history;
mod lessons;
mod live;
mod looks;
mod notes;
mod overview;
mod packages;
mod permission;
mod planning;
mod pool;
mod publishing;
mod quality;
mod questions;
mod reflection;
mod relevance;
mod remote_tools;
mod renaming;
mod repair;
mod report;
mod request;
mod research;
mod restore;
mod retention;
mod review;
mod review_material;
mod reviewing;
mod revision;
mod routing;
mod scheduler;
mod scribe;
mod search;
mod setup;
mod shell;
mod site;
mod sources;
mod task;
mod tests_first;
mod tidy;
mod trial;
mod tries;
mod undo;
mod verdict;
mod worker;

use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

pub use chat::{Chat, Said, answer_in_chat};
pub use found::Found;
pub use grants::granted_by;
pub use live::{Live, live_reply};
pub use overview::{RunDetails, diff_of, list_runs, open_questions, true_status, verdict_of};
pub use report::{current_report, late_warnings, report_of, report_path};
pub use request::{NewRun, refuse_to_start};
pub use search::search;
pub use setup::Host;
pub use site::known_secrets;
pub use trial::Trial;
pub use undo::{Undone, undo};
pub use verdict::Finished;

use crate::agents::Prompts;
use crate::config::{ModelChoice, Settings};
use crate::error::{Error, Result};
use crate::events::{Event, Question};
use crate::run::Run;
use crate::sandbox::Sandbox;
use crate::secrets::Secrets;
use crate::store::Store;
use crate::workspace::{Workspace, WorkspaceLock};

/// Whoever watches a run.
pub trait Front: Send + Sync {
    fn event(&self, event: &Event);
    /// A reply as far as it has come.
    fn streaming(&self, role: &str, so_far: &str);
    /// The unlisted run under which work that is no run is about to be logged.
    fn logs_under(&self, _run: &str) -> Result<()> {
        Ok(())
    }
    /// Whether a person is there to answer at once.
    fn is_attended(&self) -> bool;
    /// Waits a moment for that person's answer. Called again and again until there is one.
    fn poll_answer(&self, question: &Question, patience: Duration) -> Option<String>;
    /// Lets that person edit a text.
    fn edit(&self, text: &str) -> Result<String>;
}

pub struct Engine<'h> {
    run: Mutex<Run>,
    settings: Settings,
    store: Store,
    workspace: Workspace,
    index: crate::context::Index,
    embedder_failed: std::sync::atomic::AtomicBool,
    recalled: Mutex<std::collections::HashMap<Option<crate::checklist::TaskId>, Vec<crate::memory::Lesson>>>,
    /// The workspace as the objective's check last left it.
    checked_tree: Mutex<crate::workspace::Tree>,
    sandbox: Sandbox,
    servers: crate::tools::remote::Servers,
    pool: pool::Pool,
    /// The model that writes the code, with the profile of the run.
    choice: ModelChoice,
    /// The tokens that prompts are sized for. It shrinks when no model can take a prompt.
    window: AtomicU32,
    time_booked_until: Mutex<Instant>,
    prompts: Prompts,
    secrets: Secrets,
    front: &'h dyn Front,
    cancel: CancellationToken,
    /// Why the user has stopped the run, for the tasks that are still under way.
    halt: Mutex<Option<Error>>,
    /// Held while the workspace is written: changes land one at a time.
    landing: Mutex<()>,
    /// Held while a person is asked: questions come one at a time.
    asking: Mutex<()>,
    quality: Mutex<Option<Vec<crate::gate::Tool>>>,
    lock: Mutex<Option<WorkspaceLock>>,
}

impl Engine<'_> {
    /// Takes the run from wherever it stands to a verdict or a pause.
    pub fn drive(&self) -> Finished {
        self.finish(self.work().map_err(|error| self.leave_no_breakage(error)))
    }

    /// Plans the run and leaves it for `resume`.
    pub fn plan_only(&self) -> Result<Run> {
        self.announce()
            .and_then(|()| self.seek_leave_to_run_unconfined())
            .and_then(|()| self.plan())
            .and_then(|()| self.shelve())
            .map_err(|error| self.finish(Err(error.clone())).error.unwrap_or(error))
    }

    fn work(&self) -> Result<()> {
        self.announce()?;
        self.seek_leave_to_run_unconfined()?;
        self.set_up_at_start()?;
        self.take_baseline()?;
        if self.run.lock().is_needless() {
            return Ok(());
        }
        self.deliver()?;
        self.plan()?;
        self.seek_plan_approval()?;
        loop {
            self.perform_ready_tasks()?;
            self.set_up_after_restore()?;
            self.pause_for_parked_tasks()?;
            // The check is asked again, since the user may have changed files during the review.
            let has_new_tasks =
                (self.final_check()? && self.review()?) || (!self.final_check()? && self.plan_repair()?);
            if !has_new_tasks && !self.take_up_notes()? {
                return self.judge();
            }
        }
    }

    fn stop_if_cancelled(&self) -> Result<()> {
        if self.cancel.is_cancelled() {
            Err(Error::interrupted())
        } else {
            self.halt.lock().clone().map_or(Ok(()), Err)
        }
    }

    fn sleep(&self, time: Duration) -> Result<()> {
        const STEP: Duration = Duration::from_millis(50);
        let started = Instant::now();
        while let Some(left) = time.checked_sub(started.elapsed()) {
            self.stop_if_cancelled()?;
            std::thread::sleep(left.min(STEP));
        }
        Ok(())
    }

    /// Changes the run and records the events that tell of it, both or neither.
    fn commit(&self, events: Vec<Event>, change: impl FnOnce(&mut Run)) -> Result<()> {
        self.commit_with(|run| {
            change(run);
            events
        })
    }

    /// For events that depend on the run as it is under the lock.
    fn commit_with(&self, change: impl FnOnce(&mut Run) -> Vec<Event>) -> Result<()> {
        let mut run = self.run.lock();
        let mut changed = run.clone();
        let events: Vec<Event> = change(&mut changed).into_iter().map(|event| self.redacted(event)).collect();
        self.store.save(&changed, &events)?;
        *run = changed;
        drop(run);
        events.iter().for_each(|event| self.tell(event));
        Ok(())
    }

    fn emit(&self, event: Event) -> Result<()> {
        let event = self.redacted(event);
        self.store.record(&self.run_id(), &event)?;
        self.tell(&event);
        Ok(())
    }

    fn tell(&self, event: &Event) {
        self.keep_time(event);
        self.front.event(event);
        if let Event::QuestionAsked { id, .. } = event {
            self.notify_of_question(*id);
        }
    }

    fn warn(&self, message: impl Into<String>) -> Result<()> {
        self.emit(Event::Warning { message: message.into() })
    }

    fn redacted<T: serde::Serialize + serde::de::DeserializeOwned>(&self, value: T) -> T {
        self.secrets.redact_within(value)
    }

    fn run_id(&self) -> String {
        self.run.lock().id.clone()
    }

    /// A copy to read from without holding the lock.
    fn state(&self) -> Run {
        self.run.lock().clone()
    }
}
