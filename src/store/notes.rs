//! Tasks and instructions wait here until their run takes them up.

use rusqlite::params;

use super::Store;
use crate::error::{Error, Result};
use crate::question::{Note, NoteKind};
use crate::run::label;

const MAX_NOTE_BYTES: usize = 8000;
const MAX_NOTES: u32 = 200;

impl Store {
    pub fn add_note(&self, run: &str, kind: NoteKind, text: &str) -> Result<()> {
        if text.trim().is_empty() || text.len() > MAX_NOTE_BYTES {
            return Err(Error::usage("the text is empty or over 8 kB").hint("say it in a sentence or two"));
        }
        let query = "INSERT INTO notes (run, kind, text) SELECT id, ?2, ?3 FROM runs
                     WHERE id = ?1 AND status NOT IN ('done', 'failed') AND (SELECT count(*) FROM notes WHERE run = ?1) < ?4";
        match self.connection.lock().execute(query, params![run, label(kind), text.trim(), MAX_NOTES])? {
            0 => Err(Error::usage(format!("run {run} has ended, or has had its {MAX_NOTES} additions"))
                .hint("`loopwright run --continue` follows on from it")),
            _ => Ok(()),
        }
    }

    pub fn notes_after(&self, run: &str, id: i64) -> Result<Vec<Note>> {
        let query = "SELECT json_object('id', id, 'kind', kind, 'text', text) FROM notes WHERE run = ?1 AND id > ?2 ORDER BY id";
        self.select(query, params![run, id])
    }
}
