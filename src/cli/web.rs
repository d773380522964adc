use clap::Args;

use super::Common;
use crate::error::Result;

#[derive(Args)]
pub struct Web {}

impl Web {
    pub fn execute(self, common: &Common) -> Result<()> {
        common.settings().map(drop)
    }
}
