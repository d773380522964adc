use clap::Args;

use super::salvage::Salvaged;
use super::{Common, open_store, output};
use crate::error::Result;
use crate::question::Question;
use crate::run::SHARED_QUESTIONS;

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
        let is_shared = self.question >= SHARED_QUESTIONS;
        let question = match is_shared {
            true => {
                common.shared_queue()?.ok_or_else(|| Question::not_open(self.question))?.answer(self.question, &text)?
            }
            false => open_store()?.answer(self.question, &text)?,
        };
        if common.json {
            output::print_json(&question);
        } else if question.answer.is_none() {
            output::print(&format!("Stopped. `loopwright resume {}` goes on.", question.run));
        } else if is_shared {
            output::print(&format!("Answered. The next free worker goes on with run {}.", question.run));
        } else if open_store().and_then(|store| Ok(crate::daemon::is_up(&store) && store.is_queued(&question.run)?))? {
            output::print(&format!("Answered. The daemon goes on with run {}.", question.run));
        } else {
            output::print(&format!("Answered. If the run is paused, `loopwright resume {}` goes on.", question.run));
        }
        Ok(())
    }
}
