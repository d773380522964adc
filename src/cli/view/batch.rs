//! A batch as one table.

use crate::engine::Batch;
use crate::run::{Status, label};
use crate::store::RunSummary;
use crate::text::{inert, title};

pub fn table(Batch { batch, objective, runs, .. }: &Batch) -> String {
    let mut counts: Vec<(String, usize)> = Vec::new();
    for word in runs.iter().map(standing) {
        match counts.iter_mut().find(|(counted, _)| *counted == word) {
            Some((_, count)) => *count += 1,
            None => counts.push((word, 1)),
        }
    }
    let counts: Vec<String> = counts.iter().map(|(word, count)| format!("{count} {word}")).collect();
    let repository = |run: &RunSummary| run.batch.as_ref().map(|batch| batch.repository.clone()).unwrap_or_default();
    let width = runs.iter().map(|run| repository(run).chars().count()).max().unwrap_or_default().min(60);
    let row = |run: &RunSummary| {
        let (settled, total) = (run.tasks_settled, run.tasks_total);
        let row = format!(
            "  {:width$}  {}  {:9} {settled:>2}/{total:<2} {}",
            repository(run),
            run.run,
            standing(run),
            result(run)
        );
        inert(row.trim_end())
    };
    let heading = console::style(inert(&format!("{batch}: {}", title(objective, 60)))).bold();
    let rows: Vec<String> = runs.iter().map(row).collect();
    format!("{heading}\n{}\n  {}", rows.join("\n"), counts.join(", "))
}

fn standing(run: &RunSummary) -> String {
    match run.status {
        _ if run.awaits_answer => "asking".to_owned(),
        _ if run.owes_push => "unpushed".to_owned(),
        _ if run.verified => "verified".to_owned(),
        status => label(status),
    }
}

fn result(run: &RunSummary) -> String {
    let place = run.pull_request.as_ref().or(run.branch.as_ref()).filter(|_| run.is_concluded());
    let reason = run.reason.as_ref().map(|reason| title(reason, 160));
    let parts: Vec<String> = place.cloned().into_iter().chain(reason).collect();
    if parts.is_empty() && run.status == Status::Done { "no change".to_owned() } else { parts.join("; ") }
}
