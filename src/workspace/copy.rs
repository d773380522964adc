//! The private copies in which isolated runs work.

use std::path::{Path, PathBuf};

use super::Workspace;

const COPIES: &str = "copies";

impl Workspace {
    pub fn place_for_copy(&self, name: &str) -> PathBuf {
        self.state.join(COPIES).join(name).join("work")
    }

    /// The copy shares this workspace's snapshot store, so that its diffs outlive it.
    pub fn into_copy(self, root: &Path, name: &str) -> Self {
        let state = self.state.join(COPIES).join(name);
        let (tracked, enclosing) = Default::default();
        Self { root: root.to_owned(), state, is_copy: true, tracked, enclosing, ..self }
    }

    pub fn discard_if_copy(&self) {
        if self.is_copy {
            let _ = std::fs::remove_dir_all(&self.state);
        }
    }

    pub fn discard_copies(&self, is_needed: impl Fn(&str) -> bool) {
        let copies = std::fs::read_dir(self.state.join(COPIES)).into_iter().flatten().flatten();
        for copy in copies.filter(|copy| !is_needed(&copy.file_name().to_string_lossy())) {
            let _ = std::fs::remove_dir_all(copy.path());
        }
    }
}
