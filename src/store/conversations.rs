//! Saved conversations. Messages are only ever appended.

use rusqlite::{Connection, TransactionBehavior, params};
use serde::{Deserialize, Serialize};

use super::{Store, durably, now, to_json};
use crate::error::{Error, Result};
use crate::run::label;

const AS_JSON: &str = "json_object('id', id, 'learner', learner, 'updated', updated, 'failure', json(failure),
    'opening', coalesce((SELECT substr(text, 1, 400) FROM messages WHERE conversation = id AND number = 1), ''))";

#[derive(Debug, Deserialize)]
pub struct Conversation {
    pub id: i64,
    /// `None` for a chat.
    pub learner: Option<String>,
    /// The start of the first message.
    pub opening: String,
    pub updated: String,
    pub failure: Option<Failure>,
}

/// Why a turn has no answer.
#[derive(Debug, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub hint: Option<String>,
}

impl From<Error> for Failure {
    fn from(Error { message, hint, .. }: Error) -> Self {
        Self { message, hint }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    User,
    Assistant,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SavedMessage {
    pub speaker: Party,
    pub text: String,
    /// The run that it queued.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
}

impl Store {
    pub fn add_conversation(&self, learner: Option<&str>) -> Result<Conversation> {
        let (connection, updated) = (self.connection.lock(), now());
        connection
            .execute("INSERT INTO conversations (learner, updated) VALUES (?1, ?2)", params![learner, updated])?;
        let (id, learner) = (connection.last_insert_rowid(), learner.map(str::to_owned));
        Ok(Conversation { id, learner, opening: String::new(), updated, failure: None })
    }

    /// Newest first.
    pub fn conversations(&self) -> Result<Vec<Conversation>> {
        self.select(&format!("SELECT {AS_JSON} FROM conversations ORDER BY updated DESC, id DESC"), [])
    }

    pub fn conversation(&self, id: i64) -> Result<Option<Conversation>> {
        Ok(self.select(&format!("SELECT {AS_JSON} FROM conversations WHERE id = ?1"), [id])?.pop())
    }

    pub fn messages(&self, conversation: i64) -> Result<Vec<SavedMessage>> {
        let query = "SELECT json_object('speaker', speaker, 'text', text, 'run', run) FROM messages
                     WHERE conversation = ?1 ORDER BY number";
        self.select(query, [conversation])
    }

    /// Appends the message and replaces the failure, both or neither.
    pub fn advance_conversation(&self, id: i64, said: Option<&SavedMessage>, failure: Option<&Failure>) -> Result<()> {
        let failure = failure.map(to_json).transpose()?;
        durably(&mut self.connection.lock(), |connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if let Some(SavedMessage { speaker, text, run }) = said {
                transaction.execute(
                    "INSERT INTO messages (conversation, number, speaker, text, run)
                     SELECT ?1, count(*) + 1, ?2, ?3, ?4 FROM messages WHERE conversation = ?1",
                    params![id, label(speaker), text, run],
                )?;
            }
            let update = "UPDATE conversations SET updated = ?2, failure = ?3 WHERE id = ?1";
            transaction.execute(update, params![id, now(), failure])?;
            Ok(transaction.commit()?)
        })
    }

    /// Notes that the prompts and events of this unlisted run go when the conversation does.
    pub fn add_conversation_log(&self, conversation: i64, run: &str) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO conversation_logs (conversation, run) VALUES (?1, ?2)";
        self.connection.lock().execute(insert, params![conversation, run])?;
        Ok(())
    }

    /// The tokens that it used stay counted, for the budgets.
    pub fn delete_conversation(&self, id: i64) -> Result<()> {
        let connection = &mut self.connection.lock();
        erase(connection, id)?;
        // Earlier writes have left copies of its rows in the unused parts of pages.
        connection.execute_batch("VACUUM")?;
        // The write-ahead log still holds the pages as they were.
        Ok(connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?)
    }
}

fn erase(connection: &mut Connection, id: i64) -> Result<()> {
    const LOGGED: &str = "run IN (SELECT run FROM conversation_logs WHERE conversation = ?1)";
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for statement in [
        &format!("UPDATE calls SET messages = '[]', reply = '' WHERE {LOGGED}"),
        &format!("DELETE FROM events WHERE {LOGGED}"),
        &format!("DELETE FROM transcripts WHERE {LOGGED}"),
        &format!("DELETE FROM questions WHERE {LOGGED}"),
        "UPDATE runs SET record = json_remove(record, '$.permits', '$.instructions')
         WHERE id IN (SELECT run FROM conversation_logs WHERE conversation = ?1)",
        "DELETE FROM conversation_logs WHERE conversation = ?1",
        "DELETE FROM messages WHERE conversation = ?1",
        "DELETE FROM conversations WHERE id = ?1",
    ] {
        transaction.execute(statement, [id])?;
    }
    Ok(transaction.commit()?)
}
