use clap::Args;

use super::{Common, signals};
use crate::error::Result;
use crate::mcp::{Service, serve};

#[derive(Args)]
pub struct Mcp {
    /// Let the client grant permissions, lift protections and name checks, as you can
    #[arg(long)]
    trust_client: bool,
}

impl Mcp {
    pub fn execute(self, common: &Common) -> Result<()> {
        serve(Service::new(common.overrides(), self.trust_client)?, signals::cancel_on_signal()?)
    }
}
