//! A user's own tools, under `[[tools]]`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::text::pattern;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolConfig {
    pub name: String,
    pub description: String,
    /// A JSON schema, or for short each parameter's name with its description or schema.
    #[serde(default)]
    pub parameters: Map<String, Value>,
    pub command: ToolCommand,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "a shell script, or a list of words")]
pub enum ToolCommand {
    Script(String),
    Words(Vec<String>),
}

impl ToolConfig {
    pub fn schema(&self) -> Value {
        let is_schema = self.parameters.get("properties").is_some_and(Value::is_object);
        let mut schema = if is_schema { Value::from(self.parameters.clone()) } else { self.expanded() };
        schema["type"] = "object".into();
        schema
    }

    fn expanded(&self) -> Value {
        let property = |(name, given): (&String, &Value)| match given.as_str() {
            Some(kind @ ("string" | "integer" | "number" | "boolean")) => (name.clone(), json!({"type": kind})),
            Some(description) => (name.clone(), json!({"type": "string", "description": description})),
            None => (name.clone(), given.clone()),
        };
        let parameters = self.parameters.iter().filter(|(name, given)| *name != "type" || *given != "object");
        let properties: Map<String, Value> = parameters.map(property).collect();
        json!({"required": properties.keys().collect::<Vec<_>>(), "properties": properties})
    }

    pub fn parameter_names(&self) -> Vec<String> {
        self.schema()["properties"].as_object().into_iter().flat_map(Map::keys).cloned().collect()
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        let is_plain = |name: &str| pattern!("^[A-Za-z_][A-Za-z0-9_-]{0,63}$").is_match(name);
        match self.parameter_names().into_iter().chain([self.name.clone()]).find(|name| !is_plain(name)) {
            Some(name) => Err(format!("the name {name:?} must be up to 64 letters, digits, `_` and `-`")),
            None if matches!(&self.command, ToolCommand::Words(words) if words.is_empty()) => {
                Err("its command is empty".to_owned())
            }
            None => Ok(()),
        }
    }
}
