//! The tutor's roles. Each call does one thing, and is shown only what that needs.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::tutor_text::{Piece, pieces_of, without_lead_in};
use super::{Caller, Prompt, Role, decide, object_schema, text_field};
use crate::error::{Result, unless_refused};
use crate::model::Reply;
use crate::syntax::Language;
use crate::text::{clip, in_fence, pattern, title};

const MAX_STATEMENT_BYTES: usize = 4000;

/// All that a learner may know of an exercise.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    pub title: String,
    pub statement: String,
    /// Each is a whole `def` line.
    pub signatures: Vec<String>,
}

#[derive(Serialize)]
pub struct Wish {
    pub topic: String,
    pub level: String,
    pub recent: Vec<String>,
    pub struggled: bool,
    pub case: Option<String>,
}

#[derive(Serialize)]
pub struct Query<'q> {
    pub question: &'q str,
    pub level: String,
    pub task: Option<&'q Task>,
    pub earlier: Vec<String>,
}

/// What a learner's free words ask for.
pub enum Want {
    Help,
    /// On this topic, which may be empty.
    Exercise(String),
    Level(u8),
}

impl Task {
    pub fn functions(&self) -> Vec<&str> {
        self.signatures.iter().filter_map(|line| line.strip_prefix("def ")?.split('(').next()).collect()
    }
}

fn ask(caller: &dyn Caller, role: Role, variables: impl Serialize, resample: u32) -> Result<Reply> {
    let ends_with_block = matches!(role, Role::SolutionWriter).then_some(Language::Python);
    let prompt = caller.prompts().fill(role, variables, json!({}))?;
    caller.call(&Prompt { resample, ends_with_block, ends_at_examples: true, ..prompt })
}

/// In doubt it is help, since a new exercise replaces the open one.
pub fn interpret(caller: &dyn Caller, words: &str, has_exercise: bool) -> Result<Want> {
    let mut prompt =
        caller.prompts().fill(Role::TutorRouter, json!({"words": words, "has_exercise": has_exercise}), json!({}))?;
    prompt.schema = Some(object_schema(json!({
        "wants": {"type": "string", "enum": ["help", "new_exercise", "set_level"]},
        "topic": {"type": "string"},
        "level": {"type": ["integer", "null"]},
    })));
    let want = decide(caller, prompt, |json| {
        let level = json["level"].as_u64().and_then(|level| u8::try_from(level).ok());
        Ok(match (json["wants"].as_str(), level) {
            (Some("new_exercise"), _) => Want::Exercise(text_field(json, "topic").unwrap_or_default().to_owned()),
            (Some("set_level"), Some(level)) => Want::Level(level),
            _ => Want::Help,
        })
    });
    Ok(unless_refused(want)?.unwrap_or(Want::Help))
}

/// `None` where the reply is no exercise. Of its code only the signatures are kept, since the rest may solve it.
pub fn write_task(caller: &dyn Caller, wish: &Wish, resample: u32) -> Result<Option<Task>> {
    let pieces = pieces_of(&ask(caller, Role::ExerciseWriter, wish, resample)?);
    Ok(read_task(&pieces, caller.prompts().tuning.exercise_functions))
}

fn read_task(pieces: &[Piece], most_functions: usize) -> Option<Task> {
    let definition = pattern!(r"(?m)(?:^|`|: )def ([A-Za-z][A-Za-z0-9_]*)(\(.*?\)(?: *-> *[^:`\n]+)?)(?::|`|$)");
    let mut task = Task { title: String::new(), statement: String::new(), signatures: Vec::new() };
    for found in pieces.iter().flat_map(|(Piece::Words(text) | Piece::Code(text))| definition.captures_iter(text)) {
        let (_, [name, rest]) = found.extract();
        let is_wanted = name != "main" && !name.starts_with("test_") && !task.functions().contains(&name);
        if is_wanted && task.signatures.len() < most_functions && rest.len() < 300 {
            task.signatures.push(format!("def {name}{rest}:"));
        }
    }
    let mut lines = Vec::new();
    for line in without_lead_in(pieces.iter().find_map(Piece::words)?).lines() {
        match pattern!(r"(?i)^(title|task|functions?|solution|answer) *: *(.*)").captures(line).map(|c| c.extract().1) {
            Some([label, text]) if label.eq_ignore_ascii_case("title") => task.title = title(text, 80),
            Some([label, text]) if label.eq_ignore_ascii_case("task") => lines.push(text),
            Some(_) if lines.iter().any(|line| !line.is_empty()) => break,
            Some(_) => {}
            None => lines.push(line),
        }
    }
    task.statement = lines.join("\n").trim().to_owned();
    let first = task.functions().first()?.replace('_', " ");
    if task.title.is_empty() {
        task.title = title(&first, 80);
    }
    (20..=MAX_STATEMENT_BYTES).contains(&task.statement.len()).then_some(task)
}

fn code_of(reply: &Reply) -> String {
    pieces_of(reply).iter().filter_map(Piece::code).collect()
}

pub fn write_solution(caller: &dyn Caller, task: &Task, resample: u32) -> Result<String> {
    Ok(code_of(&ask(caller, Role::SolutionWriter, task, resample)?))
}

/// The writer does not see the solution, so a test that passes it agrees with a second reading of the statement.
pub fn write_tests(caller: &dyn Caller, task: &Task, resample: u32) -> Result<String> {
    Ok(code_of(&ask(caller, Role::TestWriter, task, resample)?))
}

pub fn answer(caller: &dyn Caller, query: &Query) -> Result<Vec<Piece>> {
    Ok(pieces_of(&ask(caller, Role::Tutor, query, 0)?))
}

pub fn review(caller: &dyn Caller, task: &Task, code: &str, finding: &str) -> Result<Vec<Piece>> {
    let code = in_fence("python", clip(code, caller.prompts().tuning.shown.submission_bytes).trim_end());
    let variables = json!({"statement": task.statement, "code": code, "finding": finding});
    Ok(pieces_of(&ask(caller, Role::TutorReviewer, variables, 0)?))
}
