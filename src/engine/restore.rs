//! Takes back what a journal records, touching only those paths.

use std::path::{Path, PathBuf};

use super::Engine;
use crate::config::Settings;
use crate::error::Result;
use crate::events::Event;
use crate::gate::{Protection, TextChange};
use crate::run::{Change, Run, Status};
use crate::store::Store;
use crate::workspace::Workspace;

pub(super) struct Restorer<'a> {
    pub workspace: &'a Workspace,
    pub settings: &'a Settings,
}

impl Engine<'_> {
    pub(super) fn restorer(&self) -> Restorer<'_> {
        Restorer { workspace: &self.workspace, settings: &self.settings }
    }

    pub(super) fn restore_open_attempt(&self) -> Result<()> {
        let run = self.state();
        if run.journal.is_none() {
            return Ok(());
        }
        let kept = self.restorer().roll_back(&run)?;
        self.commit(kept_warnings(&kept), |run| {
            run.journal = None;
            run.kept.extend(kept);
        })
    }
}

impl Restorer<'_> {
    /// Puts right what the runs of `origin` left in this folder when they were killed, and says what it did.
    pub fn recover(&self, store: &Store, origin: &Path) -> Result<Vec<String>> {
        let mut told: Vec<String> =
            repository_warning(&self.workspace.restore_repositories(true)?).into_iter().collect();
        for mut run in store.cut_short(origin)? {
            let mut kept = Vec::new();
            if run.root() == self.workspace.root() {
                kept = self.roll_back(&run)?;
                run.journal = None;
            }
            run.kept.extend(kept.iter().cloned());
            if run.status == Status::Running {
                (run.status, run.reason) = (Status::Paused, Some("it was cut short".to_owned()));
            }
            store.save(&run, &kept_warnings(&kept))?;
            told.extend(kept_messages(&kept));
        }
        Ok(told)
    }

    /// Safe to repeat, should it be cut short itself.
    pub fn roll_back(&self, run: &Run) -> Result<Vec<PathBuf>> {
        let Some(journal) = &run.journal else { return Ok(Vec::new()) };
        let mut unknown = Vec::new();
        if let Some(running) = &journal.running {
            unknown = self.workspace.load_tree(&running.tree_before)?.changes_to(&self.workspace.snapshot()?);
            unknown = if running.is_check { self.harm_by_check(run, &unknown)? } else { unknown };
        }
        let changes = Change::combine(journal.changes.iter().chain(&unknown));
        self.take_back(&run.id, &changes, journal.uncertain || !unknown.is_empty())
    }

    /// Reverts `changes`, and returns the copies kept of what might have been the user's.
    pub fn take_back(&self, run: &str, changes: &[Change], uncertain: bool) -> Result<Vec<PathBuf>> {
        let reversal = self.workspace.reversal([changes])?;
        let is_full = self.workspace.is_full();
        let kept = self.workspace.keep_copies(run, reversal.at_risk(uncertain || is_full))?;
        self.workspace
            .apply(&reversal.changes)
            .or_else(|error| if is_full { self.workspace.apply_in_place(&reversal.changes) } else { Err(error) })?;
        Ok(kept)
    }

    /// The part of a check's writes that cannot stand: protected files changed, and any file deleted.
    pub fn harm_by_check(&self, run: &Run, writes: &[Change]) -> Result<Vec<Change>> {
        let protection = Protection::new(run, self.settings)?;
        let mut harm = Vec::new();
        for change in writes.iter().filter(|change| run.baseline.is_some() && !run.check_outputs.contains(&change.path))
        {
            if change.after.is_none()
                || (!change.is_folder() && protection.objection(&TextChange::load(self.workspace, change)?).is_some())
            {
                harm.push(change.clone());
            }
        }
        Ok(harm)
    }
}

pub(super) fn repository_warning(restored: &[String]) -> Option<String> {
    let paths = crate::text::title(&restored.join(", "), 300);
    (!restored.is_empty())
        .then(|| format!("the repository is protected, but changed while a command ran; restored: {paths}"))
}

fn kept_messages(kept: &[PathBuf]) -> impl Iterator<Item = String> {
    const MOST: usize = 20;
    let message = |copy: &PathBuf| {
        format!("a file was overwritten that may have held your work; a copy is at {}", copy.display())
    };
    kept.iter().take(MOST).map(message)
}

pub(super) fn kept_warnings(kept: &[PathBuf]) -> Vec<Event> {
    kept_messages(kept).map(|message| Event::Warning { message }).collect()
}
