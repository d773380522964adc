//! A model's own questions. Each answer reaches every later prompt of the run.

use super::Questions;
use super::grants::{asks_to_lift, is_yes, words_of_worker, worker_question};
use crate::checklist::TaskId;
use crate::error::{Error, Result};
use crate::gate::Protection;
use crate::path::RelPath;
use crate::question::{Answer, QuestionKind};
use crate::text::{clip, listed, mentions, title};

const KIND: QuestionKind = QuestionKind::Worker;

impl Questions<'_> {
    /// Gives what the model is told. A person's yes also releases the protected tests that the question names.
    pub fn ask_for_worker(&self, task: Option<TaskId>, question: &str, assumed: Option<&str>) -> Result<String> {
        let question = shortened(question);
        // Leave to change a test is never assumed.
        if self.protected_tests_in(&question)?.is_empty()
            && let Some(told) = self.assume(task, &question, assumed)?
        {
            return Ok(told);
        }
        self.settle_request(task, &question)
    }

    /// Takes up a question that was left open.
    pub fn await_answer_for_worker(&self, task: Option<TaskId>) -> Result<()> {
        let left = self.stored_question(KIND, task)?;
        left.map_or(Ok(()), |question| self.settle_request(task, words_of_worker(&question.text)).map(drop))
    }

    /// What the model is told, if this question has had its answer.
    pub fn answer_on_record(&self, question: &str) -> Option<String> {
        let asked = self.heading(&shortened(question));
        self.record.lock().instructions.iter().rfind(|told| told.starts_with(&asked)).map(|told| format!("You {told}"))
    }

    fn heading(&self, question: &str) -> String {
        format!("asked \"{}\", they answered: ", title(&self.log.secrets.redact(question), 400))
    }

    fn settle_request(&self, task: Option<TaskId>, question: &str) -> Result<String> {
        let mut named = self.protected_tests_in(question)?;
        let text = worker_question(question, &named);
        if let Some(asked) = self.stored_question(KIND, task)? {
            named.retain(|path| asks_to_lift(&asked, path));
        }
        let (answer, by_person) = match self.obtain(KIND, task, &text)?.ok_or_else(Error::parked)? {
            (Answer::Words(words), by_person) => (self.log.secrets.redact(&words).into_owned(), by_person),
            _ => ("decide that yourself".to_owned(), false),
        };
        let lifts = by_person && is_yes(KIND, &answer);
        let effect = match listed(&named) {
            _ if named.is_empty() => String::new(),
            files if lifts => format!(" (so {files} may now be changed)"),
            files => format!(" (that was not a person's plain yes, so the protection of {files} is as before)"),
        };
        let told = format!("{}{answer}{effect}", self.heading(question));
        self.record.commit(Vec::new(), |run| {
            run.instructions.push(told.clone());
            run.lifted.extend(named.into_iter().filter(|_| lifts));
        })?;
        Ok(format!("You {told}"))
    }

    /// By its path, or by a name that only it has.
    fn protected_tests_in(&self, text: &str) -> Result<Vec<RelPath>> {
        let protection = Protection::new(&self.record.state(), &self.settings)?;
        let mut files = self.workspace.files();
        files.retain(|path| mentions(text, path.name()));
        let is_meant = |path: &&RelPath| {
            mentions(text, path.as_str()) || files.iter().all(|other| other == *path || other.name() != path.name())
        };
        Ok(files.iter().filter(is_meant).filter(|path| protection.guards_tests_in(path)).cloned().collect())
    }
}

fn shortened(question: &str) -> String {
    clip(words_of_worker(question.trim()), 2000)
}
