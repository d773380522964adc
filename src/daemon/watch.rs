//! A watch: once matching files have come to rest, a change that no run made starts the objective.

use std::path::Path;
use std::time::{Duration, Instant};

use chrono::Utc;
use globset::GlobSet;

use super::Job;
use super::changes::Changes;
use super::notifier::Notifier;
use super::supervisor::Supervisor;
use crate::config::globs;
use crate::error::Result;
use crate::path::RelPath;
use crate::store::Store;
use crate::text::{pattern, title};
use crate::workspace::files_and_folders;

const DEBOUNCE: Duration = Duration::from_millis(500);
/// A file that never rests delays a run by this many debounces at most.
const MAX_DEBOUNCES: u32 = 20;

pub(super) struct Watch {
    job: Job,
    wanted: GlobSet,
    notifier: Notifier,
    changes: Changes,
    /// The first and the last sign of a change since the last run.
    signs: Option<(Instant, Instant)>,
}

impl Watch {
    pub fn new(job: Job, notifier: Notifier, store: &Store) -> Result<Self> {
        let mut watch =
            Self { wanted: globs(&job.config.paths)?, job, notifier, changes: Changes::default(), signs: None };
        watch.scan();
        match store.watched(&watch.job.key, &watch.scope())? {
            Some(files) => {
                watch.changes.accepted = files;
                watch.notice(None);
            }
            None => watch.accept(store)?,
        }
        Ok(watch)
    }

    fn scope(&self) -> String {
        serde_json::json!([self.job.workspace.to_string_lossy(), self.job.config.paths]).to_string()
    }

    fn accept(&mut self, store: &Store) -> Result<()> {
        self.changes.accept();
        store.save_watched(&self.job.key, &self.scope(), &self.changes.accepted)
    }

    /// Keeps, across a reload, what it has learned of the runs and their checks.
    pub fn take_over(&mut self, old: &mut Vec<Self>) {
        let watches_the_same = |other: &Self| other.job.key == self.job.key && other.scope() == self.scope();
        if let Some(place) = old.iter().position(watches_the_same) {
            self.changes = old.swap_remove(place).changes;
            self.notice(None);
        }
    }

    pub fn notice(&mut self, path: Option<&Path>) {
        let matters = |path: &Path| match RelPath::below(&self.job.workspace, path) {
            // A folder may have come or gone with its files.
            Some(inside) => self.is_wanted(&inside) || path.is_dir() || self.changes.has_files_in(&inside),
            None => path == self.job.workspace,
        };
        if path.is_none_or(matters) {
            self.signs = Some((self.signs.map_or(Instant::now(), |(first, _)| first), Instant::now()));
        }
    }

    pub fn due(&self) -> Option<Instant> {
        let debounce = self.job.config.debounce.unwrap_or(DEBOUNCE).min(Duration::from_secs(86_400));
        self.signs
            .map(|(first, last)| (last + debounce).min(first + debounce * MAX_DEBOUNCES))
            .or(self.notifier.next_poll())
    }

    /// Whether it queued a run.
    pub fn fire(&mut self, store: &Store, supervisor: &Supervisor) -> Result<bool> {
        if self.due().is_none_or(|due| due > Instant::now()) {
            return Ok(false);
        }
        if self.signs.is_none() {
            let is_polled_change = self.scan();
            self.signs = is_polled_change.then(|| (Instant::now(), Instant::now()));
            return Ok(false);
        }
        // Only when a run has ended is it known what was its work.
        let (mut state, root) = (store.job(&self.job.key)?, self.job.workspace.clone());
        let is_resting = state.resting_until.is_some_and(|until| until > Utc::now());
        if is_resting || supervisor.is_busy(&root, store) {
            return Ok(false);
        }
        if store.has_queued(&self.job.key)? {
            return self.job.tell_if_held_up(store, &mut state).map(|()| false);
        }
        self.scan();
        if supervisor.is_busy(&root, store) {
            return Ok(false);
        }
        self.changes.excuse_work_of(store, &root)?;
        let changed = self.changes.list();
        if !changed.is_empty() {
            let news = format!("these files have changed: {}", title(&changed.join(", "), 2000));
            self.job.enqueue(store, &state, &self.job.config.objective, Some(news), None)?;
        }
        self.accept(store)?;
        self.signs = None;
        Ok(!changed.is_empty())
    }

    /// Whether anything differs from the last scan.
    fn scan(&mut self) -> bool {
        let (mut files, folders) = files_and_folders(&self.job.workspace);
        if self.notifier.follow(&folders) {
            // A file may have been written before its folder was watched.
            files = files_and_folders(&self.job.workspace).0;
        }
        files.retain(|path| self.is_wanted(path));
        self.changes.scan(&self.job.workspace, files)
    }

    fn is_wanted(&self, path: &RelPath) -> bool {
        let is_scratch = pattern!(
            r"^(?:\.#.*|#.*#|4913|\.loopwright-partial|\.goutputstream-.*)$|~$|\.(?:sw[a-px]|tmp|crswap|report\.md)$|___jb_(?:tmp|old)___$"
        );
        self.wanted.is_match(path.as_str()) && !is_scratch.is_match(path.name())
    }
}
