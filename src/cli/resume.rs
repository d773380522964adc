use clap::Args;

use super::Common;
use super::artifacts::Artifacts;
use super::view::Console;
use crate::config::Settings;
use crate::engine::{Engine, Finished, Front};
use crate::error::Result;
use crate::events::Event;

#[derive(Args)]
pub struct Resume {
    /// [default: the latest in this workspace]
    run: Option<String>,
    /// Approve the plan and every task
    #[arg(short, long)]
    yes: bool,
    /// How many independent tasks may be under way at once
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    artifacts: Artifacts,
}

impl Resume {
    pub fn execute(self, common: &Common) -> Result<()> {
        let (store, run) = common.find_run(self.run.as_deref())?;
        let artifacts = self.artifacts.checked()?;
        let console = Console::new(common.json);
        if run.status.has_ended() {
            let finished = Finished::already(&store, run)?;
            console.event(&Event::finished(&finished.run, finished.usage));
            return artifacts.conclude(&console, &common.settings()?, finished);
        }
        let settings = Settings::load(common.overrides().over(run.overrides.clone()))?;
        let finished = Engine::resume(settings.clone(), run, self.yes, self.jobs, console.host()?)?.drive();
        artifacts.conclude(&console, &settings, finished)
    }
}
