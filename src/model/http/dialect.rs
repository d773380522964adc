//! The request body, in the form that this endpoint has been found to accept.

use serde_json::{Value, json};

use super::failure::Failure;
use super::stream::ECHOED_FIELDS;
use super::{caps, wire};
use crate::model::{Request, text_form};
use crate::text::pattern;

/// The least reply cap for a model that thinks before it answers.
pub const THINKING_CAP: u32 = 4096;
const TOOLS_AS_TEXT: &str = "describing the tools in the prompt from now on";

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Dialect {
    format: Format,
    /// `max_tokens` goes first because its refusal is loud; some servers ignore the newer name silently.
    newer_cap_name: bool,
    no_temperature: bool,
    no_stream_options: bool,
    no_echo: bool,
    pub tools_as_text: bool,
    highest_cap: Option<u32>,
    pub thinks: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
enum Format {
    #[default]
    Schema,
    JsonObject,
    PromptAlone,
}

impl Dialect {
    pub fn cap(self, wanted: u32) -> u32 {
        wanted.max(if self.thinks { THINKING_CAP } else { 0 }).min(self.highest_cap.unwrap_or(u32::MAX))
    }

    pub fn body(self, model: &str, origin: &str, request: &Request) -> Value {
        let flat = self.tools_as_text.then(|| text_form::flatten(request));
        let (request, origin) = (flat.as_ref().unwrap_or(request), Some(origin).filter(|_| !self.no_echo));
        let messages: Value = request.messages.iter().map(|message| wire::message(message, origin)).collect();
        let mut body = json!({"model": model, "messages": messages, "stream": true});
        if !request.tools.is_empty() {
            body["tools"] = request.tools.iter().map(wire::tool).collect();
        }
        body[if self.newer_cap_name { "max_completion_tokens" } else { "max_tokens" }] =
            self.cap(request.max_tokens).into();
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

    /// The dialect to try after a refusal, and the difference in words.
    pub fn adapted_to(mut self, failure: &Failure, request: &Request) -> Option<(Self, &'static str)> {
        if matches!(failure, Failure::ToolsDropped) {
            return Some((Self { tools_as_text: true, ..self }, TOOLS_AS_TEXT));
        }
        let Failure::Refused { status, code, message, .. } = failure else { return None };
        let complaint = format!("{code} {message}").to_lowercase();
        let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        let is_invalid = matches!(status, 400 | 422);
        let is_unsupported = names(&["support", "jinja", "not permitted", "not allowed", "unknown", "unrecognized"]);
        let refuses_tools = !self.tools_as_text
            && !request.tools.is_empty()
            && (is_invalid || (is_unsupported && matches!(status, 200 | 404 | 500 | 501)))
            && pattern!(r"\btools?\b|tool_|function.?call|reasoning_content").is_match(&complaint);
        let lower_cap = caps::lower_cap(&complaint, self.cap(request.max_tokens)).filter(|_| is_invalid);
        let change = if lower_cap.is_some() {
            self.highest_cap = lower_cap;
            "asking for shorter replies from now on"
        } else if failure.is_overflow() {
            return None;
        } else if is_invalid && is_unsupported && names(&ECHOED_FIELDS) && !names(&["effort"]) && !self.no_echo {
            self.no_echo = true;
            "leaving out the model's earlier reasoning from now on"
        } else if refuses_tools {
            self.tools_as_text = true;
            TOOLS_AS_TEXT
        } else if !is_invalid {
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
