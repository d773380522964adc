//! Asks the relevance prompt about chunks, and remembers its scores by content.

use std::path::Path;

use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use rusqlite_migration::M;

use super::Engine;
use super::pool::Member;
use crate::agents::{Role, relevance};
use crate::checklist::TaskId;
use crate::config::Source;
use crate::context::{Excerpt, Hit};
use crate::error::Result;
use crate::store::open_database;
use crate::text::title;

const MIGRATIONS: &[M] = &[M::up("CREATE TABLE scores (key BLOB NOT NULL UNIQUE, score REAL NOT NULL)")];
/// Past this, the oldest are forgotten.
const MAX_CACHED_SCORES: u32 = 20_000;
const MAX_TASK_CHARACTERS: usize = 600;
const MAX_CALLS_AT_ONCE: usize = 8;
const MAX_CHUNK_BYTES: usize = 6000;

impl Engine<'_> {
    /// The hits with their scores, best first. `None` where the reply held no score.
    pub fn rate(&self, query: &str, hits: Vec<Hit>) -> Result<Vec<(Hit, Option<f32>)>> {
        let limit = MAX_CHUNK_BYTES.min(self.context_bytes() / 3);
        let excerpt = |hit: Hit| {
            let excerpt = Excerpt::of(&hit.path, &self.workspace.text(&hit.path)?, hit.lines.clone(), limit);
            Some((hit, excerpt))
        };
        let (hits, excerpts): (Vec<Hit>, Vec<Excerpt>) = hits.into_iter().filter_map(excerpt).unzip();
        let mut rated: Vec<_> = hits.into_iter().zip(self.relevance(None, query, &excerpts)?).collect();
        rated.sort_by(|a, b| b.1.unwrap_or(-1.0).total_cmp(&a.1.unwrap_or(-1.0)));
        Ok(rated)
    }

    /// One score for each excerpt, from 0 to 10.
    pub(super) fn relevance(
        &self,
        task: Option<TaskId>,
        wording: &str,
        excerpts: &[Excerpt],
    ) -> Result<Vec<Option<f32>>> {
        if excerpts.is_empty() {
            return Ok(Vec::new());
        }
        let (wording, judge) = (title(wording, MAX_TASK_CHARACTERS), self.relevance_model());
        let cache = Cache::open(&self.workspace.state_file("relevance.db"));
        let question = self.question_digest(judge, &wording);
        // Line numbers are left out, so that an edit above a chunk does not cost its score.
        let key =
            |at: usize| digest(&[question.as_bytes(), excerpts[at].path.as_str().as_ref(), excerpts[at].text.as_ref()]);
        let mut scores: Vec<Option<f32>> = (0..excerpts.len()).map(|at| cache.get(&key(at))).collect();
        let unknown: Vec<usize> = (0..scores.len()).filter(|&at| scores[at].is_none()).collect();
        let ask = |at: usize| relevance::score(&self.calls(task), &wording, &excerpts[at].to_string());
        let at_once = if matches!(judge.model.choice.source, Source::Embedded) { 1 } else { MAX_CALLS_AT_ONCE };
        for batch in unknown.chunks(at_once) {
            let replies = side_by_side(batch, ask);
            for (&at, reply) in batch.iter().zip(&replies) {
                scores[at] = reply.as_ref().ok().copied().flatten();
                // While it is down, the score is another model's.
                scores[at].filter(|_| judge.outage().is_none()).inspect(|&score| cache.put(&key(at), score));
            }
            replies.into_iter().try_for_each(|reply| reply.map(drop))?;
        }
        Ok(scores)
    }

    fn relevance_model(&self) -> &Member {
        let preference = self.settings.config.routing.prefer(&self.pool.lineup.models, Role::Relevance.name(), None, 0);
        &self.pool.members[preference.order[0]]
    }

    /// Stands for all but the chunk: the model, the user's own prompt if there is one, and the task.
    fn question_digest(&self, judge: &Member, wording: &str) -> blake3::Hash {
        let choice = &judge.model.choice;
        let place = match &choice.source {
            Source::Endpoint { url, .. } => url.as_str(),
            Source::Embedded => "",
        };
        let folder = self.settings.config.prompts_dir.as_ref();
        let prompt = folder.and_then(|folder| std::fs::read(folder.join("relevance.md")).ok()).unwrap_or_default();
        digest(&[place.as_ref(), choice.name.as_ref(), &prompt, wording.as_ref()])
    }
}

fn digest(parts: &[&[u8]]) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&part.len().to_le_bytes()).update(part);
    }
    hasher.finalize()
}

fn side_by_side<T: Send>(items: &[usize], work: impl Fn(usize) -> T + Sync) -> Vec<T> {
    if let [only] = items {
        return vec![work(*only)];
    }
    let work = &work;
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|&item| scope.spawn(move || work(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// A fault of it costs only calls, so none is reported.
struct Cache(Option<Connection>);

impl Cache {
    /// A damaged one is thrown away.
    fn open(file: &Path) -> Self {
        let open = || {
            let connection = open_database(file, MIGRATIONS).ok()?;
            connection.pragma_update(None, "synchronous", "OFF").ok().map(|()| connection)
        };
        Self(open().or_else(|| {
            let probe = Connection::open(file).and_then(|found| found.execute_batch("SELECT 1 FROM sqlite_schema"));
            let code = probe.err()?.sqlite_error_code()?;
            matches!(code, ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)
                .then(|| std::fs::remove_file(file))?
                .ok()?;
            open()
        }))
    }

    fn get(&self, key: &blake3::Hash) -> Option<f32> {
        let query = "SELECT score FROM scores WHERE key = ?1";
        self.0.as_ref()?.query_row(query, [key.as_bytes()], |row| row.get(0)).optional().ok()?
    }

    fn put(&self, key: &blake3::Hash, score: f32) {
        let Some(connection) = &self.0 else { return };
        let _ =
            connection.execute("REPLACE INTO scores VALUES (?1, ?2)", params![key.as_bytes(), score]).and_then(|_| {
                connection.execute("DELETE FROM scores WHERE rowid <= last_insert_rowid() - ?1", [MAX_CACHED_SCORES])
            });
    }
}
