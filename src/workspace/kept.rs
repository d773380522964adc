//! Copies for the user of what is about to be overwritten or removed.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::reversal::Reversal;
use super::write::replace_file;
use crate::error::{IoContext, Result};
use crate::path::RelPath;
use crate::run::{Change, Copies, Entry, Replaced, Run};
use crate::store::create_private_folder;

pub(super) const KEPT: &str = "kept";
const REPLACED: &str = "replaced";
/// Past this, the oldest large copies of what was replaced make room. Smaller ones could be someone's writing.
const MAX_REPLACED_BYTES: u64 = 1 << 30;
const LARGE_BYTES: u64 = 1 << 20;

impl Workspace {
    /// A change `is_uncertain` where it replaces what a process wrote, since the user may have saved that file too.
    pub fn keep_for(&self, run: &str, reversal: &Reversal, is_uncertain: impl Fn(&Change) -> bool) -> Result<Copies> {
        let conflicts: HashSet<_> = reversal.conflicts.iter().map(|change| &change.path).collect();
        let put_back: HashSet<&Entry> = reversal.changes.iter().flat_map(|change| &change.after).collect();
        let is_displaced = |change: &&Change| {
            !conflicts.contains(&change.path) && change.before.as_ref().is_some_and(|entry| !put_back.contains(entry))
        };
        let replaced = self
            .keep_replaced(run, reversal.changes.iter().filter(is_displaced).filter(|change| is_uncertain(change)))?;
        Ok(Copies { kept: self.keep_copies(run, &reversal.conflicts)?, replaced })
    }

    /// For the user's own work: what `changes` start from goes into a folder that is never pruned.
    pub fn keep_copies<'c>(&self, run: &str, changes: impl IntoIterator<Item = &'c Change>) -> Result<Vec<PathBuf>> {
        let mut copies = Vec::new();
        for change in changes {
            let Some(id) = change.before.as_ref().and_then(Entry::content_name) else { continue };
            let copy =
                change.path.on_disk(&self.state.join(KEPT).join(run).join(&blake3::hash(id.as_bytes()).to_hex()[..8]));
            copies.extend(self.write_copy(change, &copy)?.then_some(copy));
        }
        Ok(copies)
    }

    /// For what is probably a process's output. These copies go with the run's snapshots.
    pub fn keep_replaced<'c>(
        &self,
        run: &str,
        changes: impl IntoIterator<Item = &'c Change>,
    ) -> Result<Option<Replaced>> {
        let mut replaced = Replaced { folder: self.state.join(REPLACED).join(run), files: Vec::new() };
        let folder = replaced.folder.join(chrono::Utc::now().format("%Y%m%d-%H%M%S%.6f").to_string());
        for change in changes {
            if self.write_copy(change, &change.path.on_disk(&folder))? {
                replaced.files.push(change.path.clone());
            }
        }
        Ok(Some(replaced).filter(|replaced| !replaced.files.is_empty()))
    }

    /// False where there is nothing to copy.
    fn write_copy(&self, Change { path, before, .. }: &Change, copy: &Path) -> Result<bool> {
        let make_room = || copy.parent().map(create_private_folder).transpose();
        let written = match before {
            // Nobody else works in a private copy.
            _ if self.is_copy => return Ok(false),
            Some(Entry::File { blob, .. }) => {
                let content = self.blobs.get(blob)?;
                make_room()?;
                replace_file(copy, &content, 0o600)
            }
            Some(Entry::Unsaved(version)) => {
                let Some(backup) = self.back_up(path, version)? else { return Ok(false) };
                make_room()?;
                let _ = fs::remove_file(copy);
                fs::hard_link(&backup, copy).or_else(|_| fs::copy(&backup, copy).map(drop))
            }
            _ => return Ok(false),
        };
        written.cannot(format_args!("keep a copy of {path}")).map(|()| true)
    }

    /// The copies on disk that the run's record does not name.
    pub fn copies_beyond(&self, run: &Run) -> Copies {
        let files = |folder: &Path| {
            let entries = ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten();
            entries.filter(|entry| entry.path().is_file()).map(ignore::DirEntry::into_path).collect::<Vec<_>>()
        };
        let (mut kept, folder) = (files(&self.state.join(KEPT).join(&run.id)), self.state.join(REPLACED).join(&run.id));
        kept.retain(|copy| !run.kept.contains(copy));
        // Each lies in a folder that is named for its time.
        let original =
            |copy: &PathBuf| RelPath::below(copy.ancestors().find(|above| above.parent() == Some(&folder))?, copy);
        let files: Vec<RelPath> =
            files(&folder).iter().filter(|_| run.replaced.is_none()).filter_map(original).collect();
        Copies { kept, replaced: (!files.is_empty()).then_some(Replaced { folder, files }) }
    }

    pub fn discard_replaced(&self, run: &str) {
        let _ = fs::remove_dir_all(self.state.join(REPLACED).join(run));
    }

    /// Spares the copies of `run`, which the user has not seen yet.
    pub fn limit_replaced(&self, run: &str) {
        let top = self.state.join(REPLACED);
        let files = ignore::WalkBuilder::new(&top).standard_filters(false).build().flatten();
        let large = files.filter_map(|file| {
            let bytes = file.metadata().ok()?.len();
            let time = file.path().strip_prefix(&top).ok()?.iter().nth(1)?.to_owned();
            (bytes > LARGE_BYTES).then(|| (time, bytes, file.into_path()))
        });
        let (mut large, mut total): (Vec<_>, u64) = (large.collect(), 0);
        large.sort();
        for (_, bytes, file) in large.into_iter().rev() {
            total += bytes;
            if total > MAX_REPLACED_BYTES && !file.starts_with(top.join(run)) {
                let _ = fs::remove_file(file);
            }
        }
    }
}
