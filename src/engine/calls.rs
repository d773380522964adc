//! Every model call passes here, to be redacted, logged and counted.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Engine;
use crate::agents::{Caller, Prompt, Prompts, Role};
use crate::checklist::{Agent, TaskId};
use crate::error::{Kind, Result};
use crate::events::Event;
use crate::model::{Listener, Message, Reply, Request};
use crate::store::Call;

const RESAMPLE_TEMPERATURE: f32 = 0.8;
const MIN_WINDOW_TOKENS: u32 = 512;

/// The engine as a caller on behalf of one task, or of the run.
pub(super) struct Calls<'e> {
    engine: &'e Engine<'e>,
    task: Option<TaskId>,
}

impl<'e> Engine<'e> {
    pub(super) fn calls(&'e self, task: Option<TaskId>) -> Calls<'e> {
        Calls { engine: self, task }
    }

    /// How much of a prompt may be filled with the user's files.
    pub(super) fn context_bytes(&self) -> usize {
        const MOST_BYTES: usize = 120_000;
        let tokens = self.window.load(Ordering::Relaxed) as usize;
        self.choice.profile.pick(tokens, tokens * 3 / 2).min(MOST_BYTES)
    }

    /// The tokens left for a conversation, after its opening, the tools' descriptions and a reply.
    pub(super) fn room_for_history(&self, opening: &[Message]) -> u32 {
        let window = self.window.load(Ordering::Relaxed);
        let used = opening.iter().map(Message::estimated_tokens).fold(0, u32::saturating_add);
        (window / 4 * 3).saturating_sub(used).max(window / 8)
    }

    /// Runs `ask` again with less context for as long as its prompt does not fit.
    pub(super) fn fitting<T>(&self, mut ask: impl FnMut() -> Result<T>) -> Result<T> {
        loop {
            match ask() {
                Err(error)
                    if error.kind == Kind::PromptTooLong
                        && self.window.load(Ordering::Relaxed) >= MIN_WINDOW_TOKENS =>
                {
                    self.warn(format!("{error}; trying a shorter prompt"))?;
                }
                result => return result,
            }
        }
    }
}

impl Calls<'_> {
    fn request(&self, prompt: &Prompt) -> Request {
        let profile = self.engine.choice.profile;
        let mut messages = prompt.messages.clone();
        for message in &mut messages {
            message.content = self.engine.secrets.redact(&message.content).into_owned();
        }
        let max_tokens = match prompt.role {
            Role::Relevance => profile.pick(4, 2048),
            Role::Recommender => profile.pick(5, 2048),
            Role::Assigner | Role::Feedback => profile.pick(256, 2048),
            Role::Worker(Agent::CommandExecutor | Agent::FileManager) => profile.pick(384, 8192),
            Role::Planner | Role::Chat => profile.pick(768, 8192),
            // A low first cap bounds what a small model wastes when it starts to ramble.
            Role::Worker(_) => profile.pick(if prompt.wants_room { 2048 } else { 640 }, 16_384),
        };
        let temperature = if prompt.resample == 0 { 0.0 } else { profile.pick(RESAMPLE_TEMPERATURE, 0.3) };
        Request {
            role: prompt.role.name(),
            messages,
            schema: prompt.schema.clone(),
            tools: prompt.tools.clone(),
            temperature,
            max_tokens,
        }
    }
}

impl Caller for Calls<'_> {
    fn prompts(&self) -> &Prompts {
        &self.engine.prompts
    }

    fn call(&self, prompt: &Prompt) -> Result<Reply> {
        let (engine, request, started) = (self.engine, self.request(prompt), Instant::now());
        engine.stop_if_cancelled()?;
        engine.front.streaming(request.role, "");
        let reply =
            engine.model.complete(&request, &mut Relay { engine, prompt, reported: None }).inspect_err(|error| {
                if error.kind == Kind::PromptTooLong {
                    let smaller = engine.window.load(Ordering::Relaxed).min(request.estimated_tokens()) * 2 / 3;
                    engine.window.store(smaller, Ordering::Relaxed);
                }
            })?;
        let call = Call {
            task: self.task,
            role: request.role.to_owned(),
            model: engine.model.name(),
            prompt_tokens: reply.prompt_tokens,
            completion_tokens: reply.completion_tokens,
            messages: serde_json::json!(request.messages),
            reply: engine.secrets.redact(&reply.text).into_owned(),
        };
        tracing::debug!(role = call.role, prompt = %call.messages, reply = ?call.reply, "model call");
        engine.store.record_call(&engine.run_id(), &call)?;
        engine.emit(Event::ModelCalled {
            task: self.task,
            role: call.role,
            model: call.model,
            prompt_tokens: call.prompt_tokens.into(),
            completion_tokens: call.completion_tokens.into(),
            millis: started.elapsed().as_millis() as u64,
        })?;
        Ok(reply)
    }
}

struct Relay<'a> {
    engine: &'a Engine<'a>,
    prompt: &'a Prompt,
    /// The step of the last progress event.
    reported: Option<u64>,
}

// A notice that cannot be stored is not worth the call: the call's own record reports the fault.
impl Listener for Relay<'_> {
    fn text(&mut self, so_far: &str) -> ControlFlow<()> {
        const LIVE_BYTES: usize = 4000;
        let tail = &so_far[so_far.ceil_char_boundary(so_far.len().saturating_sub(LIVE_BYTES))..];
        self.engine.front.streaming(self.prompt.role.name(), &self.engine.secrets.redact(tail));
        if self.prompt.is_whole(so_far) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn waiting(&mut self, reason: &str, delay: Duration) {
        let _ = self.engine.emit(Event::Waiting { reason: reason.to_owned(), seconds: delay.as_secs_f64() });
    }

    fn progress(&mut self, activity: &str, done_bytes: u64, total_bytes: u64) {
        const STEPS: u64 = 10;
        const WORTH_TELLING: u64 = 10_000_000;
        let step = done_bytes.saturating_mul(STEPS) / total_bytes.max(1);
        if total_bytes >= WORTH_TELLING && self.reported.replace(step) != Some(step) {
            let _ = self.engine.emit(Event::Progress { activity: activity.to_owned(), done_bytes, total_bytes });
        }
    }

    fn warning(&mut self, message: &str) {
        let _ = self.engine.warn(message);
    }
}
