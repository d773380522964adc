//! The state database: runs, their events, model calls, reservations and questions.

mod calls;
#[cfg(feature = "temporal")]
mod checkpoints;
mod conversations;
mod learners;
mod ledger;
mod notes;
mod prompts;
mod questions;
mod queue;
mod reviews;
mod runs;
mod summary;
mod tickets;
mod transcripts;

use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, Params};
use rusqlite_migration::{M, Migrations};
use serde::de::DeserializeOwned;

pub use calls::{Breakdown, Call};
#[cfg(feature = "temporal")]
pub use checkpoints::Checkpoint;
pub use conversations::{Conversation, Failure, Party, SavedMessage};
pub use ledger::{Account, Amount, Ledger, Reservation, Scope};
pub use queue::{Cause, JobState, Letter, Queued};
pub use summary::RunSummary;
pub use tickets::Ticket;
pub use transcripts::TranscriptEntry;

use crate::error::{Error, IoContext, Result};

const MIGRATIONS: &[M] = &[
    M::up(include_str!("schema_1.sql")),
    M::up(include_str!("schema_2.sql")),
    M::up(include_str!("schema_3.sql")),
    M::up(include_str!("schema_4.sql")),
    M::up(include_str!("schema_5.sql")),
    M::up(include_str!("schema_6.sql")),
    M::up(include_str!("schema_7.sql")),
    M::up(include_str!("schema_8.sql")),
    M::up(include_str!("schema_9.sql")),
    M::up(include_str!("schema_10.sql")),
    M::up(include_str!("schema_11.sql")),
    M::up(include_str!("schema_12.sql")),
];

pub struct Store {
    folder: PathBuf,
    connection: Mutex<Connection>,
}

impl Store {
    pub fn open(folder: &Path) -> Result<Self> {
        let connection = open_database(&folder.join("state.db"), MIGRATIONS)?;
        Ok(Self { folder: folder.canonicalize().cannot("find the state folder")?, connection: Mutex::new(connection) })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    fn select<T: DeserializeOwned>(&self, query: &str, parameters: impl Params) -> Result<Vec<T>> {
        select_json(&self.connection.lock(), query, parameters)
    }
}

/// Rows of one column that holds JSON.
pub fn select_json<T: DeserializeOwned>(
    connection: &Connection,
    query: &str,
    parameters: impl Params,
) -> Result<Vec<T>> {
    let mut statement = connection.prepare_cached(query)?;
    statement.query_map(parameters, |row| row.get::<_, String>(0))?.map(|json| from_json(&json?)).collect()
}

pub fn create_private_folder(folder: &Path) -> Result<()> {
    std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .cannot(format_args!("create {}", folder.display()))
}

/// Opens a database in the state folder and brings its schema up to date.
pub fn open_database(file: &Path, migrations: &[M]) -> Result<Connection> {
    open_syncing(file, migrations, "NORMAL")
}

/// For a database that is thrown away if it cannot be read, so that it need not outlast a power cut.
pub fn open_cache(file: &Path, migrations: &[M]) -> Result<Connection> {
    open_syncing(file, migrations, "OFF")
}

fn open_syncing(file: &Path, migrations: &[M], synchronous: &str) -> Result<Connection> {
    file.parent().map(create_private_folder).transpose()?;
    // Two first runs at once would otherwise both try to create the tables.
    let lock = std::fs::File::create(file.with_extension("lock")).cannot(format_args!("open {}", file.display()))?;
    lock.lock().cannot(format_args!("lock {}", file.display()))?;
    let mut connection = Connection::open(file)?;
    connection.busy_timeout(Duration::from_secs(30))?;
    connection.pragma_update(None, "synchronous", synchronous)?;
    if file.metadata().is_ok_and(|file| file.len() == 0) {
        // A single page needs no journal on disk. On later openings, `auto_vacuum` would be a needless write.
        connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL")?;
    }
    connection.execute_batch("PRAGMA journal_mode = WAL")?;
    Migrations::from_slice(migrations).to_latest(&mut connection).map_err(|cause| match cause {
        rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
        _ => Error::usage(format!("{} was written by a newer version of Loopwright", file.display()))
            .hint("upgrade Loopwright, or set LOOPWRIGHT_HOME to another folder"),
    })?;
    Ok(connection)
}

/// Runs `write` so that it survives a power cut, not only a crash.
pub fn durably<T>(connection: &mut Connection, write: impl FnOnce(&mut Connection) -> Result<T>) -> Result<T> {
    connection.pragma_update(None, "synchronous", "FULL")?;
    let written = write(connection);
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    written
}

pub fn give_back_space(connection: &Connection) -> Result<()> {
    // It frees one page for each row that is read.
    Ok(connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
}

pub fn to_json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|cause| Error::usage(format!("cannot store the run: {cause}")).hint("use paths that are UTF-8"))
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| {
        Error::usage(format!("a stored record cannot be read: {cause}"))
            .hint("upgrade Loopwright, or set LOOPWRIGHT_HOME to another folder")
    })
}

fn now() -> String {
    timestamp(chrono::Utc::now())
}

/// These sort as text in the order of time.
fn timestamp(time: chrono::DateTime<chrono::Utc>) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Millis, true)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::run::{Approval, PauseReason};

    #[test]
    fn the_flags_of_a_stored_run_become_its_pause_and_its_approval() {
        let time = "2026-01-02T03:04:05Z";
        let cases = [
            (json!({"awaits_answer": true, "plan_approved": false}), PauseReason::Question, Approval::Pending),
            (json!({"is_over_budget": true, "plan_approved": true}), PauseReason::Budget, Approval::Plan),
            (
                json!({"resume_after": time, "plan_approved": true, "unprompted": true}),
                PauseReason::Obstacle,
                Approval::WholeRun,
            ),
        ];
        for (record, reason, approval) in cases {
            let folder = tempfile::tempdir().unwrap();
            let insert = "INSERT INTO runs VALUES (1, 'old', '/', 'paused', 0, '{}', ?1)";
            let released = open_database(&folder.path().join("state.db"), &MIGRATIONS[..7]).unwrap();
            released.execute(insert, [record.to_string()]).unwrap();
            let run = Store::open(folder.path()).unwrap().find_run(Some("old"), Path::new("/")).unwrap();
            assert_eq!((run.pause.unwrap().reason, run.approval), (reason, approval));
            assert_eq!(json!(run.resume_after()), record["resume_after"]);
        }
    }
}
