use clap::Args;

use super::Common;
use crate::error::Result;

#[derive(Args)]
pub struct Tutor {}

impl Tutor {
    pub fn execute(self, common: &Common) -> Result<()> {
        common.settings().map(drop)
    }
}
