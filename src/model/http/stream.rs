//! Puts a reply together from its chunks, asking of them no more than it needs.

use std::sync::Arc;

use reqwest::header::HeaderMap;
use serde_json::{Map, Value};

use super::calls::Calls;
use super::failure::Failure;
use crate::model::{Echo, Reply, Request};
use crate::text::estimate_tokens;

const MAX_REPLY_BYTES: usize = 4 << 20;
pub const ECHOED_FIELDS: [&str; 4] = ["reasoning_content", "reasoning", "reasoning_details", "extra_content"];

#[derive(Default)]
pub struct Assembly {
    text: String,
    calls: Calls,
    echoed: Map<String, Value>,
    bytes: usize,
    /// Its replies carry `timings`.
    pub is_from_llama_cpp: bool,
    finish_reason: Option<String>,
    prompt_tokens: Option<u32>,
    cached_tokens: Option<u32>,
    completion_tokens: Option<u32>,
}

impl Assembly {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the text grew.
    pub fn add(&mut self, chunk: &Value) -> Result<bool, Failure> {
        let choice = &chunk["choices"][0];
        if let Some(failed) = [chunk, choice].into_iter().find(|part| !part["error"].is_null()) {
            return Err(Failure::refusal(200, &HeaderMap::new(), &failed.to_string()));
        }
        self.is_from_llama_cpp |= chunk["timings"].is_object();
        let count = |path: &str| u32::try_from(chunk["usage"].pointer(path)?.as_u64()?).ok().filter(|&count| count > 0);
        self.prompt_tokens = count("/prompt_tokens").or(self.prompt_tokens);
        self.completion_tokens = count("/completion_tokens").or(self.completion_tokens);
        let cached = ["/prompt_tokens_details/cached_tokens", "/cache_read_input_tokens"];
        self.cached_tokens = cached.into_iter().find_map(count).or(self.cached_tokens);

        let whole = choice.get("message").filter(|_| choice["delta"].is_null());
        let reason = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty());
        if let Some(reason) = reason.or(whole.map(|_| "stop")) {
            self.finish_reason = Some(reason.to_lowercase());
        }
        let (part, length) = (whole.unwrap_or(&choice["delta"]), self.text.len());
        self.bytes += text_bytes(part);
        if self.bytes > MAX_REPLY_BYTES {
            return Err(Failure::Broken("the reply is larger than the limit of 4 MiB".to_owned()));
        }
        match &part["content"] {
            Value::String(text) => self.text.push_str(text),
            Value::Array(parts) => self.text.extend(parts.iter().filter_map(|part| part["text"].as_str())),
            _ => {}
        }
        for fragment in part["tool_calls"].as_array().into_iter().flatten() {
            self.calls.add(fragment, whole.is_some())?;
        }
        for name in ECHOED_FIELDS.into_iter().filter(|&name| !part[name].is_null()) {
            append(self.echoed.entry(name).or_insert(Value::Null), &part[name]);
        }
        Ok(self.text.len() > length)
    }

    /// The listener has all that it needs.
    pub fn end_early(&mut self) {
        self.finish_reason = Some("stop".to_owned());
    }

    /// The prompt's tokens as the server counted them, and those that it had cached.
    pub fn reported_prompt(&self) -> Option<(u32, u32)> {
        Some((self.prompt_tokens?, self.cached_tokens.unwrap_or(0)))
    }

    /// The prompt's and the reply's tokens, whether or not the reply is of use.
    pub fn cost(&self, request: &Request) -> [u32; 2] {
        if self.bytes == 0 && self.finish_reason.is_none() && self.prompt_tokens.is_none() {
            return [0, 0];
        }
        let written = || estimate_tokens(&self.text) + (self.bytes.saturating_sub(self.text.len()) / 4) as u32;
        [
            self.prompt_tokens.unwrap_or_else(|| request.estimated_tokens()),
            self.completion_tokens.unwrap_or_else(|| written().max(1)),
        ]
    }

    /// The reply without its cost.
    pub fn finish(self, origin: &str) -> Result<Reply, Failure> {
        let is_empty = self.text.trim().is_empty() && self.calls.is_empty();
        let cut_off = match self.finish_reason.as_deref() {
            None if is_empty => return Err(Failure::Empty),
            None | Some("error") => return Err(Failure::Broken("the stream ended before the reply did".to_owned())),
            Some("length" | "max_tokens") if is_empty => return Err(Failure::CapSpent),
            Some(reason) => matches!(reason, "length" | "max_tokens" | "model_length" | "content_filter"),
        };
        let (tool_calls, per_call) = self.calls.finish();
        let echo = Some(Arc::new(Echo { origin: origin.to_owned(), fields: self.echoed, per_call }));
        Ok(Reply { text: self.text, tool_calls, echo, cut_off, ..Reply::default() })
    }
}

/// The JSON parser bounds the depth.
fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(text_bytes).sum(),
        Value::Object(fields) => fields.values().map(text_bytes).sum(),
        _ => 0,
    }
}

fn append(kept: &mut Value, more: &Value) {
    match (kept, more) {
        (Value::String(kept), Value::String(more)) => kept.push_str(more),
        (Value::Array(kept), Value::Array(more)) => more.iter().for_each(|block| append_block(kept, block)),
        (kept, _) => *kept = more.clone(),
    }
}

/// A block of `reasoning_details` arrives in pieces, and its signature holds only for the whole.
fn append_block(blocks: &mut Vec<Value>, piece: &Value) {
    let goes_on = |last: &&mut Value| {
        matches!(piece["type"].as_str(), Some("reasoning.text" | "reasoning.summary"))
            && ["type", "index"].iter().all(|key| last[key] == piece[key])
    };
    let Some(last) = blocks.last_mut().filter(goes_on) else { return blocks.push(piece.clone()) };
    for (name, value) in piece.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        match name.as_str() {
            "text" | "summary" | "signature" => append(&mut last[name], value),
            _ => last[name] = value.clone(),
        }
    }
}
