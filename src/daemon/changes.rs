//! Which watched files differ from what was last accepted, and which of those a run changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use crate::error::Result;
use crate::path::RelPath;
use crate::run::{BlobId, Entry, Run};
use crate::store::Store;
use crate::syntax::Language;
use crate::workspace::{content_id, stamp};

/// The runs that may have worked since a watch last looked.
const RECENT_RUNS: u32 = 20;
/// A file that changes during so many checks is the check's output. Checks seldom write sources, and people do.
const WRITES_OF_AN_OUTPUT: u32 = 2;
const WRITES_OF_A_GENERATED_SOURCE: u32 = 5;

#[derive(Default)]
pub(super) struct Changes {
    pub accepted: BTreeMap<RelPath, BlobId>,
    /// Each file's stamp and content at the last scan.
    found: BTreeMap<RelPath, (Option<String>, BlobId)>,
    /// What has been taken into account of each recent run.
    considered: HashMap<String, String>,
    /// In how many checks of the last runs in a row each file was written.
    written_by_checks: HashMap<RelPath, u32>,
}

impl Changes {
    /// Whether anything differs from the last scan.
    pub fn scan(&mut self, root: &Path, files: Vec<RelPath>) -> bool {
        let (mut old, mut differs) = (std::mem::take(&mut self.found), false);
        for path in files {
            let (file, known) = (path.on_disk(root), old.remove(&path));
            let stamp = file.metadata().ok().and_then(|found| stamp(&found));
            let unchanged = known.as_ref().filter(|(known, _)| stamp.is_some() && *known == stamp);
            let content = unchanged.map(|(_, content)| content.clone()).or_else(|| content_id(&file));
            differs |= content != known.map(|(_, content)| content);
            self.found.extend(content.map(|content| (path, (stamp, content))));
        }
        differs || !old.is_empty()
    }

    pub fn accept(&mut self) {
        self.accepted = self.found.iter().map(|(path, (_, content))| (path.clone(), content.clone())).collect();
    }

    pub fn has_files_in(&self, folder: &RelPath) -> bool {
        self.found.range(folder.join("")..).next().is_some_and(|(path, _)| path.inside(folder).is_some())
    }

    pub fn list(&self) -> Vec<String> {
        let paths: BTreeSet<&RelPath> = self.accepted.keys().chain(self.found.keys()).collect();
        let told = paths.into_iter().filter_map(|path| match (self.accepted.get(path), self.current(path)) {
            (before, now) if before == now => None,
            (None, _) => Some(format!("{path} (new)")),
            (_, None) => Some(format!("{path} (deleted)")),
            _ => Some(path.to_string()),
        });
        told.collect()
    }

    fn current(&self, path: &RelPath) -> Option<&BlobId> {
        self.found.get(path).map(|(_, content)| content)
    }

    /// Accepts what runs have made of accepted files. An edit before, between or after their changes still differs.
    pub fn excuse_work_of(&mut self, store: &Store, root: &Path) -> Result<()> {
        let (mut earlier, mut expected) = (std::mem::take(&mut self.considered), BTreeMap::new());
        for summary in store.summaries(Some(root), RECENT_RUNS)?.into_iter().rev() {
            let progress = format!("{:?} {}", summary.status, summary.tasks_settled);
            if earlier.remove(&summary.run).as_ref() != Some(&progress) {
                self.follow(&store.find_run(Some(&summary.run), root)?, &mut expected);
            }
            self.considered.insert(summary.run, progress);
        }
        expected.retain(|path, content| content.as_ref() == self.current(path));
        for (path, content) in expected {
            self.accepted.remove(&path);
            self.accepted.extend(content.map(|content| (path, content)));
        }
        Ok(())
    }

    fn follow(&mut self, run: &Run, expected: &mut BTreeMap<RelPath, Option<BlobId>>) {
        if run.options.isolate || run.unstarted.is_some() {
            return;
        }
        let content = |entry: &Option<Entry>| entry.as_ref().and_then(Entry::blob).cloned();
        for change in run.landed().into_iter().flat_map(|state| &state.changes) {
            let so_far =
                expected.get(&change.path).cloned().unwrap_or_else(|| self.accepted.get(&change.path).cloned());
            if so_far == content(&change.before) {
                expected.insert(change.path.clone(), content(&change.after));
            }
        }
        self.written_by_checks.retain(|path, _| run.check_writes.contains_key(path));
        for (path, writes) in &run.check_writes {
            let total = self.written_by_checks.entry(path.clone()).or_default();
            *total = total.saturating_add(writes.count);
            let is_source = Language::of(path).is_some() || path.extension() == "md";
            if *total >= if is_source { WRITES_OF_A_GENERATED_SOURCE } else { WRITES_OF_AN_OUTPUT } {
                expected.insert(path.clone(), writes.content.clone());
            }
        }
    }
}
