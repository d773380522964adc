use clap::Args;

use super::view::{Console, review};
use super::{Common, open_store, output};
use crate::engine::Standalone;
use crate::error::Result;

#[derive(Args)]
pub struct Review {
    /// A..B or one revision [default: the uncommitted changes, or else the source files]
    range: Option<String>,
    /// What the code is meant to do
    #[arg(long, value_name = "TEXT")]
    objective: Option<String>,
    /// List the scores of this workspace's reviews
    #[arg(long, conflicts_with_all = ["range", "objective"])]
    history: bool,
}

impl Review {
    pub fn execute(self, common: &Common) -> Result<()> {
        let settings = if self.history { common.draft()?.into_unchecked() } else { common.settings()? };
        let root = settings.workspace_root()?;
        if self.history {
            let reviews = open_store()?.reviews(&root)?;
            if common.json {
                output::print_json(&reviews);
            } else {
                output::print(&review::history(&reviews));
            }
            return Ok(());
        }
        settings.existing_workspace()?;
        // Never as JSON: standard output holds the review alone.
        let console = Console::new(false);
        let standalone = Standalone::open(settings, "review", console.host()?)?;
        let reviewed = standalone.review(self.range.as_deref(), self.objective.as_deref());
        console.hide_live();
        if common.json {
            output::print_json(&reviewed?);
        } else {
            output::print(&review::report(&reviewed?));
        }
        Ok(())
    }
}
