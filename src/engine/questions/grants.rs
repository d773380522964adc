//! Which answers give a run more rights. An answer grants only what its question names.

use crate::path::RelPath;
use crate::question::{Answer, PLAN, Question, QuestionKind, REQUEST, TESTS};

/// The answer that approves a plan, and sets aside the tests that fail already.
pub const SET_ASIDE: &str = "aside";

pub fn sets_failures_aside(answer: &str) -> bool {
    answer.trim().eq_ignore_ascii_case(SET_ASIDE)
}

fn names(paths: &[RelPath]) -> String {
    paths.iter().map(RelPath::as_str).collect::<Vec<_>>().join(", ")
}

/// The first line of the question about a plan.
pub fn plan_question(protected: &[RelPath]) -> String {
    if protected.is_empty() { "Run this plan?".to_owned() } else { format!("{PLAN}{}?", names(protected)) }
}

/// The first line of the question about changed tests.
pub fn tests_question(changed: &[RelPath]) -> String {
    format!("{TESTS}{}?", names(changed))
}

/// A model's question, with a last line on the protected files that it names.
pub fn worker_question(question: &str, protected: &[RelPath]) -> String {
    if protected.is_empty() { question.to_owned() } else { format!("{question}\n{REQUEST}{}", names(protected)) }
}

/// The model's own words in [`worker_question`].
pub fn words_of_worker(text: &str) -> &str {
    text.rsplit_once('\n').filter(|(_, last)| last.starts_with(REQUEST)).map_or(text, |(words, _)| words)
}

/// The way to avoid this question next time.
pub fn allow_edit_flags(question: &Question) -> Option<String> {
    let names = question.protected_names().filter(|_| question.kind == QuestionKind::Tests)?;
    Some(
        names
            .split(", ")
            .take(5)
            .map(|name| format!("--allow-edit {}", shell_words::quote(name)))
            .collect::<Vec<_>>()
            .join(" "),
    )
}

pub fn asks_to_lift(question: &Question, path: &RelPath) -> bool {
    question.protected_names().is_some_and(|names| format!(", {names}, ").contains(&format!(", {path}, ")))
}

/// Any answer to a model's question is passed on as words, but only a plain yes grants something.
pub fn is_yes(kind: QuestionKind, answer: &str) -> bool {
    let kind = if kind == QuestionKind::Worker { QuestionKind::Permission } else { kind };
    matches!(Answer::parse(kind, answer), Answer::Yes | Answer::All)
}

/// What this answer would do that only the user may, for fronts where the one who answers may be someone else.
pub fn granted_by(question: &Question, answer: &str) -> Option<String> {
    match question.kind {
        QuestionKind::Plan if sets_failures_aside(answer) => Some("accept failing tests".to_owned()),
        _ if !is_yes(question.kind, answer) => None,
        QuestionKind::Permission | QuestionKind::Install => Some("grant a permission".to_owned()),
        QuestionKind::Tests => Some("approve changes to tests".to_owned()),
        _ => question.protected_names().map(|names| format!("lift the protection of {names}")),
    }
}
