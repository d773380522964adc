use clap::Args;
use serde_json::json;

use super::{Common, output};
use crate::config::state_folder;
use crate::error::Result;
use crate::web::Address;

#[derive(Args)]
pub struct Web {}

impl Web {
    pub fn execute(self, common: &Common) -> Result<()> {
        let address = Address::find(&state_folder()?)?;
        if common.json {
            output::print_json(&json!({"url": address.link(), "port": address.port, "token": address.token.expose()}));
        } else {
            output::print(&address.link());
        }
        Ok(())
    }
}
