use clap::Args;

use super::{Common, open_store, output};
use crate::error::Result;
use crate::run::{self, label};
use crate::store::{RunSummary, Store};
use crate::text::title;
use crate::workspace::WorkspaceLock;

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
    pub fn execute(self, common: &Common) -> Result<()> {
        let root = common.settings()?.workspace_root()?;
        let store = open_store()?;
        let mut runs = store.summaries((!self.all).then_some(&root), self.limit)?;
        for summary in &mut runs {
            summary.status = true_status(&store, summary.status, &summary.workspace);
        }
        if common.json {
            output::print_json(&serde_json::json!({"runs": runs, "daemon": crate::daemon::is_up(&store)}));
        } else if runs.is_empty() {
            output::print(&if self.all {
                "No runs yet.".to_owned()
            } else {
                format!("No runs yet in {}.", root.display())
            });
        } else {
            runs.iter().for_each(|summary| output::print(&self.line(summary)));
        }
        Ok(())
    }

    fn line(&self, summary: &RunSummary) -> String {
        let started = summary.started.with_timezone(&chrono::Local).format("%b %e %R");
        let status = if summary.verified { "verified".to_owned() } else { label(summary.status) };
        let place = if self.all { format!("  {}", summary.workspace.display()) } else { String::new() };
        format!(
            "{}  {started}  {status:8} {:>2}/{:<2} {}{place}",
            summary.run,
            summary.tasks_settled,
            summary.tasks_total,
            title(&summary.job.iter().fold(summary.objective.clone(), |text, job| format!("[{job}] {text}")), 32)
        )
    }
}

/// A run that was killed could not record that it stopped.
pub fn true_status(store: &Store, stored: run::Status, workspace: &std::path::Path) -> run::Status {
    if stored == run::Status::Running && !WorkspaceLock::is_held(workspace, store.folder()) {
        run::Status::Paused
    } else {
        stored
    }
}
