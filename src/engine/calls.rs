//! Every model call passes here, to be redacted, budgeted, logged and counted.

use std::ops::ControlFlow;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::budget::Need;
use super::pool::Member;
use super::{Engine, live};
use crate::agents::{Caller, Prompt, Prompts, Role};
use crate::checklist::{Agent, TaskId};
use crate::error::{Error, Kind, Result};
use crate::events::Event;
use crate::model::{Listener, Message, Reply, Request};
use crate::store::{Account, Call};

const RESAMPLE_TEMPERATURE: f32 = 0.8;
const MIN_WINDOW_TOKENS: u32 = 512;
/// A window never lowers the reply cap below this, since both it and the prompt's size may be guesses.
const MIN_REPLY_TOKENS: u32 = 512;

/// The engine as a caller on behalf of one task, or of the run.
pub(super) struct Calls<'e> {
    pub engine: &'e Engine<'e>,
    pub task: Option<TaskId>,
}

pub(super) enum Failure {
    /// Another model might do better.
    Model(Error),
    Engine(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

pub(super) fn prompt_tokens(prompt: &Prompt) -> u32 {
    crate::model::estimated_tokens(&prompt.messages, &prompt.tools)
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
    fn request(&self, prompt: &Prompt, window: u32) -> Request {
        let profile = self.engine.choice.profile;
        let mut messages = prompt.messages.clone();
        for message in &mut messages {
            message.content = self.engine.secrets.redact(&message.content).into_owned();
        }
        let usual_cap = match prompt.role {
            Role::Relevance => profile.pick(4, 2048),
            Role::Recommender => profile.pick(5, 2048),
            Role::Assigner | Role::Feedback => profile.pick(256, 2048),
            Role::Worker(Agent::CommandExecutor | Agent::FileManager) => profile.pick(384, 8192),
            Role::Critic | Role::Reviewer => profile.pick(256, 8192),
            Role::Planner | Role::Refiner | Role::Chat => profile.pick(768, 8192),
            Role::Worker(Agent::Researcher | Agent::NoteTaker | Agent::Editor) => {
                profile.pick(if prompt.wants_room { 768 } else { 320 }, 8192)
            }
            Role::Tutor | Role::TutorReviewer => profile.pick(200, 4096),
            Role::ExerciseWriter | Role::TestWriter => profile.pick(256, 8192),
            Role::SolutionWriter => profile.pick(384, 8192),
            // A low first cap bounds what a small model wastes when it starts to ramble.
            Role::Worker(_) => profile.pick(if prompt.wants_room { 2048 } else { 640 }, 16_384),
        };
        let configured = self.engine.settings.config.roles.get(prompt.role.name()).copied().unwrap_or_default();
        let room = window.saturating_sub(prompt_tokens(prompt)).max(window / 4).max(MIN_REPLY_TOKENS);
        let max_tokens = configured.max_tokens.map_or(usual_cap, std::num::NonZero::get).min(room);
        let coolest = if prompt.resample == 0 { 0.0 } else { profile.pick(RESAMPLE_TEMPERATURE, 0.3) };
        let temperature = (configured.temperature.unwrap_or(0.0) as f32).max(coolest);
        Request {
            role: prompt.role.name(),
            messages,
            schema: prompt.schema.clone(),
            tools: prompt.tools.clone(),
            temperature,
            max_tokens,
        }
    }

    /// One call to one model, within the budgets.
    pub(super) fn send(&self, prompt: &Prompt, member: &Member) -> Result<Reply, Failure> {
        let (engine, run, price) = (self.engine, self.engine.run_id(), member.model.choice.config.price());
        let mut request = self.request(prompt, member.window());
        let model = engine.pool.connect(member, &engine.cancel)?;
        let need = Need { prompt_tokens: prompt_tokens(prompt), reply_tokens: request.max_tokens, price };
        let admission = engine.admit(&Account { run: &run, task: self.task, role: request.role }, &need)?;
        request.max_tokens = admission.reply_tokens;
        engine.front.streaming(request.role, "");
        let started = Instant::now();
        let reply = live::publishing(&engine.store, &run, request.role, |live| {
            model.complete(&request, &mut Relay { engine, prompt, live, reported: None })
        })
        .map_err(Failure::Model)?;
        let call = Call {
            task: self.task,
            role: request.role.to_owned(),
            model: model.name(),
            prompt_tokens: reply.prompt_tokens,
            completion_tokens: reply.completion_tokens,
            cost: price.map(|price| price.of(reply.prompt_tokens, reply.completion_tokens)),
            messages: serde_json::json!(request.messages),
            reply: engine.secrets.redact(&reply.text).into_owned(),
        };
        tracing::debug!(role = call.role, prompt = %call.messages, reply = ?call.reply, "model call");
        engine.store.record_call(&run, &call)?;
        engine.emit(Event::ModelCalled {
            task: self.task,
            role: call.role,
            model: call.model,
            prompt_tokens: call.prompt_tokens.into(),
            completion_tokens: call.completion_tokens.into(),
            cost: call.cost,
            millis: started.elapsed().as_millis() as u64,
        })?;
        // A reply that a budget cut off must not use up one of the task's attempts.
        admission.pause_if_cut_off.filter(|_| reply.cut_off).map_or(Ok(reply), |pause| Err(pause.into()))
    }
}

impl Caller for Calls<'_> {
    fn prompts(&self) -> &Prompts {
        &self.engine.prompts
    }

    fn call(&self, prompt: &Prompt) -> Result<Reply> {
        self.engine.stop_if_cancelled()?;
        self.dispatch(prompt)
    }
}

struct Relay<'a> {
    engine: &'a Engine<'a>,
    prompt: &'a Prompt,
    live: &'a Mutex<String>,
    /// The step of the last progress event.
    reported: Option<u64>,
}

// A notice that cannot be stored is not worth the call: the call's own record reports the fault.
impl Listener for Relay<'_> {
    fn text(&mut self, so_far: &str) -> ControlFlow<()> {
        const LIVE_BYTES: usize = 4000;
        let tail = &so_far[so_far.ceil_char_boundary(so_far.len().saturating_sub(LIVE_BYTES))..];
        let redacted = self.engine.secrets.redact(tail);
        self.engine.front.streaming(self.prompt.role.name(), &redacted);
        live::whole_words(&redacted, tail.len() < so_far.len()).clone_into(&mut self.live.lock());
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
