//! What is known of a run, and who hears of it.

mod front;
mod log;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

pub use front::{Front, Host, Nobody};
pub use log::Log;

use crate::checklist::{Task, TaskId};
use crate::error::Result;
use crate::events::Event;
use crate::run::{Run, Source, TaskStatus};

pub struct Record<'h> {
    log: Arc<Log<'h>>,
    run: Mutex<Run>,
    /// As of the last commit.
    saved: Mutex<Run>,
}

impl<'h> Record<'h> {
    pub fn new(log: Arc<Log<'h>>, run: Run) -> Self {
        Self { log, run: Mutex::new(run), saved: Mutex::default() }
    }

    /// Changes the run and records the events that tell of it, both or neither.
    pub fn commit(&self, events: Vec<Event>, change: impl FnOnce(&mut Run)) -> Result<()> {
        self.commit_with(|run| {
            change(run);
            events
        })
    }

    /// For events that depend on the run as it is under the lock.
    pub fn commit_with(&self, change: impl FnOnce(&mut Run) -> Vec<Event>) -> Result<()> {
        let mut run = self.run.lock();
        let mut changed = run.clone();
        let events: Vec<Event> = change(&mut changed).into_iter().map(|event| self.log.redacted(event)).collect();
        let mut saved = self.saved.lock();
        self.log.store.save_since(&saved, &mut changed, &events)?;
        saved.clone_from(&changed);
        *run = changed;
        drop((run, saved));
        events.iter().for_each(|event| self.log.tell(event));
        Ok(())
    }

    /// A copy to read from without holding the lock.
    pub fn state(&self) -> Run {
        self.run.lock().clone()
    }

    pub fn log(&self) -> Arc<Log<'h>> {
        self.log.clone()
    }

    /// A change made through this is saved with the next commit.
    pub fn lock(&self) -> MutexGuard<'_, Run> {
        self.run.lock()
    }

    pub fn drop_task(&self, task: &Task, reason: &str) -> Result<()> {
        let event = Event::TaskDropped {
            task: Some(task.id),
            description: task.description.clone(),
            reason: reason.to_owned(),
        };
        self.commit(vec![event], |run| run.settle_task(task.id, TaskStatus::Dropped, reason))
    }

    pub fn fail_task(&self, task: &Task, reason: &str) -> Result<()> {
        self.commit(vec![Event::TaskFailed { task: task.id, reason: reason.to_owned() }], |run| {
            run.settle_task(task.id, TaskStatus::Failed, reason)
        })
    }

    /// The run's own notes are no source.
    pub fn record_source(&self, task: TaskId, source: Source) -> Result<()> {
        let source = self.log.redacted(source);
        self.commit_with(|run| {
            if run.sources.contains(&source) || matches!(&source, Source::File { path } if run.is_write_up(path)) {
                return Vec::new();
            }
            run.sources.push(source.clone());
            vec![Event::SourceOpened { task, source }]
        })
    }
}
