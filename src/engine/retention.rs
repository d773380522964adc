//! Prunes the snapshots, logs and reports of old runs. Their records, their usage and kept copies stay.

use std::collections::HashSet;

use chrono::{Days, NaiveTime, Utc};

use super::site::Site;
use crate::config::Retention;
use crate::error::Result;
use crate::run::{BlobId, Entry, Run};

impl Site {
    pub fn prune(&self, Retention { days, runs }: Retention) -> Result<()> {
        let (root, now) = (self.workspace.root(), Utc::now());
        let unended = self.store.unended(root)?;
        self.workspace.discard_copies(|run| unended.iter().any(|id| id == run));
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
            let _ = std::fs::remove_file(super::report_path(&self.store, &id));
            self.store.prune(&Run { pruned: true, undos: Vec::new(), ..run })?;
        }
        let mut needed = HashSet::new();
        for id in self.store.unpruned(root)? {
            self.add_blobs_of(&self.store.find_run(Some(&id), root)?, &mut needed)?;
        }
        self.workspace.keep_only(&needed)
    }

    fn add_blobs_of(&self, run: &Run, needed: &mut HashSet<BlobId>) -> Result<()> {
        let changes = run.tasks.iter().map(|state| &state.changes);
        let changes = changes.chain(run.undos.iter().map(|undo| &undo.changes));
        let changes = changes.chain(run.journal.iter().map(|journal| &journal.changes)).flatten();
        let entries = changes.flat_map(|change| change.before.iter().chain(&change.after));
        needed.extend(entries.filter_map(Entry::blob).cloned());
        if let Some(running) = run.journal.as_ref().and_then(|journal| journal.running.as_ref()) {
            let tree = self.workspace.load_tree(&running.tree_before)?;
            needed.extend(tree.entries.values().filter_map(Entry::blob).chain([&running.tree_before]).cloned());
        }
        Ok(())
    }
}
