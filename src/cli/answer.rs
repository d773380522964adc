use clap::Args;

use super::salvage::Salvaged;
use super::{Common, open_store, output};
use crate::error::Result;

#[derive(Args)]
pub struct Answer {
    /// Its number, as `loopwright questions` lists it
    question: i64,
    /// yes, no, skip, retry, abort, or guidance in your own words
    #[arg(required = true)]
    text: Vec<String>,
}

impl Answer {
    pub fn execute(self, common: &Common) -> Result<()> {
        let text = Salvaged::load(common)?.settings.secrets().redact(&self.text.join(" ")).into_owned();
        let question = open_store()?.answer(self.question, &text)?;
        if common.json {
            output::print_json(&question);
        } else {
            output::print(&format!("Answered. If the run is paused, `loopwright resume {}` goes on.", question.run));
        }
        Ok(())
    }
}
