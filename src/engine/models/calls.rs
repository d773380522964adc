//! One model call: redacted, budgeted, logged and counted.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Models;
use super::budget::Need;
use super::live::{publishing, whole_words};
use super::pool::Member;
use crate::agents::{Caller, Prompt, Prompts, Role};
use crate::checklist::{Agent, Task, TaskId};
use crate::config::Source;
use crate::engine::record::Log;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::{Activity, AgentModel, Listener, Reply, Request};
use crate::profile::ReplyTokens;
use crate::store::{Account, Call};

/// A window never lowers the reply cap below this, since both it and the prompt's size may be guesses.
const MIN_REPLY_TOKENS: u32 = 512;

pub struct Calls<'c> {
    pub models: &'c Models<'c>,
    pub task: Option<&'c Task>,
    /// Holds the turn of an outside agent, if the call goes to one. Without it the agent sees no files.
    pub host: Option<AgentHost<'c>>,
}

type AgentHost<'c> = &'c dyn Fn(&AgentModel, &Request, &mut dyn Listener) -> Result<Reply>;

pub enum Failure {
    /// Another model might do better.
    Model(Error),
    Own(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Own(error)
    }
}

pub fn prompt_tokens(prompt: &Prompt) -> u32 {
    crate::model::estimated_tokens(&prompt.messages, &prompt.tools)
}

