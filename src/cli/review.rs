use clap::Args;

use super::Common;
use crate::error::Result;

#[derive(Args)]
pub struct Review {}

impl Review {
    pub fn execute(self, _: &Common) -> Result<()> {
        Err(crate::error::Error::usage("review is not available yet"))
    }
}
