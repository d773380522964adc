//! Records how a run has ended or paused, and tells of it.

use super::Engine;
use super::pull_request::push_work;
use super::reports::{Finished, publish};
use crate::error::{Error, Kind, Result};
use crate::events::Event;
use crate::run::{Evidence, Pause, Status};

impl Engine<'_> {
    pub(super) fn finish(&self, outcome: Result<()>) -> Finished {
        let mut run = self.record.state();
        let mut error =
            outcome.err().map(|error| Error { message: self.log.secrets.redact(&error.message).into_owned(), ..error });
        // Exit status 2 promises that nothing was changed. And one worker's bad settings are not the run's fault.
        if let Some(error) = error.as_mut().filter(|error| error.kind == Kind::Usage)
            && (run.is_shared() || !run.changes().is_empty())
        {
            error.kind = Kind::Paused;
        }
        run.status = match error.as_ref().map(|error| error.kind) {
            None => Status::Done,
            Some(kind) if kind.is_resumable() => Status::Paused,
            Some(_) => Status::Failed,
        };
        run.evidence = if run.status == Status::Done { run.proof.evidence } else { Evidence::None };
        run.model = self.models.names();
        run.reason = error.as_ref().map(|error| error.message.clone());
        run.pause = error.as_ref().and_then(Pause::for_error);
        let usage = self.log.store.usage(&run.id).unwrap_or_default();
        if run.status != Status::Paused {
            let _ = self.log.store.close_questions(&run.id, None);
        }
        if let Err(unsaved) = self.record.commit(vec![Event::finished(&run, usage)], |stored| stored.clone_from(&run)) {
            // What the store does not hold cannot be claimed; `resume` reaches the verdict again.
            (run.status, run.evidence, run.reason) = (Status::Paused, Evidence::None, Some(unsaved.message.clone()));
            self.log.front.event(&Event::finished(&run, usage));
            error = Some(unsaved);
        }
        // Nothing is pushed for a run that another machine has taken over.
        let unpublished =
            self.log.front.checkpoint().and_then(|()| push_work(&self.settings, &self.log.store, &mut run)).err();
        // What a fault leaves here is freed by a later run.
        let _ = self.area.free_space();
        // A correction or a merge will want what was installed there. A batch has neither.
        if run.status.has_ended() && (run.branch().is_none() || run.batch.is_some()) {
            self.area.workspace.discard_if_copy();
        }
        // Whoever interrupted the run knows of it, and is waiting.
        let notifies = error.as_ref().is_none_or(|error| error.kind != Kind::Interrupted);
        publish(&self.log.store, notifies.then_some(&self.settings), &self.log.redacted(run.clone()));
        Finished { run, usage, error: error.or(unpublished) }
    }
}
