//! What another machine needs to go on with a run, beside its commits. Prompts, replies and snapshots stay here.

use rusqlite::{TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::runs::write_run;
use super::{Store, now, to_json};
use crate::error::Result;
use crate::question::Question;
use crate::run::Run;

const QUESTION_COLUMNS: [&str; 7] = ["id", "run", "task", "kind", "text", "answer", "asked"];
const CALL_COLUMNS: [&str; 9] = [
    "at",
    "task",
    "role",
    "model",
    "prompt_tokens",
    "completion_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "cost",
];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Checkpoint {
    pub run: Run,
    /// Those that the run has not acted on, answered or not.
    pub questions: Vec<Question>,
    /// A default answer applies only so often, so these still count.
    closed_questions: Vec<Question>,
    /// Each has the values of `CALL_COLUMNS`. With them, budgets hold across machines.
    calls: Vec<serde_json::Value>,
    active_seconds: f64,
    warnings: Vec<String>,
}

impl Checkpoint {
    pub fn of(run: Run) -> Self {
        Self { run, ..Self::default() }
    }
}

impl Store {
    pub fn checkpoint(&self, id: &str) -> Result<Checkpoint> {
        let fields = QUESTION_COLUMNS.map(|column| format!("'{column}', {column}")).join(", ");
        let closed = format!("SELECT json_object({fields}) FROM questions WHERE closed AND run = ?1 ORDER BY id");
        let calls = format!("SELECT json_array({}) FROM calls WHERE run = ?1 ORDER BY number", CALL_COLUMNS.join(", "));
        let warnings =
            "SELECT DISTINCT event -> 'message' FROM events WHERE run = ?1 AND event ->> 'event' = 'warning'";
        // Read first, so that an answer that is being acted on is taken again rather than lost.
        let questions = self.questions_of(id)?;
        let mut closed_questions: Vec<Question> = self.select(&closed, [id])?;
        closed_questions.retain(|closed| questions.iter().all(|open| open.id != closed.id));
        let run = self.find_run(Some(id), "".as_ref())?;
        Ok(Checkpoint {
            run: run.without_places(),
            questions,
            closed_questions,
            calls: self.select(&calls, [id])?,
            active_seconds: self.add_active_time(id, Default::default())?.as_secs_f64(),
            warnings: self.select(warnings, [id])?,
        })
    }

    /// It replaces what this store knows of the run, but for its log.
    pub fn restore(&self, checkpoint: &Checkpoint) -> Result<()> {
        let Checkpoint { run, questions, closed_questions, calls, active_seconds, warnings } = checkpoint;
        let mut connection = self.connection.lock();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        write_run(&transaction, &Run::default(), &mut run.clone())?;
        transaction.execute("DELETE FROM transcripts WHERE run = ?1", [&run.id])?;
        transaction.execute("DELETE FROM questions WHERE run = ?1", [&run.id])?;
        let values = QUESTION_COLUMNS.map(|column| format!("value ->> '{column}'")).join(", ");
        let columns = QUESTION_COLUMNS.join(", ");
        let insert = format!("REPLACE INTO questions (closed, {columns}) SELECT ?1, {values} FROM json_each(?2)");
        transaction.execute(&insert, params![false, to_json(questions)?])?;
        transaction.execute(&insert, params![true, to_json(closed_questions)?])?;
        let values: Vec<String> = (0..CALL_COLUMNS.len()).map(|place| format!("value ->> {place}")).collect();
        let insert = format!(
            "INSERT INTO calls (run, messages, reply, {}) SELECT ?1, '[]', '', {} FROM json_each(?2)
             WHERE value ->> 0 NOT IN (SELECT at FROM calls WHERE run = ?1)",
            CALL_COLUMNS.join(", "),
            values.join(", ")
        );
        transaction.execute(&insert, [&run.id, &to_json(calls)?])?;
        transaction
            .execute("REPLACE INTO active_time (run, seconds) VALUES (?1, ?2)", params![run.id, active_seconds])?;
        transaction.execute(
            "INSERT INTO events (run, at, event) SELECT ?1, ?2, json_object('event', 'warning', 'message', value)
             FROM json_each(?3) WHERE value NOT IN
                 (SELECT event ->> 'message' FROM events WHERE run = ?1 AND event ->> 'event' = 'warning')",
            [&run.id, &now(), &to_json(warnings)?],
        )?;
        Ok(transaction.commit()?)
    }
}
