//! What a learner hands in. It is read into memory, so nothing is unpacked before all of it has been vetted.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::text::title;

const MAX_FILES: usize = 1000;
/// Counts folders and clutter too.
const MAX_ENTRIES: usize = 50_000;
/// What systems and tools leave among a person's files.
const CLUTTER: &str = "__MACOSX .DS_Store Thumbs.db desktop.ini .git __pycache__ .pytest_cache .mypy_cache .venv venv \
                       node_modules .idea .vscode";

/// Regular files only, without a wrapping folder or what a system or tool left among them.
#[derive(Debug, Default)]
pub struct Submission {
    pub files: BTreeMap<RelPath, Vec<u8>>,
}

impl Submission {
    /// Of a zip as it is, and of all the files unpacked.
    pub const MAX_BYTES: usize = 20 << 20;

    /// A folder, a zip or a single file.
    pub fn from_path(path: &Path) -> Result<Self> {
        let unreadable = |cause| refusal(format!("cannot read {}: {cause}", path.display()));
        match std::fs::metadata(path).map_err(unreadable)? {
            found if found.is_dir() => return Self::from_folder(path),
            found if !found.is_file() => return Err(refusal(format!("{} is no regular file", path.display()))),
            _ => {}
        }
        let bytes = read_within(File::open(path).map_err(unreadable)?, Self::MAX_BYTES, "the file")?;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match extension.as_str() {
            _ if extension == "zip" || bytes.starts_with(b"PK\x03\x04") => Self::from_zip(&bytes),
            "tar" | "gz" | "tgz" | "xz" | "7z" | "rar" => {
                Err(refusal(format!("a .{extension} archive cannot be read")))
            }
            _ => Self::from_files(vec![(path.file_name().unwrap_or_default().to_string_lossy().into_owned(), bytes)]),
        }
    }

    pub fn from_zip(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause| refusal(format!("the zip cannot be read: {cause}"));
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))
            .map_err(|_| refusal("the zip cannot be read: it is cut short, or no zip at all".to_owned()))?;
        if archive.len() > MAX_ENTRIES {
            return Err(refusal(format!("the zip has more than {MAX_ENTRIES} entries")));
        }
        let mut submission = Self::default();
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(damaged)?;
            let name = entry.name().map_err(damaged)?.into_owned();
            let is_root = name.chars().all(|character| matches!(character, '/' | '\\')) || name == "./";
            let Some(path) = (!is_root).then(|| wanted(&name)).transpose()?.flatten() else { continue };
            if entry.is_symlink() {
                return Err(link_refusal(&path));
            }
            if entry.encrypted() {
                return Err(refusal(format!("{path} is protected by a password")));
            }
            if !name.ends_with(['/', '\\']) {
                submission.add(path, archive.by_index(index).map_err(damaged)?)?;
            }
        }
        submission.unwrapped()
    }

    pub fn from_files(files: Vec<(String, Vec<u8>)>) -> Result<Self> {
        let mut submission = Self::default();
        for (name, bytes) in files {
            wanted(&name)?.map(|path| submission.add(path, bytes.as_slice())).transpose()?;
        }
        submission.unwrapped()
    }

    fn from_folder(root: &Path) -> Result<Self> {
        let mut submission = Self::default();
        let mut walk = ignore::WalkBuilder::new(root);
        walk.standard_filters(false).filter_entry(|entry| !is_clutter(&entry.file_name().to_string_lossy()));
        for (count, entry) in walk.build().enumerate().skip(1) {
            let entry = entry.map_err(|cause| refusal(format!("the folder cannot be read: {cause}")))?;
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path()).to_string_lossy();
            let Some(path) = wanted(&name)? else { continue };
            if count > MAX_ENTRIES {
                return Err(refusal(format!("the folder has more than {MAX_ENTRIES} entries")));
            } else if entry.path_is_symlink() {
                return Err(link_refusal(&path));
            } else if entry.file_type().is_some_and(|kind| kind.is_file()) {
                let file = File::open(entry.path()).map_err(|cause| refusal(format!("cannot read {path}: {cause}")))?;
                submission.add(path, file)?;
            }
        }
        submission.unwrapped()
    }

    fn add(&mut self, path: RelPath, content: impl Read) -> Result<()> {
        if self.files.len() >= MAX_FILES {
            return Err(refusal(format!("there are more than {MAX_FILES} files")));
        }
        if self.files.keys().any(|other| *other == path || other.inside(&path).or(path.inside(other)).is_some()) {
            return Err(refusal(format!("the name {path} clashes with another entry's")));
        }
        let room = Self::MAX_BYTES - self.files.values().map(Vec::len).sum::<usize>();
        let bytes = read_within(content, room, path.as_str())?;
        self.files.insert(path, bytes);
        Ok(())
    }

    fn unwrapped(self) -> Result<Self> {
        let first = self.files.keys().next().ok_or_else(|| refusal("there are no files in it".to_owned()))?;
        let holds_all = |folder: &RelPath| self.files.keys().all(|path| path.inside(folder).is_some());
        let Some(wrapper) = first.ancestors().find(holds_all) else {
            return Ok(self);
        };
        let lifted = |path: &RelPath| RelPath::parse(path.inside(&wrapper).unwrap_or_default()).map_err(refusal);
        let files = self.files.into_iter().map(|(path, bytes)| Ok((lifted(&path)?, bytes))).collect::<Result<_>>()?;
        Ok(Self { files })
    }
}

/// `None` for clutter. macOS stores accents apart from their letters, so they are joined again.
fn wanted(name: &str) -> Result<Option<RelPath>> {
    let name: String = name.replace('\\', "/").nfc().collect();
    if name.starts_with('/') || name.get(1..3) == Some(":/") || name.split('/').any(|part| part.trim() == "..") {
        return Err(refusal(format!("the entry {:?} leaves the folder", title(&name, 200))));
    }
    if name.split('/').any(is_clutter) { Ok(None) } else { RelPath::parse(&name).map(Some).map_err(refusal) }
}

fn is_clutter(name: &str) -> bool {
    name.starts_with("._")
        || name.starts_with("~$")
        || name == "Icon\r"
        || CLUTTER.split(' ').any(|known| known == name)
}

/// A zip can lie about its sizes, so only the bytes that come count.
fn read_within(content: impl Read, room: usize, name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = content.take(room as u64 + 1).read_to_end(&mut bytes);
    match read.map_err(|cause| refusal(format!("cannot read {name}: {cause}")))? {
        count if count > room => Err(refusal(format!("{name} takes it past {} MiB", Submission::MAX_BYTES >> 20))),
        _ => Ok(bytes),
    }
}

fn link_refusal(path: &RelPath) -> Error {
    refusal(format!("{path} is a link"))
}

fn refusal(why: String) -> Error {
    Error::usage(format!("the work is refused: {why}")).hint("hand in a folder or a zip with just your source files")
}

#[cfg(test)]
mod tests;
