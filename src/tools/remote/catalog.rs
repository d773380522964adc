//! Which of the servers' tools are offered, and under what names. Pure.

use rmcp::model::Tool;
use serde_json::{Value, json};

use crate::config::Config;
use crate::model::ToolSpec;
use crate::rules::Class;
use crate::secrets::Secrets;
use crate::text::{clip, pattern, title};

/// With the user's own. Endpoints refuse a request with over 128, and the built-in ones need room too.
const MAX_TOOLS: usize = 100;
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2000;
const MAX_TOOL_BYTES: usize = 16_000;

pub struct Offer {
    pub server: String,
    /// As the server knows it.
    pub tool: String,
    pub class: Class,
    pub spec: ToolSpec,
}

pub struct Catalog {
    pub offers: Vec<Offer>,
    /// What further descriptions may take of a prompt.
    bytes_left: usize,
}

impl Catalog {
    pub fn new(max_bytes: usize) -> Self {
        Self { offers: Vec::new(), bytes_left: max_bytes }
    }

    /// Returns what the user should know of the tools that were left out.
    pub fn add(&mut self, config: &Config, server: &str, tools: &[Tool], secrets: &Secrets) -> Vec<String> {
        let Some(own) = config.mcp.get(server) else { return Vec::new() };
        let is_wanted =
            |tool: &&Tool| own.tools.as_ref().is_none_or(|wanted| wanted.iter().any(|name| *name == tool.name));
        let (mut too_large, mut too_many) = (Vec::new(), Vec::new());
        for tool in tools.iter().filter(is_wanted) {
            if self.offers.len() + config.tools.len() >= MAX_TOOLS {
                too_many.push(&*tool.name);
                continue;
            }
            let class = config.commands.class_of_call(server, &tool.name, own.reach());
            let is_repeat = self.offers.iter().any(|offer| offer.server == server && offer.tool == tool.name);
            if is_repeat || matches!(class, Class::Deny { .. }) {
                continue;
            }
            let is_taken = |name: &str| {
                let offered = self.offers.iter().map(|offer| &offer.spec.name);
                offered.chain(config.tools.iter().map(|tool| &tool.name)).any(|taken| taken == name)
            };
            let spec = spec_of(free_name(server, &tool.name, is_taken), tool, secrets);
            match tool.name.len() + spec.description.len() + spec.parameters.to_string().len() {
                bytes if bytes > MAX_TOOL_BYTES => too_large.push(&*tool.name),
                bytes if bytes > self.bytes_left => too_many.push(&*tool.name),
                bytes => {
                    self.bytes_left -= bytes;
                    self.offers.push(Offer { server: server.to_owned(), tool: tool.name.to_string(), class, spec });
                }
            }
        }
        let wanted = own.tools.iter().flatten().map(String::as_str);
        let missing = wanted.filter(|name| tools.iter().all(|tool| tool.name != *name)).collect();
        let notes = [
            (missing, format!("mcp.{server}.tools names what the server does not have")),
            (too_large, format!("left out for a definition of over {MAX_TOOL_BYTES} bytes")),
            (too_many, format!("left out for lack of room, so choose with mcp.{server}.tools")),
        ];
        let notes = notes.into_iter().filter(|(names, _)| !names.is_empty());
        notes.map(|(names, what)| format!("{what}: {}", title(&secrets.redact(&names.join(", ")), 200))).collect()
    }
}

/// `SERVER__TOOL`, as far as endpoints accept that. No built-in tool has two underscores in a row.
fn free_name(server: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let plain = pattern!("[^A-Za-z0-9_-]").replace_all(&format!("{server}__{tool}"), "_").into_owned();
    let (mut name, mut number) = (plain.clone(), 1);
    while name.len() > MAX_NAME_BYTES || is_taken(&name) {
        number += 1;
        let suffix = format!("_{number}");
        name = format!("{}{suffix}", &plain[..plain.len().min(MAX_NAME_BYTES - suffix.len())]);
    }
    name
}

fn spec_of(name: String, tool: &Tool, secrets: &Secrets) -> ToolSpec {
    let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or(&tool.name);
    let mut schema = (*tool.input_schema).clone();
    // Some endpoints refuse `$schema`, and some an object without properties.
    schema.shift_remove("$schema");
    schema.insert("type".to_owned(), "object".into());
    if !schema.get("properties").is_some_and(Value::is_object) {
        schema.insert("properties".to_owned(), json!({}));
    }
    let description = clip(secrets.redact(description).trim(), MAX_DESCRIPTION_BYTES);
    ToolSpec { name, description, parameters: secrets.redact_within(schema.into()) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::testing::seeded_cases() })]

        #[test]
        fn names_are_valid_and_distinct(tools in prop::collection::vec("(x{60})?[a_.界 2]{0,3}", 0..30)) {
            let mut names: Vec<String> = Vec::new();
            for tool in tools {
                let name = free_name("s", &tool, |name| names.iter().any(|taken| taken == name));
                prop_assert!(pattern!("^s__[A-Za-z0-9_-]{0,61}$").is_match(&name) && !names.contains(&name), "{}", name);
                names.push(name);
            }
        }
    }
}