impl Calls<'_> {
    pub fn task_id(&self) -> Option<TaskId> {
        self.task.map(|task| task.id)
    }

    fn request(&self, prompt: &Prompt, window: u32) -> Request {
        let tuning = self.models.tuning();
        let mut messages = prompt.messages.clone();
        for message in &mut messages {
            message.content = self.models.log.secrets.redact(&message.content).into_owned();
        }
        let usual_cap = usual_cap(prompt, &tuning.reply_tokens);
        let configured = self.models.settings.config.roles.get(prompt.role.name()).copied().unwrap_or_default();
        let room = window.saturating_sub(prompt_tokens(prompt)).max(window / 4).max(MIN_REPLY_TOKENS);
        let max_tokens = configured.max_tokens.map_or(usual_cap, std::num::NonZero::get).min(room);
        let coolest = if prompt.resample == 0 { 0.0 } else { tuning.resample_temperature };
        let temperature = configured.temperature.map(|set| set as f32).or(tuning.temperature).map(|it| it.max(coolest));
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
    pub fn send(&self, prompt: &Prompt, member: &Member) -> Result<Reply, Failure> {
        let (Models { log, pool, .. }, price) = (self.models, member.model.choice.price());
        let mut request = self.request(prompt, member.window());
        let model = pool.connect(member, &log.cancel)?;
        let reply_tokens = request.max_tokens.max(model.raised_cap());
        let need = Need { prompt_tokens: prompt_tokens(prompt), reply_tokens, price: price.map(|it| it.uncached) };
        let admission =
            self.models.admit(&Account { run: &log.id, task: self.task_id(), role: request.role }, &need)?;
        request.max_tokens = admission.reply_tokens;
        log.front.streaming(request.role, "");
        let started = Instant::now();
        let reply = publishing(&log.store, &log.id, request.role, |live| {
            let mut relay = Relay {
                log,
                models: self.models,
                task: self.task_id(),
                prompt,
                live,
                written: String::new(),
                reported: None,
            };
            let reply = match (&member.model.choice.source, self.host) {
                (Source::Agent(agent), Some(host)) => {
                    host(&AgentModel::new(agent, &member.model.choice, log.cancel.clone())?, &request, &mut relay)
                }
                _ => model.complete(&request, &mut relay),
            };
            reply.inspect_err(|_| log.front.cut_short(whole_words(&log.secrets.redact(&relay.written), false)))
        })
        .map_err(Failure::Model)?;
        // The model's reasoning is no part of the log.
        request.messages.iter_mut().for_each(|message| message.echo = None);
        let call = Call {
            task: self.task_id(),
            role: request.role.to_owned(),
            model: model.name(),
            prompt_tokens: reply.usage.prompt,
            cached_tokens: reply.usage.cached,
            cache_write_tokens: reply.usage.cache_write,
            completion_tokens: reply.usage.completion,
            cost: price.map(|price| price.of(reply.usage)),
            messages: serde_json::json!(request.messages),
            reply: log.secrets.redact(&reply.text).into_owned(),
        };
        tracing::debug!(role = call.role, prompt = %call.messages, reply = ?call.reply, "model call");
        log.store.record_call(&log.id, &call)?;
        log.emit(Event::ModelCalled {
            task: self.task_id(),
            role: call.role,
            model: call.model,
            prompt_tokens: call.prompt_tokens.into(),
            cached_tokens: call.cached_tokens.into(),
            cache_write_tokens: call.cache_write_tokens.into(),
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
        &self.models.prompts
    }

    fn call(&self, prompt: &Prompt) -> Result<Reply> {
        self.models.log.stop_if_cancelled()?;
        self.dispatch(prompt)
    }
}

fn usual_cap(prompt: &Prompt, caps: &ReplyTokens) -> u32 {
    match prompt.role {
        Role::Relevance => caps.score,
        Role::Recommender => caps.recommendation,
        Role::Assigner | Role::Feedback | Role::TutorRouter => caps.decision,
        Role::Worker(Agent::CommandExecutor | Agent::FileManager) | Role::SolutionWriter => caps.script,
        Role::Critic | Role::Reviewer | Role::Committer | Role::ExerciseWriter | Role::TestWriter => caps.list,
        Role::Planner | Role::Installer | Role::Refiner | Role::Chat | Role::Summariser | Role::Auditor => caps.prose,
        Role::Worker(agent) if agent.researches() => {
            if prompt.wants_room {
                caps.prose
            } else {
                caps.note
            }
        }
        Role::Tutor | Role::TutorReviewer | Role::Clarifier => caps.hint,
        Role::Worker(_) => {
            if prompt.wants_room {
                caps.long_code
            } else {
                caps.code
            }
        }
    }
}

struct Relay<'a> {
    log: &'a Log<'a>,
    models: &'a Models<'a>,
    task: Option<TaskId>,
    prompt: &'a Prompt,
    live: &'a Mutex<String>,
    written: String,
    /// The step of the last progress event.
    reported: Option<u64>,
}

// A notice that cannot be stored is not worth the call: the call's own record reports the fault.
impl Listener for Relay<'_> {
    fn text(&mut self, so_far: &str) -> ControlFlow<()> {
        const LIVE_BYTES: usize = 4000;
        so_far.clone_into(&mut self.written);
        let tail = &so_far[so_far.ceil_char_boundary(so_far.len().saturating_sub(LIVE_BYTES))..];
        let redacted = self.log.secrets.redact(tail);
        self.log.front.streaming(self.prompt.role.name(), &redacted);
        whole_words(&redacted, tail.len() < so_far.len()).clone_into(&mut self.live.lock());
        if self.prompt.is_whole(so_far) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn waiting(&mut self, reason: &str, delay: Duration) {
        let _ = self.log.emit(Event::Waiting { reason: reason.to_owned(), seconds: delay.as_secs_f64() });
    }

    fn progress(&mut self, activity: &str, done_bytes: u64, total_bytes: u64) {
        const STEPS: u64 = 10;
        const WORTH_TELLING: u64 = 10_000_000;
        let step = done_bytes.saturating_mul(STEPS) / total_bytes.max(1);
        if total_bytes >= WORTH_TELLING && self.reported.replace(step) != Some(step) {
            let _ = self.log.emit(Event::Progress { activity: activity.to_owned(), done_bytes, total_bytes });
        }
    }

    fn acted(&mut self, Activity { name, title, ok, result, elapsed, .. }: Activity) {
        let short = |text: &str| crate::text::clip(&self.log.secrets.redact(text), 4000);
        let (arguments, result) = (serde_json::json!({"title": short(&title)}).to_string(), short(&result));
        let _ = self.log.emit(Event::ToolCalled {
            task: self.task,
            name,
            arguments,
            ok,
            result,
            millis: elapsed.as_millis() as u64,
        });
    }

    fn may_go_on(&mut self) -> Result<()> {
        self.models.pause_if_out_of_time()
    }

    fn warning(&mut self, message: &str) {
        let _ = self.log.warn(message);
    }
}
