//! Calls to the tools of MCP servers.

use super::Engine;
use super::attempt::Attempt;
use super::explorer::Explorer;
use crate::error::Result;
use crate::model::ToolSpec;
use crate::tools::remote::RemoteCall;

impl Engine<'_> {
    pub(super) fn remote_specs(&self) -> Vec<ToolSpec> {
        Vec::new()
    }
}

impl Explorer<'_> {
    pub(super) fn call_remote(&self, _attempt: &mut Attempt, call: RemoteCall) -> Result<Result<String, String>> {
        Ok(Err(format!("there is no tool {}", call.name)))
    }
}
