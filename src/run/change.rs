//! Changes to files, as snapshots and journals record them.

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
    /// Too large to copy, or unreadable: a change is noticed but cannot be restored.
    Unsaved {
        size: u64,
        modified: i64,
    },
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
    /// A command ran for long enough that some of the changes may be the user's.
    pub uncertain: bool,
    /// Set while a process runs whose writes are not known yet.
    pub running: Option<Running>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Running {
    pub tree_before: BlobId,
    pub is_check: bool,
}

impl Entry {
    pub fn blob(&self) -> Option<&BlobId> {
        match self {
            Entry::File { blob, .. } | Entry::Link { target: blob } => Some(blob),
            Entry::Folder { .. } | Entry::Unsaved { .. } => None,
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self, Entry::Folder { .. })
    }
}

impl Change {
    pub fn reversed(&self) -> Change {
        Change { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }

    pub fn is_folder(&self) -> bool {
        self.before.iter().chain(&self.after).all(Entry::is_folder)
    }

    pub fn files(changes: &[Change]) -> impl Iterator<Item = &RelPath> {
        changes.iter().filter(|change| !change.is_folder()).map(|change| &change.path)
    }

    /// The net effect of changes made one after another, in path order.
    pub fn combine<'a>(changes: impl IntoIterator<Item = &'a Change>) -> Vec<Change> {
        let mut net = std::collections::BTreeMap::<&RelPath, Change>::new();
        for change in changes {
            net.entry(&change.path).or_insert_with(|| change.clone()).after = change.after.clone();
        }
        net.into_values().filter(|change| change.before != change.after).collect()
    }
}
