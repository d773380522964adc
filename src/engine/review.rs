//! After the checks pass, a reviewer reads the diff.

use super::Engine;
use crate::error::Result;

impl Engine<'_> {
    /// Whether there are new tasks to do.
    pub(super) fn review(&self) -> Result<bool> {
        Ok(false)
    }
}
