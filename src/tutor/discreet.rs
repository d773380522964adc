//! A front that is not shown replies as they come: they hold the tests, the solution, or a hint not yet checked.

use std::time::Duration;

use crate::engine::Front;
use crate::error::Result;
use crate::events::Event;
use crate::question::Question;

pub struct Discreet<'f>(pub &'f dyn Front);

impl Front for Discreet<'_> {
    fn event(&self, event: &Event) {
        self.0.event(event);
    }

    fn streaming(&self, role: &str, _so_far: &str) {
        self.0.streaming(role, "");
    }

    fn logs_under(&self, run: &str) -> Result<()> {
        self.0.logs_under(run)
    }

    fn is_attended(&self) -> bool {
        self.0.is_attended()
    }

    fn poll_answer(&self, question: &Question, patience: Duration) -> Option<String> {
        self.0.poll_answer(question, patience)
    }

    fn edit(&self, text: &str) -> Result<String> {
        self.0.edit(text)
    }
}
