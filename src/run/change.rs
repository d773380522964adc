//! Changes to files, as snapshots and journals record them.

use std::collections::{BTreeMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::path::RelPath;

/// The hash that names some content in the snapshot store.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct BlobId(pub String);

/// What stands at a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    File {
        blob: BlobId,
        mode: u32,
    },
    Link {
        target: BlobId,
    },
    Folder {
        mode: u32,
    },
    /// Large, ignored or unreadable. Its content is backed up only when it is about to change.
    Unsaved(FileVersion),
}

/// Tells one content of a file from another without reading it. A move leaves it the same.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct FileVersion {
    pub size: u64,
    pub modified: i64,
    pub nanos: i64,
    pub inode: u64,
    pub mode: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Change {
    pub path: RelPath,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

/// Saved before the workspace is written, so that a crash at any instant can be rolled back.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Journal {
    pub changes: Vec<Change>,
    /// `changes` and what checks wrote beside them, once a check has.
    pub with_checks: Option<Vec<Change>>,
    /// The times to give back to files that only checks wrote.
    #[serde(default)]
    pub times: BTreeMap<RelPath, SystemTime>,
    /// A process made some of the changes, so the user may have saved the same files while it ran.
    pub uncertain: bool,
    /// It runs the user's own commands on the user's own code, so all that they write is their output.
    #[serde(default)]
    pub is_baseline: bool,
    /// Set while a process runs whose writes are not known yet.
    pub running: Option<Running>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Running {
    pub tree_before: BlobId,
    pub is_check: bool,
    #[serde(default)]
    pub is_traced: bool,
}

impl Journal {
    /// All that a rollback takes back.
    pub fn writes(&self) -> &[Change] {
        self.with_checks.as_deref().unwrap_or(&self.changes)
    }
}

/// The copies that were made for the user before files were overwritten.
#[derive(Debug, Default)]
pub struct Copies {
    /// Each holds what someone other than the run wrote.
    pub kept: Vec<PathBuf>,
    pub replaced: Option<Replaced>,
}

/// Copies of files that a process had written, in case the user saved one of them at the same time.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Replaced {
    pub folder: PathBuf,
    /// Without the outputs of the check.
    pub files: Vec<RelPath>,
}

impl Replaced {
    pub fn notice(&self) -> Option<String> {
        let files = Some(crate::text::listed(&self.files)).filter(|files| !files.is_empty())?;
        Some(format!("Copies of what was replaced ({files}) are in {}", self.folder.display()))
    }
}

impl FileVersion {
    pub fn of(file: &Metadata) -> Self {
        Self {
            size: file.len(),
            modified: file.mtime(),
            nanos: file.mtime_nsec(),
            inode: file.ino(),
            mode: file.mode() & 0o7777,
        }
    }

    /// The same whatever the mode.
    pub fn name(&self) -> String {
        format!("{}-{}-{}.{}", self.inode, self.size, self.modified, self.nanos)
    }

    pub fn has_size_and_time_of(&self, file: &Metadata) -> bool {
        file.is_file() && (self.size, self.modified, self.nanos) == (file.len(), file.mtime(), file.mtime_nsec())
    }
}

impl Entry {
    pub fn blob(&self) -> Option<&BlobId> {
        match self {
            Entry::File { blob, .. } | Entry::Link { target: blob } => Some(blob),
            Entry::Folder { .. } | Entry::Unsaved { .. } => None,
        }
    }

    pub fn unsaved(&self) -> Option<&FileVersion> {
        if let Entry::Unsaved(version) = self { Some(version) } else { None }
    }

    /// Its content's name in the snapshot store or among the backups.
    pub fn content_name(&self) -> Option<String> {
        self.blob().map(|blob| blob.0.clone()).or_else(|| self.unsaved().map(FileVersion::name))
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Entry::Folder { .. })
    }
}

impl Change {
    pub fn name(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "new",
            (_, None) => "deleted",
            _ => "changed",
        }
    }

    pub fn reversed(&self) -> Change {
        Change { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    pub fn is_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(Entry::is_folder)
    }

    /// Whether what stood at the path is gone, even if a folder has taken its place.
    pub fn removes(&self) -> bool {
        self.after
            .as_ref()
            .is_none_or(|after| after.is_folder() && self.before.as_ref().is_some_and(|it| !it.is_folder()))
    }

    pub fn entries<'a>(changes: impl IntoIterator<Item = &'a Change>) -> impl Iterator<Item = &'a Entry> {
        changes.into_iter().flat_map(|change| change.before.iter().chain(&change.after))
    }

    pub fn files(changes: &[Change]) -> impl Iterator<Item = &RelPath> {
        changes.iter().filter(|change| !change.is_folder()).map(|change| &change.path)
    }

    /// The files whose content is gone because a removed file's has taken its place.
    pub fn moved_over(changes: &[Change]) -> impl Iterator<Item = &RelPath> {
        let files = || changes.iter().filter(|change| !change.is_folder());
        let left: HashSet<_> = files().filter(|change| change.removes()).flat_map(|change| &change.before).collect();
        let arrived: HashSet<_> = files().flat_map(|change| &change.after).collect();
        files().filter_map(move |Change { path, before, after }| {
            (left.contains(after.as_ref()?) && !arrived.contains(before.as_ref()?)).then_some(path)
        })
    }

    /// The net effect of changes made one after another, in path order.
    pub fn combine<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Change> {
        let mut net = BTreeMap::<&RelPath, Change>::new();
        for change in changes {
            net.entry(&change.path).or_insert_with(|| change.clone()).after = change.after.clone();
        }
        net.into_values().filter(|change| change.before != change.after).collect()
    }
}
