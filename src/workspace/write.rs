//! Applies and reverts changes. Each file is replaced in one step, so it is always whole.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::Workspace;
use super::listing::is_rebuildable;
use crate::edit::merge;
use crate::error::{IoContext, Result};
use crate::path::RelPath;
use crate::run::{Change, Entry};
use crate::store::create_private_folder;

/// One fixed name, so that a file left by a crash can be found and removed.
pub(super) const SCRATCH_NAME: &str = ".loopwright-partial";

/// The changes that take some earlier ones back.
pub struct Reversal {
    pub changes: Vec<Change>,
    /// Those among them that overwrite a later edit, since it could not be merged.
    pub conflicts: Vec<Change>,
}

impl Reversal {
    /// The changes that may overwrite the user's work. `uncertain`: it is not known who made those reversed.
    pub fn at_risk(&self, uncertain: bool) -> &[Change] {
        if uncertain { &self.changes } else { &self.conflicts }
    }
}

impl Workspace {
    /// `changes` must be in path order.
    pub fn apply(&self, changes: &[Change]) -> Result<()> {
        let changes_kind = |change: &&Change| {
            change.before.as_ref().map(Entry::is_folder) != change.after.as_ref().map(Entry::is_folder)
        };
        for change in changes.iter().rev().filter(changes_kind).filter(|change| change.before.is_some()) {
            remove(&change.path.on_disk(&self.root)).cannot(format_args!("remove {}", change.path))?;
        }
        for change in changes {
            change.after.as_ref().map(|entry| self.put(&change.path, entry)).transpose()?;
        }
        Ok(())
    }

    /// Plans the way back from `steps`, which were made in this order, keeping what was edited between and since.
    pub fn reversal<'c>(
        &self,
        steps: impl IntoIterator<Item = &'c [Change], IntoIter: DoubleEndedIterator>,
    ) -> Result<Reversal> {
        let (mut planned, mut conflicted) = (BTreeMap::<&RelPath, Change>::new(), HashSet::new());
        for change in steps.into_iter().rev().flatten() {
            let _ = fs::remove_file(change.path.on_disk(&self.root).with_file_name(SCRATCH_NAME));
            let back = match planned.entry(&change.path) {
                Slot::Occupied(slot) => slot.into_mut(),
                Slot::Vacant(slot) => {
                    let current = self.entry(&change.path)?;
                    slot.insert(Change { path: change.path.clone(), before: current.clone(), after: current })
                }
            };
            if back.after == change.before || matches!(change.before, Some(Entry::Unsaved { .. })) {
                continue;
            }
            let merged =
                if back.after == change.after { None } else { Some(self.merged_back(change, back.after.as_ref())?) };
            conflicted.extend((merged == Some(None)).then_some(&change.path));
            back.after = merged.flatten().or(change.before.clone());
        }
        let changes = Change::combine(planned.values());
        let conflicts = changes.iter().filter(|change| conflicted.contains(&change.path)).cloned().collect();
        Ok(Reversal { changes, conflicts })
    }

    fn merged_back(&self, change: &Change, current: Option<&Entry>) -> Result<Option<Entry>> {
        let (
            Some(Entry::File { blob: before, mode: old_mode }),
            Some(Entry::File { blob: after, mode: new_mode }),
            Some(Entry::File { blob, mode }),
        ) = (&change.before, &change.after, current)
        else {
            return Ok(None);
        };
        let mode = if mode == new_mode { *old_mode } else { *mode };
        let merged = merge(&self.blobs.get(after)?, &self.blobs.get(before)?, &self.blobs.get(blob)?);
        merged.map(|content| Ok(Entry::File { blob: self.blobs.batch(|batch| batch.put(&content))?, mode })).transpose()
    }

    /// Copies what `changes` are about to overwrite into a folder that is never pruned.
    pub fn keep_copies(&self, run: &str, changes: &[Change]) -> Result<Vec<PathBuf>> {
        let mut copies = Vec::new();
        // Nobody else works in a private copy.
        for change in changes.iter().filter(|_| !self.is_copy) {
            let Some(Entry::File { blob, .. }) = &change.before else { continue };
            let copy = change.path.on_disk(&self.state.join("kept").join(run).join(&blob.0[..8]));
            copy.parent().map(create_private_folder).transpose()?;
            replace_file(&copy, &self.blobs.get(blob)?, 0o600)
                .cannot(format_args!("keep a copy of {}", change.path))?;
            copies.push(copy);
        }
        Ok(copies)
    }

    fn put(&self, path: &RelPath, entry: &Entry) -> Result<()> {
        let on_disk = path.on_disk(&self.root);
        let parent = on_disk.parent().unwrap_or(&self.root);
        let through_link = parent.ancestors().take_while(|above| *above != self.root).any(Path::is_symlink);
        if through_link {
            return Err(io::Error::other("a folder on its path has become a link"))
                .cannot(format_args!("write {path}"));
        }
        let written = fs::create_dir_all(parent);
        match entry {
            Entry::Folder { mode } => written
                .and_then(|()| fs::create_dir_all(&on_disk))
                .and_then(|()| fs::set_permissions(&on_disk, Permissions::from_mode(*mode))),
            Entry::File { blob, mode } => {
                let content = self.blobs.get(blob)?;
                written.and_then(|()| replace_file(&on_disk, &content, *mode))
            }
            Entry::Link { target } => {
                let target = self.blobs.get(target)?;
                written.and_then(|()| {
                    replace_with(&on_disk, |scratch| std::os::unix::fs::symlink(OsStr::from_bytes(&target), scratch))
                })
            }
            Entry::Unsaved { .. } => Ok(()),
        }
        .cannot(format_args!("write {path}"))
    }
}

fn replace_file(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let old = path.symlink_metadata().ok();
    replace_with(path, |scratch| {
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(scratch)?;
        file.write_all(content)?;
        if let Some(old) = &old {
            // Only root may give a file away; for anyone else it already has the right owner.
            let _ = std::os::unix::fs::fchown(&file, Some(old.uid()), Some(old.gid()));
            // Caches such as `.pyc` compare whole seconds.
            let next_second = SystemTime::UNIX_EPOCH
                + Duration::from_secs(old.mtime().clamp(0, i64::from(u32::MAX)).cast_unsigned() + 1);
            file.set_modified(SystemTime::now().max(next_second))?;
        }
        file.set_permissions(Permissions::from_mode(mode))?;
        file.sync_all()
    })
}

fn replace_with(path: &Path, create: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let scratch = path.with_file_name(SCRATCH_NAME);
    let _ = fs::remove_file(&scratch);
    create(&scratch).and_then(|()| fs::rename(&scratch, path)).inspect_err(|_| {
        let _ = fs::remove_file(&scratch);
    })
}

/// A folder that holds something new stays.
fn remove(path: &Path) -> io::Result<()> {
    let removed = if path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        let children: Vec<PathBuf> = fs::read_dir(path)?.flatten().map(|child| child.path()).collect();
        if children.iter().all(|child| is_rebuildable(child)) { fs::remove_dir_all(path) } else { Ok(()) }
    } else {
        fs::remove_file(path)
    };
    removed.or_else(|cause| if cause.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(cause) })
}
