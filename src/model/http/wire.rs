//! Messages and tools as the chat completions API spells them.

use serde_json::{Map, Value, json};

use crate::model::{Message, ToolCall, ToolSpec};

pub fn tool(spec: &ToolSpec) -> Value {
    json!({"type": "function", "function": spec})
}

/// A message's echo goes only to the `origin` that it came from.
pub fn message(message: &Message, origin: Option<&str>) -> Value {
    let echo = message.echo.as_deref().filter(|echo| Some(echo.origin.as_str()) == origin);
    let mut wire = json!({"role": message.speaker, "content": message.content});
    if let Some(id) = &message.tool_call_id {
        wire["tool_call_id"] = id.as_str().into();
    }
    if !message.tool_calls.is_empty() {
        let calls = message.tool_calls.iter().enumerate();
        wire["tool_calls"] = calls.map(|(at, it)| call(it, echo.and_then(|echo| echo.per_call.get(at)))).collect();
    }
    for (name, value) in echo.iter().flat_map(|echo| &echo.fields) {
        wire[name] = value.clone();
    }
    wire
}

fn call(call: &ToolCall, extra_content: Option<&Value>) -> Value {
    // Servers parse the history, and would refuse every later request over one broken call.
    let is_object = serde_json::from_str::<Map<String, Value>>(&call.arguments).is_ok();
    let arguments = if is_object { &call.arguments } else { "{}" };
    let mut wire = json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments}});
    if let Some(extra) = extra_content.filter(|extra| !extra.is_null()) {
        wire["extra_content"] = extra.clone();
    }
    wire
}
