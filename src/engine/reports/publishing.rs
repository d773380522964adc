//! Tells people who are not watching: the report, and notifications. Neither can fail a run.

use super::report::{report_path, save_report, verdict};
use crate::config::{Occasion, Settings};
use crate::error::Result;
use crate::events::Event;
use crate::notice::Notice;
use crate::question::Question;
use crate::run::{Run, Status};
use crate::store::Store;
use crate::text::{clip, title};

/// For a run that has ended or paused, already redacted. Without settings it only writes the report.
pub fn publish(store: &Store, settings: Option<&Settings>, run: &Run) {
    if run.unlisted || run.is_needless() {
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
    let assumed: String = run.assumptions.iter().map(|it| format!("\nNobody was there to answer: {it}")).collect();
    let next = run
        .branch()
        .filter(|_| run.status == Status::Done)
        .map(|_| format!("\nMerge with: loopwright merge {}", run.id));
    let next = run.pull_request_url().map(|url| format!("\n{url}")).or(next.filter(|_| !run.is_for_remote()));
    let message = format!("{}\n{}{reason}{}{assumed}", heading(run), verdict(run), next.unwrap_or_default());
    let notice = Notice { report: saved.clone().ok(), ..Notice::new(occasion, run, message) };
    let mut faults = settings.map(|settings| notice.send(settings)).unwrap_or_default();
    faults.extend(saved.err().map(|error| error.message));
    if !faults.is_empty() {
        let _ = faults.into_iter().try_for_each(|message| store.record(&run.id, &Event::Warning { message }));
        let _ = save_report(store, run);
    }
}

fn heading(run: &Run) -> String {
    let job = run
        .job
        .as_ref()
        .or(run.batch.as_ref().map(|batch| &batch.repository))
        .map(|job| format!(" ({job})"))
        .unwrap_or_default();
    format!("Loopwright run {}{job}: {}", run.id, title(&run.objective, 200))
}

/// Gives the faults in sending. Both `run` and `question` are redacted already.
pub fn notify_of_question(settings: &Settings, run: &Run, Question { id, text, .. }: &Question) -> Vec<String> {
    let message = format!("{}\nIt asks: {}\nAnswer with: loopwright answer {id} TEXT", heading(run), clip(text, 1500));
    Notice { question: Some(*id), ..Notice::new(Occasion::Question, run, message) }.send(settings)
}

/// For a run that has ended, and so takes no more.
fn warn_of_unheard(store: &Store, run: &Run) -> Result<()> {
    store.notes_after(&run.id, run.last_note)?.iter().try_for_each(|note| {
        let message = format!("the run ended before it could take up your addition: {}", title(&note.text, 1000));
        store.record(&run.id, &Event::Warning { message })
    })
}
