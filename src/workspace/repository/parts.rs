//! What the paths in a `.git` are for.

use std::collections::BTreeSet;
use std::fs;

use super::mirror::{Items, Mirror};
use crate::path::RelPath;
use crate::text::pattern;
use crate::workspace::write::SCRATCH_NAME;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// Named by its content, so a new one does no harm.
    Object,
    /// What everyday use of git changes: refs, logs, the index.
    History,
    /// What can make git run a program or look elsewhere.
    Setting,
}

pub fn is_object(path: &str) -> bool {
    pattern!(r"(?:^|/)objects/(?:[0-9a-f]{2}/(?:[0-9a-f]{2}/)?[0-9a-f]{38,}|pack/[^/]+-[0-9a-f]{40,}\.[a-z]+)$")
        .is_match(path)
}

/// Belongs to a git that is running. A lock that was put back would block the repository.
pub fn is_transient(path: &RelPath) -> bool {
    path.extension() == "lock"
        || path.name() == SCRATCH_NAME
        || pattern!(r"/objects/(?:(?:[0-9a-f]{2}|pack)/)?\.?tmp[_-][^/]*$").is_match(path.as_str())
}

impl Mirror<'_> {
    /// The git folder that `path` belongs to, which may be a submodule's or a worktree's, and the path within it.
    fn locate<'p>(&self, path: &'p RelPath) -> (RelPath, &'p str) {
        let (mut folder, mut rest) = (self.repository.clone(), path.inside(self.repository).unwrap_or_default());
        while rest.starts_with("modules/") || rest.starts_with("worktrees/") {
            // A submodule's name may hold slashes.
            let mut splits = rest.match_indices('/').skip(1).map(|(at, _)| (folder.join(&rest[..at]), &rest[at + 1..]));
            let Some(inner) = splits.find(|(inner, _)| self.record.items.contains_key(&inner.join("HEAD"))) else {
                break;
            };
            (folder, rest) = inner;
        }
        (folder, rest)
    }

    pub fn part_of(&self, path: &RelPath) -> Part {
        let rest = self.locate(path).1;
        let was_folder = self.record.items.get(self.repository).is_some_and(|top| top.is_folder());
        match rest.split('/').next().unwrap_or_default() {
            _ if !was_folder => Part::Setting,
            "objects" | "lfs" | "modules" if is_object(rest) => Part::Object,
            "objects" if rest.ends_with("alternates") => Part::Setting,
            "info" if rest == "info/refs" => Part::History,
            "" | "hooks" | "info" | "config" | "config.worktree" | "commondir" | "gitdir" | "remotes" | "branches"
            | "modules" => Part::Setting,
            _ => Part::History,
        }
    }

    pub fn is_in_wreck(&self, path: &RelPath) -> bool {
        self.record.wrecked.contains(self.repository) || self.record.wrecked.contains(&self.locate(path).0)
    }

    /// The git folders that no everyday use of git would leave as they are `now`.
    pub fn wrecks(&self, now: &Items) -> BTreeSet<RelPath> {
        let heads = self.record.items.keys().filter(|path| path.name() == "HEAD").map(|path| self.locate(path));
        heads
            .filter(|(folder, rest)| *rest == "HEAD" && self.is_wrecked(folder, now))
            .map(|(folder, _)| folder)
            .collect()
    }

    fn is_wrecked(&self, folder: &RelPath, now: &Items) -> bool {
        let before = &self.record.items;
        let text = |items: &Items, name: &str, file: &dyn Fn(&RelPath) -> std::path::PathBuf| {
            let path = folder.join(name);
            items.get(&path).filter(|item| item.is_file()).and_then(|_| fs::read_to_string(file(&path)).ok())
        };
        let old = |name: &str| text(before, name, &|path| self.copy_of(path));
        let new = |name: &str| text(now, name, &|path| path.on_disk(self.root));
        let Some(head) = new("HEAD").filter(|head| is_ref(head)) else { return true };
        let resolves = |read: &dyn Fn(&str) -> Option<String>, branch: &str| match read(branch) {
            Some(loose) => is_ref(&loose),
            None => read("packed-refs").is_some_and(|packed| packed.contains(&format!(" {branch}\n"))),
        };
        let lost_branch =
            head.trim().strip_prefix("ref: ").is_some_and(|branch| resolves(&old, branch) && !resolves(&new, branch));
        let lost_folder = ["refs", "objects"].map(|name| folder.join(name)).iter().any(|path| {
            before.contains_key(path) && !now.contains_key(path) && before.contains_key(&folder.join("objects"))
        });
        // `git gc` may also remove every object, but it leaves a pack.
        let store = folder.join("objects");
        let is_stored = |path: &&RelPath| path.inside(&store).is_some() && is_object(path.as_str());
        let lost_objects = before.keys().any(|path| is_stored(&path))
            && !now.keys().filter(is_stored).any(|path| before.contains_key(path) || path.extension() == "pack");
        lost_branch || lost_folder || lost_objects
    }
}

fn is_ref(text: &str) -> bool {
    pattern!(r"^(?:ref: refs/\S+|[0-9a-f]{40,64})\s*$").is_match(text)
}
