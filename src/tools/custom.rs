//! A call of a user's tool. Arguments travel in variables, so that no shell ever parses them.

use regex::Captures;
use serde_json::{Map, Value};

use crate::config::{ToolCommand, ToolConfig};
use crate::text::pattern;

/// The kernel refuses a longer variable.
const MAX_ARGUMENT_BYTES: usize = 100_000;

#[derive(Debug)]
pub struct Invocation {
    pub script: String,
    pub variables: Vec<(String, String)>,
}

impl Invocation {
    pub(super) fn new(tool: &ToolConfig, arguments: Map<String, Value>) -> Result<Self, String> {
        let (schema, names) = (tool.schema(), tool.parameter_names());
        let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(name) = required.find(|name| arguments.get(*name).is_none_or(Value::is_null)) {
            return Err(format!("the argument {name} is missing"));
        }
        let text_of = |name: &String| match arguments.get(name) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        };
        let mut variables: Vec<_> = names.iter().map(|name| (variable(name), text_of(name))).collect();
        variables.push(("ARGS_JSON".to_owned(), Value::from(arguments).to_string()));
        if variables.iter().any(|(_, value)| value.len() > MAX_ARGUMENT_BYTES || value.contains('\0')) {
            return Err("the arguments are over 100 kB or hold a NUL".to_owned());
        }
        let script = match &tool.command {
            ToolCommand::Script(script) => with_variables(script, &names),
            ToolCommand::Words(words) => with_variables(&quoted(words), &names),
        };
        Ok(Self { script, variables })
    }
}

fn variable(name: &str) -> String {
    format!("ARG_{}", name.to_uppercase().replace('-', "_"))
}

/// Turns each `{name}` into its variable, as one word whatever quotes stand around it.
fn with_variables(script: &str, names: &[String]) -> String {
    let mut quote = None;
    let piece = pattern!(r#"\\.|['"]|\$?\{([A-Za-z0-9_-]+)\}"#);
    let replaced = piece.replace_all(script, |found: &Captures| {
        let name = found.get(1).map(|name| name.as_str()).filter(|name| names.iter().any(|known| known == name));
        let mark = found[0].chars().last().filter(|last| found[0].len() == 1 || (quote == Some('\'') && *last == '\''));
        match (name.filter(|_| !found[0].starts_with('$')).map(variable), quote) {
            (Some(name), Some('\'')) => format!("'\"${name}\"'"),
            (Some(name), Some(_)) => format!("${{{name}}}"),
            (Some(name), None) => format!("\"${name}\""),
            (None, _) => {
                quote = if quote == mark { None } else { quote.or(mark) };
                found[0].to_owned()
            }
        }
    });
    replaced.into_owned()
}

fn quoted(words: &[String]) -> String {
    words.iter().map(|word| format!("'{}'", word.replace('\'', r#"'"'"'"#))).collect::<Vec<_>>().join(" ")
}
