//! The only way to a user's files. Nothing is overwritten before its content is in a snapshot or backed up.

mod blobs;
mod branch;
mod clone;
mod comparison;
mod copy;
mod diff;
mod git;
mod history;
mod ignoring;
mod kept;
mod listing;
mod lock;
mod merge;
mod patch;
mod remote;
mod repository;
mod reversal;
mod secret_files;
mod snapshot;
mod space;
mod stage;
mod surroundings;
mod tracing;
mod tree;
mod write;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use blobs::content_id;
pub use branch::{COMMIT_HOOKS, Repository};
pub use comparison::{Comparison, Version};
pub use git::git_version;
pub use listing::files_and_folders;
pub use lock::WorkspaceLock;
pub use merge::{MERGE_HOOKS, TrialMerge};
pub use remote::Remote;
pub use reversal::Reversal;
pub use secret_files::{is_secret_file, is_secret_on_disk};
pub use snapshot::stamp;
pub use stage::FileEdit;
pub use tree::Tree;

use crate::backups::Backups;
use crate::config::{SnapshotConfig, globs};
use crate::edit::TextFile;
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::run::{BlobId, Entry};

/// Larger files are not read as text: not for prompts, edits or diffs.
pub const MAX_TEXT_BYTES: u64 = 2 << 20;

pub struct Workspace {
    root: PathBuf,
    /// This workspace's part of the state folder.
    state: PathBuf,
    /// The user's own folder, where `root` is a private copy of it.
    origin: PathBuf,
    is_copy: bool,
    blobs: blobs::Blobs,
    backups: Backups,
    max_file_bytes: u64,
    excluded: globset::GlobSet,
    tracked: OnceLock<Vec<String>>,
    enclosing: OnceLock<surroundings::Enclosing>,
}

impl Workspace {
    /// `root` must be canonical.
    pub fn open(root: &Path, state_folder: &Path, config: &SnapshotConfig) -> Result<Self> {
        if state_folder.starts_with(root) {
            return Err(Error::usage(format!(
                "the state folder {} lies inside the workspace {}",
                state_folder.display(),
                root.display()
            ))
            .hint("choose a narrower --workspace, or set LOOPWRIGHT_HOME to a folder outside it"));
        }
        let state = state_of(root, state_folder);
        Ok(Self {
            root: root.to_owned(),
            blobs: blobs::Blobs::open(&state.join("snapshots.db"))?,
            backups: Backups(state.join("backups")),
            state,
            origin: root.to_owned(),
            is_copy: false,
            max_file_bytes: u64::from(config.max_file_mb.min(500)) << 20,
            excluded: globs(&config.exclude)?,
            tracked: OnceLock::new(),
            enclosing: OnceLock::new(),
        })
    }

