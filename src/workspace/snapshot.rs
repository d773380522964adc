//! Snapshots: bytes, modes, links and empty folders, ignored files included.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::Workspace;
use super::blobs::Batch;
use super::listing::is_rebuildable;
use super::write::SCRATCH_NAME;
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::run::{BlobId, Change, Entry};
use crate::store::{from_json, to_json};

const MAX_ENTRIES: usize = 500_000;
const MAX_TOTAL_BYTES: u64 = 8 << 30;
/// A file written this recently could be written again without its stamp changing.
const COARSEST_CLOCK_SECONDS: i64 = 2;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tree {
    pub entries: BTreeMap<RelPath, Entry>,
    /// Every `.git`, which `entries` leaves out.
    pub repositories: Vec<RelPath>,
    /// What `snapshots.exclude` leaves out.
    pub excluded: Vec<RelPath>,
}

impl Tree {
    pub fn changes_to(&self, later: &Tree) -> Vec<Change> {
        // The usual case after a check, and far quicker than looking each path up.
        if self.entries == later.entries {
            return Vec::new();
        }
        let added = later.entries.keys().filter(|path| !self.entries.contains_key(path));
        let differing =
            self.entries.keys().chain(added).filter(|path| self.entries.get(path) != later.entries.get(path));
        let change = |path: &RelPath| Change {
            path: path.clone(),
            before: self.entries.get(path).cloned(),
            after: later.entries.get(path).cloned(),
        };
        Change::combine(&differing.map(change).collect::<Vec<_>>())
    }

    pub fn unsaved(&self) -> impl Iterator<Item = &RelPath> {
        self.entries
            .iter()
            .filter(|(_, entry)| matches!(entry, Entry::Unsaved { .. }))
            .map(|(path, _)| path)
            .chain(&self.excluded)
    }
}

impl Workspace {
    pub fn snapshot(&self) -> Result<Tree> {
        self.snapshot_of(None)
    }

    /// A snapshot of one folder's contents, or of the whole workspace.
    pub(super) fn snapshot_of(&self, folder: Option<&RelPath>) -> Result<Tree> {
        let mut tree = Tree::default();
        let found = self.walk(folder, &mut tree)?;
        self.blobs.batch(|batch| {
            let (stamps, mut entries) = (batch.stamps()?, Vec::with_capacity(found.len()));
            for (path, metadata) in found {
                let stamp = stamp(&metadata);
                let entry = match stamps.get(path.as_str()) {
                    Some((known, blob)) if Some(known) == stamp.as_ref() => {
                        Some(Entry::File { blob: blob.clone(), mode: mode(&metadata) })
                    }
                    _ => {
                        let entry = self.save_entry(batch, &path, &metadata)?;
                        if let (Some(Entry::File { blob, .. }), Some(stamp)) = (&entry, &stamp) {
                            batch.remember(path.as_str(), stamp, blob)?;
                        }
                        entry
                    }
                };
                entries.extend(entry.map(|entry| (path, entry)));
            }
            tree.entries = entries.into_iter().collect();
            Ok(tree)
        })
    }

    fn walk(&self, start: Option<&RelPath>, tree: &mut Tree) -> Result<Vec<(RelPath, Metadata)>> {
        let (mut found, mut total_bytes) = (Vec::new(), 0);
        let mut folders = vec![start.map_or(self.root.clone(), |folder| folder.on_disk(&self.root))];
        while let Some(folder) = folders.pop() {
            for child in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                let on_disk = child.path();
                let (Some(path), Ok(metadata)) = (RelPath::below(&self.root, &on_disk), child.metadata()) else {
                    continue;
                };
                if path.name() == ".git" {
                    tree.repositories.push(path);
                    continue;
                }
                if self.excluded.is_match(path.as_str()) {
                    tree.excluded.push(path);
                    continue;
                }
                let is_cache = || {
                    metadata.is_dir()
                        && is_rebuildable(&on_disk)
                        && (path.name() == "__pycache__" || !self.tracks_inside(path.as_str()))
                };
                if path.name() == SCRATCH_NAME || is_cache() {
                    continue;
                }
                if metadata.is_dir() {
                    folders.push(on_disk);
                } else if metadata.len() <= self.max_file_bytes {
                    total_bytes += metadata.len();
                }
                found.push((path, metadata));
                if found.len() > MAX_ENTRIES || total_bytes > MAX_TOTAL_BYTES {
                    return Err(Error::usage(format!(
                        "the workspace is too large to snapshot: over {MAX_ENTRIES} files or 8 GiB"
                    ))
                    .hint("list its data folders under `exclude` in [snapshots], or choose a narrower --workspace"));
                }
            }
        }
        Ok(found)
    }

    /// What stands at `path` now, with its content saved.
    pub(super) fn entry(&self, path: &RelPath) -> Result<Option<Entry>> {
        let on_disk = path.on_disk(&self.root);
        // What lies behind a linked folder belongs to another path, perhaps outside the workspace.
        let is_direct = on_disk.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent));
        match on_disk.symlink_metadata() {
            Ok(metadata) if is_direct => self.blobs.batch(|batch| self.save_entry(batch, path, &metadata)),
            _ => Ok(None),
        }
    }

    fn save_entry(&self, batch: &Batch, path: &RelPath, metadata: &Metadata) -> Result<Option<Entry>> {
        let on_disk = path.on_disk(&self.root);
        if metadata.is_dir() {
            return Ok(Some(Entry::Folder { mode: mode(metadata) }));
        }
        if let Ok(target) = on_disk.read_link() {
            return Ok(Some(Entry::Link { target: batch.put(target.as_os_str().as_encoded_bytes())? }));
        }
        if !metadata.is_file() {
            return Ok(None);
        }
        Ok(Some(match (metadata.len() <= self.max_file_bytes).then(|| std::fs::read(&on_disk)) {
            Some(Ok(content)) => Entry::File { blob: batch.put(&content)?, mode: mode(metadata) },
            _ => Entry::Unsaved { size: metadata.len(), modified: metadata.mtime() },
        }))
    }

    /// A file's stamp and its size.
    pub fn stamp(&self, path: &RelPath) -> (Option<String>, u64) {
        path.on_disk(&self.root).metadata().map_or((None, 0), |found| (stamp(&found), found.len()))
    }

    pub fn save_tree(&self, tree: &Tree) -> Result<BlobId> {
        self.blobs.batch(|batch| batch.put_apart(to_json(tree)?.as_bytes()))
    }

    /// Only once no saved journal names it. One that stays goes with the next pruning.
    pub fn discard_tree(&self, id: &BlobId) {
        let _ = self.blobs.discard(id);
    }

    pub fn load_tree(&self, id: &BlobId) -> Result<Tree> {
        from_json(&String::from_utf8_lossy(&self.blobs.get(id)?))
    }
}

fn mode(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o7777
}

/// Changes whenever the file does. `None` while the file is too fresh for that to hold.
pub fn stamp(file: &Metadata) -> Option<String> {
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed());
    let age = now - file.ctime();
    // A fraction of a second in the time shows a finer clock.
    let is_settled = age > COARSEST_CLOCK_SECONDS || (age > 1 && file.ctime_nsec() != 0);
    (file.is_file() && is_settled)
        .then(|| format!("{} {} {}.{} {}", file.ino(), file.len(), file.ctime(), file.ctime_nsec(), file.mtime()))
}
