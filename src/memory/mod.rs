//! Lessons: short advice from earlier runs and from people. Every change to one is journalled.

mod exchange;
mod fault;
mod learning;
mod lesson;
mod recall;
mod upkeep;
mod versions;

use std::path::Path;

use chrono::{DateTime, Utc};
use rusqlite::{Connection, Params, params};
use rusqlite_migration::M;
use serde::{Deserialize, Serialize};

pub use fault::Fault;
pub use lesson::{Lesson, Source};
pub use recall::Occasion;

use crate::config::state_folder;
use crate::error::{Error, Result};
use crate::store::{open_database, select_json, to_json};

const FILE: &str = "memory.db";
const MIGRATIONS: &[M] = &[M::up(include_str!("schema_1.sql"))];

pub struct Memory {
    connection: Connection,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub at: DateTime<Utc>,
    pub lesson: String,
    pub action: String,
    pub detail: String,
}

impl Memory {
    pub fn open() -> Result<Self> {
        Ok(Self { connection: open_database(&state_folder()?.join(FILE), MIGRATIONS)? })
    }

    /// Spares a run the cost of creating a database that it only wants to read.
    pub fn open_if_present() -> Result<Option<Self>> {
        state_folder()?.join(FILE).exists().then(Self::open).transpose()
    }

    /// Those that apply in `workspace`, or without one all, the surest first.
    pub fn list(&self, workspace: Option<&Path>, with_retired: bool) -> Result<Vec<Lesson>> {
        let query = "SELECT record FROM lessons WHERE (?1 IS NULL OR workspace IS NULL OR workspace = ?1) AND (?2 OR NOT retired)
                     ORDER BY confidence DESC, number DESC";
        self.select(query, params![workspace.map(Path::to_string_lossy), with_retired])
    }

    pub fn get(&self, id: &str) -> Result<Lesson> {
        self.find(id)?.ok_or_else(|| {
            Error::usage(format!("there is no lesson {:?}", crate::text::title(id, 40)))
                .hint("`loopwright memory list` lists them")
        })
    }

    fn find(&self, id: &str) -> Result<Option<Lesson>> {
        Ok(self.select("SELECT record FROM lessons WHERE id = ?1", [id])?.pop())
    }

    /// The newest first.
    pub fn journal(&self, lesson: Option<&str>, limit: u32) -> Result<Vec<Entry>> {
        let query = "SELECT json_object('at', at, 'lesson', lesson, 'action', action, 'detail', detail) FROM journal
                     WHERE ?1 IS NULL OR lesson = ?1 ORDER BY number DESC LIMIT ?2";
        self.select(query, params![lesson, limit])
    }

    pub fn set_pinned(&self, id: &str, pinned: bool) -> Result<Lesson> {
        self.atomically(|| {
            let old = self.get(id)?;
            let lesson = Lesson { pinned, retired: old.retired && !pinned, last_used: Utc::now(), ..old };
            self.save(&lesson, if pinned { "pinned" } else { "unpinned" }, "").map(|()| lesson)
        })
    }

    /// The journal never held its text, so that is gone.
    pub fn forget(&self, id: &str) -> Result<Lesson> {
        self.connection.pragma_update(None, "secure_delete", true)?;
        self.atomically(|| {
            let lesson = self.get(id)?;
            self.connection
                .execute("DELETE FROM words WHERE rowid = (SELECT number FROM lessons WHERE id = ?1)", [id])?;
            self.connection.execute("DELETE FROM lessons WHERE id = ?1", [id])?;
            self.note(id, "forgotten", "").map(|()| lesson)
        })
    }

    fn save(&self, lesson: &Lesson, action: &str, detail: &str) -> Result<()> {
        self.write(lesson)?;
        self.note(&lesson.id, action, detail)
    }

    fn write(&self, lesson: &Lesson) -> Result<()> {
        let query = "INSERT INTO lessons (id, workspace, gist, retired, confidence, decays, record) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                     ON CONFLICT (id) DO UPDATE SET gist = ?3, retired = ?4, confidence = ?5, decays = ?6, record = ?7 RETURNING number";
        let (workspace, decays) =
            (lesson.workspace.as_deref().map(Path::to_string_lossy), lesson.decays().map(|time| time.timestamp()));
        let values =
            params![lesson.id, workspace, lesson.gist(), lesson.retired, lesson.confidence, decays, to_json(lesson)?];
        let number: i64 = self.connection.prepare_cached(query)?.query_row(values, |row| row.get(0))?;
        let words = lesson.words().into_iter().collect::<Vec<_>>().join(" ");
        self.connection
            .prepare_cached("REPLACE INTO words (rowid, terms) VALUES (?1, ?2)")?
            .execute(params![number, words])?;
        Ok(())
    }

    fn note(&self, id: &str, action: &str, detail: &str) -> Result<()> {
        let mut statement = self
            .connection
            .prepare_cached("INSERT INTO journal (at, lesson, action, detail) VALUES (?1, ?2, ?3, ?4)")?;
        Ok(statement.execute([&Utc::now().to_rfc3339(), id, action, detail]).map(drop)?)
    }

    fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let transaction =
            rusqlite::Transaction::new_unchecked(&self.connection, rusqlite::TransactionBehavior::Immediate)?;
        let value = work()?;
        Ok(transaction.commit().map(|()| value)?)
    }

    fn select<T: serde::de::DeserializeOwned>(&self, query: &str, parameters: impl Params) -> Result<Vec<T>> {
        select_json(&self.connection, query, parameters)
    }
}