    pub fn origin(&self) -> &Path {
        &self.origin
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn backups(&self) -> &Backups {
        &self.backups
    }

    /// Whether it is a file over the limit of snapshots.
    pub fn is_large(&self, entry: &Entry) -> bool {
        entry.unsaved().is_some_and(|version| version.size > self.max_file_bytes)
    }

    /// A file of this workspace's in the state folder.
    pub fn state_file(&self, name: &str) -> PathBuf {
        self.state.join(name)
    }

    /// Like `state_file`, but a private copy shares it with its origin.
    pub fn project_file(&self, name: &str) -> PathBuf {
        self.backups.0.with_file_name(name)
    }

    /// The real path that a write to `given` would reach. The error is the reason for refusing it.
    pub fn resolve(&self, given: &str) -> Result<RelPath, String> {
        self.follow_links(&self.parse(given)?)
    }

    /// Like `resolve`, but a link at the end is meant itself, as for a move.
    pub fn resolve_itself(&self, given: &str) -> Result<RelPath, String> {
        let path = self.parse(given)?;
        match path.parent() {
            Some(parent) => Ok(self.follow_links(&parent)?.join(path.name())),
            None => Ok(path),
        }
    }

    fn parse(&self, given: &str) -> Result<RelPath, String> {
        let inside = Path::new(given).strip_prefix(&self.root).ok().and_then(Path::to_str);
        let path = RelPath::parse(inside.unwrap_or(given)).or_else(|why| self.file_at_end_of(given).ok_or(why))?;
        if path.is_in_git() { Err(format!("the path {path} is refused: .git is protected")) } else { Ok(path) }
    }

    /// The one file in which a made-up absolute path ends. A path in a folder that exists means that folder.
    fn file_at_end_of(&self, given: &str) -> Option<RelPath> {
        let folder = Path::new(given).parent().filter(|folder| folder.has_root())?;
        let whole = RelPath::parse(given.trim_start_matches('/')).ok()?;
        let is_made_up = !Path::new(given).exists() && (folder.parent().is_none() || !folder.exists());
        let starts = std::iter::once(0).chain(whole.as_str().match_indices('/').map(|(at, _)| at + 1));
        let mut ends = starts
            .filter_map(|start| RelPath::parse(&whole.as_str()[start..]).ok())
            .filter(|end| is_made_up && end.on_disk(&self.root).is_file());
        ends.next().filter(|_| ends.next().is_none())
    }

    fn follow_links(&self, path: &RelPath) -> Result<RelPath, String> {
        let wanted = path.on_disk(&self.root);
        let existing = wanted.ancestors().find(|above| above.symlink_metadata().is_ok()).unwrap_or(&self.root);
        let rest = wanted.strip_prefix(existing).unwrap_or(Path::new(""));
        let real = existing.canonicalize().ok().and_then(|real| {
            RelPath::below(&self.root, &real.components().chain(rest.components()).collect::<PathBuf>())
        });
        real.filter(|real| !real.is_in_git()).ok_or_else(|| {
            format!("the path {path} is refused: it goes through a link that is broken or leads outside the workspace")
        })
    }

    pub fn exists(&self, path: &RelPath) -> bool {
        path.on_disk(&self.root).symlink_metadata().is_ok()
    }

    pub fn modified(&self, path: &RelPath) -> Option<std::time::SystemTime> {
        path.on_disk(&self.root).symlink_metadata().ok()?.modified().ok()
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        path.on_disk(&self.root).is_dir()
    }

    /// The content of a regular file of at most `MAX_TEXT_BYTES` that really lies in the workspace.
    pub fn read(&self, path: &RelPath) -> Option<Vec<u8>> {
        let file = path.on_disk(&self.root).canonicalize().ok().filter(|real| real.starts_with(&self.root))?;
        file.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_TEXT_BYTES)?;
        std::fs::read(file).ok()
    }

    /// A regular file in the workspace that is too large for `read`, and its size.
    pub fn open_large(&self, path: &RelPath) -> Option<(std::fs::File, u64)> {
        let file = path.on_disk(&self.root);
        let size = file.metadata().ok().filter(|found| found.is_file() && found.len() > MAX_TEXT_BYTES)?.len();
        let real = file.canonicalize().ok().filter(|real| real.starts_with(&self.root))?;
        Some((std::fs::File::open(real).ok()?, size))
    }

    pub fn text(&self, path: &RelPath) -> Option<String> {
        Some(TextFile::decode(&self.read(path)?)?.text)
    }

    /// Puts each into the snapshots.
    pub fn save_contents(&self, contents: &[&[u8]]) -> Result<Vec<BlobId>> {
        if contents.is_empty() {
            return Ok(Vec::new());
        }
        self.blobs.batch(|batch| contents.iter().map(|content| batch.put(content)).collect())
    }

    pub fn content(&self, blob: &BlobId) -> Result<Vec<u8>> {
        self.blobs.get(blob)
    }

    pub fn content_of(&self, entry: Option<&Entry>) -> Result<Option<Vec<u8>>> {
        entry.and_then(Entry::blob).map(|blob| self.blobs.get(blob)).transpose()
    }

    /// The text that an entry stands for: empty if there is none, and `None` if it is not text.
    pub fn text_of(&self, entry: Option<&Entry>) -> Result<Option<String>> {
        Ok(match entry {
            None | Some(Entry::Folder { .. }) => Some(String::new()),
            Some(Entry::Unsaved { .. }) => None,
            Some(Entry::File { blob, .. } | Entry::Link { target: blob }) => Some(self.blobs.get(blob)?)
                .filter(|bytes| bytes.len() as u64 <= MAX_TEXT_BYTES)
                .and_then(|bytes| Some(TextFile::decode(&bytes)?.text)),
        })
    }
}

fn state_of(root: &Path, state_folder: &Path) -> PathBuf {
    state_folder.join("workspaces").join(&blake3::hash(root.as_os_str().as_encoded_bytes()).to_hex()[..16])
}

impl Workspace {
    /// Refuses paths that leave the workspace, and clears those that name no single file.
    pub fn settle_paths(&self, plan: &mut crate::checklist::Checklist) -> Result<(), String> {
        for task in &mut plan.tasks {
            task.file_path = task.named_file().map(str::to_owned);
            if let Some(path) = task.file_path.take() {
                let refused = |why| format!("task {}: {why}", task.id);
                self.resolve(&path).map_err(refused)?;
                task.file_path = Some(self.resolve_itself(&path).map_err(refused)?.to_string());
            }
        }
        Ok(())
    }
}
