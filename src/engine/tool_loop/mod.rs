//! The one loop for planner, workers and chat: a reply either calls tools, which are answered, or is the answer.

mod conversation;
mod editing;
mod execution;
mod history;
mod remote;
mod resumption;
mod revision;
mod seen;
mod summary;
mod toolbox;
mod transcript;
mod visits;

pub use resumption::Earlier;
pub use toolbox::{Actions, Toolbox};
pub use transcript::{Entry, Opening, Rejected, ShownFile};

use self::conversation::{Conversation, NextCall};
use self::resumption::Pending;
use self::seen::Seen;
use super::work_area::Attempt;
use crate::agents::{Caller, Prompt, Role};
use crate::checklist::{Task, TaskId};
use crate::error::{Error, Result, Setback};
use crate::events::Event;
use crate::model::{Message, Reply, Speaker, ToolCall};
use crate::text::{clip, title};
use crate::tools::{Audience, Registry};

/// So many turns that bring nothing new, with no new one between them to outweigh them, end the loop.
const MAX_IDLE_TURNS: u32 = 3;
const MAX_CALLS_PER_REPLY: usize = 32;

pub struct ToolLoop<'e> {
    toolbox: &'e Toolbox<'e>,
    task: Option<&'e Task>,
    audience: Audience,
    registry: Registry<'e>,
    pub conversation: Conversation,
    pub seen: Seen,
    pub visits: visits::Visits,
    pub requested_run: Option<String>,
    /// With the address that was asked for.
    last_page: Option<(String, crate::internet::Page)>,
    /// `None` for a conversation that is not stored.
    pending: Option<Pending>,
    /// It was taken up, and its edits are not back yet.
    is_resuming: bool,
    /// While the calls of a stored reply are answered, the position of the first that was left.
    resumed_at: Option<usize>,
}

impl<'e> ToolLoop<'e> {
    pub fn new(toolbox: &'e Toolbox<'e>, task: Option<&'e Task>, audience: Audience) -> Self {
        let (config, models) = (&toolbox.settings.config, &toolbox.models);
        let actions = toolbox.actions.as_ref().filter(|_| audience.may_act());
        let has_check = actions.is_some_and(|actions| actions.record.lock().check.is_some());
        // The user's tools and those of servers may write.
        let custom = if actions.is_some() { &config.tools[..] } else { &[] };
        let servers = actions.filter(|_| models.tuning().calls_tools && !models.tuning().delegates);
        let remote = servers.map(|actions| actions.remote_specs(models.context_bytes() / 2)).unwrap_or_default();
        Self {
            registry: Registry::new(audience, has_check, &config.research, custom, remote),
            audience,
            last_page: None,
            toolbox,
            task,
            conversation: Conversation::default(),
            seen: Seen::default(),
            visits: Default::default(),
            requested_run: None,
            pending: None,
            is_resuming: false,
            resumed_at: None,
        }
    }

    fn task_id(&self) -> Option<TaskId> {
        self.task.map(|task| task.id)
    }

    pub fn hear(&mut self, text: String) {
        self.conversation.hear(text);
        self.requested_run = None;
    }

    /// Answers tool calls until the model gives its answer. A prompt's last correction joins the history.
    pub fn converse(&mut self, mut attempt: Option<&mut Attempt>, prompt: &Prompt) -> Result<Reply> {
        let (models, max_turns) = (&self.toolbox.models, self.toolbox.settings.config.limits.turns.get());
        let calls_tools = models.tuning().calls_tools;
        if !calls_tools && self.conversation.history.is_empty() {
            return models.calls(self.task).call(prompt);
        }
        let opening = prompt.messages.iter().take_while(|message| message.speaker != Speaker::Assistant).count();
        let (opening, corrections) = prompt.messages.split_at(opening);
        if let Some(last) = corrections.last_chunk::<2>().filter(|_| prompt.resample > self.conversation.corrections) {
            self.enter(Entry::Corrected { sample: prompt.resample, messages: last.to_vec() });
        }
        loop {
            self.answer_calls(attempt.as_deref_mut(), max_turns)?;
            self.make_room(opening)?;
            self.pass_on_instructions(opening);
            if let Some(answer) = self.conversation.answer.take() {
                return Ok(answer);
            }
            let mut turn = Prompt { messages: self.conversation.history.after(opening), ..prompt.clone() };
            // A planner that has called no tool, and has failed to give JSON, is better served by the schema.
            if calls_tools && !(prompt.role == Role::Planner && prompt.resample > 0 && self.conversation.turns == 0) {
                // Many servers cannot call a tool while a schema binds the reply.
                (turn.tools, turn.schema) = (self.registry.specs(), None);
            }
            let reply = self.call(attempt.as_deref_mut(), &turn)?;
            if reply.tool_calls.is_empty() || reply.cut_off {
                self.enter(Entry::Answered { text: reply.text.clone(), cut_off: reply.cut_off });
                self.conversation.answer = None;
                return self.save(attempt.as_deref()).map(|()| reply);
            }
            if self.conversation.turns >= max_turns {
                return Err(Error::stuck(format!("the model gave no answer within {max_turns} turns (limits.turns)")));
            }
            let echo = reply.echo.as_deref().and_then(|echo| serde_json::to_value(echo).ok());
            self.enter(Entry::Called { message: Message::from_reply(&reply), echo });
            self.save(attempt.as_deref())?;
        }
    }

