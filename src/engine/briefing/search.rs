//! Searches the workspace, within a run or outside one.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio_util::sync::CancellationToken;

use crate::config::{Settings, state_folder};
use crate::context::{Excerpt, Hit, Index};
use crate::engine::record::Log;
use crate::engine::work_area::secrets_of;
use crate::error::{Error, Kind, Result};
use crate::model::{Embeddings, Listener};
use crate::path::RelPath;
use crate::secrets::Secrets;
use crate::store::create_private_folder;
use crate::workspace::Workspace;

struct Searcher<'s> {
    settings: &'s Settings,
    workspace: &'s Workspace,
    index: &'s Index,
    secrets: &'s Secrets,
    cancel: &'s CancellationToken,
    /// An embedder that failed is left alone from then on, so that it costs one wait and one warning.
    embedder_failed: &'s AtomicBool,
}

/// Takes no lock, so it works while a run does.
pub fn search(settings: &Settings, query: &str, warn: impl Fn(&str) + Sync) -> Result<Vec<Hit>> {
    let (root, state) = (settings.existing_workspace()?, state_folder()?);
    create_private_folder(&state)?;
    let workspace = &Workspace::open(&root, &state.canonicalize().unwrap_or(state), &settings.config.snapshots)?;
    let (index, files) = (&Index::of(workspace), workspace.files());
    if !settings.config.embeddings.is_on() {
        return index.rank(workspace, &files, query);
    }
    let (secrets, cancel) = (&secrets_of(workspace, settings), &CancellationToken::new());
    let searcher = Searcher { settings, workspace, index, secrets, cancel, embedder_failed: &AtomicBool::new(false) };
    searcher.rank(&files, query, |message| warn(&secrets.redact(message)))
}

pub struct Search<'h> {
    log: Arc<Log<'h>>,
    settings: Arc<Settings>,
    workspace: Arc<Workspace>,
    index: Index,
    embedder_failed: AtomicBool,
}

impl<'h> Search<'h> {
    pub fn new(log: Arc<Log<'h>>, settings: Arc<Settings>, workspace: Arc<Workspace>) -> Self {
        Self { index: Index::of(&workspace), embedder_failed: false.into(), log, settings, workspace }
    }

    pub fn rank(&self, files: &[RelPath], query: &str) -> Result<Vec<Hit>> {
        let (Self { settings, workspace, index, embedder_failed, .. }, Log { secrets, cancel, .. }) =
            (self, &*self.log);
        Searcher { settings, workspace, index, secrets, cancel, embedder_failed }
            .rank(files, query, |message| drop(self.log.warn(message)))
    }

    /// The definitions that `code` uses.
    pub fn dependencies(&self, files: &[RelPath], code: &Excerpt) -> Result<Vec<Hit>> {
        self.index.dependencies(&self.workspace, files, &code.path, &code.text)
    }
}

impl Searcher<'_> {
    fn rank(&self, files: &[RelPath], query: &str, warn: impl Fn(&str) + Sync) -> Result<Vec<Hit>> {
        let by_words = self.index.rank(self.workspace, files, query)?;
        if query.trim().is_empty() || self.embedder_failed.load(Ordering::Relaxed) {
            return Ok(by_words);
        }
        match self.rerank(files, query, &by_words, &mut Warner { warn: &warn, told_of_download: false }) {
            Ok(reranked) => Ok(reranked.unwrap_or(by_words)),
            Err(error) if error.kind == Kind::Interrupted => Err(error),
            Err(Error { message, hint, kind, .. }) => {
                self.embedder_failed.store(true, Ordering::Relaxed);
                // Nothing was paused, so advice on resuming would mislead.
                let hint = hint.filter(|hint| kind != Kind::Paused || !hint.contains("resume"));
                let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
                warn(&format!("searching without embeddings: {message}{hint}"));
                Ok(by_words)
            }
        }
    }

    fn rerank(
        &self,
        files: &[RelPath],
        query: &str,
        by_words: &[Hit],
        listener: &mut dyn Listener,
    ) -> Result<Option<Vec<Hit>>> {
        let Self { settings, workspace, index, secrets, cancel, .. } = self;
        let embeddings = Embeddings::open(settings, &workspace.state_file("embeddings.db"), secrets, cancel)?;
        let Some(mut embeddings) = embeddings else { return Ok(None) };
        let similarities = |texts: &[String]| embeddings.similarities(query, texts, listener);
        index.rerank(workspace, files, secrets, by_words, similarities).map(Some)
    }
}

struct Warner<'w> {
    warn: &'w (dyn Fn(&str) + Sync),
    told_of_download: bool,
}

impl Listener for Warner<'_> {
    fn warning(&mut self, message: &str) {
        (self.warn)(message);
    }

    fn progress(&mut self, _: &str, _: u64, _: u64) {
        if !std::mem::replace(&mut self.told_of_download, true) {
            self.warning("this search waits while the embedding model is downloaded");
        }
    }
}
