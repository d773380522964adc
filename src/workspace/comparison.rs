//! Two versions of files, for a review. Git only names and hands over objects, so no driver or filter runs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::git::Git;
use super::{MAX_TEXT_BYTES, Repository, Workspace};
use crate::edit::TextFile;
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::run::{Change, Entry};
use crate::text::title;

const RAW: [&str; 6] = ["--raw", "-r", "-z", "--relative", "--no-renames", "--ignore-submodules"];

pub struct Comparison {
    pub path: RelPath,
    pub before: Version,
    pub after: Version,
}

pub enum Version {
    Absent,
    OnDisk,
    Saved(Entry),
    Object(String),
}

impl Comparison {
    pub fn whole(path: RelPath) -> Self {
        Self { path, before: Version::Absent, after: Version::OnDisk }
    }

    pub fn of(Change { path, before, after }: Change) -> Self {
        let version = |entry: Option<Entry>| entry.map_or(Version::Absent, Version::Saved);
        Self { path, before: version(before), after: version(after) }
    }
}

impl Workspace {
    /// `None` where it is not text, or too large.
    pub fn text_in(&self, path: &RelPath, version: &Version) -> Result<Option<String>> {
        match version {
            Version::Absent => Ok(Some(String::new())),
            Version::Saved(entry) => self.text_of(Some(entry)),
            Version::OnDisk => {
                // A link could lead to a secret file.
                let file = path.on_disk(&self.root);
                Ok(file.canonicalize().ok().filter(|real| *real == file).and_then(|_| self.text(path)))
            }
            Version::Object(id) => {
                let size = Git::new(&self.root, &["cat-file", "-s", id]).line()?;
                if !size.parse().is_ok_and(|size: u64| size <= MAX_TEXT_BYTES) {
                    return Ok(None);
                }
                let bytes = Git::new(&self.root, &["cat-file", "blob", id]).bytes_from(&[])?;
                Ok(TextFile::decode(&bytes).map(|file| file.text))
            }
        }
    }

    /// What may differ from the last commit, untracked files included. Nothing, outside a repository.
    pub fn uncommitted(&self) -> Result<Vec<Comparison>> {
        let Ok(repository) = Repository::around(&self.root) else { return Ok(Vec::new()) };
        let head = repository.resolve("HEAD").map_or_else(|| self.empty_tree(), Ok)?;
        let listing = self.without_filters(self.raw("diff-index")).arg(head).arg("--").bytes_from(&[])?;
        let mut changed = comparisons(&listing);
        for file in changed.iter_mut().filter(|file| !matches!(file.after, Version::Absent)) {
            file.after = Version::OnDisk;
        }
        let others = Git::new(&self.root, &["ls-files", "-z", "--others", "--exclude-standard"]).bytes_from(&[])?;
        let is_built =
            |path: &RelPath| path.ancestors().any(|folder| super::listing::is_rebuildable(&folder.on_disk(&self.root)));
        let untracked = others.split(|&byte| byte == 0).filter_map(path_of);
        changed.extend(untracked.filter(|path| !is_built(path)).map(Comparison::whole));
        Ok(changed)
    }

    /// What one commit changed, or for `A..B`, what B changed since it parted from A.
    pub fn changed_in(&self, range: &str) -> Result<Vec<Comparison>> {
        let repository = Repository::around(&self.root)
            .map_err(|error| error.hint("leave out the range to review the files as they are"))?;
        let commit = |name: &str| {
            let found = repository.resolve(if name.is_empty() { "HEAD" } else { name });
            found.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())).ok_or_else(|| {
                Error::usage(format!("{:?} names no commit", title(name, 100)))
                    .hint("give one revision, or a range such as main..HEAD")
            })
        };
        let (base, tip) = match range.split_once("...").or(range.split_once("..")) {
            Some((from, to)) => {
                let (from, to) = (commit(from)?, commit(to)?);
                (Git::new(&self.root, &["merge-base", &from, &to]).line().unwrap_or(from), to)
            }
            None => {
                let tip = commit(range)?;
                (repository.resolve(&format!("{tip}^")).map_or_else(|| self.empty_tree(), Ok)?, tip)
            }
        };
        Ok(comparisons(&self.raw("diff-tree").arg(base).arg(tip).arg("--").bytes_from(&[])?))
    }

    fn raw(&self, command: &str) -> Git {
        RAW.iter().fold(Git::new(&self.root, &[command]), Git::arg)
    }

    fn empty_tree(&self) -> Result<String> {
        Git::new(&self.root, &["hash-object", "-t", "tree", "--stdin"]).line()
    }

    /// Git would run a clean filter on a file whose time stamp is too close to the index's.
    fn without_filters(&self, git: Git) -> Git {
        let query = ["config", "-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process|required)$"];
        let keys = Git::new(&self.root, &query).line().unwrap_or_default();
        keys.split_terminator('\0').enumerate().fold(git, |git, (at, key)| {
            git.env(&format!("GIT_CONFIG_KEY_{at}"), key)
                .env(&format!("GIT_CONFIG_VALUE_{at}"), "")
                .env("GIT_CONFIG_COUNT", (at + 1).to_string())
        })
    }
}

/// Reads pairs of `:MODE MODE ID ID STATUS` and a path.
fn comparisons(listing: &[u8]) -> Vec<Comparison> {
    let version = |mode: &str, id: &str| {
        if mode.ends_with("000000") { Version::Absent } else { Version::Object(id.to_owned()) }
    };
    let fields: Vec<&[u8]> = listing.split(|&byte| byte == 0).collect();
    let comparison = |[record, path]: &[&[u8]; 2]| {
        let words: Vec<&str> = std::str::from_utf8(record).ok()?.split(' ').collect();
        let [old_mode, new_mode, old, new, _] = words[..] else { return None };
        Some(Comparison { path: path_of(path)?, before: version(old_mode, old), after: version(new_mode, new) })
    };
    fields.as_chunks().0.iter().filter_map(comparison).collect()
}

fn path_of(bytes: &[u8]) -> Option<RelPath> {
    RelPath::below(Path::new(""), Path::new(OsStr::from_bytes(bytes)))
}
