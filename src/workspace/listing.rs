//! The files that a model may be told about.

use std::path::{Path, PathBuf};

use super::Workspace;
use crate::path::RelPath;

const DOTENV_DEPTH: usize = 4;

impl Workspace {
    /// Regular files, sorted, without those that are ignored, secret or rebuildable.
    pub fn files(&self) -> Vec<RelPath> {
        files_and_folders(&self.root).0
    }

    /// `.env` files near the top, which are usually ignored ones.
    pub fn dotenv_files(&self) -> Vec<RelPath> {
        let mut walker = ignore::WalkBuilder::new(&self.root);
        walker.standard_filters(false).max_depth(Some(DOTENV_DEPTH)).filter_entry(is_worth_entering);
        walker
            .build()
            .flatten()
            .filter_map(|entry| RelPath::below(&self.root, entry.path()))
            .filter(RelPath::is_dotenv)
            .collect()
    }
}

/// The files as `Workspace::files` gives them, and the folders that were searched for them.
pub fn files_and_folders(root: &Path) -> (Vec<RelPath>, Vec<PathBuf>) {
    let mut walker = ignore::WalkBuilder::new(root);
    // A workspace is often a folder that the repository around it ignores as a whole.
    walker.hidden(false).parents(false).require_git(false).git_global(false);
    let (mut files, mut folders) = (Vec::new(), Vec::new());
    for entry in walker.filter_entry(is_worth_entering).build().flatten() {
        match entry.file_type() {
            Some(kind) if kind.is_dir() => folders.push(entry.into_path()),
            Some(kind) if kind.is_file() => {
                files.extend(RelPath::below(root, entry.path()).filter(|path| !path.is_secret()))
            }
            _ => {}
        }
    }
    files.sort();
    (files, folders)
}

fn is_worth_entering(entry: &ignore::DirEntry) -> bool {
    entry.file_name() != ".git" && (entry.depth() == 0 || !is_rebuildable(entry.path()))
}

/// Folders that a tool fills, and can fill again.
pub(super) fn is_rebuildable(folder: &Path) -> bool {
    match folder.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
        "node_modules" | "__pycache__" | ".pytest_cache" | ".mypy_cache" | ".ruff_cache" | ".tox" | ".nox"
        | ".gradle" | ".next" => folder.is_dir(),
        "target" => {
            ["Cargo.toml", "pom.xml"].iter().any(|manifest| folder.with_file_name(manifest).exists())
                || folder.join("CACHEDIR.TAG").exists()
        }
        ".venv" | "venv" | "env" | ".env" => folder.join("pyvenv.cfg").exists(),
        _ => false,
    }
}
