//! The queue that several machines share, on a Temporal server. Each run is a workflow, which keeps its checkpoint;
//! each stretch of work on it is an activity, done by a process of its own. Only this file is in the default build.

#[cfg(feature = "temporal")]
mod client;
#[cfg(feature = "temporal")]
mod history;
#[cfg(feature = "temporal")]
mod stretch;
#[cfg(feature = "temporal")]
mod worker;
#[cfg(feature = "temporal")]
mod workflow;

use serde::{Deserialize, Serialize};

#[cfg(not(feature = "temporal"))]
pub use self::absent::{connect, serve, work};
#[cfg(feature = "temporal")]
pub use self::{client::connect, stretch::work, worker::serve};
use crate::error::Result;
use crate::question::Question;
use crate::run::{Resumption, Run};
use crate::store::{RunSummary, Store};

/// None of these needs a worker to be up.
pub trait SharedQueue {
    fn add(&self, run: Run) -> Result<()>;
    fn listing(&self, run: &str) -> Result<Listing>;
    fn listings(&self) -> Result<Vec<Listing>>;
    /// `quit` stops the run, and leaves the question open.
    fn answer(&self, question: i64, text: &str) -> Result<Question>;
    /// Gives how many are still at work after a while.
    fn stop(&self, runs: &[String]) -> Result<usize>;
    fn resume(&self, run: &str, terms: Resumption) -> Result<()>;
    /// Puts what is known of the run into a store of this machine.
    fn copy_into(&self, run: &str, store: &Store) -> Result<Run>;
}

/// What can be listed of a run without reading its history.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listing {
    pub summary: RunSummary,
    /// Those without an answer.
    pub questions: Vec<Question>,
}

#[cfg(not(feature = "temporal"))]
mod absent {
    use tokio_util::sync::CancellationToken;

    use super::SharedQueue;
    use crate::config::{QueueConfig, Settings};
    use crate::error::{Error, Result};

    pub fn connect(_: &QueueConfig) -> Result<Box<dyn SharedQueue>> {
        Err(absent())
    }

    pub fn serve(_: Settings, _: &CancellationToken) -> Result<()> {
        Err(absent())
    }

    pub fn work(_: CancellationToken) -> Result<()> {
        Err(absent())
    }

    fn absent() -> Error {
        Error::usage("this build of Loopwright cannot talk to Temporal")
            .hint("install it again with `--features temporal`; without [queue], the daemon works through batches")
    }
}
