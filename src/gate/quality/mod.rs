//! The formatter, linter and type-checker layers: which commands to run, and what in their output is new.

mod findings;
mod table;
#[cfg(test)]
mod tests;
mod tsconfig;

use std::path::Path;

pub use findings::{lies_in, new_findings, stands_without_the_code};
use serde::{Deserialize, Serialize};

use crate::path::RelPath;
use crate::workspace::Workspace;

const FILES: &str = "{files}";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Format,
    Lint,
    Types,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub layer: Layer,
    pub command: String,
    /// Empty for any file.
    pub extensions: Vec<String>,
}

/// In layer order. A configured command replaces the detected ones of its layer; an empty one turns it off.
pub fn quality_tools(
    workspace: &Workspace,
    format: Option<&str>,
    lint: Option<&str>,
    types: Option<&str>,
) -> Vec<Tool> {
    let project = table::Project::new(workspace);
    let of_layer = |(layer, configured): (Layer, Option<&str>)| match configured.map(str::trim) {
        None => project.tools(layer),
        Some("") => Vec::new(),
        Some(command) => vec![Tool { layer, command: command.to_owned(), extensions: Vec::new() }],
    };
    [(Layer::Format, format), (Layer::Lint, lint), (Layer::Types, types)].into_iter().flat_map(of_layer).collect()
}

impl Tool {
    pub fn takes_files(&self) -> bool {
        self.command.contains(FILES)
    }

    /// `None` if no changed file concerns the tool. If it takes files, they must exist.
    pub fn script(&self, changed: &[RelPath]) -> Option<String> {
        let covers = |path: &&RelPath| {
            self.extensions.is_empty() || self.extensions.iter().any(|extension| extension == path.extension())
        };
        // After `./`, no name reads as an option. One that is not UTF-8 cannot stand in a script.
        let quoted = |path: &RelPath| Some(shell_words::quote(path.on_disk(Path::new(".")).to_str()?).into_owned());
        let files: Vec<String> = changed.iter().filter(covers).filter_map(quoted).collect();
        // Quotes around the placeholder would undo those around the names.
        let command = self.command.replace(&format!("\"{FILES}\""), FILES).replace(&format!("'{FILES}'"), FILES);
        (!files.is_empty()).then(|| command.replace(FILES, &files.join(" ")))
    }
}
