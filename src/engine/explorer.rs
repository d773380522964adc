//! The one loop for planner, workers and chat: a reply is either a look, which is answered, or the answer.

use std::collections::HashMap;

use super::Engine;
use super::attempt::Attempt;
use super::history::History;
use crate::agents::{Caller, Prompt, Role};
use crate::checklist::TaskId;
use crate::config::Profile;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::model::{Message, Reply, Speaker, ToolCall};
use crate::path::RelPath;
use crate::run::Change;
use crate::text::{clip, title};
use crate::tools::{Audience, Registry};

/// So many turns that bring nothing new, with no new one between them to outweigh them, end the loop.
const MAX_IDLE_TURNS: u32 = 3;
const MAX_CALLS_PER_REPLY: usize = 32;

pub(super) struct Explorer<'e> {
    pub engine: &'e Engine<'e>,
    pub task: Option<TaskId>,
    pub audience: Audience,
    registry: Registry<'e>,
    pub history: History,
    /// Each file as the model last saw it.
    pub seen: HashMap<RelPath, Vec<u8>>,
    /// The last change that was restored.
    pub rejected: Vec<Change>,
    pub requested_run: Option<String>,
    /// With the address that was asked for.
    pub last_page: Option<(String, crate::internet::Page)>,
    /// Each call with the uncommitted changes that it left, and its result.
    made: Vec<(String, Vec<Change>, String)>,
    turns: u32,
    idle_turns: u32,
    corrections: u32,
}

impl<'e> Explorer<'e> {
    pub fn new(engine: &'e Engine<'e>, task: Option<TaskId>, audience: Audience) -> Self {
        let has_check = engine.run.lock().check.is_some();
        let config = &engine.settings.config;
        // The user's tools and those of servers may write.
        let (custom, remote) = match audience {
            Audience::Researcher | Audience::Onlooker => (&[][..], Vec::new()),
            _ => (&config.tools[..], engine.remote_specs()),
        };
        Self {
            registry: Registry::new(audience, has_check, &config.research, custom, remote),
            audience,
            last_page: None,
            engine,
            task,
            history: History::default(),
            seen: HashMap::new(),
            rejected: Vec::new(),
            requested_run: None,
            made: Vec::new(),
            turns: 0,
            idle_turns: 0,
            corrections: 0,
        }
    }

    /// A new message of the user's starts the counts anew.
    pub fn hear(&mut self, text: String) {
        self.history.push(vec![Message::new(Speaker::User, text)]);
        (self.turns, self.idle_turns, self.made, self.requested_run) = (0, 0, Vec::new(), None);
    }

    /// Answers looks until the model gives its answer. A prompt's last correction joins the history.
    pub fn converse(&mut self, attempt: &mut Attempt, prompt: &Prompt) -> Result<Reply> {
        let (engine, max_turns) = (self.engine, self.engine.settings.config.limits.turns.get());
        let may_look = engine.choice.profile == Profile::Large;
        if !may_look && self.history.is_empty() {
            return engine.calls(self.task).call(prompt);
        }
        let opening = prompt.messages.iter().take_while(|message| message.speaker != Speaker::Assistant).count();
        let (opening, corrections) = prompt.messages.split_at(opening);
        if let Some(last) = corrections.last_chunk::<2>().filter(|_| prompt.resample > self.corrections) {
            self.corrections = prompt.resample;
            self.history.push(last.to_vec());
        }
        loop {
            self.history.trim(engine.room_for_history(opening));
            let mut turn = Prompt { messages: self.history.after(opening), ..prompt.clone() };
            // A planner that has not looked, and has failed to give JSON, is better served by the schema.
            if may_look && !(prompt.role == Role::Planner && prompt.resample > 0 && self.turns == 0) {
                // Many servers cannot call a tool while a schema binds the reply.
                (turn.tools, turn.schema) = (self.registry.specs(), None);
            }
            let reply = engine.calls(self.task).call(&turn)?;
            if reply.tool_calls.is_empty() || reply.cut_off {
                return Ok(reply);
            }
            self.turns += 1;
            if self.turns > max_turns {
                return Err(Error::stuck(format!("the model gave no answer within {max_turns} turns (limits.turns)")));
            }
            self.answer_looks(attempt, &reply, max_turns - self.turns)?;
        }
    }

    fn answer_looks(&mut self, attempt: &mut Attempt, reply: &Reply, turns_left: u32) -> Result<()> {
        let (mut step, mut is_idle) = (vec![Message::from_reply(reply)], true);
        for (position, call) in reply.tool_calls.iter().enumerate() {
            let result = if position < MAX_CALLS_PER_REPLY {
                self.observe(attempt, call)?
            } else {
                format!("Error: a reply may hold {MAX_CALLS_PER_REPLY} calls at most.")
            };
            let made = (format!("{} {}", call.name, call.arguments), attempt.changes(), without_timings(&result));
            let is_repeat = self.made.contains(&made);
            is_idle &= is_repeat;
            self.made.push(made);
            let result = match is_repeat {
                true if self.history.shows(&result) => {
                    "You have done this before, with the same result. Move on.".to_owned()
                }
                _ => result,
            };
            step.push(Message::answering(call, result));
        }
        self.idle_turns = if is_idle { self.idle_turns + 1 } else { self.idle_turns.saturating_sub(1) };
        if self.idle_turns >= MAX_IDLE_TURNS {
            let last = self.made.last().map_or("", |(call, ..)| call);
            return Err(Error::stuck(format!("the model keeps repeating itself: {}", title(last, 200))));
        }
        if let Some(last) = step.last_mut().filter(|_| matches!(turns_left, 0 | 5)) {
            last.content += &format!("\n\n[You have {turns_left} more turns for tools; then give your answer.]");
        }
        self.history.push(step);
        Ok(())
    }

    /// A tool's error is an observation.
    fn observe(&mut self, attempt: &mut Attempt, call: &ToolCall) -> Result<String> {
        let started = std::time::Instant::now();
        let result = match self.registry.look(call) {
            Ok(look) => self.take(attempt, look)?,
            Err(problem) => Err(problem),
        };
        attempt.release_if_unchanged()?;
        let ok = result.is_ok();
        let result = result.unwrap_or_else(|problem| format!("Error: {problem}"));
        let result = clip(&self.engine.secrets.redact(&result), self.engine.observation_bytes());
        self.engine.emit(Event::ToolCalled {
            task: self.task,
            name: title(&call.name, 80),
            arguments: clip(&call.arguments, 4000),
            ok,
            result: clip(&result, 4000),
            millis: started.elapsed().as_millis() as u64,
        })?;
        Ok(result)
    }
}

impl Engine<'_> {
    pub(super) fn observation_bytes(&self) -> usize {
        (self.context_bytes() / 4).max(2000)
    }
}

/// Two runs of a test differ in little else.
fn without_timings(result: &str) -> String {
    crate::text::pattern!(r"[0-9]+(?:\.[0-9]+)? ?m?s\b").replace_all(result, "").into_owned()
}
