//! Adds packages through the project's own manager.

use super::attempt::Attempt;
use super::explorer::Explorer;
use crate::error::Result;

impl Explorer<'_> {
    pub(super) fn add_packages(
        &self,
        _attempt: &mut Attempt,
        names: &[String],
        _dev: bool,
    ) -> Result<Result<String, String>> {
        Ok(Err(format!("cannot add {}", names.join(", "))))
    }
}
