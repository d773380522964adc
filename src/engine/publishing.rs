//! Tells people who are not watching: the report, and notifications. Neither can fail a run.

use super::Engine;
use super::notes::warn_of_unheard;
use super::report::{report_path, save_report, verdict};
use crate::config::{Occasion, Settings};
use crate::events::Event;
use crate::notice::Notice;
use crate::run::{Run, Status};
use crate::store::Store;
use crate::text::{clip, title};

/// For a run that has ended or paused, already redacted. Without settings it only writes the report.
pub(super) fn publish(store: &Store, settings: Option<&Settings>, run: &Run) {
    if run.is_aside || run.is_needless() {
        let _ = std::fs::remove_file(report_path(store, &run.id));
        return;
    }
    let occasion = match run.status {
        Status::Done => Occasion::Done,
        Status::Failed => Occasion::Failed,
        _ => Occasion::Paused,
    };
    if run.status.has_ended() {
        let _ = warn_of_unheard(store, run);
    }
    let saved = save_report(store, run);
    let reason = run.reason.as_ref().map(|reason| format!("\n{}", title(reason, 300))).unwrap_or_default();
    let message = format!("{}\n{}{reason}", heading(run), verdict(run));
    let notice = Notice { report: saved.clone().ok(), ..Notice::new(occasion, run, message) };
    let mut faults = settings.map(|settings| notice.send(settings)).unwrap_or_default();
    faults.extend(saved.err().map(|error| error.message));
    if !faults.is_empty() {
        let _ = faults.into_iter().try_for_each(|message| store.record(&run.id, &Event::Warning { message }));
        let _ = save_report(store, run);
    }
}

fn heading(run: &Run) -> String {
    let job = run.job.as_ref().map(|job| format!(" ({job})")).unwrap_or_default();
    format!("Loopwright run {}{job}: {}", run.id, title(&run.objective, 200))
}

impl Engine<'_> {
    /// A run that was interrupted notifies nobody: whoever stopped it knows, and is waiting.
    pub(super) fn publish(&self, run: &Run, was_interrupted: bool) {
        let run = self.redacted(run.clone());
        publish(&self.store, (!was_interrupted).then_some(&self.settings), &run);
    }

    pub(super) fn notify_of_question(&self, id: i64) {
        let run = self.state();
        if run.is_aside || self.is_attended() {
            return;
        }
        let open = self.store.questions_of(&run.id).unwrap_or_default();
        let Some(question) = open.iter().find(|open| open.id == id && self.due_default(open).is_none()) else { return };
        let (heading, text) = (heading(&self.redacted(run.clone())), clip(&question.text, 1500));
        let message = format!("{heading}\nIt asks: {text}\nAnswer with: loopwright answer {id} TEXT");
        let notice = Notice { question: Some(id), ..Notice::new(Occasion::Question, &run, message) };
        let _ = notice.send(&self.settings).into_iter().try_for_each(|fault| self.warn(fault));
    }
}
