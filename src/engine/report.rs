//! The Markdown report of a run.

use crate::error::Result;
use crate::run::{Run, label};
use crate::store::Store;

pub fn report_of(_: &Store, run: &Run) -> Result<String> {
    Ok(format!("# Run {}: {}\n", run.id, label(run.status)))
}
