//! A copy of one `.git` in the state folder, brought up to date by comparing stamps.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{copy, parts, replace, save};
use crate::error::{IoContext, Result};
use crate::path::RelPath;

/// A hard link shares a write in place with the original, so only objects this large get one.
const MIN_LINKED_BYTES: u64 = 16 << 20;
/// A file written this recently could be written again without its stamp changing.
const SETTLING_SECONDS: i64 = 2;
const RECORD: &str = "record.json";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Content {
    Folder,
    File {
        size: u64,
        stamp: Option<String>,
    },
    Link {
        target: Vec<u8>,
    },
    /// A socket, a pipe, or a file that cannot be read.
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub content: Content,
    pub mode: u32,
    pub owner: (u32, u32),
}

pub type Items = BTreeMap<RelPath, Item>;

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub items: Items,
    /// Git folders found wrecked. Stored, since half a restore would hide the signs.
    pub wrecked: BTreeSet<RelPath>,
}

pub struct Mirror<'a> {
    pub root: &'a Path,
    pub repository: &'a RelPath,
    pub folder: PathBuf,
    pub record: Record,
}

impl Item {
    pub fn is_folder(&self) -> bool {
        self.content == Content::Folder
    }

    pub fn is_file(&self) -> bool {
        matches!(self.content, Content::File { .. })
    }

    fn of(path: &Path, found: &Metadata) -> Self {
        let content = if found.is_dir() {
            Content::Folder
        } else if found.is_file() {
            let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed());
            let stamp = (now - found.ctime() > SETTLING_SECONDS)
                .then(|| format!("{} {}.{} {}", found.ino(), found.ctime(), found.ctime_nsec(), found.mtime()));
            Content::File { size: found.len(), stamp }
        } else {
            path.read_link()
                .map_or(Content::Other, |target| Content::Link { target: target.into_os_string().into_vec() })
        };
        Self { content, mode: found.mode() & 0o7777, owner: (found.uid(), found.gid()) }
    }
}

impl<'a> Mirror<'a> {
    pub fn open(root: &'a Path, mirrors: &Path, repository: &'a RelPath) -> Self {
        let folder = mirrors.join(flat_name(repository));
        let record = fs::read(folder.join(RECORD)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        Self { root, repository, folder, record: record.unwrap_or_default() }
    }

    pub fn copy_of(&self, path: &RelPath) -> PathBuf {
        self.folder.join(flat_name(path))
    }

    pub fn save(&self) -> Result<()> {
        save(&self.folder.join(RECORD), &self.record)
    }

    pub fn update(&mut self) -> Result<()> {
        let mut items = self.walk(false);
        for (path, item) in &mut items {
            let Content::File { size, .. } = item.content else { continue };
            if self.holds(path, item) {
                continue;
            }
            let may_link = size >= MIN_LINKED_BYTES && parts::is_object(path.as_str());
            match replace(&self.copy_of(path), |scratch| duplicate(&path.on_disk(self.root), scratch, may_link)) {
                Err(cause) if matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {
                    item.content = Content::Other;
                }
                copied => copied.cannot(format_args!("keep a copy of {path}"))?,
            }
        }
        let record = Record { items, wrecked: BTreeSet::new() };
        if record == self.record {
            return Ok(());
        }
        let earlier = std::mem::replace(&mut self.record, record);
        self.save()?;
        for gone in earlier.items.keys().filter(|path| !self.record.items.contains_key(path)) {
            let _ = fs::remove_file(self.copy_of(gone));
        }
        Ok(())
    }

    /// Whether `now`, which stands at `path`, has the recorded content.
    pub fn holds(&self, path: &RelPath, now: &Item) -> bool {
        match (self.record.items.get(path).map(|item| &item.content), &now.content) {
            (Some(Content::File { size, stamp }), Content::File { size: size_now, stamp: stamp_now }) => {
                size == size_now
                    && ((stamp.is_some() && stamp == stamp_now)
                        || have_same_bytes(&self.copy_of(path), &path.on_disk(self.root)).unwrap_or(false))
            }
            (recorded, now) => recorded == Some(now),
        }
    }

    /// Follows no link. With `unlock`, folders are first made usable; the result has their modes as found.
    pub fn walk(&self, unlock: bool) -> Items {
        let top = self.repository.on_disk(self.root);
        let is_direct = top.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent));
        let (mut items, mut pending) = (Items::new(), Vec::from_iter(is_direct.then_some(top)));
        while let Some(on_disk) = pending.pop() {
            let (Some(path), Ok(found)) = (RelPath::below(self.root, &on_disk), on_disk.symlink_metadata()) else {
                continue;
            };
            if found.is_dir() {
                if unlock && found.mode() & 0o700 != 0o700 {
                    let _ = fs::set_permissions(&on_disk, Permissions::from_mode(found.mode() | 0o700));
                }
                pending.extend(fs::read_dir(&on_disk).into_iter().flatten().flatten().map(|child| child.path()));
            } else if parts::is_transient(&path) {
                continue;
            }
            items.insert(path, Item::of(&on_disk, &found));
        }
        items
    }
}

fn flat_name(path: &RelPath) -> String {
    blake3::hash(path.as_str().as_bytes()).to_hex()[..32].to_owned()
}

fn duplicate(from: &Path, to: &Path, may_link: bool) -> io::Result<()> {
    if may_link && fs::hard_link(from, to).is_ok() { Ok(()) } else { copy(from, to, 0o600) }
}

fn have_same_bytes(one: &Path, other: &Path) -> io::Result<bool> {
    let (one, other) = (File::open(one)?, File::open(other)?);
    let identity = |file: &File| file.metadata().map(|found| (found.dev(), found.ino()));
    let hash = |file: &File| blake3::Hasher::new().update_reader(file).map(|hasher| hasher.finalize());
    Ok(identity(&one)? == identity(&other)? || hash(&one)? == hash(&other)?)
}
