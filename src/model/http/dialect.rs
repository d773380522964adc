//! The request body, in the form that this endpoint has been found to accept.

use serde_json::{Value, json};

use super::failure::Failure;
use super::wire;
use crate::model::Request;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Dialect {
    format: Format,
    /// `max_tokens` goes first because its refusal is loud; some servers ignore the newer name silently.
    newer_cap_name: bool,
    no_temperature: bool,
    no_stream_options: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Format {
    #[default]
    Schema,
    JsonObject,
    PromptAlone,
}

impl Dialect {
    pub fn body(self, model: &str, origin: &str, request: &Request) -> Value {
        let messages: Value = request.messages.iter().map(|message| wire::message(message, Some(origin))).collect();
        let mut body = json!({"model": model, "messages": messages, "stream": true});
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(wire::tool).collect();
        }
        body[if self.newer_cap_name { "max_completion_tokens" } else { "max_tokens" }] = request.max_tokens.into();
        if !self.no_temperature {
            body["temperature"] = ((f64::from(request.temperature) * 100.0).round() / 100.0).into();
        }
        if !self.no_stream_options {
            body["stream_options"] = json!({"include_usage": true});
        }
        match (&request.schema, self.format) {
            (Some(schema), Format::Schema) => {
                body["response_format"] = json!({"type": "json_schema", "json_schema": {"name": request.role, "strict": true, "schema": schema}});
            }
            (Some(_), Format::JsonObject) => body["response_format"] = json!({"type": "json_object"}),
            _ => {}
        }
        body
    }

    /// The dialect to try after a refusal, and the difference in words. Each step is taken once at most.
    pub fn adapted_to(mut self, failure: &Failure, request: &Request) -> Option<(Self, &'static str)> {
        let Failure::Refused { status: 400 | 422, code, message, .. } = failure else { return None };
        let complaint = format!("{code} {message}").to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        let change = if failure.is_overflow() {
            return None;
        } else if names(&["max_tokens"]) && !self.newer_cap_name {
            self.newer_cap_name = true;
            "sending max_completion_tokens from now on"
        } else if names(&["temperature"]) && !self.no_temperature {
            self.no_temperature = true;
            "leaving out the temperature from now on"
        } else if names(&["stream_options", "include_usage"]) && !self.no_stream_options {
            self.no_stream_options = true;
            "leaving out stream_options from now on"
        } else if request.schema.is_none()
            || !names(&["response_format", "response format", "schema", "json", "grammar", "structured"])
        {
            return None;
        } else if self.format == Format::Schema {
            self.format = Format::JsonObject;
            "asking for a JSON object without a schema from now on"
        } else if self.format == Format::JsonObject {
            self.format = Format::PromptAlone;
            "asking for JSON in the prompt alone from now on"
        } else {
            return None;
        };
        Some((self, change))
    }
}
