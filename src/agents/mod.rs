//! One file per role: fill its prompt, parse its reply. Nothing here touches a file.

pub mod auditor;
pub mod change;
pub mod chat;
pub mod clarifier;
pub mod code;
pub mod command;
pub mod committer;
pub mod critic;
pub mod delegate;
pub mod feedback;
pub mod file_manager;
pub mod installer;
pub mod planner;
mod prompts;
pub mod relevance;
pub mod rename;
mod reply;
pub mod research;
pub mod reviewer;
pub mod routing;
pub mod summariser;
pub mod tutor;
pub mod tutor_text;

use serde::Serialize;
use serde_json::{Value, json};

pub use prompts::Prompts;
pub use reply::lenient_json;

use crate::checklist::Agent;
use crate::error::{Refusable, Result};
use crate::model::{Message, Reply, Speaker};

/// How often a malformed decision is sent back to be corrected.
const CORRECTIONS: usize = 2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Planner,
    Installer,
    Feedback,
    Recommender,
    Assigner,
    Relevance,
    Clarifier,
    Summariser,
    Chat,
    Critic,
    Refiner,
    Reviewer,
    Auditor,
    Committer,
    Tutor,
    TutorRouter,
    ExerciseWriter,
    SolutionWriter,
    TestWriter,
    TutorReviewer,
    Worker(Agent),
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Role::Planner => "planner",
            Role::Installer => "installer",
            Role::Feedback => "feedback",
            Role::Recommender => "recommender",
            Role::Assigner => "assigner",
            Role::Relevance => "relevance",
            Role::Clarifier => "clarifier",
            Role::Summariser => "summariser",
            Role::Chat => "chat",
            Role::Critic => "critic",
            Role::Refiner => "refiner",
            Role::Reviewer => "reviewer",
            Role::Auditor => "auditor",
            Role::Committer => "committer",
            Role::Tutor => "tutor",
            Role::TutorRouter => "tutor_router",
            Role::ExerciseWriter => "exercise_writer",
            Role::SolutionWriter => "solution_writer",
            Role::TestWriter => "test_writer",
            Role::TutorReviewer => "tutor_reviewer",
            Role::Worker(agent) => agent.name(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Prompt {
    pub role: Role,
    pub messages: Vec<Message>,
    pub schema: Option<Value>,
    pub tools: Vec<crate::model::ToolSpec>,
    /// How many samples of this prompt were rejected before. Later ones must differ.
    pub resample: u32,
    /// A reply to it was cut off, so the cap is raised.
    pub wants_room: bool,
    /// Set where the reply is whole once a valid block of this language has closed.
    pub ends_with_block: Option<crate::syntax::Language>,
    /// The block ends where usage examples begin.
    pub ends_at_examples: bool,
}

/// An agent's way to the model. The engine counts, logs and redacts what passes through.
pub trait Caller {
    fn prompts(&self) -> &Prompts;
    fn call(&self, prompt: &Prompt) -> Result<Reply>;
}

/// What planner, workers and chat are all told.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Guidance {
    /// The AGENTS.md files that apply.
    pub guide: String,
    pub instructions: Vec<String>,
    pub lessons: Vec<String>,
}

/// What every worker is told.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Briefing {
    /// Absent where it only repeats the task.
    pub objective: Option<String>,
    pub task: String,
    pub id: crate::checklist::TaskId,
    pub kind: Option<crate::checklist::WorkKind>,
    #[serde(flatten)]
    pub guidance: Guidance,
    pub check: Option<String>,
    pub own_check: Option<String>,
    /// The other pending tasks.
    pub later: Vec<String>,
    /// The files that are shown whole.
    pub shown: Vec<crate::path::RelPath>,
    pub earlier: Option<String>,
    pub progress: Vec<String>,
    pub files: String,
    /// What the planner's tool calls found.
    pub findings: Vec<String>,
    pub excerpts: Vec<String>,
    pub tests: Vec<String>,
    /// The part of the task's file that is to change.
    pub current: Option<String>,
    pub failure: Option<String>,
}

impl Prompt {
    pub fn new(role: Role, messages: Vec<Message>) -> Self {
        Self {
            role,
            messages,
            schema: None,
            tools: Vec::new(),
            resample: 0,
            wants_room: false,
            ends_with_block: None,
            ends_at_examples: false,
        }
    }

    /// Shows the model its reply and what was wrong with it.
    pub fn push_correction(&mut self, reply: &str, problem: &str, can_reapply: bool) {
        let way_back = if can_reapply { ", or call reapply and then send only the correction" } else { "" };
        self.messages.push(Message::new(Speaker::Assistant, if reply.trim().is_empty() { "(nothing)" } else { reply }));
        self.messages.push(Message::new(
            Speaker::User,
            format!("That was not accepted, and nothing of it was kept: {problem}\nReply again, in full{way_back}."),
        ));
    }

    /// Shows the model its reply and a place in it that may not parse.
    pub fn push_advice(&mut self, reply: &str, place: &str) {
        let advice = format!(
            "A rough parser, which also stumbles over some valid syntax, stopped at {place}\n\
             If the code is right, reply KEEP. Otherwise reply again, in full: nothing has been applied yet."
        );
        self.messages.extend([Message::new(Speaker::Assistant, reply), Message::new(Speaker::User, advice)]);
    }

    /// Adds to the last message, which keeps the prefix that the model has cached.
    pub fn push_note(&mut self, note: &str) {
        if let Some(last) = self.messages.last_mut() {
            last.content = format!("{}\n\n{note}", last.content);
        }
    }

    pub fn is_whole(&self, so_far: &str) -> bool {
        self.ends_with_block.is_some_and(|language| reply::talks_on_after_code(so_far, language))
            || self.without_examples(so_far).is_some()
    }

    pub fn without_examples(&self, reply: &str) -> Option<String> {
        reply::before_examples(reply, self.ends_with_block.filter(|_| self.ends_at_examples)?)
    }
}

/// Asks for a JSON decision. A refusal is what was still wrong after the corrections.
fn decide<T>(caller: &dyn Caller, prompt: Prompt, read: impl Fn(&Value) -> Result<T, String>) -> Refusable<T> {
    decide_through(|prompt| caller.call(prompt), prompt, read)
}

fn decide_through<T>(
    mut ask: impl FnMut(&Prompt) -> Result<Reply>,
    mut prompt: Prompt,
    read: impl Fn(&Value) -> Result<T, String>,
) -> Refusable<T> {
    loop {
        let reply = ask(&prompt)?;
        match reply::json(&reply, &read) {
            Err(problem) if (prompt.resample as usize) < CORRECTIONS => {
                prompt.push_correction(&crate::text::clip(&reply.text, 2000), &problem, false)
            }
            decided => return Ok(decided?),
        }
        prompt.resample += 1;
    }
}

/// Strict endpoints want every field required and no others allowed.
fn object_schema(properties: Value) -> Value {
    let required: Vec<&String> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn text_field<'j>(json: &'j Value, name: &str) -> Result<&'j str, String> {
    json[name]
        .as_str()
        .map(str::trim)
        .filter(|text| !text.is_empty())
        .ok_or_else(|| format!("the JSON needs a {name:?} string"))
}
