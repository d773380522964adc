//! The scores that the relevance prompt has given, by a digest of what it was asked.

use std::path::Path;

use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use rusqlite_migration::M;

use crate::store::open_cache;

const MIGRATIONS: &[M] = &[M::up("CREATE TABLE scores (key BLOB NOT NULL UNIQUE, score REAL NOT NULL)")];
/// Past this, the oldest are forgotten.
const MAX_CACHED_SCORES: u32 = 20_000;

/// A fault of it costs only calls, so none is reported.
pub struct ScoreCache(Option<Connection>);

impl ScoreCache {
    /// A damaged one is thrown away.
    pub fn open(file: &Path) -> Self {
        let open = || open_cache(file, MIGRATIONS).ok();
        Self(open().or_else(|| {
            let probe = Connection::open(file).and_then(|found| found.execute_batch("SELECT 1 FROM sqlite_schema"));
            let code = probe.err()?.sqlite_error_code()?;
            matches!(code, ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
                .then(|| std::fs::remove_file(file))?
                .ok()?;
            open()
        }))
    }

    pub fn get(&self, key: &blake3::Hash) -> Option<f32> {
        let query = "SELECT score FROM scores WHERE key = ?1";
        self.0.as_ref()?.query_row(query, [key.as_bytes()], |row| row.get(0)).optional().ok()?
    }

    pub fn put(&self, key: &blake3::Hash, score: f32) {
        let Some(connection) = &self.0 else { return };
        let _ =
            connection.execute("REPLACE INTO scores VALUES (?1, ?2)", params![key.as_bytes(), score]).and_then(|_| {
                connection.execute("DELETE FROM scores WHERE rowid <= last_insert_rowid() - ?1", [MAX_CACHED_SCORES])
            });
    }
}
