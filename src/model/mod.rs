//! The only way to a language model: one small interface, whatever stands behind it.

#[cfg(feature = "embedded")]
mod embedded;
mod http;

use std::ops::ControlFlow;
use std::time::Duration;

use serde::Serialize;
use tokio_util::sync::CancellationToken;

use crate::config::{ModelChoice, Source};
use crate::error::Result;

pub trait Model: Send + Sync {
    fn name(&self) -> String;
    /// Blocks until the reply is whole, retrying what can be retried.
    fn complete(&self, request: &Request, listener: &mut dyn Listener) -> Result<Reply>;
}

pub fn connect(choice: &ModelChoice, cancel: CancellationToken) -> Result<Box<dyn Model>> {
    match &choice.source {
        Source::Endpoint { url, key } => Ok(Box::new(http::Endpoint::new(choice, url, key.as_ref(), cancel)?)),
        #[cfg(feature = "embedded")]
        Source::Embedded => Ok(Box::new(embedded::Embedded::new(choice, cancel)?)),
        #[cfg(not(feature = "embedded"))]
        Source::Embedded => {
            Err(crate::error::Error::usage("no endpoint is configured, and this build has no embedded model")
                .hint("set LLM_BASE_URL and LLM_MODEL_ID, or build with the default features"))
        }
    }
}

/// Sends one tiny request, and says how that went. The embedded model is neither fetched nor loaded for it.
pub fn probe(choice: &ModelChoice, cancel: &CancellationToken) -> Result<String> {
    const PATIENCE: Duration = Duration::from_secs(120);
    let mut choice = choice.clone();
    (choice.config.retries, choice.config.timeout) = (0, choice.config.timeout.min(PATIENCE));
    let model = connect(&choice, cancel.clone())?;
    if matches!(choice.source, Source::Embedded) {
        return Ok(format!("{choice}; it is loaded by the first run, and was not tried"));
    }
    let messages = vec![Message::new(Speaker::User, "Say OK.")];
    let started = std::time::Instant::now();
    model.complete(&Request { role: "doctor", messages, schema: None, temperature: 0.0, max_tokens: 16 }, &mut Deaf)?;
    Ok(format!("{choice} answered in {:.1} s", started.elapsed().as_secs_f32()))
}

struct Deaf;

impl Listener for Deaf {
    fn text(&mut self, _: &str) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
    fn waiting(&mut self, _: &str, _: Duration) {}
    fn warning(&mut self, _: &str) {}
    fn progress(&mut self, _: &str, _: u64, _: u64) {}
}

#[derive(Debug, Clone)]
pub struct Request {
    /// Sent as `X-Loopwright-Role`.
    pub role: &'static str,
    pub messages: Vec<Message>,
    /// Constrains the reply to this JSON schema, where the model's host can.
    pub schema: Option<serde_json::Value>,
    pub temperature: f32,
    pub max_tokens: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Message {
    #[serde(rename = "role")]
    pub speaker: Speaker,
    pub content: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    System,
    User,
    Assistant,
}

#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub text: String,
    /// The reply cap was reached, so the text is not whole.
    pub cut_off: bool,
    pub prompt_tokens: u32,
    pub completion_tokens: u32,
}

pub trait Listener {
    /// Hears the reply so far whenever it grows. `Break` says that it is whole already.
    fn text(&mut self, so_far: &str) -> ControlFlow<()>;
    fn waiting(&mut self, reason: &str, delay: Duration);
    fn warning(&mut self, message: &str);
    #[cfg_attr(not(feature = "embedded"), expect(dead_code, reason = "only the embedded model has anything to fetch"))]
    fn progress(&mut self, activity: &str, done_bytes: u64, total_bytes: u64);
}

impl Message {
    pub fn new(speaker: Speaker, content: impl Into<String>) -> Self {
        Self { speaker, content: content.into() }
    }
}

impl Request {
    pub fn estimated_tokens(&self) -> u32 {
        self.messages.iter().map(|message| crate::text::estimate_tokens(&message.content) + 4).sum()
    }
}
