//! A transaction on the workspace. Its journal is saved before each write, and whatever is not
//! committed is restored: at once, or by the next run after a crash.

use std::collections::{BTreeSet, HashMap, HashSet};

use parking_lot::MutexGuard;

use super::WorkArea;
use super::altered::Alteration;
use super::check_writes::{count_writes, is_output};
use super::installed::{Installed, Inventory, Rollback};
use super::restore::Restored;
use super::retention::contents_of;
use super::shell::Shell;
use crate::checklist::PathPattern;
use crate::engine::record::Log;
use crate::error::{Error, IoContext, Refusable, Result};
use crate::events::Event;
use crate::path::RelPath;
use crate::run::{Change, Copies, Entry, Journal, Run, Running};
use crate::sandbox::{Job, Outcome};
use crate::text::listed;
use crate::workspace::{FileEdit, Reversal, Tree};

/// A copy of this size is worth a word.
const NOTABLE_BYTES: u64 = 50 << 20;

pub struct Attempt<'e> {
    pub(super) area: &'e WorkArea<'e>,
    pub(super) journal: Journal,
    /// The workspace after the last command or check.
    pub last_tree: Tree,
    /// The paths that the worker has removed explicitly, or has declared that its commands remove.
    pub meant_removals: BTreeSet<RelPath>,
    /// Taken before the first write, so that attempts which only read can overlap.
    landing: Option<Landing<'e>>,
    /// The packages that its downloads have added or replaced.
    pub(super) installed: Vec<Installed>,
    /// The run's work is set aside, and comes back with the rollback.
    is_rewound: bool,
    /// The paths that a process wrote last. The user may have saved any of them while it ran.
    by_process: HashSet<RelPath>,
    pub(super) alteration: Alteration,
}

struct Landing<'e> {
    _lock: MutexGuard<'e, ()>,
    /// The backups that were there when the lock was taken.
    backups: HashSet<String>,
}

impl WorkArea<'_> {
    pub fn transaction<T, E: From<Error>>(&self, work: impl FnOnce(&mut Attempt) -> Result<T, E>) -> Result<T, E> {
        let mut attempt = Attempt {
            area: self,
            journal: Journal::default(),
            last_tree: Tree::default(),
            meant_removals: BTreeSet::new(),
            landing: None,
            installed: Vec::new(),
            is_rewound: false,
            by_process: HashSet::new(),
            alteration: Alteration::default(),
        };
        let result = work(&mut attempt);
        // A package that stays is no reason to leave the files as they are.
        let _ = attempt.uninstall_after(0);
        let restored = if attempt.landing.is_some() { self.restore_open_attempt() } else { Ok(()) };
        let restored = restored.map(|()| attempt.release());
        result.and_then(|value| Ok(restored.map(|()| value)?))
    }
}

fn removed_by(changes: &[Change]) -> impl Iterator<Item = &RelPath> {
    changes.iter().filter(|change| change.removes()).map(|change| &change.path).chain(Change::moved_over(changes))
}

