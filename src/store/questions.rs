//! Questions wait here until some front answers them.

use rusqlite::params;

use super::Store;
use crate::checklist::TaskId;
use crate::error::{Error, Result};
use crate::question::{Question, QuestionKind};
use crate::run::{Run, SHARED_QUESTIONS, label};

const AS_JSON: &str = "json_object('id', id, 'run', run, 'task', task, 'kind', kind, 'text', text, 'answer', answer, 'asked', asked,
    'earlier', (SELECT count(*) FROM questions AS old
                WHERE old.run = questions.run AND old.kind = questions.kind AND old.task IS questions.task AND old.id < questions.id))";

impl Store {
    /// Returns its id.
    pub fn add_question(&self, run: &Run, task: Option<TaskId>, kind: QuestionKind, text: &str) -> Result<i64> {
        let (connection, ids) = (self.connection.lock(), run.question_ids());
        connection.execute(
            "INSERT INTO questions (id, run, task, kind, text, asked)
             SELECT coalesce(max(id) + 1, ?1), ?3, ?4, ?5, ?6, ?7 FROM questions WHERE id >= ?1 AND id < ?2",
            params![ids.start, ids.end, run.id, task, label(kind), text, super::now()],
        )?;
        Ok(connection.last_insert_rowid())
    }

    /// The questions that a run has not acted on yet, answered or not.
    pub fn questions_of(&self, run: &str) -> Result<Vec<Question>> {
        self.select(&format!("SELECT {AS_JSON} FROM questions WHERE NOT closed AND run = ?1 ORDER BY id"), [run])
    }

    /// Open or not.
    pub fn question(&self, id: i64) -> Result<Question> {
        self.select(&format!("SELECT {AS_JSON} FROM questions WHERE id = ?1"), [id])?.pop().ok_or_else(|| {
            Error::usage(format!("there is no question {id}")).hint("`loopwright questions` lists the open ones")
        })
    }

    /// Without those of shared runs, which the queue knows better.
    pub fn unanswered(&self) -> Result<Vec<Question>> {
        self.select(
            &format!("SELECT {AS_JSON} FROM questions WHERE NOT closed AND answer IS NULL AND id < ?1 ORDER BY id"),
            [SHARED_QUESTIONS],
        )
    }

    /// The first answer counts.
    pub fn answer(&self, id: i64, text: &str) -> Result<Question> {
        let query = &format!(
            "UPDATE questions SET answer = ?2 WHERE id = ?1 AND answer IS NULL AND NOT closed RETURNING {AS_JSON}"
        );
        let answered = self.select(query, params![id, text])?.pop();
        answered.ok_or_else(|| Question::not_open(id))
    }

    /// Closes one question of a run, or all of them.
    pub fn close_questions(&self, run: &str, id: Option<i64>) -> Result<()> {
        self.connection
            .lock()
            .execute("UPDATE questions SET closed = 1 WHERE run = ?1 AND (?2 IS NULL OR id = ?2)", params![run, id])?;
        Ok(())
    }
}
