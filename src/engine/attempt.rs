//! A transaction on the workspace. Its journal is saved before each write, and whatever is not
//! committed is restored: at once, or by the next run after a crash.

use std::time::Duration;

use super::Engine;
use crate::error::Result;
use crate::events::Event;
use crate::path::RelPath;
use crate::run::{Change, Journal, Run, Running};
use crate::sandbox::{Job, Outcome};
use crate::workspace::Tree;

/// While a command ran for longer than this, the user may well have saved a file.
const HUMAN_REACTION: Duration = Duration::from_millis(400);
const MAX_SHIELDED_PATHS: usize = 500;

pub(super) struct Attempt<'e> {
    engine: &'e Engine<'e>,
    journal: Journal,
}

impl<'e> Engine<'e> {
    pub(super) fn transaction<T>(&'e self, work: impl FnOnce(&mut Attempt) -> Result<T>) -> Result<T> {
        let result = work(&mut Attempt { engine: self, journal: Journal::default() });
        let restored = self.restore_open_attempt();
        result.and_then(|value| restored.map(|()| value))
    }
}

impl Attempt<'_> {
    pub fn changes(&self) -> Vec<Change> {
        self.journal.changes.clone()
    }

    pub fn is_uncertain(&self) -> bool {
        self.journal.uncertain
    }

    pub fn write(&mut self, changes: &[Change]) -> Result<()> {
        self.record(changes)?;
        self.engine.workspace.apply(changes)
    }

    /// Runs a command whose writes are part of this attempt.
    pub fn command(&mut self, script: &str) -> Result<Outcome> {
        let (outcome, changes) = self.watch(script, false)?;
        self.journal.uncertain |= outcome.elapsed > HUMAN_REACTION;
        self.record(&changes)?;
        self.engine.stop_if_cancelled()?;
        Ok(outcome)
    }

    /// Runs a check. What it writes is no part of the attempt; the second value tells what that was.
    pub fn check(&mut self, script: &str) -> Result<(Outcome, Vec<Change>)> {
        self.watch(script, true)
    }

    /// Ends the watch on a check, once its harm is undone.
    pub fn end_check(&mut self) -> Result<()> {
        self.record(&[])?;
        self.engine.stop_if_cancelled()
    }

    pub fn commit(&mut self, events: Vec<Event>, change: impl FnOnce(&mut Run)) -> Result<()> {
        self.engine.commit(events, |run| {
            run.journal = None;
            change(run);
        })
    }

    fn record(&mut self, changes: &[Change]) -> Result<()> {
        self.journal.changes = Change::combine(self.journal.changes.iter().chain(changes));
        self.journal.running = None;
        self.save()
    }

    fn save(&self) -> Result<()> {
        self.engine.commit(Vec::new(), |run| run.journal = Some(self.journal.clone()))
    }

    fn watch(&mut self, script: &str, is_check: bool) -> Result<(Outcome, Vec<Change>)> {
        let (engine, workspace) = (self.engine, &self.engine.workspace);
        let before = workspace.snapshot()?;
        self.journal.running = Some(Running { tree_before: workspace.save_tree(&before)?, is_check });
        self.save()?;
        let mut outcome = engine.sandbox.run(&self.job(script, is_check, &before)?, &engine.cancel)?;
        outcome.output =
            engine.secrets.redact(&outcome.output).replace(&format!("{}/", workspace.root().display()), "");
        Ok((outcome, before.changes_to(&workspace.snapshot()?)))
    }

    /// A check is the project's own, and may need its `.env` or rebuild a large file.
    fn job<'s>(&self, script: &'s str, is_check: bool, tree: &Tree) -> Result<Job<'s>> {
        let unsaved: Vec<&RelPath> = tree.unsaved().filter(|_| !is_check).collect();
        if !unsaved.is_empty() {
            let names: Vec<&str> = unsaved.iter().take(10).map(|path| path.as_str()).collect();
            self.engine.warn(format!(
                "too large for a snapshot or excluded from it, and so read-only where the sandbox can do that: {}",
                names.join(", ")
            ))?;
        }
        let secret = tree
            .entries
            .iter()
            .filter(|(path, entry)| !is_check && path.is_secret() && matches!(entry, crate::run::Entry::File { .. }));
        let on_disk = |paths: &mut dyn Iterator<Item = &RelPath>| {
            paths.take(MAX_SHIELDED_PATHS).map(|path| path.on_disk(self.engine.workspace.root())).collect()
        };
        Ok(Job {
            script,
            is_check,
            read_only: on_disk(&mut tree.repositories.iter().chain(unsaved)),
            hidden: on_disk(&mut secret.map(|(path, _)| path)),
            ..Job::default()
        })
    }
}
