use clap::Args;

use super::salvage::Salvaged;
use super::{Common, open_store, output, view};
use crate::engine::{Agenda, AgendaItem, Batch, as_it_stands, list_runs};
use crate::error::Result;
use crate::run::{Fate, label};
use crate::store::RunSummary;
use crate::text::{counted, title};

#[derive(Args)]
pub struct Status {
    /// The runs of every workspace
    #[arg(long)]
    all: bool,
    /// How many of the newest runs to list
    #[arg(long, default_value_t = 100, value_name = "N")]
    limit: u32,
}

impl Status {
    pub fn execute(mut self, common: &Common) -> Result<()> {
        let root = Salvaged::load(common)?.workspace()?.filter(|_| !self.all);
        self.all = root.is_none();
        let store = open_store()?;
        let mut runs = list_runs(&store, root.as_deref(), self.limit)?;
        let agenda = Agenda::of(&store, root.as_deref())?;
        // This machine's own runs are listed even while the server is away.
        let shared = common.shared_listings();
        let own = store.batch_runs()?.into_iter().map(|run| as_it_stands(&store, run)).collect::<Result<Vec<_>>>()?;
        let mut batches = Batch::group(shared.iter().flatten().map(|listing| listing.summary.clone()).chain(own));
        batches.retain(|batch| self.all || batch.is_news());
        runs.retain(|run| common.json || run.batch.is_none());
        if common.json {
            let is_up = crate::daemon::is_up(&store);
            output::print_json(
                &serde_json::json!({"runs": runs, "daemon": is_up, "agenda": agenda, "batches": batches}),
            );
        } else if runs.is_empty() && batches.is_empty() && shared.is_ok() {
            output::print(
                &root.map_or("No runs yet.".to_owned(), |root| format!("No runs yet in {}.", root.display())),
            );
        } else {
            self.print_agenda(&agenda);
            for summary in &runs {
                output::print(&self.line(summary));
                if summary.criteria_total > 0 && !summary.status.has_ended() {
                    let (met, total, usage) =
                        (summary.criteria_met, summary.criteria_total, store.usage(&summary.run)?.usage);
                    output::print(&format!("  {met} of {total} criteria met; {usage}"));
                }
            }
            for (place, batch) in batches.iter().rev().enumerate() {
                let gap = if place == 0 && runs.is_empty() { "" } else { "\n" };
                output::print_styled(&format!("{gap}{}", view::batch::table(batch)));
            }
        }
        shared.map(drop)
    }

    fn print_agenda(&self, Agenda { waiting, ready, failed }: &Agenda) {
        const MOST_SHOWN: usize = 10;
        let parts = [("Waiting for you", waiting), ("Ready to merge", ready), ("Failed", failed)];
        for (heading, items) in parts.iter().filter(|(_, items)| !items.is_empty()) {
            output::print_styled(&console::style(heading).bold().to_string());
            items.iter().take(MOST_SHOWN).for_each(|item| self.print_item(item));
            if items.len() > MOST_SHOWN {
                output::print(&format!("  and {} more", items.len() - MOST_SHOWN));
            }
            output::print("");
        }
        if parts.iter().any(|(_, items)| !items.is_empty()) {
            output::print_styled(&console::style("All runs").bold().to_string());
        }
    }

    fn print_item(&self, AgendaItem { summary, account, questions, assumptions, holds_up, next }: &AgendaItem) {
        let asked = questions.iter().map(|asked| format!("It asks: {}", asked.question.text));
        let account = Some(account.clone()).filter(|account| questions.is_empty() && !account.is_empty());
        let assumed = (*assumptions > 0)
            .then(|| format!("It rests on {}; `show` lists them.", counted(*assumptions, "assumption")));
        let job = summary.job.as_deref().unwrap_or_default();
        let held = holds_up.as_ref().map(|why| format!("The job {job} is held up: {why}."));
        output::print(&self.line(summary));
        asked
            .chain(account)
            .chain(assumed)
            .chain(held)
            .for_each(|line| output::print(&format!("  {}", title(&line, 200))));
        output::print(&format!("  Next: {next}"));
    }

    fn line(&self, summary: &RunSummary) -> String {
        let started = summary.started.with_timezone(&chrono::Local).format("%b %e %R");
        let status = match (&summary.fate, summary.undo) {
            (Some(Fate::Merged { .. }), _) => "merged".to_owned(),
            (Some(Fate::Discarded), _) => "discarded".to_owned(),
            (Some(Fate::Continued { .. }), _) => "continued".to_owned(),
            (_, Some(undo)) => undo.to_string(),
            _ if summary.needless => "no work".to_owned(),
            _ if summary.verified => "verified".to_owned(),
            _ => label(summary.status),
        };
        let place = if self.all { format!("  {}", summary.workspace.display()) } else { String::new() };
        format!(
            "{}  {started}  {status:9} {:>2}/{:<2} {}{place}",
            summary.run,
            summary.tasks_settled,
            summary.tasks_total,
            title(&summary.job.iter().fold(summary.objective.clone(), |text, job| format!("[{job}] {text}")), 32)
        )
    }
}
