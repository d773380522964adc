//! Commits a run's changes to a branch, and makes private copies. HEAD, the index and the config stay as they are.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Workspace;
use super::git::Git;
use crate::edit::merge;
use crate::error::{Error, IoContext, Result};
use crate::path::RelPath;
use crate::run::{Change, Entry};

const FILE_MODE: &str = "100644";
const SCRIPT_MODE: &str = "100755";
const REMOVED_MODE: &str = "0";
const LINK_MODE: &str = "120000";
pub const COMMIT_HOOKS: [&str; 4] = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"];

/// The repository that a workspace lies in.
pub struct Repository {
    pub(super) top: PathBuf,
    /// The workspace's path below `top`.
    pub(super) prefix: PathBuf,
}

pub struct Commit {
    /// `None` where nothing was left to commit.
    pub id: Option<String>,
    /// Files whose change cannot be told apart from the user's uncommitted work.
    pub left_out: Vec<RelPath>,
    /// Ignored and secret files.
    pub private: Vec<RelPath>,
    /// Files of submodules and other nested repositories.
    pub nested: Vec<RelPath>,
}

/// A file in a git tree.
struct Staged {
    mode: String,
    id: String,
}

impl Repository {
    pub fn around(root: &Path) -> Result<Self> {
        super::git_version()?;
        let top = Git::new(root, &["rev-parse", "--show-toplevel"]).line().map_err(|cause| {
            Error::usage(format!("{} is not in a git repository that can be used ({cause})", root.display()))
                .hint("run `git init` there, or leave out --commit and --isolate")
        })?;
        let top = Path::new(&top).canonicalize().cannot("find the repository")?;
        Ok(Self { prefix: root.strip_prefix(&top).unwrap_or(Path::new("")).to_owned(), top })
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Git {
        Git::new(&self.top, arguments)
    }

    /// The commit that a name stands for.
    pub fn resolve(&self, name: &str) -> Option<String> {
        self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")]).line().ok()
    }

    /// A path in the repository's own folder, such as `objects`.
    pub fn own_path(&self, name: &str) -> Result<PathBuf> {
        Ok(self.top.join(self.git(&["rev-parse", "--git-path", name]).line()?))
    }

    /// Checks `commit` out in the folder `copy`, and returns where the workspace lies in it.
    /// A copy that is there already keeps what was installed in it.
    pub fn copy_to(&self, copy: &Path, commit: &str) -> Result<PathBuf> {
        const INSTALLED: [&str; 4] = ["-e.venv", "-evenv", "-enode_modules", "-etarget"];
        let check_out =
            || Git::new(copy, &["--git-dir=.git", "checkout", "--quiet", "--force", "--detach", commit]).line();
        let clean = |_| Git::new(copy, &[&["--git-dir=.git", "clean", "-fdq"], &INSTALLED[..]].concat()).line();
        if !copy.is_dir() || check_out().and_then(clean).is_err() {
            let _ = std::fs::remove_dir_all(copy);
            copy.parent().map(crate::store::create_private_folder).transpose()?;
            self.git(&["clone", "--quiet", "--shared", "--no-checkout", "--template=", "."]).arg(copy).line()?;
            check_out()?;
        }
        let root: PathBuf = copy.components().chain(self.prefix.components()).collect();
        std::fs::create_dir_all(&root).cannot("create the private copy")?;
        Ok(root)
    }

    /// Moves the branch from `old` to `new`; `None` stands for no branch.
    pub fn move_branch(&self, branch: &str, old: Option<&str>, new: Option<&str>) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        // Only this run writes the branch, so a lock on it is left from a crash.
        let _ = std::fs::remove_file(self.own_path(&format!("{name}.lock"))?);
        let old = old.unwrap_or_default();
        match new {
            Some(new) => self.git(&["update-ref", &name, new, old]).line().map(drop),
            None => self.git(&["update-ref", "-d", &name, old]).line().map(drop),
        }
    }

