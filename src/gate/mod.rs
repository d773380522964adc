//! Judges a change by its diff, so that an edit through the shell counts like any other.

mod check;
mod citations;
mod marks;
mod mutants;
mod parsers;
mod protection;
mod quality;
mod scripts;
mod smoke;
mod syntax;
mod vanishing;

pub use check::{cannot_start, failed_to_download, lacks_network, never_started};
pub use citations::Citations;
pub use marks::Marks;
pub use mutants::{Mutant, mutants};
pub use parsers::parser_for;
pub use protection::{Protection, Stance, source_of_test, test_settings, with_old_tests, without_new_code};
pub use quality::{Layer, Tool, lies_in, new_findings, quality_tools, stands_without_the_code};
pub use scripts::{deciding_scripts, scripts};
pub use smoke::{Observations, SmokeTest, smoke_test_for};
pub use syntax::Revision;
pub use vanishing::{removals, undeclared_loss, unmet};

use crate::edit::new_placeholder;
use crate::error::Result;
use crate::path::RelPath;
use crate::run::{Change, Entry};
use crate::secrets::{MARKER, Marker, Mask, Secrets, added_keys};
use crate::workspace::Workspace;

/// A change with its text. A side is empty where there is no file, and `None` where it is not text.
pub struct TextChange<'c> {
    pub change: &'c Change,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl<'c> TextChange<'c> {
    pub fn load(workspace: &Workspace, change: &'c Change) -> Result<Self> {
        Ok(Self {
            change,
            before: workspace.text_of(change.before.as_ref())?,
            after: workspace.text_of(change.after.as_ref())?,
        })
    }

    fn path(&self) -> &RelPath {
        &self.change.path
    }

    pub fn sides(&self) -> (&str, &str) {
        (self.before.as_deref().unwrap_or_default(), self.after.as_deref().unwrap_or_default())
    }

    /// Then no name, call or type has changed.
    pub fn changes_only_digits(&self) -> bool {
        let without_digits = |text| crate::text::pattern!(r"(?-u)\b[0-9]+\b").replace_all(text, "0");
        self.before
            .as_deref()
            .zip(self.after.as_deref())
            .is_some_and(|(old, new)| without_digits(old) == without_digits(new))
    }
}

pub struct Guards<'a> {
    pub workspace: &'a Workspace,
    pub protection: &'a Protection,
    pub secrets: &'a Secrets,
    /// The change is a command's, which may have written a whole file from memory. An edit says what it removes.
    pub by_command: bool,
}

impl Guards<'_> {
    /// The first reason to refuse the changes, cheapest guard first.
    pub fn objection(&self, changes: &[Change]) -> Result<Option<String>> {
        let files =
            changes.iter().filter(|change| !change.is_folder()).map(|change| TextChange::load(self.workspace, change));
        let files: Vec<TextChange> = files.collect::<Result<_>>()?;
        let of_file =
            |file: &TextChange| self.protection.objection(file).or_else(|| self.content_objection(file, &files));
        Ok(files.iter().find_map(of_file))
    }

    fn content_objection(&self, file: &TextChange, all: &[TextChange]) -> Option<String> {
        let (path, (before, after)) = (file.path(), file.sides());
        let was_moved =
            all.iter().any(|other| other.change.before == file.change.after && other.change.after.is_none());
        if matches!(file.change.after, Some(Entry::Link { .. }))
            && self.workspace.exists(path)
            && self.leads_outside(path)
        {
            Some(format!("{path} is a link that leads outside the workspace"))
        } else if was_moved {
            None
        } else if self.adds_secret(before, after) {
            Some(format!("the change puts a secret into {path}; read it from the environment instead"))
        } else if self.adds_mask(before, after) {
            Some(format!(
                "{MARKER} stands for a secret that you are not shown, and cannot be written into {path}; \
                 leave the lines that hold it as they are, or read the value from the environment"
            ))
        } else {
            let placeholder = self.by_command.then(|| new_placeholder(path, before, after)).flatten();
            placeholder
                .map(|line| format!("the comment `{line}` in {path} stands where code vanished, like a placeholder"))
        }
    }

    fn adds_secret(&self, before: &str, after: &str) -> bool {
        self.secrets.added(before, after) || !self.workspace.tracked_sources_have(added_keys(before, after))
    }

    /// The marker is also ordinary text, as in a program that scrubs logs.
    fn adds_mask(&self, before: &str, after: &str) -> bool {
        let is_projects_own = || {
            before.contains(MARKER)
                || self.secrets.added_marker("", &self.protection.request) == Some(Marker::Unclear)
                || self.workspace.tracked_sources_have(vec![Mask::anywhere(MARKER)])
        };
        match self.secrets.added_marker(before, after) {
            None | Some(Marker::Original) => false,
            // Where a secret has gone and a marker has come, the one has replaced the other.
            Some(Marker::Unclear) => self.secrets.count_in(after) < self.secrets.count_in(before) || !is_projects_own(),
            Some(Marker::Copied) => true,
        }
    }

    fn leads_outside(&self, link: &RelPath) -> bool {
        link.on_disk(self.workspace.root()).canonicalize().is_ok_and(|real| !real.starts_with(self.workspace.root()))
    }
}
