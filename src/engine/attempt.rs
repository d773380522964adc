//! A transaction on the workspace. Its journal is saved before each write, and whatever is not
//! committed is restored: at once, or by the next run after a crash.

use std::collections::BTreeSet;
use std::time::Duration;

use parking_lot::MutexGuard;

use super::Engine;
use super::restore::kept_warnings;
use super::shell::Shell;
use crate::error::{IoContext, Result};
use crate::events::Event;
use crate::path::RelPath;
use crate::run::{Change, Entry, Journal, Run, Running};
use crate::sandbox::{Job, Outcome};
use crate::workspace::Tree;

/// While a command ran for longer than this, the user may well have saved a file.
pub(super) const HUMAN_REACTION: Duration = Duration::from_millis(400);

pub(super) struct Attempt<'e> {
    engine: &'e Engine<'e>,
    journal: Journal,
    /// The workspace after the last command or check.
    pub last_tree: Tree,
    /// Taken before the first write, so that attempts which only read can overlap.
    landing: Option<MutexGuard<'e, ()>>,
}

impl<'e> Engine<'e> {
    pub(super) fn transaction<T>(&'e self, work: impl FnOnce(&mut Attempt) -> Result<T>) -> Result<T> {
        let mut attempt =
            Attempt { engine: self, journal: Journal::default(), last_tree: Tree::default(), landing: None };
        let result = work(&mut attempt);
        let restored = if attempt.landing.is_some() { self.restore_open_attempt() } else { Ok(()) };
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

    /// From here on no other attempt writes.
    pub fn hold(&mut self) {
        self.landing.get_or_insert_with(|| self.engine.landing.lock());
    }

    pub fn release_if_unchanged(&mut self) -> Result<()> {
        if self.landing.is_some() && self.journal.changes.is_empty() {
            self.commit(Vec::new(), |_| {})?;
            self.landing = None;
        }
        Ok(())
    }

    /// Makes changes again that were restored. False if their files have moved on.
    pub fn redo(&mut self, changes: &[Change]) -> Result<bool> {
        self.hold();
        let redo = self.engine.workspace.reversal([&changes.iter().map(Change::reversed).collect::<Vec<_>>()[..]])?;
        if redo.conflicts.is_empty() {
            self.write(&redo.changes)?;
        }
        Ok(redo.conflicts.is_empty())
    }

    pub fn write(&mut self, changes: &[Change]) -> Result<()> {
        self.hold();
        self.record(changes)?;
        self.engine.workspace.apply(changes)
    }

    /// Runs a command whose writes are part of this attempt.
    pub fn command(&mut self, job: Job) -> Result<Outcome> {
        let (outcome, changes) = self.watch(job, false)?;
        self.journal.uncertain |= outcome.elapsed > HUMAN_REACTION;
        self.record(&changes)?;
        self.engine.stop_if_cancelled()?;
        Ok(outcome)
    }

    /// Runs one of the project's tools. Only its writes to `own` paths are part of this attempt.
    pub fn tool(&mut self, job: Job, own: impl Fn(&RelPath) -> bool) -> Result<Outcome> {
        let (outcome, writes) = self.watch(job, true)?;
        let (own, others): (Vec<Change>, _) = writes.into_iter().partition(|change| own(&change.path));
        self.undo_harm(&others)?;
        self.record(&own)?;
        self.engine.stop_if_cancelled()?;
        Ok(outcome)
    }

    /// Runs a check. What it writes is no part of the attempt. The second value is a protected file that it harmed.
    pub fn check(&mut self, script: &str) -> Result<(Outcome, Option<RelPath>)> {
        let (outcome, writes) = self.watch(Job { script, is_check: true, ..Job::default() }, true)?;
        let harmed = self.undo_harm(&writes)?;
        self.record(&[])?;
        self.engine.stop_if_cancelled()?;
        Ok((outcome, harmed))
    }

    /// Does `work` on the files as they were before this attempt.
    pub fn without_changes<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let workspace = &self.engine.workspace;
        // The journal stays as it is, since a rollback copes with either state of each file.
        let away = workspace.reversal([&self.journal.changes[..]])?;
        self.keep(&away.conflicts)?;
        workspace.apply(&away.changes)?;
        let value = work(self)?;
        let back = workspace.reversal([&away.changes[..]])?;
        self.keep(&back.conflicts)?;
        workspace.apply(&back.changes).map(|()| value)
    }

    /// Keeps copies of what `changes` will overwrite.
    pub fn keep(&self, changes: &[Change]) -> Result<()> {
        let kept = self.engine.workspace.keep_copies(&self.engine.run_id(), changes)?;
        if kept.is_empty() { Ok(()) } else { self.engine.commit(kept_warnings(&kept), |run| run.kept.extend(kept)) }
    }