impl Attempt<'_> {
    pub fn changes(&self) -> Vec<Change> {
        self.journal.changes.clone()
    }

    pub fn is_uncertain(&self) -> bool {
        self.journal.uncertain
    }

    /// See [`Journal::is_baseline`].
    pub fn mark_as_baseline(&mut self) {
        self.journal.is_baseline = true;
    }

    /// Puts the files as they were before the run, until this attempt ends. False if later edits are in the way.
    pub fn rewind_run(&mut self) -> Result<bool> {
        let run = self.area.record.state();
        if run.landed().is_empty() {
            return Ok(true);
        }
        self.hold();
        let reversal = self.area.workspace.reversal(run.landed().into_iter().map(|state| &state.changes[..]))?;
        if !reversal.conflicts.is_empty() || !reversal.lost.is_empty() {
            let lack = "there is no baseline for the check, and the run will not count as verified";
            return self.area.log.warn(format!("the run's changes cannot be set aside, so {lack}")).map(|()| false);
        }
        self.is_rewound = true;
        self.take_back(&reversal, false).map(|()| true)
    }

    /// From here on no other attempt writes.
    pub fn hold(&mut self) {
        let WorkArea { landing, workspace, .. } = self.area;
        self.landing.get_or_insert_with(|| Landing { _lock: landing.lock(), backups: workspace.backups().names() });
    }

    /// Frees the backups that only a rollback would have needed. Rejected changes may yet be made again.
    fn release(&mut self) {
        let Some(Landing { _lock, backups: mut needed }) = self.landing.take() else { return };
        if !self.area.sandbox.shields_files() {
            // The next command would have to copy them all again.
            return;
        }
        needed.extend(Change::entries(&self.journal.changes).filter_map(Entry::content_name));
        needed.extend(contents_of(&self.area.record.lock()));
        self.area.workspace.backups().retain(|name| needed.contains(name));
    }

    pub fn release_if_unchanged(&mut self) -> Result<()> {
        if self.landing.is_some() && self.journal.changes.is_empty() {
            let installed = std::mem::take(&mut self.installed);
            self.commit(Vec::new(), |_| {})?;
            self.installed = installed;
            self.release();
        }
        Ok(())
    }

    pub fn installed_count(&self) -> usize {
        self.installed.len()
    }

    /// Takes back all but the first `count` of its changes to packages.
    pub fn uninstall_after(&mut self, count: usize) -> Result<()> {
        let packages = self.installed.split_off(count.min(self.installed.len()));
        if packages.is_empty() {
            return Ok(());
        }
        self.area.record.lock().set_up_for = None;
        let Rollback { script, needs_network, beyond_reach } = Rollback::of(&packages);
        let outcome = self.tool(Job { script: &script, network: needs_network, ..Job::default() }, |_| false)?;
        self.installed.truncate(count);
        if !beyond_reach.is_empty() {
            let names = listed(&beyond_reach);
            self.area
                .log
                .warn(format!("a rejected change replaced {names}; install the project's dependencies again"))?;
        }
        if outcome.passed() {
            Ok(())
        } else {
            self.area.log.warn(format!("rejected packages stay installed: {}", outcome.report()))
        }
    }

    /// Makes changes again that were restored. False if their files have moved on.
    pub fn redo(&mut self, changes: &[Change]) -> Result<bool> {
        self.hold();
        let redo = self.area.workspace.reversal([&changes.iter().map(Change::reversed).collect::<Vec<_>>()[..]])?;
        let is_possible = redo.conflicts.is_empty() && redo.lost.is_empty();
        if is_possible {
            self.apply(&redo.changes)?;
        }
        Ok(is_possible)
    }

    /// What the edits would change. Deleting what a command of this attempt has removed declares that removal.
    pub fn stage(&mut self, edits: &[FileEdit]) -> Refusable<Vec<Change>> {
        let workspace = &self.area.workspace;
        let mut left = edits.to_vec();
        left.retain(|edit| {
            let is_declaration =
                matches!(edit, FileEdit::Delete(path) if self.declare_removed(&PathPattern::new(path)));
            !is_declaration || workspace.stage(std::slice::from_ref(edit)).is_ok()
        });
        workspace.stage(&left)
    }

    /// Whether the pattern covers anything that this attempt has removed.
    pub fn declare_removed(&mut self, pattern: &PathPattern) -> bool {
        let covers = pattern.matcher();
        let mut gone = removed_by(&self.journal.changes).filter(|path| covers(path)).peekable();
        let covers_any = gone.peek().is_some();
        self.meant_removals.extend(gone.cloned());
        covers_any
    }

    /// Makes explicit changes, so whatever they remove is meant.
    pub fn write(&mut self, changes: &[Change]) -> Result<()> {
        self.meant_removals.extend(removed_by(changes).cloned());
        self.apply(changes)
    }

    pub(super) fn apply(&mut self, changes: &[Change]) -> Result<()> {
        self.hold();
        self.record(changes, &[])?;
        let kept = self.area.workspace.apply(&self.area.log.id, changes)?;
        self.name_copies(Restored { copies: Copies { kept, replaced: None }, lost: Vec::new() })
    }

    /// Reverts changes as a part of this attempt. `uncertain`: a process made them.
    pub fn take_back(&mut self, reversal: &Reversal, uncertain: bool) -> Result<()> {
        self.hold();
        self.record(&reversal.changes, &[])?;
        self.revert(reversal, uncertain)
    }

    /// Takes back what it has changed since its changes were `earlier`.
    pub fn go_back_to(&mut self, earlier: &[Change], uncertain: bool) -> Result<()> {
        let mut since: Vec<Change> = earlier.iter().map(Change::reversed).collect();
        since.extend(self.changes());
        let reversal = self.area.workspace.reversal([&Change::combine(&since)[..]])?;
        self.take_back(&reversal, uncertain)
    }

    /// Runs a command whose writes are part of this attempt.
    pub fn command(&mut self, job: Job) -> Result<Outcome> {
        let (outcome, changes) = self.watch(job, false)?;
        self.journal.uncertain |= !changes.is_empty();
        self.record(&changes, &[])?;
        self.area.log.stop_if_cancelled()?;
        Ok(outcome)
    }

    /// Runs one of the project's tools. Only its writes to `own` paths are part of this attempt.
    pub fn tool(&mut self, job: Job, own: impl Fn(&RelPath) -> bool) -> Result<Outcome> {
        Ok(self.run_check(job, own)?.0)
    }

    /// Runs a check. What it writes is no part of the attempt, but is rolled back with it.
    /// The second value is a protected file that it harmed.
    pub fn check(&mut self, job: Job) -> Result<(Outcome, Option<RelPath>)> {
        self.run_check(job, |_| false)
    }

    /// Does `work` on the files as they were before this attempt.
    pub fn without_changes<T, E: From<Error>>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let workspace = &self.area.workspace;
        // The journal stays as it is, since a rollback copes with either state of each file.
        let away = workspace.reversal([&self.journal.changes[..]])?;
        self.revert(&away, false)?;
        let value = work(self)?;
        Ok(self.revert(&workspace.reversal([&away.changes[..]])?, false).map(|()| value)?)
    }

    pub fn commit(&mut self, mut events: Vec<Event>, change: impl FnOnce(&mut Run)) -> Result<()> {
        self.hold();
        if self.is_rewound {
            // Only the findings stand, and they say nothing of the files as they will be again.
            return self.area.record.commit(events, |run| {
                change(run);
                run.latest = None;
            });
        }
        let (copies, warning) = match self.journal.with_checks {
            Some(_) => self.area.restorer().keep_overwritten(&self.area.record.state(), &self.journal)?,
            None => Default::default(),
        };
        events.splice(..0, warning.map(|message| Event::Warning { message }));
        (self.journal, self.installed) = (Journal::default(), Vec::new());
        self.area.record.commit(events, |run| {
            run.journal = None;
            // One copy of an ignored file is enough, since the next would hold the check's own output.
            run.check_outputs.extend(copies.replaced.iter().flat_map(|replaced| replaced.files.clone()));
            run.add_copies(copies);
            change(run);
        })
    }

    fn run_check(&mut self, job: Job, own: impl Fn(&RelPath) -> bool) -> Result<(Outcome, Option<RelPath>)> {
        let (outcome, writes) = self.watch(job, true)?;
        let (own, others): (Vec<Change>, _) = writes.into_iter().partition(|change| own(&change.path));
        let run = self.area.record.state();
        let harm = self.area.restorer().harm_by_check(&run, &others)?;
        let harmed = harm.changes();
        let is_new_output = |change: &&Change| {
            self.journal.is_baseline
                || (change.before.is_none() && harmed.binary_search_by_key(&&change.path, |it| &it.path).is_err())
        };
        // Saved with the journal.
        self.area
            .record
            .lock()
            .check_outputs
            .extend(others.iter().filter(is_new_output).map(|change| change.path.clone()));
        self.record(&own, &others)?;
        if !harmed.is_empty() {
            let reversal = self.area.workspace.reversal([&harmed[..]])?;
            self.revert(&reversal, true)?;
            self.record(&[], &reversal.changes)?;
        }
        if !harm.excused.is_empty() {
            let names = listed(Change::files(&harm.excused));
            self.area
                .log
                .warn(format!("running the check changed {names}; files over snapshots.max_file_mb are put back"))?;
        }
        self.area.log.stop_if_cancelled()?;
        Ok((outcome, harm.offences.into_iter().next().map(|change| change.path)))
    }

    fn revert(&self, reversal: &Reversal, uncertain: bool) -> Result<()> {
        self.name_copies(self.area.restorer().take_back(&self.area.record.state(), reversal, |_| uncertain)?)
    }

    fn name_copies(&self, restored: Restored) -> Result<()> {
        let is_news = restored.copies.replaced.is_some() || !restored.warnings().is_empty();
        if is_news { self.area.record_restored(restored, |_| {}) } else { Ok(()) }
    }

    fn record(&mut self, own: &[Change], by_check: &[Change]) -> Result<()> {
        self.keep_saves_between(own.iter().chain(by_check))?;
        for change in own.iter().chain(by_check) {
            match self.journal.running {
                Some(_) => self.by_process.insert(change.path.clone()),
                None => self.by_process.remove(&change.path),
            };
        }
        if self.journal.with_checks.is_some() || !by_check.is_empty() {
            self.journal.with_checks = Some(Change::combine(self.journal.writes().iter().chain(own).chain(by_check)));
        }
        self.journal.changes = Change::combine(self.journal.changes.iter().chain(own));
        let ended = self.journal.running.take();
        self.save()?;
        ended.inspect(|running| self.area.workspace.discard_tree(&running.tree_before));
        Ok(())
    }

    /// The journal has only each file's first and last content, so what the user saved between two writes is kept now.
    fn keep_saves_between<'c>(&self, next: impl Iterator<Item = &'c Change>) -> Result<()> {
        let left: HashMap<&RelPath, &Change> = self.journal.writes().iter().map(|last| (&last.path, last)).collect();
        let was_saved = |change: &&Change| {
            left.get(&change.path).is_some_and(|last| {
                let is_comparable = |entry: &Entry| entry.unsaved().is_none() || self.area.workspace.is_large(entry);
                ![&last.after, &last.before].contains(&&change.before)
                    && last.after.iter().chain(&change.before).all(is_comparable)
            })
        };
        let (saved, mut others): (Vec<_>, Vec<_>) = next.partition(was_saved);
        let outputs = self.area.record.lock().check_outputs.clone();
        others.retain(|Change { path, .. }| {
            self.by_process.contains(path) && left.contains_key(path) && !outputs.contains(path)
        });
        let (workspace, run) = (&self.area.workspace, &self.area.log.id);
        let copies =
            Copies { kept: workspace.keep_copies(run, saved)?, replaced: workspace.keep_replaced(run, others)? };
        self.name_copies(Restored { copies, lost: Vec::new() })
    }

    fn save(&self) -> Result<()> {
        self.area.record.commit(Vec::new(), |run| run.journal = Some(self.journal.clone()))
    }

    /// Runs the job, and gives what it wrote.
    fn watch(&mut self, mut job: Job, is_check: bool) -> Result<(Outcome, Vec<Change>)> {
        self.hold();
        let WorkArea { workspace, sandbox, log, .. } = self.area;
        let Log { secrets, cancel, .. } = &**log;
        let (is_traced, backed_up) = (sandbox.traces(&job), workspace.backups().bytes());
        let before = if is_traced { workspace.snapshot() } else { workspace.full_snapshot(None) }?;
        job.tracing = is_traced.then(|| workspace.start_trace(&before)).transpose()?;
        self.journal.running = Some(Running { tree_before: workspace.save_tree(&before)?, is_check, is_traced });
        self.save()?;
        if !job.is_check {
            workspace.reserve_space();
        }
        if !sandbox.shields_files() {
            self.do_without_shields(&before)?;
        }
        self.alteration.apply_to(&mut job);
        let had = job.network.then(|| Inventory::of(workspace.root()));
        let (mut outcome, warnings) = Shell { workspace, sandbox, secrets, cancel }.run(job, &before)?;
        self.installed.extend(had.iter().flat_map(|had| Inventory::of(workspace.root()).since(had)));
        if !outcome.passed() && workspace.is_full() {
            workspace.release_space();
            return Err(std::io::ErrorKind::StorageFull.into()).cannot("finish a command, since the disk is full");
        }
        warnings.into_iter().try_for_each(|warning| self.area.log.warn(warning))?;
        self.tell_cost(before.copied_bytes + workspace.backups().bytes().saturating_sub(backed_up))?;
        outcome.output = outcome.output.replace(&format!("{}/", workspace.root().display()), "");

        let trace = is_traced.then(|| workspace.last_trace()).flatten();
        let (after, run) = (workspace.snapshot_since(&before)?, self.area.record.state());
        workspace.note_planted_links(&after)?;
        let changes = workspace.writes_between(&before, &after, trace.as_ref())?;
        let changes = workspace.with_contents(changes, |path| !is_check || !is_output(&run, path))?;
        if is_check {
            count_writes(&mut self.area.record.lock(), &changes, &before, &after);
            for (path, time) in Change::files(&changes).filter_map(|path| before.times.get_key_value(path)) {
                self.journal.times.entry(path.clone()).or_insert(*time);
            }
        }
        self.last_tree = after;
        Ok((outcome, changes))
    }

    fn do_without_shields(&self, tree: &Tree) -> Result<()> {
        let workspace = &self.area.workspace;
        for (path, _) in tree.entries.iter().filter(|(_, entry)| workspace.is_large(entry)) {
            let copied = workspace.backups().copy(&path.on_disk(workspace.root()));
            copied.cannot(format_args!("back up {path}, which this sandbox cannot shield"))?;
        }
        if tree.excluded.is_empty() {
            return Ok(());
        }
        self.area.log.warn(format!("this sandbox cannot protect what snapshots exclude: {}", listed(&tree.excluded)))
    }

    fn tell_cost(&self, bytes: u64) -> Result<()> {
        if bytes < NOTABLE_BYTES {
            return Ok(());
        }
        self.area.log.warn(format!(
            "snapshots copied {} MB to the state folder, so that changes can be rolled back; \
             what `undo` does not need is freed when the run ends",
            bytes >> 20
        ))
    }
}
