//! The run's record and its events: each is redacted and stored before the front hears of it.

use super::Engine;
use crate::error::Result;
use crate::events::Event;
use crate::run::Run;

impl Engine<'_> {
    /// Changes the run and records the events that tell of it, both or neither.
    pub(super) fn commit(&self, events: Vec<Event>, change: impl FnOnce(&mut Run)) -> Result<()> {
        self.commit_with(|run| {
            change(run);
            events
        })
    }

    /// For events that depend on the run as it is under the lock.
    pub(super) fn commit_with(&self, change: impl FnOnce(&mut Run) -> Vec<Event>) -> Result<()> {
        let mut run = self.run.lock();
        let mut changed = run.clone();
        let events: Vec<Event> = change(&mut changed).into_iter().map(|event| self.redacted(event)).collect();
        self.store.save(&changed, &events)?;
        *run = changed;
        drop(run);
        events.iter().for_each(|event| self.tell(event));
        Ok(())
    }

    pub(super) fn emit(&self, event: Event) -> Result<()> {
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

    pub(super) fn warn(&self, message: impl Into<String>) -> Result<()> {
        self.emit(Event::Warning { message: message.into() })
    }

    pub(super) fn redacted<T: serde::Serialize + serde::de::DeserializeOwned>(&self, value: T) -> T {
        self.secrets.redact_within(value)
    }

    pub(super) fn run_id(&self) -> String {
        self.run.lock().id.clone()
    }

    /// A copy to read from without holding the lock.
    pub(super) fn state(&self) -> Run {
        self.run.lock().clone()
    }
}