    /// Tells the model what the user has said since its opening, which stays as it is for the endpoint's cache.
    fn pass_on_instructions(&mut self, opening: &[Message]) {
        let Some(actions) = self.toolbox.actions.as_ref().filter(|_| self.pending.is_some()) else { return };
        let mut run = actions.record.lock();
        let instructions = run.instructions.clone();
        run.unheeded.retain(|_| self.task.is_none());
        drop(run);
        for instruction in instructions {
            self.tell_unless_known(opening, "From the user", &instruction);
        }
    }

    pub fn tell_unless_known(&mut self, opening: &[Message], heading: &str, text: &str) {
        let (secrets, text) = (&self.toolbox.log.secrets, text.trim());
        let masked = secrets.redact(text);
        let mut said = opening.iter().chain(self.conversation.history.oldest(usize::MAX));
        if !said.any(|message| message.content.contains(text) || message.content.contains(&*masked)) {
            self.enter(Entry::Noted(format!("[{heading}: {masked}]")));
        }
    }

    /// Those that are left of the last reply.
    fn answer_calls(&mut self, mut attempt: Option<&mut Attempt>, max_turns: u32) -> Result<()> {
        while let Some(NextCall { call, position, is_last }) = self.conversation.next_call() {
            let mut result = if position < MAX_CALLS_PER_REPLY {
                self.observe(attempt.as_deref_mut(), &call, position)?
            } else {
                format!("Error: a reply may hold {MAX_CALLS_PER_REPLY} calls at most.")
            };
            let fingerprint = fingerprint(&call, attempt.as_deref(), &result);
            if self.conversation.has_made(&fingerprint) && self.conversation.history.shows(&result) {
                result = "You have done this before, with the same result. Move on.".to_owned();
            }
            let turns_left = max_turns.saturating_sub(self.conversation.turns);
            if is_last && matches!(turns_left, 0 | 5) {
                result += &format!("\n\n[You have {turns_left} more turns for tools; then give your answer.]");
            }
            self.enter(Entry::Observed { result, fingerprint, has_edited: self.conversation.has_edited });
            self.save(attempt.as_deref())?;
            if is_last && self.conversation.idle_turns >= MAX_IDLE_TURNS {
                let last = title(&format!("{} {}", call.name, call.arguments), 200);
                return Err(Error::stuck(format!("the model keeps repeating itself: {last}")));
            }
        }
        self.resumed_at = None;
        Ok(())
    }

    /// A tool's error is an observation.
    fn observe(&mut self, mut attempt: Option<&mut Attempt>, call: &ToolCall, position: usize) -> Result<String> {
        let started = std::time::Instant::now();
        let outcome = self.result_on_record(call, position).unwrap_or_else(|| {
            let request = self.registry.request(call).map_err(Setback::Refused)?;
            self.execute(attempt.as_deref_mut(), request)
        });
        let (ok, result) = match outcome {
            Ok(result) => (true, result),
            Err(setback) => (false, format!("Error: {}", setback.refusal()?)),
        };
        attempt.map(Attempt::release_if_unchanged).transpose()?;
        let result = clip(&self.toolbox.log.secrets.redact(&result), self.toolbox.models.observation_bytes());
        self.toolbox.log.emit(Event::ToolCalled {
            task: self.task_id(),
            name: title(&call.name, 80),
            arguments: clip(&call.arguments, 4000),
            ok,
            result: clip(&result, 4000),
            millis: started.elapsed().as_millis() as u64,
        })?;
        Ok(result)
    }
}

/// Of a call, the uncommitted changes that it left, and its result.
fn fingerprint(call: &ToolCall, attempt: Option<&Attempt>, result: &str) -> String {
    let made = serde_json::json!([call.name, call.arguments, attempt.map(Attempt::changes), without_timings(result)]);
    blake3::hash(made.to_string().as_bytes()).to_hex()[..16].to_owned()
}

/// Two runs of a test differ in little else.
fn without_timings(result: &str) -> String {
    crate::text::pattern!(r"[0-9]+(?:\.[0-9]+)? ?m?s\b").replace_all(result, "").into_owned()
}