    pub fn commit(&mut self, events: Vec<Event>, change: impl FnOnce(&mut Run)) -> Result<()> {
        self.hold();
        self.journal = Journal::default();
        self.engine.commit(events, |run| {
            run.journal = None;
            change(run);
        })
    }

    fn record(&mut self, changes: &[Change]) -> Result<()> {
        self.journal.changes = Change::combine(self.journal.changes.iter().chain(changes));
        let ended = self.journal.running.take();
        self.save()?;
        ended.inspect(|running| self.engine.workspace.discard_tree(&running.tree_before));
        Ok(())
    }

    fn save(&self) -> Result<()> {
        self.engine.commit(Vec::new(), |run| run.journal = Some(self.journal.clone()))
    }

    /// `is_check` tells a rollback after a crash to leave all but the harm that it did.
    fn watch(&mut self, job: Job, is_check: bool) -> Result<(Outcome, Vec<Change>)> {
        self.hold();
        let Engine { workspace, sandbox, secrets, cancel, .. } = self.engine;
        let before = workspace.snapshot()?;
        self.journal.running = Some(Running { tree_before: workspace.save_tree(&before)?, is_check });
        self.save()?;
        if !job.is_check {
            self.warn_of_unsaved(&before)?;
            workspace.reserve_space();
        }
        let outputs: Vec<RelPath> = self.engine.run.lock().check_writes.keys().filter(|_| is_check).cloned().collect();
        let times: Vec<_> = outputs.iter().map(|path| workspace.modified(path)).collect();
        let (mut outcome, warning) = Shell { workspace, sandbox, secrets, cancel }.run(job, &before)?;
        if !outcome.passed() && workspace.is_full() {
            workspace.release_space();
            return Err(std::io::ErrorKind::StorageFull.into()).cannot("finish a command, since the disk is full");
        }
        warning.map(|warning| self.engine.warn(warning)).transpose()?;
        outcome.output = outcome.output.replace(&format!("{}/", workspace.root().display()), "");
        let after = workspace.snapshot()?;
        let changes = before.changes_to(&after);
        if is_check {
            // An output that is written again with the same content is no change, but shows whose it is.
            let rewritten = outputs.iter().zip(times).filter(|(path, time)| workspace.modified(path) != *time);
            self.count_writes(rewritten.map(|(path, _)| path).chain(Change::files(&changes)).collect(), &after);
        }
        self.last_tree = after;
        Ok((outcome, changes))
    }

    /// The counts let a watch tell a check's output from the user's edits. They are saved with the journal.
    fn count_writes(&self, paths: BTreeSet<&RelPath>, tree: &Tree) {
        let mut run = self.engine.run.lock();
        for path in paths {
            let writes = run.check_writes.entry(path.clone()).or_default();
            (writes.count, writes.content) = (writes.count + 1, tree.entries.get(path).and_then(Entry::blob).cloned());
        }
    }

    fn warn_of_unsaved(&self, tree: &Tree) -> Result<()> {
        let names: Vec<&str> = tree.unsaved().take(10).map(RelPath::as_str).collect();
        if names.is_empty() {
            return Ok(());
        }
        self.engine.warn(format!(
            "too large for a snapshot or excluded from it, and so read-only where the sandbox can do that: {}",
            names.join(", ")
        ))
    }

    /// A check runs the model's code, so the guards apply to it too.
    fn undo_harm(&self, writes: &[Change]) -> Result<Option<RelPath>> {
        let (run, restorer) = (self.engine.state(), self.engine.restorer());
        let harm = restorer.harm_by_check(&run, writes)?;
        let mut kept = restorer.take_back(&run.id, &harm, true)?;
        // Other files stay as they are, since the user may have saved them meanwhile.
        let is_new_to_us = |change: &&Change| !run.check_outputs.contains(&change.path) && !harm.contains(change);
        let mut others: Vec<Change> = writes.iter().filter(is_new_to_us).cloned().collect();
        if run.baseline.is_some() {
            kept.extend(restorer.workspace.keep_copies(&run.id, &others)?);
            others.retain(|change| change.before.is_none());
        }
        if !kept.is_empty() || !others.is_empty() {
            self.engine.commit(kept_warnings(&kept), |run| {
                run.kept.extend(kept);
                run.check_outputs.extend(others.into_iter().map(|change| change.path));
            })?;
        }
        Ok(harm.into_iter().next().map(|change| change.path))
    }
}
