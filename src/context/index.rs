//! The persistent index: one record per file, made anew when the file's content changes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rusqlite::{Connection, params};
use rusqlite_migration::M;

use super::bag::Bag;
use super::record::{Chunks, MAX_INDEXED_BYTES, Record};
use crate::edit::TextFile;
use crate::error::Result;
use crate::path::RelPath;
use crate::store::{from_json, open_cache, to_json};
use crate::workspace::Workspace;

/// It is only a cache, so a change to what records mean adds a migration that deletes them.
const MIGRATIONS: &[M] = &[
    M::up(
        "CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT, digest TEXT NOT NULL) WITHOUT ROWID;
     CREATE TABLE records (path TEXT NOT NULL UNIQUE, length INTEGER NOT NULL, defines BLOB NOT NULL,
         name_words BLOB NOT NULL, imports BLOB NOT NULL, words BLOB NOT NULL);
     CREATE TABLE chunks (path TEXT NOT NULL UNIQUE, heads TEXT NOT NULL, words BLOB NOT NULL);",
    ),
    M::up("DELETE FROM files; DELETE FROM records; DELETE FROM chunks;"),
];
const MAX_THREADS: usize = 8;

pub struct Index {
    file: PathBuf,
    connection: Mutex<Option<Connection>>,
}

/// The index while it is known to be current.
pub(super) struct Current<'c>(&'c Connection);

/// A file's record where it lies in the database.
pub(super) struct Summary<'r> {
    pub length: f32,
    pub defines: Bag<'r>,
    pub name_words: Bag<'r>,
    pub imports: Bag<'r>,
    pub words: Bag<'r>,
}

struct Stale<'p> {
    path: &'p RelPath,
    stamp: Option<String>,
    bytes: u64,
    old_digest: Option<String>,
}

impl Index {
    /// Opens nothing until the first search.
    pub fn of(workspace: &Workspace) -> Self {
        Self { file: workspace.state_file("index.db"), connection: Mutex::default() }
    }

    /// An index that cannot be read is thrown away, once.
    pub(super) fn with<T>(
        &self,
        workspace: &Workspace,
        files: &[RelPath],
        read: impl Fn(&Current) -> Result<T>,
    ) -> Result<T> {
        let mut slot = self.connection.lock();
        let mut try_once = || {
            let mut connection = slot.take().map_or_else(|| open_cache(&self.file, MIGRATIONS), Ok)?;
            refresh(&mut connection, workspace, files)?;
            let value = read(&Current(&*connection.transaction()?))?;
            *slot = Some(connection);
            Result::Ok(value)
        };
        try_once().or_else(|_| {
            for suffix in ["db", "db-wal", "db-shm"] {
                let _ = std::fs::remove_file(self.file.with_extension(suffix));
            }
            try_once()
        })
    }
}

fn refresh(connection: &mut Connection, workspace: &Workspace, files: &[RelPath]) -> Result<()> {
    let mut known: HashMap<String, (Option<String>, String)> = connection
        .prepare_cached("SELECT path, stamp, digest FROM files")?
        .query_map([], |row| Ok((row.get(0)?, (row.get(1)?, row.get(2)?))))?
        .collect::<rusqlite::Result<_>>()?;
    let mut stale = Vec::new();
    for path in files {
        let ((stamp, bytes), old) = (workspace.stamp(path), known.remove(path.as_str()));
        if stamp.is_none() || old.as_ref().is_none_or(|(old_stamp, _)| *old_stamp != stamp) {
            stale.push(Stale { path, stamp, bytes, old_digest: old.map(|(_, digest)| digest) });
        }
    }
    if stale.is_empty() {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    for gone in known.keys().filter(|path| !workspace.root().join(path).exists()) {
        for table in ["files", "records", "chunks"] {
            transaction.prepare_cached(&format!("DELETE FROM {table} WHERE path = ?1"))?.execute([gone])?;
        }
    }
    // The largest go first, so that the threads end together.
    stale.sort_by_key(|file| std::cmp::Reverse(file.bytes));
    read_in_parallel(workspace, &stale, |file, digest, record| save(&transaction, file, &digest, record))?;
    Ok(transaction.commit()?)
}

/// `keep` gets no record where the content has not changed.
fn read_in_parallel(
    workspace: &Workspace,
    stale: &[Stale],
    mut keep: impl FnMut(&Stale, String, Option<Record>) -> Result<()>,
) -> Result<()> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(stale.len());
    let (next, (sender, receiver)) = (&AtomicUsize::new(0), std::sync::mpsc::sync_channel(64));
    std::thread::scope(|scope| {
        for sender in std::iter::repeat_n(sender, threads) {
            scope.spawn(move || {
                let mut mine = std::iter::from_fn(|| stale.get(next.fetch_add(1, Ordering::Relaxed)));
                mine.try_for_each(|file| sender.send((file, read(workspace, file))).ok())
            });
        }
        receiver.into_iter().try_for_each(|(file, (digest, record))| keep(file, digest, record))
    })
}

fn read(workspace: &Workspace, file: &Stale) -> (String, Option<Record>) {
    let bytes = (file.bytes <= MAX_INDEXED_BYTES).then(|| workspace.read(file.path)).flatten().unwrap_or_default();
    let digest = blake3::hash(&bytes).to_hex()[..32].to_owned();
    let analyse = || TextFile::decode(&bytes).map(|decoded| Record::of(file.path, &decoded.text)).unwrap_or_default();
    let record = (file.old_digest.as_ref() != Some(&digest)).then(analyse);
    (digest, record)
}

fn save(connection: &Connection, file: &Stale, digest: &str, record: Option<Record>) -> Result<()> {
    let path = file.path.as_str();
    connection.prepare_cached("REPLACE INTO files VALUES (?1, ?2, ?3)")?.execute(params![path, file.stamp, digest])?;
    let Some(Record { length, words, defines, name_words, imports, chunks }) = record else { return Ok(()) };
    let mut statement = connection.prepare_cached("REPLACE INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?;
    statement.execute(params![path, length, defines, name_words, imports, words])?;
    let mut statement = connection.prepare_cached("REPLACE INTO chunks VALUES (?1, ?2, ?3)")?;
    statement.execute(params![path, to_json(&chunks.heads)?, chunks.words])?;
    Ok(())
}

impl Current<'_> {
    /// Visits those of `files` that hold any text.
    pub fn each<'p>(&self, files: &'p [RelPath], mut visit: impl FnMut(&'p RelPath, Summary)) -> Result<()> {
        let query = "SELECT length, defines, name_words, imports, words FROM records WHERE path = ?1 AND length > 0";
        let mut statement = self.0.prepare_cached(query)?;
        for path in files {
            if let Some(row) = statement.query([path.as_str()])?.next()? {
                let bag = |column| row.get_ref(column).map(|value| Bag::new(value.as_blob().unwrap_or_default()));
                let length = row.get::<_, u32>(0)? as f32;
                visit(
                    path,
                    Summary { length, defines: bag(1)?, name_words: bag(2)?, imports: bag(3)?, words: bag(4)? },
                );
            }
        }
        Ok(())
    }

    pub fn chunks(&self, path: &RelPath) -> Result<Chunks> {
        let mut statement = self.0.prepare_cached("SELECT heads, words FROM chunks WHERE path = ?1")?;
        let (heads, words): (String, _) = statement.query_row([path.as_str()], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(Chunks { heads: from_json(&heads)?, words })
    }
}
