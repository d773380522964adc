use clap::Args;

use super::run::Request;
use super::{Common, output};
use crate::daemon;
use crate::error::Result;

#[derive(Args)]
pub struct Add {
    #[command(flatten)]
    request: Request,
}

impl Add {
    pub fn execute(self, common: &Common) -> Result<()> {
        let settings = common.settings()?;
        let (store, run) = self.request.read(&settings)?.enqueue(&settings)?;
        let is_up = daemon::is_up(&store);
        if common.json {
            output::print_json(&serde_json::json!({"run": run.id, "status": run.status, "daemon": is_up}));
        } else {
            output::print(&format!("Queued run {} in {}.", run.id, run.workspace.display()));
        }
        if !is_up {
            output::progress("No daemon is running; `loopwright daemon` starts one.");
        }
        Ok(())
    }
}
