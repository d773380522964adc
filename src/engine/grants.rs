//! Which answers give a run more rights, for fronts where the one who answers may not be the user.

use crate::config::Settings;
use crate::error::Result;
use crate::events::{Answer, Question, QuestionKind};
use crate::gate::Protection;
use crate::run::Run;

/// What this answer would do that only the user may.
pub fn granted_by(settings: &Settings, run: &Run, question: &Question, answer: &str) -> Result<Option<String>> {
    if !matches!(Answer::parse(question.kind, answer), Answer::Yes | Answer::All) {
        return Ok(None);
    }
    Ok(match question.kind {
        QuestionKind::Permission => Some("grant a permission".to_owned()),
        QuestionKind::Plan => {
            // Files that do not exist yet count too: they may by the time the run acts on the answer.
            let protection = Protection::new(run, settings)?;
            let protected = run.pending().filter_map(|state| state.task.path()).find(|path| protection.covers(path));
            protected.map(|path| format!("lift any protection of {path}"))
        }
        QuestionKind::Task | QuestionKind::FailedTask | QuestionKind::Review | QuestionKind::Worker => None,
    })
}
