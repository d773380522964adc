//! The edits of an unfinished attempt. They wait outside the workspace, and are merged back when its task goes on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::installed::{Installed, Inventory};
use crate::error::Result;
use crate::path::RelPath;
use crate::run::{Change, Entry};
use crate::workspace::{Reversal, Workspace};

#[derive(Default)]
pub struct Shelf {
    changes: BTreeMap<RelPath, Change>,
    meant_removals: BTreeSet<RelPath>,
    installed: Vec<Installed>,
    uncertain: bool,
}

/// What has changed about an attempt since it was last shelved.
#[derive(Clone, Serialize, Deserialize)]
pub struct ShelfUpdate {
    changed: Vec<Change>,
    restored: Vec<RelPath>,
    meant_removals: Vec<RelPath>,
    installed: Option<Vec<Installed>>,
    uncertain: bool,
}

/// How the workspace differs from what the attempt left.
#[derive(Default)]
pub struct Unshelved {
    /// Files that hold someone else's change beside the attempt's.
    pub merged: Vec<RelPath>,
    /// Left out, since someone else's change is in their way.
    pub blocked: Vec<Change>,
    /// Packages that went with the rollback.
    pub uninstalled: Vec<String>,
}

impl ShelfUpdate {
    pub fn changes(&self) -> &[Change] {
        &self.changed
    }
}

impl Shelf {
    pub fn update(&mut self, update: ShelfUpdate) {
        update.restored.iter().for_each(|path| drop(self.changes.remove(path)));
        self.changes.extend(update.changed.into_iter().map(|change| (change.path.clone(), change)));
        self.meant_removals.extend(update.meant_removals);
        update.installed.into_iter().for_each(|installed| self.installed = installed);
        self.uncertain = update.uncertain;
    }

    /// The removals stay meant, since a rejected change may be made again.
    pub fn clear(&mut self) {
        *self = Self { meant_removals: std::mem::take(&mut self.meant_removals), ..Self::default() };
    }

    pub fn holds(&self, path: &RelPath) -> bool {
        self.changes.contains_key(path)
    }
}

impl Attempt<'_> {
    /// `None` where the shelf is up to date.
    pub fn since_shelved(&self, shelf: &Shelf) -> Option<ShelfUpdate> {
        let now = &self.journal.changes;
        let is_restored = |path: &&RelPath| now.binary_search_by_key(path, |change| &change.path).is_err();
        let update = ShelfUpdate {
            changed: now.iter().filter(|change| shelf.changes.get(&change.path) != Some(change)).cloned().collect(),
            restored: shelf.changes.keys().filter(is_restored).cloned().collect(),
            meant_removals: self.meant_removals.difference(&shelf.meant_removals).cloned().collect(),
            installed: (self.installed != shelf.installed).then(|| self.installed.clone()),
            uncertain: self.journal.uncertain,
        };
        let has_same_files = update.changed.is_empty() && update.restored.is_empty();
        (!has_same_files || !update.meant_removals.is_empty() || update.installed.is_some()).then_some(update)
    }

    /// Makes the shelved changes again. Whatever was written meanwhile stays.
    pub fn unshelve(&mut self, shelf: &Shelf) -> Result<Unshelved> {
        let (workspace, mut unshelved) = (&self.area.workspace, Unshelved::default());
        self.meant_removals.extend(shelf.meant_removals.iter().cloned());
        if !shelf.installed.is_empty() {
            let found = Inventory::of(workspace.root());
            let (present, gone): (Vec<_>, Vec<_>) =
                shelf.installed.iter().cloned().partition(|installed| found.holds(installed));
            self.installed = present;
            unshelved.uninstalled = gone.iter().map(|gone| gone.package.name().to_owned()).collect();
        }
        if shelf.changes.is_empty() {
            return Ok(unshelved);
        }
        self.hold();
        let undone: Vec<Change> = shelf.changes.values().map(Change::reversed).collect();
        let (possible, blocked) = without_blocked(workspace, workspace.reversal([&undone[..]])?);
        let is_merged = |change: &&Change| shelf.changes.get(&change.path).is_some_and(|old| old.after != change.after);
        unshelved.merged = possible.iter().filter(is_merged).map(|change| change.path.clone()).collect();
        unshelved.blocked = blocked.iter().filter_map(|path| shelf.changes.get(path)).cloned().collect();
        self.journal.uncertain |= shelf.uncertain;
        self.apply(&possible).map(|()| unshelved)
    }
}

/// The changes that overwrite nobody's work, and the paths of the others.
fn without_blocked(workspace: &Workspace, redo: Reversal) -> (Vec<Change>, BTreeSet<RelPath>) {
    let Reversal { mut changes, conflicts, lost } = redo;
    let mut blocked: BTreeSet<RelPath> = conflicts.into_iter().map(|change| change.path).chain(lost).collect();
    changes.retain(|change| !blocked.contains(&change.path));
    let planned: HashMap<&RelPath, &Option<Entry>> = changes.iter().map(|it| (&it.path, &it.after)).collect();
    let on_disk = |path: &RelPath| path.on_disk(workspace.root());
    let is_no_folder = |path: RelPath| match planned.get(&path) {
        Some(after) => after.as_ref().is_some_and(|entry| !entry.is_folder()),
        None => on_disk(&path).symlink_metadata().is_ok_and(|found| !found.is_dir()),
    };
    let holds_others = |folder: &RelPath| {
        let mut inside = ignore::WalkBuilder::new(on_disk(folder)).standard_filters(false).build().flatten();
        inside.any(|entry| RelPath::below(workspace.root(), entry.path()).is_none_or(|it| !planned.contains_key(&it)))
    };
    let has_no_place = |Change { path, before, after }: &&Change| {
        let replaces_folder = before.as_ref().is_some_and(Entry::is_folder) && is_no_folder(path.clone());
        after.is_some() && (path.ancestors().any(is_no_folder) || (replaces_folder && holds_others(path)))
    };
    blocked.extend(changes.iter().filter(has_no_place).map(|change| change.path.clone()));
    changes.retain(|change| !blocked.contains(&change.path));
    (changes, blocked)
}
