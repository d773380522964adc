//! Frees what no run needs, and prunes the snapshots, logs and reports of old runs.
//! Their records, their usage and kept copies stay.

use std::collections::HashSet;

use chrono::{Days, NaiveTime, Utc};

use super::WorkArea;
use super::locked::LockedWorkspace;
use crate::config::Retention;
use crate::engine::reports::report_path;
use crate::error::Result;
use crate::run::{Change, Entry, Run, copy_name};
use crate::store::Store;
use crate::workspace::Workspace;

/// A copy with what was installed in it may be large, and can be made again.
const COPIES_OF_ENDED_RUNS: usize = 3;

impl LockedWorkspace {
    /// Keeps those of the runs that may go on, and of the latest whose branches await the user.
    pub fn discard_copies(&self) -> Result<()> {
        let open = self.store.open_runs(Some(self.workspace.root()))?;
        let (ended, unended): (Vec<_>, Vec<_>) = open.iter().partition(|summary| summary.status.has_ended());
        let waiting = ended.into_iter().filter(|summary| summary.branch.is_some()).take(COPIES_OF_ENDED_RUNS);
        let names = waiting.chain(unended).map(|summary| summary.branch.as_deref().map_or(&*summary.run, copy_name));
        let names: Vec<&str> = names.collect();
        self.workspace.discard_copies(|name| names.contains(&name));
        Ok(())
    }

    pub fn prune(&self, Retention { days, runs }: Retention) -> Result<()> {
        let (root, now) = (self.workspace.root(), Utc::now());
        self.discard_copies()?;
        // Cutting at midnight makes this happen once a day.
        let midnight =
            now.date_naive().checked_sub_days(Days::new(days.into())).map(|day| day.and_time(NaiveTime::MIN));
        let before = if days == 0 { now } else { midnight.unwrap_or_default().and_utc() };
        let expired = self.store.expired(root, before, runs)?;
        if expired.is_empty() {
            return Ok(());
        }
        for id in expired {
            let run = self.store.find_run(Some(&id), root)?;
            let _ = std::fs::remove_file(report_path(&self.store, &id));
            self.workspace.discard_replaced(&id);
            self.store.prune(&Run { pruned: true, replaced: None, undos: Vec::new(), ..run })?;
        }
        sweep(&self.store, &self.workspace)
    }
}

impl WorkArea<'_> {
    /// Only once no task is under way, since each may hold changes that no record names.
    pub fn free_space(&self) -> Result<()> {
        if self.lock.lock().is_none() {
            return Ok(());
        }
        self.workspace.limit_replaced(&self.log.id);
        if self.workspace.needs_sweeping()? { sweep(&self.log.store, &self.workspace) } else { Ok(()) }
    }
}

fn sweep(store: &Store, workspace: &Workspace) -> Result<()> {
    let mut needed = HashSet::new();
    for id in store.unpruned(workspace.origin())? {
        let run = store.find_run(Some(&id), workspace.origin())?;
        needed.extend(contents_of(&run).chain(store.contents_of_transcripts(&id)?));
        if let Some(running) = run.journal.and_then(|journal| journal.running) {
            // An isolated run that was killed. Its rollback will need backups that only its trace names.
            needed.extend(workspace.backups().names());
            needed.extend(workspace.load_tree(&running.tree_before)?.entries.values().filter_map(Entry::content_name));
            needed.insert(running.tree_before.0);
        }
    }
    workspace.sweep(&needed)
}

/// The names of the snapshots and backups that its record refers to.
pub fn contents_of(run: &Run) -> impl Iterator<Item = String> {
    let changes = run.states().flat_map(|state| &state.changes);
    let changes = changes.chain(&run.test_changes.inherited);
    let changes = changes.chain(run.undos.iter().flat_map(|undo| &undo.changes));
    let changes = changes.chain(run.journal.iter().flat_map(|journal| journal.changes.iter().chain(journal.writes())));
    Change::entries(changes).filter_map(Entry::content_name)
}
