//! What a change takes away, and whether that agrees with what was declared.

use std::collections::{BTreeSet, HashSet};

use super::TextChange;
use crate::checklist::{Declaration, PathPattern};
use crate::error::Result;
use crate::path::RelPath;
use crate::run::{Change, Removals};
use crate::syntax::{Item, Language, all_items, items_of};
use crate::text::listed;
use crate::workspace::Workspace;

/// The files that are gone, without those whose content has only moved.
fn vanished(changes: &[Change]) -> impl Iterator<Item = &RelPath> {
    let files = || changes.iter().filter(|change| !change.is_folder());
    let arrived: HashSet<_> = files().filter_map(|change| change.after.as_ref()).collect();
    files()
        .filter(|change| change.removes())
        .filter(move |change| change.before.as_ref().is_some_and(|before| !arrived.contains(before)))
        .map(|change| &change.path)
}

/// Why the changes are refused, if a file has vanished that neither the task declares nor the worker `meant` to remove.
pub fn undeclared_loss(changes: &[Change], declared: &Declaration, meant: &BTreeSet<RelPath>) -> Option<String> {
    let has_arrived = |to: &PathPattern| {
        let is_there = to.matcher();
        changes.iter().any(|change| change.after.is_some() && !change.is_folder() && is_there(&change.path))
    };
    let moved = declared.moves.iter().filter(|it| has_arrived(&it.to)).map(|it| &it.from);
    let allowed: Vec<_> = declared.removes.iter().chain(moved).map(PathPattern::matcher).collect();
    let mut lost: Vec<&RelPath> = vanished(changes).collect();
    let replaced: Vec<_> =
        declared.modifies.iter().chain(declared.moves.iter().map(|it| &it.to)).map(PathPattern::matcher).collect();
    let overwritten: BTreeSet<&RelPath> = Change::moved_over(changes).collect();
    lost.extend(overwritten.iter().copied().filter(|path| !replaced.iter().any(|covers| covers(path))));
    lost.retain(|path| !meant.contains(*path) && !allowed.iter().any(|covers| covers(path)));
    let first = lost.first()?;
    let how = if lost.iter().any(|path| overwritten.contains(path)) { " A move over a file deletes it." } else { "" };
    Some(format!(
        "the change deletes {}, which was not declared.{how} If the task calls for that, declare each file or its folder: \
         under \"removes\" in a command's JSON or in the checklist, or with a line such as `DELETE: {first}`",
        listed(&lost)
    ))
}

/// The first thing that the task declares and the workspace does not show.
pub fn unmet(workspace: &Workspace, declared: &Declaration) -> Option<String> {
    let new = declared.creates.iter().chain(declared.moves.iter().map(|it| &it.to));
    let missing = new.filter_map(PathPattern::path).find(|path| !workspace.exists(path));
    missing.map(|path| format!("it was to create {path}, which does not exist")).or_else(|| {
        let mut old = declared.removes.iter().chain(declared.moves.iter().map(|it| &it.from));
        let left = old.find_map(|pattern| match pattern.path() {
            Some(path) => workspace.exists(&path).then_some(path),
            None => {
                let covers = pattern.matcher();
                workspace.files().into_iter().find(|path| covers(path))
            }
        });
        left.map(|path| format!("it was to move or remove {path}, which is still there"))
    })
}

/// The files and definitions that the changes remove. One that moves to another file is not among them.
pub fn removals(workspace: &Workspace, changes: &[Change]) -> Result<Removals> {
    let mut outlines = Vec::new();
    let mut arrived = HashSet::new();
    let remains = |change: &&Change| change.after.is_some() && !change.is_folder();
    for change in changes.iter().filter(remains).filter(|change| Language::of(&change.path).is_some()) {
        let file = TextChange::load(workspace, change)?;
        let (before, after) = (items_of(&change.path, file.sides().0), items_of(&change.path, file.sides().1));
        let (old, new) = (names(&before), names(&after));
        arrived.extend(new.difference(&old).cloned());
        outlines.push((&change.path, before, new));
    }
    let lost_in = |(path, before, kept): (&RelPath, Vec<Item>, HashSet<String>)| {
        let lost = lost(&before, &|name| kept.contains(name) || arrived.contains(name));
        (!lost.is_empty()).then(|| (path.clone(), lost))
    };
    Ok(Removals {
        files: vanished(changes).cloned().collect(),
        definitions: outlines.into_iter().filter_map(lost_in).collect(),
    })
}

fn is_listed(item: &&Item) -> bool {
    item.is_definition() && item.is_named()
}

fn names(items: &[Item]) -> HashSet<String> {
    all_items(items).into_iter().filter(is_listed).map(|item| item.name.clone()).collect()
}

/// Members go with their class.
fn lost(items: &[Item], survives: &dyn Fn(&str) -> bool) -> Vec<String> {
    let of_item = |item: &Item| match survives(&item.name) {
        true => lost(&item.members, survives),
        false => vec![item.name.clone()],
    };
    items.iter().filter(is_listed).flat_map(of_item).collect()
}
