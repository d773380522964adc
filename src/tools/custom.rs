//! A call of a user's tool. Arguments travel in variables, so that no shell ever parses them.

use serde_json::{Map, Value};

use crate::config::{ToolCommand, ToolConfig};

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

    /// With its arguments, for the rules and for a person who is asked about it.
    pub fn spelled_out(&self) -> String {
        let own = self.variables.iter().filter(|(name, _)| name.starts_with("ARG_"));
        own.map(|(name, value)| format!("{name}={}; ", shell_words::quote(value)))
            .chain([self.script.clone()])
            .collect()
    }
}

fn variable(name: &str) -> String {
    format!("ARG_{}", name.to_uppercase().replace('-', "_"))
}

/// Turns each `{name}` into its variable, as one word whatever quotes stand around it.
fn with_variables(script: &str, names: &[String]) -> String {
    // The quotes and substitutions that are open, innermost last.
    let (mut open, mut result, mut rest) = (Vec::new(), String::new(), script);
    while let Some(first) = rest.chars().next() {
        let placeholder = names.iter().find(|name| rest.starts_with(&format!("{{{name}}}")) && !result.ends_with('$'));
        let mut length = first.len_utf8();
        match (placeholder.map(|name| (variable(name), name.len() + 2)), open.last(), first) {
            (Some((name, length)), quote, _) => {
                result += &match quote {
                    Some('\'') => format!("'\"${name}\"'"),
                    Some('"') => format!("${{{name}}}"),
                    _ => format!("\"${name}\""),
                };
                rest = &rest[length..];
                continue;
            }
            (_, Some('\''), '\'') | (_, Some('"'), '"') | (_, Some('('), ')') => drop(open.pop()),
            (_, Some('\''), _) => {}
            (_, _, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (_, quote, '(') if quote != Some(&'"') || result.ends_with('$') => open.push(first),
            (_, Some('"'), _) => {}
            (_, _, '\'' | '"') => open.push(first),
            (_, _, '#') if result.chars().next_back().is_none_or(char::is_whitespace) => {
                length = rest.find('\n').unwrap_or(rest.len())
            }
            _ => {}
        }
        result += &rest[..length];
        rest = &rest[length..];
    }
    result
}

fn quoted(words: &[String]) -> String {
    words.iter().map(|word| format!("'{}'", word.replace('\'', r#"'"'"'"#))).collect::<Vec<_>>().join(" ")
}
