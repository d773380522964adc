//! The tools of the MCP servers that agent.toml names.

#[derive(Default)]
pub struct Servers {}

#[derive(Debug)]
pub struct RemoteCall {
    pub name: String,
    pub arguments: serde_json::Map<String, serde_json::Value>,
}
