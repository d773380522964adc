//! The only way to a language model: one small interface, whatever stands behind it.

mod agent;
mod backoff;
mod discovery;
#[cfg(feature = "embedded")]
mod embedded;
mod embeddings;
pub mod http;
mod local;
mod text_form;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub use self::agent::{Activity, AgentModel, Venue, Wish, installed_agents};
pub use self::backoff::backoff;
pub use self::discovery::discover;
pub use self::embeddings::Embeddings;
pub use self::local::{LocalServer, find_local_server};
pub use self::text_form::read_calls;
use crate::config::{ModelChoice, Source, TokenUsage};
use crate::error::Result;
use crate::text::estimate_tokens;

/// A reply with more is refused.
const MAX_TOOL_CALLS: usize = 128;

pub trait Model: Send + Sync {
    fn name(&self) -> String;
    /// Blocks until the reply is whole, retrying what can be retried.
    fn complete(&self, request: &Request, listener: &mut dyn Listener) -> Result<Reply>;
    /// The reply cap that its thinking has been found to need.
    fn raised_cap(&self) -> u32 {
        0
    }
}

pub fn connect(choice: &ModelChoice, cancel: CancellationToken) -> Result<Box<dyn Model>> {
    match &choice.source {
        Source::Agent(agent) => Ok(Box::new(AgentModel::new(agent, choice, cancel)?)),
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
    discover(&mut choice, cancel)?;
    let model = connect(&choice, cancel.clone())?;
    if matches!(choice.source, Source::Embedded) {
        return Ok(format!("{choice}; it is loaded by the first run, and was not tried"));
    }
    let messages = vec![Message::new(Speaker::User, "Say OK.")];
    let started = std::time::Instant::now();
    model
        .complete(
            &Request { role: "doctor", messages, schema: None, tools: Vec::new(), temperature: None, max_tokens: 16 },
            &mut Deaf,
        )
        .map_err(|mut error| {
            error.hint = error.hint.map(|hint| hint.replace("loopwright resume", "loopwright doctor"));
            error
        })?;
    let (profile, reason) = choice.profile();
    let profile = crate::run::label(profile);
    let (seconds, window) = (started.elapsed().as_secs_f32(), choice.context_tokens());
    Ok(format!(
        "{choice} answered in {seconds:.1} s\n- {profile} profile, {reason}\n- prompts are sized for {window} tokens"
    ))
}

pub struct Deaf;

impl Listener for Deaf {}

#[derive(Debug, Clone)]
pub struct Request {
    /// Sent as `X-Loopwright-Role`.
    pub role: &'static str,
    pub messages: Vec<Message>,
    /// Constrains the reply to this JSON schema, where the model's host can.
    pub schema: Option<serde_json::Value>,
    /// What the model may call instead of answering.
    pub tools: Vec<ToolSpec>,
    pub temperature: Option<f32>,
    pub max_tokens: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    #[serde(rename = "role")]
    pub speaker: Speaker,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool's message answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    #[serde(skip)]
    pub echo: Option<Arc<Echo>>,
}

/// What an endpoint wants back with its own reply: its reasoning, and signatures.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Echo {
    /// The URL and model that gave it.
    origin: String,
    fields: serde_json::Map<String, serde_json::Value>,
    /// Each tool call's `extra_content`.
    per_call: Vec<serde_json::Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// A JSON schema of an object.
    pub parameters: serde_json::Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// JSON as the model wrote it, which may be broken.
    pub arguments: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Speaker {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Debug, Clone, Default)]
pub struct Reply {
    pub text: String,
    pub tool_calls: Vec<ToolCall>,
    pub echo: Option<Arc<Echo>>,
    /// The reply cap was reached, so the text is not whole.
    pub cut_off: bool,
    pub usage: TokenUsage,
}

pub trait Listener: Send {
    /// Hears the reply so far whenever it grows. `Break` says that it is whole already.
    fn text(&mut self, _so_far: &str) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
    fn waiting(&mut self, _reason: &str, _delay: Duration) {}
    fn warning(&mut self, _message: &str) {}
    /// An outside agent has used one of its own tools.
    fn acted(&mut self, _activity: Activity) {}
    /// Asked now and then during an outside agent's turn, which an error ends.
    fn may_go_on(&mut self) -> Result<()> {
        Ok(())
    }
    #[cfg_attr(not(feature = "embedded"), expect(dead_code, reason = "only the embedded model has anything to fetch"))]
    fn progress(&mut self, _activity: &str, _done_bytes: u64, _total_bytes: u64) {}
}

impl Message {
    pub fn new(speaker: Speaker, content: impl Into<String>) -> Self {
        Self { speaker, content: content.into(), tool_calls: Vec::new(), tool_call_id: None, echo: None }
    }

    /// The reply as the next request tells it.
    pub fn from_reply(reply: &Reply) -> Self {
        Self {
            tool_calls: reply.tool_calls.clone(),
            echo: reply.echo.clone(),
            ..Self::new(Speaker::Assistant, reply.text.clone())
        }
    }

    pub fn answering(call: &ToolCall, result: String) -> Self {
        Self { tool_call_id: Some(call.id.clone()), ..Self::new(Speaker::Tool, result) }
    }

    pub fn estimated_tokens(&self) -> u32 {
        let texts = self.tool_calls.iter().flat_map(|call| [&call.name, &call.arguments]).chain([&self.content]);
        let reasoning = self.echo.iter().flat_map(|echo| echo.fields.values()).filter_map(|value| value.as_str());
        texts.map(String::as_str).chain(reasoning).map(estimate_tokens).fold(4, u32::saturating_add)
    }
}

impl ToolCall {
    /// Nine letters and digits, the only form that Mistral's models take.
    fn fresh_id() -> String {
        std::iter::repeat_with(fastrand::alphanumeric).take(9).collect()
    }
}

impl Request {
    pub fn estimated_tokens(&self) -> u32 {
        estimated_tokens(&self.messages, &self.tools)
    }
}

pub fn estimated_tokens(messages: &[Message], tools: &[ToolSpec]) -> u32 {
    let tools = tools.iter().map(|tool| estimate_tokens(&serde_json::json!(tool).to_string()));
    messages.iter().map(Message::estimated_tokens).chain(tools).fold(0, u32::saturating_add)
}
