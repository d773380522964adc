//! The files that a run has changed, one by one, for a person who reviews them.

use serde::Serialize;

use crate::config::Settings;
use crate::error::{Error, Result};
use crate::gate::{Protection, TextChange};
use crate::path::RelPath;
use crate::run::{Change, Run, TaskState};
use crate::store::Store;
use crate::text::title;
use crate::workspace::Workspace;

#[derive(Serialize)]
pub struct ChangedFile {
    pub path: RelPath,
    pub change: &'static str,
    /// Both are `None` for a file that is not text.
    pub added: Option<usize>,
    pub removed: Option<usize>,
    /// It holds tests, or the change bears on what the tests demand.
    pub tests: bool,
}

#[derive(Serialize)]
pub struct FileChange {
    pub diff: String,
    /// The text of a report or of notes.
    pub write_up: Option<String>,
}

/// Includes work that was taken back, so that it is never out of reach.
pub fn own_changes(run: &Run) -> Vec<Change> {
    let mut tasks: Vec<&TaskState> = run.states().collect();
    tasks.sort_by_key(|state| state.landed);
    Change::combine(tasks.into_iter().flat_map(|state| &state.changes))
}

/// With those of the earlier runs on its branch, which a merge would bring too.
fn all_changes(store: &Store, run: &Run) -> Result<Vec<Change>> {
    run.refuse_if_pruned()?;
    let runs = store.runs_on_branch(run)?;
    let earlier = runs.iter().filter(|it| it.id != run.id && !it.pruned).flat_map(Run::changes);
    let mut changes = Change::combine(&earlier.chain(own_changes(run)).collect::<Vec<_>>());
    changes.retain(|change| !change.is_folder());
    Ok(changes)
}

pub fn changed_files(settings: &Settings, store: &Store, run: &Run) -> Result<Vec<ChangedFile>> {
    let workspace = Workspace::open(&run.workspace, store.folder(), &settings.config.snapshots)?;
    let protection = Protection::new(run, settings)?;
    let describe = |change: &Change| {
        let (text, (added, removed)) = (TextChange::load(&workspace, change)?, workspace.lines_changed(change).unzip());
        let tests = change.path.is_test() || protection.alters_tests(&text) || protection.alters_runner(&text);
        Ok(ChangedFile { path: change.path.clone(), change: change.name(), added, removed, tests })
    };
    all_changes(store, run)?.iter().map(describe).collect()
}

pub fn file_change(settings: &Settings, store: &Store, run: &Run, path: &str) -> Result<FileChange> {
    let workspace = Workspace::open(&run.workspace, store.folder(), &settings.config.snapshots)?;
    let change = all_changes(store, run)?.into_iter().find(|change| change.path.as_str() == path).ok_or_else(|| {
        Error::usage(format!("run {} has not changed {}", run.id, title(path, 200))).hint("name one of its files")
    })?;
    let write_up = if run.is_write_up(&change.path) { workspace.text_of(change.after.as_ref())? } else { None };
    Ok(FileChange { diff: workspace.diff(&[change])?, write_up })
}
