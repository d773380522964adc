//! The engine's only way to whoever started it.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::error::{Error, Result};
use crate::events::Event;
use crate::question::Question;

/// Whoever watches a run. By default nobody is there, so a question parks its run.
pub trait Front: Send + Sync {
    fn event(&self, event: &Event);

    /// The end of a reply as far as it has come.
    fn streaming(&self, _role: &str, _so_far: &str) {}

    /// All of a reply that was cut short.
    fn cut_short(&self, _written: &str) {}

    /// The unlisted run under which work that is no run is about to be logged.
    fn logs_under(&self, _run: &str) -> Result<()> {
        Ok(())
    }

    /// The stored run and its branch agree, so that another machine could go on from here. An error pauses the run.
    fn checkpoint(&self) -> Result<()> {
        Ok(())
    }

    /// Whether a person is there to answer at once.
    fn is_attended(&self) -> bool {
        false
    }

    /// Waits a moment for that person's answer. Called again and again until there is one.
    fn poll_answer(&self, _question: &Question, _patience: Duration) -> Option<String> {
        None
    }

    /// Lets that person edit a text.
    fn edit(&self, _text: &str) -> Result<String> {
        Err(Error::usage("there is no terminal for an editor"))
    }
}

/// For work that is followed only through the store.
pub struct Nobody;

impl Front for Nobody {
    fn event(&self, _: &Event) {}
}

/// What a front lends to the engine.
pub struct Host<'h> {
    pub front: &'h dyn Front,
    pub cancel: CancellationToken,
}