    pub fn is_checked_out(&self, branch: &str) -> bool {
        let listing = self.git(&["worktree", "list", "--porcelain"]).line().unwrap_or_default();
        listing.lines().any(|line| line.strip_prefix("branch refs/heads/") == Some(branch))
    }

    /// Those of `hooks` that git would run.
    pub fn active_hooks(&self, hooks: &[&'static str]) -> Vec<&'static str> {
        // The last value is the one by which `Git` turns hooks off.
        let values = self.git(&["config", "--path", "--get-all", "core.hooksPath"]).line().unwrap_or_default();
        let named = values.lines().rev().nth(1).map(PathBuf::from);
        let usual = || Some(Path::new(&self.git(&["rev-parse", "--git-common-dir"]).line().ok()?).join("hooks"));
        let Some(folder) = named.or_else(usual).map(|folder| self.top.join(folder)) else { return Vec::new() };
        let is_active = |hook: &&str| folder.join(hook).metadata().is_ok_and(|file| file.mode() & 0o111 != 0);
        hooks.iter().copied().filter(is_active).collect()
    }

    /// Their paths from the top.
    fn submodules(&self) -> Vec<PathBuf> {
        let query = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        let listing = self.top.join(".gitmodules").is_file().then(|| self.git(&query).line().ok()).flatten();
        listing.unwrap_or_default().split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1.into())).collect()
    }

