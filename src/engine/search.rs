//! Searches the workspace, within a run or outside one.

use super::Engine;
use crate::config::{Settings, state_folder};
use crate::context::{Hit, Index};
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::store::create_private_folder;
use crate::workspace::Workspace;

/// Takes no lock and calls no model, so it works while a run does.
pub fn search(settings: &Settings, query: &str) -> Result<Vec<Hit>> {
    let (root, state) = (settings.workspace_root()?, state_folder()?);
    if !root.exists() {
        return Err(Error::usage(format!("the workspace {} does not exist", root.display()))
            .hint("name the folder to search with --workspace"));
    }
    create_private_folder(&state)?;
    let workspace = Workspace::open(&root, &state.canonicalize().unwrap_or(state), &settings.config.snapshots)?;
    Index::of(&workspace).rank(&workspace, &workspace.files(), query)
}

impl Engine<'_> {
    pub(super) fn rank(&self, files: &[RelPath], query: &str) -> Result<Vec<Hit>> {
        self.index.rank(&self.workspace, files, query)
    }
}
