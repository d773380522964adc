//! Makes a `.git` match its mirror again. Every step can be repeated after a crash.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown, symlink};
use std::path::Path;

use super::index::stage_the_same;
use super::mirror::{Content, Item, Items, Mirror};
use super::parts::Part;
use super::{copy, replace};
use crate::error::{IoContext, Result};
use crate::path::RelPath;
use crate::store::create_private_folder;

#[derive(Default)]
pub struct Report {
    pub put_back: BTreeSet<RelPath>,
    /// Damaged, and so is the mirror's copy.
    pub lost: Vec<RelPath>,
}

impl Report {
    fn note(&mut self, path: &RelPath) {
        if !path.ancestors().any(|above| self.put_back.contains(&above)) {
            self.put_back.insert(path.clone());
        }
    }
}

impl Mirror<'_> {
    pub fn restore(&mut self, keep_commits: bool, kept: &Path, report: &mut Report) -> Result<()> {
        if self.record.items.is_empty() {
            return Ok(());
        }
        self.clear_the_way(kept)?;
        let now = self.walk(true);
        let wrecks = self.wrecks(&now);
        if !wrecks.is_subset(&self.record.wrecked) {
            self.record.wrecked.extend(wrecks);
            self.save()?;
        }
        let paths: BTreeSet<&RelPath> = self.record.items.keys().chain(now.keys()).collect();
        let mut due: Vec<&RelPath> = paths.into_iter().filter(|path| self.is_due(path, &now, keep_commits)).collect();
        due.retain(|path| {
            let is_whole = self.has_whole_copy(path);
            report.lost.extend((!is_whole).then(|| (*path).clone()));
            is_whole
        });
        let is_news = |path: &&RelPath| !self.is_refreshed_index(path, &now);
        let news: BTreeSet<&RelPath> = due.iter().copied().filter(is_news).collect();

        // Children first, and all before any link is put back, so that no path leads through one.
        for &path in due.iter().rev() {
            let Some(found) = now.get(path) else { continue };
            if news.contains(path) {
                keep(&path.on_disk(self.root), &path.on_disk(kept))?;
            }
            self.remove(path, found).cannot(format_args!("remove {path}"))?;
        }
        for &path in &due {
            let recorded = self.record.items.get(path);
            recorded.map(|item| self.put(path, item)).transpose().cannot(format_args!("put back {path}"))?;
            if news.contains(path) && (recorded.is_some() || !now.get(path).is_some_and(Item::is_folder)) {
                report.note(path);
            }
        }
        // Last, since a folder's own mode may forbid writing into it.
        for (path, item) in self.record.items.iter().rev().filter(|(_, item)| item.is_folder()) {
            if item.mode & 0o700 != 0o700
                && path.on_disk(self.root).canonicalize().ok() == Some(path.on_disk(self.root))
            {
                let _ = fs::set_permissions(path.on_disk(self.root), Permissions::from_mode(item.mode));
            }
        }
        Ok(())
    }

    /// A nested repository's own folder may be gone, or have become a link.
    fn clear_the_way(&self, kept: &Path) -> Result<()> {
        for folder in self.repository.ancestors().collect::<Vec<_>>().iter().rev() {
            let on_disk = folder.on_disk(self.root);
            if !on_disk.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                keep(&on_disk, &folder.on_disk(kept))?;
                let _ = fs::remove_file(&on_disk);
                fs::create_dir(&on_disk).cannot(format_args!("put back {folder}"))?;
            }
        }
        Ok(())
    }

    fn is_due(&self, path: &RelPath, now: &Items, keep_commits: bool) -> bool {
        let (before, found) = (self.record.items.get(path), now.get(path));
        let is_plain = found.is_none_or(|found| found.is_file() || found.is_folder());
        let history_stands = || keep_commits && is_plain && !self.is_in_wreck(path);
        match (before, found) {
            (Some(Item { content: Content::Other, .. }), _) => false,
            (Some(before), Some(found)) if before.mode == found.mode && self.holds(path, found) => false,
            // Git removes a folder of refs once it is empty, but never changes one.
            (Some(before), Some(found)) if before.is_folder() && found.is_folder() => true,
            _ => match self.part_of(path) {
                Part::Object => before.is_some() || !is_plain,
                Part::History => !history_stands() || self.is_needed_folder(path, found),
                Part::Setting => true,
            },
        }
    }

    /// Whether `path` is a lost folder that more than history must go back into.
    fn is_needed_folder(&self, path: &RelPath, found: Option<&Item>) -> bool {
        let mut inside = self.record.items.range(path.join("")..).take_while(|(below, _)| below.inside(path).is_some());
        !found.is_some_and(Item::is_folder) && inside.any(|(below, _)| self.part_of(below) != Part::History)
    }

    fn has_whole_copy(&self, path: &RelPath) -> bool {
        match self.record.items.get(path) {
            Some(Item { content: Content::File { size, .. }, .. }) => {
                self.copy_of(path).metadata().is_ok_and(|copy| copy.len() == *size)
            }
            _ => true,
        }
    }

    fn is_refreshed_index(&self, path: &RelPath, now: &Items) -> bool {
        path.name() == "index"
            && now.get(path).is_some_and(Item::is_file)
            && matches!(
                (fs::read(self.copy_of(path)), fs::read(path.on_disk(self.root))),
                (Ok(before), Ok(after)) if stage_the_same(&before, &after)
            )
    }

    /// Removes what cannot be replaced in one step.
    fn remove(&self, path: &RelPath, found: &Item) -> io::Result<()> {
        let on_disk = path.on_disk(self.root);
        match (self.record.items.get(path).map(Item::is_folder), found.is_folder()) {
            // A new folder stays if it holds new objects.
            (None, true) => fs::remove_dir(on_disk).or(Ok(())),
            (Some(false), true) => fs::remove_dir_all(on_disk),
            (None | Some(true), false) => fs::remove_file(on_disk),
            (Some(true), true) | (Some(false), false) => Ok(()),
        }
    }

    fn put(&self, path: &RelPath, item: &Item) -> io::Result<()> {
        let on_disk = path.on_disk(self.root);
        if on_disk.parent().map(Path::canonicalize).transpose()?.as_deref() != on_disk.parent() {
            return Err(io::Error::other("a folder on its path has become a link"));
        }
        match &item.content {
            Content::Folder => {
                if !on_disk.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                    fs::create_dir(&on_disk)?;
                }
                fs::set_permissions(&on_disk, Permissions::from_mode(item.mode | 0o700))?;
            }
            Content::File { .. } => replace(&on_disk, |scratch| copy(&self.copy_of(path), scratch, item.mode))?,
            Content::Link { target } => replace(&on_disk, |scratch| symlink(OsStr::from_bytes(target), scratch))?,
            Content::Other => {}
        }
        // Only root may give a file away; for anyone else it already has the right owner.
        let _ = lchown(&on_disk, Some(item.owner.0), Some(item.owner.1));
        Ok(())
    }
}

/// Saves a file, or a link's target as text, where it can do nothing.
fn keep(original: &Path, kept: &Path) -> Result<()> {
    let Some(found) = original.symlink_metadata().ok().filter(|found| found.is_file() || found.is_symlink()) else {
        return Ok(());
    };
    kept.parent().map(create_private_folder).transpose()?;
    if found.is_file() && found.mode() & 0o400 == 0 {
        let _ = fs::set_permissions(original, Permissions::from_mode(0o600));
    }
    replace(kept, |scratch| match original.read_link() {
        Ok(target) => fs::write(scratch, target.as_os_str().as_bytes()),
        Err(_) => copy(original, scratch, 0o600),
    })
    .cannot(format_args!("keep a copy of {}", original.display()))
}
