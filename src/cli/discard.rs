use clap::Args;

use super::salvage::Salvaged;
use super::{Common, output};
use crate::error::Result;
use crate::text::listed;

#[derive(Args)]
pub struct Discard {
    /// [default: the latest in this workspace]
    run: Option<String>,
}

impl Discard {
    pub fn execute(self, common: &Common) -> Result<()> {
        let salvaged = Salvaged::load(common)?;
        let (store, run) = salvaged.find_run(self.run.as_deref())?;
        let discarded = crate::daemon::discard(&salvaged.settings, &store, &run)?;
        if common.json {
            output::print_json(&discarded);
            return Ok(());
        }
        output::print(&format!("Discarded run {0}. `loopwright show {0} --diff` still prints its work.", run.id));
        discarded.branch.iter().for_each(|remark| output::print(remark));
        if !discarded.files.is_empty() {
            let files = listed(&discarded.files);
            output::print(&format!(
                "Its changes to {files} are still in your files; `loopwright undo {}` takes them back.",
                run.id
            ));
        }
        Ok(())
    }
}
