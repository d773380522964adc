//! The files and definitions that a run's tasks have removed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Run;
use crate::path::RelPath;
use crate::text::{clip, listed};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Removals {
    pub files: Vec<RelPath>,
    /// By the file, which remains, that held them.
    pub definitions: BTreeMap<RelPath, Vec<String>>,
}

impl Run {
    /// A sentence for each task that has removed something.
    pub fn removals(&self) -> Vec<String> {
        let sentences = self.landed().into_iter().filter_map(|state| {
            let Removals { files, definitions } = &state.removed;
            let mut parts = Vec::from_iter((!files.is_empty()).then(|| listed(files)));
            parts.extend(definitions.iter().map(|(path, names)| format!("{} from {path}", listed(names))));
            (!parts.is_empty()).then(|| format!("Task {} removed {}", state.task.id, clip(&parts.join("; "), 2000)))
        });
        sentences.collect()
    }

    pub fn remark_on_lifted(&self) -> Option<String> {
        let changes = self.changes();
        let files = listed(super::Change::files(&changes).filter(|path| self.lifted.contains(path)));
        (!files.is_empty()).then(|| format!("Changed with your permission, as tests or protected files: {files}"))
    }
}