    pub fn commit(&self, from: &Workspace, parent: Option<&str>, changes: &[Change], message: &str) -> Result<Commit> {
        let ignored = from.ignored(&changes.iter().map(|change| change.path.as_str()).collect::<Vec<_>>());
        // One that is not checked out has no `.git`.
        let submodules = self.submodules();
        let is_nested = |path: &RelPath| {
            path.ancestors().any(|folder| from.exists(&folder.join(".git")))
                || submodules.iter().any(|folder| path.on_disk(&self.prefix).starts_with(folder))
        };
        let is_private = |change: &Change| {
            ignored.iter().any(|name| name == change.path.as_str())
                || is_nested(&change.path)
                || from.is_secret_change(change)
        };
        let mut files: Vec<&Change> = changes.iter().filter(|change| !change.is_folder()).collect();
        // Deletions come first, since the other end of a move follows their fate.
        files.sort_by_key(|change| is_file(&change.after));
        let (mut updates, mut left_out, mut uncommitted) = (Vec::new(), Vec::new(), Vec::new());
        for change in files {
            let path = change.path.on_disk(&self.prefix);
            let committed = parent.map(|parent| self.staged(parent, &path)).transpose()?.flatten();
            let staged = if is_private(change) {
                uncommitted.push(&change.before);
                continue;
            } else if !is_file(&change.after) {
                if !self.holds(from, &path, &change.before, committed.as_ref())? {
                    uncommitted.push(&change.before);
                }
                let Some(old) = committed else { continue };
                Some(Staged { mode: REMOVED_MODE.to_owned(), ..old })
            } else if uncommitted.contains(&&change.after) {
                None
            } else {
                self.apply(from, &path, change, committed.as_ref())?
            };
            match staged {
                Some(Staged { mode, id }) => {
                    updates.extend([format!("{mode} {id}\t").as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat());
                }
                None => left_out.push(change.path.clone()),
            }
        }
        let id = (!updates.is_empty()).then(|| self.write_commit(parent, &updates, message)).transpose()?;
        let private = changes.iter().filter(|change| !change.is_folder() && is_private(change));
        let (nested, private) = private.map(|change| change.path.clone()).partition(is_nested);
        Ok(Commit { id, left_out, private, nested })
    }

    fn staged(&self, commit: &str, path: &Path) -> Result<Option<Staged>> {
        let listing = self.git(&["--literal-pathspecs", "ls-tree", "-z", commit, "--"]).arg(path).line()?;
        Ok(match listing.split([' ', '\t']).collect::<Vec<_>>()[..] {
            [mode, "blob", id, ..] => Some(Staged { mode: mode.to_owned(), id: id.to_owned() }),
            _ => None,
        })
    }

    /// Whether `entry` is what was committed, with nothing of the user's on top.
    fn holds(&self, from: &Workspace, path: &Path, entry: &Option<Entry>, committed: Option<&Staged>) -> Result<bool> {
        let (Some(committed), Some(content)) = (committed, from.content_of(entry.as_ref())?) else { return Ok(false) };
        Ok(self.blob(&committed.id)? == content || self.store(&content, Some(path))? == committed.id)
    }

    /// The committed file with just this change made to it.
    fn apply(&self, from: &Workspace, path: &Path, change: &Change, old: Option<&Staged>) -> Result<Option<Staged>> {
        let Some(after) = from.content_of(change.after.as_ref())? else { return Ok(None) };
        let filter = (mode_of(&change.after) != LINK_MODE).then_some(path);
        let id = match (from.content_of(change.before.as_ref())?, old) {
            (None, _) => self.store(&after, filter)?,
            (Some(_), None) => return Ok(None),
            (Some(before), Some(old)) => {
                let committed = self.blob(&old.id)?;
                let cleaned = |content| self.blob(&self.store(content, filter)?);
                let merged = match merge(&before, &after, &committed) {
                    _ if before == committed => Some(after),
                    Some(merged) => Some(merged),
                    None => match (cleaned(&before)?, cleaned(&after)?) {
                        (before, after) if before == committed => Some(after),
                        (before, after) => merge(&before, &after, &committed),
                    },
                };
                let Some(merged) = merged else { return Ok(None) };
                self.store(&merged, None)?
            }
        };
        let kept_mode = old.filter(|_| mode_of(&change.before) == mode_of(&change.after)).map(|old| old.mode.as_str());
        Ok(Some(Staged { mode: kept_mode.unwrap_or(mode_of(&change.after)).to_owned(), id }))
    }

    fn blob(&self, id: &str) -> Result<Vec<u8>> {
        self.git(&["cat-file", "blob", id]).bytes_from(&[])
    }

    /// With a path, the content goes through that path's line-end conversion and filters.
    fn store(&self, content: &[u8], path: Option<&Path>) -> Result<String> {
        let hash = self.git(&["hash-object", "-w", "--stdin"]);
        path.into_iter().fold(hash, |hash, path| hash.arg("--path").arg(path)).line_from(content)
    }

    fn write_commit(&self, parent: Option<&str>, updates: &[u8], message: &str) -> Result<String> {
        let folder = tempfile::tempdir().cannot("create a temporary folder")?;
        let private = |arguments: &[&str]| self.git(arguments).env("GIT_INDEX_FILE", folder.path().join("index"));
        private(&["read-tree", parent.unwrap_or("--empty")]).line()?;
        private(&["update-index", "-z", "--replace", "--index-info"]).line_from(updates)?;
        self.commit_tree(&private(&["write-tree"]).line()?, parent.as_slice(), message)
    }

    /// Unsigned, and on no branch.
    pub fn commit_tree(&self, tree: &str, parents: &[&str], message: &str) -> Result<String> {
        let mut commit = self.git(&["commit-tree", "--no-gpg-sign", tree]);
        for role in ["AUTHOR", "COMMITTER"] {
            if self.git(&["-c", "user.useConfigOnly=true", "var", &format!("GIT_{role}_IDENT")]).line().is_err() {
                commit = commit.env(&format!("GIT_{role}_NAME"), "Loopwright");
                commit = commit.env(&format!("GIT_{role}_EMAIL"), "loopwright@localhost");
            }
        }
        parents.iter().fold(commit, |commit, parent| commit.arg("-p").arg(parent)).line_from(message.as_bytes())
    }
}

fn is_file(entry: &Option<Entry>) -> bool {
    entry.as_ref().is_some_and(|entry| !entry.is_folder())
}

pub(super) fn mode_of(entry: &Option<Entry>) -> &'static str {
    match entry {
        Some(Entry::Link { .. }) => LINK_MODE,
        Some(Entry::File { mode, .. }) if mode & 0o100 != 0 => SCRIPT_MODE,
        _ => FILE_MODE,
    }
}
