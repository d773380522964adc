//! Puts a reply together from its chunks, asking of them no more than it needs.

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::failure::Failure;
use crate::model::{Reply, Request};
use crate::text::estimate_tokens;

const MAX_REPLY_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Assembly {
    text: String,
    finish_reason: Option<String>,
    prompt_tokens: Option<u32>,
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
        let count = |name: &str| u32::try_from(chunk["usage"][name].as_u64()?).ok().filter(|&count| count > 0);
        self.prompt_tokens = count("prompt_tokens").or(self.prompt_tokens);
        self.completion_tokens = count("completion_tokens").or(self.completion_tokens);

        let whole = choice.get("message").filter(|_| choice["delta"].is_null());
        let reason = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty());
        if let Some(reason) = reason.or(whole.map(|_| "stop")) {
            self.finish_reason = Some(reason.to_lowercase());
        }
        let length = self.text.len();
        match &whole.unwrap_or(&choice["delta"])["content"] {
            Value::String(text) => self.text.push_str(text),
            Value::Array(parts) => self.text.extend(parts.iter().filter_map(|part| part["text"].as_str())),
            _ => {}
        }
        if self.text.len() > MAX_REPLY_BYTES {
            return Err(Failure::Broken("the reply is larger than the limit of 4 MiB".to_owned()));
        }
        Ok(self.text.len() > length)
    }

    /// The listener has all that it needs.
    pub fn end_early(&mut self) {
        self.finish_reason = Some("stop".to_owned());
    }

    pub fn finish(self, request: &Request) -> Result<Reply, Failure> {
        let cut_off = match self.finish_reason.as_deref() {
            None if self.text.is_empty() => return Err(Failure::Empty),
            None | Some("error") => return Err(Failure::Broken("the stream ended before the reply did".to_owned())),
            Some(reason) => matches!(reason, "length" | "max_tokens" | "model_length" | "content_filter"),
        };
        Ok(Reply {
            prompt_tokens: self.prompt_tokens.unwrap_or_else(|| request.estimated_tokens()),
            completion_tokens: self.completion_tokens.unwrap_or_else(|| estimate_tokens(&self.text).max(1)),
            text: self.text,
            tool_calls: Vec::new(),
            cut_off,
        })
    }
}
