use clap::Args;

use super::salvage::Salvaged;
use super::{Common, output};
use crate::daemon;
use crate::engine::true_status;
use crate::error::Result;

#[derive(Args)]
pub struct Stop {
    /// [default: the latest in this workspace]
    run: Option<String>,
}

impl Stop {
    pub fn execute(self, common: &Common) -> Result<()> {
        let (store, run) = Salvaged::load(common)?.find_run(self.run.as_deref())?;
        let run = daemon::stop(&store, &run)?;
        if common.json {
            let status = true_status(&store, run.status, &run.workspace);
            output::print_json(&serde_json::json!({"run": run.id, "status": status}));
        } else {
            output::print(&format!("Stopped. `loopwright resume {}` goes on.", run.id));
        }
        Ok(())
    }
}
