//! The tools. Each is the type of its arguments, from which its schema is made.

mod lessons;
mod planning;
mod reading;
mod running;
mod settling;

use rmcp::handler::server::common::schema_for_input;
use rmcp::model::{CallToolResult, JsonObject, ToolAnnotations};
use rmcp::schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Service;
use crate::engine::Host;
use crate::error::{Error, Result};
use crate::text::title;

trait Tool: DeserializeOwned + JsonSchema + 'static {
    const NAME: &str;
    const DESCRIPTION: &str;
    const EFFECT: Effect;

    fn call(self, service: &Service, host: Host) -> Result<Outcome>;
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    /// It only reads, but may send code to a model.
    Consults,
    /// It adds to Loopwright's own records.
    Records,
    /// It stores a plan, for which a model looks around the workspace.
    Plans,
    /// It changes the workspace, or decides what a run will change.
    Changes,
}

pub struct Entry {
    pub definition: rmcp::model::Tool,
    perform: fn(&Service, JsonObject, Host) -> Result<Outcome>,
}

pub fn all() -> Vec<Entry> {
    vec![
        Entry::of::<planning::Plan>(),
        Entry::of::<planning::Analyze>(),
        Entry::of::<running::Run>(),
        Entry::of::<running::Resume>(),
        Entry::of::<reading::Status>(),
        Entry::of::<running::Answer>(),
        Entry::of::<settling::Merge>(),
        Entry::of::<settling::Discard>(),
        Entry::of::<reading::Search>(),
        Entry::of::<reading::Review>(),
        Entry::of::<lessons::Search>(),
        Entry::of::<lessons::Export>(),
        Entry::of::<lessons::Import>(),
    ]
}

impl Entry {
    fn of<T: Tool>() -> Self {
        let annotations = ToolAnnotations::new()
            .read_only(matches!(T::EFFECT, Effect::Reads | Effect::Consults))
            .destructive(T::EFFECT == Effect::Changes)
            .open_world(matches!(T::EFFECT, Effect::Consults | Effect::Plans | Effect::Changes));
        let schema = schema_for_input::<T>().unwrap_or_default();
        Self {
            definition: rmcp::model::Tool::new(T::NAME, T::DESCRIPTION, schema).with_annotations(annotations),
            perform: |service, arguments, host| parse::<T>(arguments)?.call(service, host),
        }
    }

    pub fn call(&self, service: &Service, arguments: JsonObject, host: Host) -> Result<CallToolResult> {
        let secrets = service.secrets()?;
        let outcome = (self.perform)(service, arguments, host).unwrap_or_else(Outcome::from);
        Ok(Outcome { value: secrets.redact_within(outcome.value), ..outcome }.into_result())
    }
}

fn parse<T: Tool>(arguments: JsonObject) -> Result<T> {
    serde_json::from_value(arguments.into()).map_err(|cause| {
        Error::usage(format!("the arguments of `{}` are not valid: {}", T::NAME, title(&cause.to_string(), 400)))
            .hint("tools/list gives their schema")
    })
}

/// A JSON object, since older clients take no other structured result.
pub struct Outcome {
    value: Value,
    is_error: bool,
}

impl Outcome {
    fn of(object: impl Serialize) -> Self {
        Self { value: json!(object), is_error: false }
    }

    fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.value[key] = json!(value);
        self
    }

    pub fn into_result(self) -> CallToolResult {
        if self.is_error {
            CallToolResult::structured_error(self.value)
        } else {
            CallToolResult::structured(self.value)
        }
    }
}

impl From<Error> for Outcome {
    fn from(Error { message, hint, .. }: Error) -> Self {
        Self { value: json!({"error": message, "hint": hint}), is_error: true }
    }
}
