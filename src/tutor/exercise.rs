//! Sets an exercise, and proves its tests before they may count.

use serde::{Deserialize, Serialize};

use super::answer::Answer;
use super::harness::{FILE, Trial};
use super::learner::Learner;
use super::python;
use crate::agents::Caller;
use crate::agents::tutor::{self, Task, Wish};
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::internet::Internet;
use crate::text::{counted, title};

const TRIES: u32 = 3;
const MIN_TESTS: usize = 3;
const MAX_TESTS: usize = 12;
/// A test that passes with one of these as every function's body proves nothing.
const IDLE_BODIES: [&str; 2] = ["pass", "raise NotImplementedError"];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Exercise {
    pub task: Task,
    /// The learner's, when it was set.
    pub level: u8,
    /// Empty where none could be proved. The reference solution is not kept.
    pub tests: Vec<String>,
}

struct Case {
    source: String,
    text: String,
}

impl Exercise {
    pub fn set(engine: &Engine, learner: &Learner, topic: &str) -> Result<(Self, Answer)> {
        Trial::require_python(engine)?;
        let topic = if topic.is_empty() { learner.next_topic() } else { topic };
        let topic = title(&engine.secrets().redact(topic), 300);
        let case = engine.searchable_internet().map(|internet| find_case(&internet, &topic, learner.set.len()));
        let case_chars = engine.caller().prompts().profile.pick(500, 4000);
        let wish = Wish {
            level: learner.describe_level(),
            recent: learner.recent_exercises(),
            case: case.iter().flatten().next().map(|case| title(&case.text, case_chars)),
            topic,
        };
        let task = engine.secrets().redact_within(write_task(engine, &wish)?);
        let exercise = Self { tests: write_tests(engine, &task)?, task, level: learner.level };
        let mut answer = exercise.present();
        match case {
            Some(Ok(case)) => answer.say(format!("Adapted from: {}", case.source)),
            Some(Err(why)) => answer.say(format!("This is not from a real case: {}.", title(&why, 200))),
            None => {}
        }
        Ok((exercise, answer))
    }

    pub fn present(&self) -> Answer {
        let mut answer = Answer::headed(&self.task.title);
        answer.say(&self.task.statement);
        answer.say(format!("Hand in `{FILE}`, alone or at the top of a folder or zip. It must define:"));
        answer.show(self.task.signatures.join("\n"));
        answer.say(match self.tests.len() {
            0 => format!(
                "In {TRIES} tries the model wrote no tests that pass its own solution and fail an empty one. \
                 This exercise gets a review but no score; you can ask for another."
            ),
            count => format!("Your score is the share of {} that it passes.", counted(count, "hidden test")),
        });
        answer
    }

    /// The same for an exercise that the model sets a second time.
    pub fn key(&self) -> String {
        format!("{} {}", self.task.title.to_lowercase(), self.task.functions().join(" "))
    }
}

/// `turn` varies the choice among the best hits.
fn find_case(internet: &Internet, topic: &str, turn: usize) -> Result<Case, String> {
    let hits =
        internet.search(&format!("{topic} real-world example")).map_err(|why| format!("the search failed: {why}"))?;
    let hit = hits.get(turn % hits.len().clamp(1, 3)).ok_or("the search found nothing")?;
    let page = internet.fetch(&hit.url).map(|page| page.text).unwrap_or_default();
    Ok(Case {
        source: format!("{} `{}`", title(&hit.title, 120).replace('`', "'"), title(&hit.url, 500).replace('`', "%60")),
        text: format!("{}. {} {page}", hit.title, hit.snippet),
    })
}

fn write_task(engine: &Engine, wish: &Wish) -> Result<Task> {
    (0..TRIES).find_map(|attempt| tutor::write_task(&engine.caller(), wish, attempt).transpose()).unwrap_or_else(|| {
        Err(Error::stuck(format!("in {TRIES} tries the model wrote no exercise that names a function")))
    })
}

/// Either side may be the wrong one, so each try writes both anew, and earlier tests get another chance.
fn write_tests(engine: &Engine, task: &Task) -> Result<Vec<String>> {
    let (caller, functions) = (engine.caller(), task.functions());
    let mut candidates: Vec<String> = Vec::new();
    for attempt in 0..TRIES {
        let reference = python::definitions(&tutor::write_solution(&caller, task, attempt)?, &functions);
        let written = python::single_tests(&tutor::write_tests(&caller, task, attempt)?, &functions);
        for test in written.into_iter().take(2 * MAX_TESTS) {
            if !candidates.contains(&test) {
                candidates.push(test);
            }
        }
        if let Some(tests) = prove(engine, task, candidates.clone(), &reference)? {
            return Ok(tests);
        }
    }
    Ok(Vec::new())
}

fn prove(engine: &Engine, task: &Task, mut tests: Vec<String>, reference: &str) -> Result<Option<Vec<String>>> {
    let stubs = |body: &str| -> String {
        task.functions().iter().map(|name| format!("def {name}(*args, **keywords):\n    {body}\n")).collect()
    };
    let idle = IDLE_BODIES.map(stubs).into_iter().chain([String::new()]).map(|code| (code, false));
    for (code, must_pass) in [(reference.to_owned(), true)].into_iter().chain(idle) {
        let mut ends = Trial::of_code(engine, task, &tests, &code)?.tests.into_iter();
        tests.retain(|_| ends.next().is_some_and(|end| end.is_pass() == must_pass));
        if tests.len() < MIN_TESTS {
            return Ok(None);
        }
    }
    tests.truncate(MAX_TESTS);
    // Dropping tests can leave only those that expect the same answer.
    for body in ["return True", "return False"] {
        if Trial::of_code(engine, task, &tests, &stubs(body))?.passed() == tests.len() {
            return Ok(None);
        }
    }
    Ok(Some(tests))
}
