//! Goes on with a run that another machine began: its commits become this machine's copy and snapshots.

use super::pull_request::remote_of;
use super::succession::settle;
use super::work_area::LockedWorkspace;
use crate::config::Settings;
use crate::error::Result;
use crate::run::{Change, Fate, Run, TaskState, TaskStatus};
use crate::store::Store;
use crate::workspace::{Repository, Workspace};

/// The caller has the clone to itself, and has restored the run's checkpoint.
pub fn take_over(settings: &Settings, store: &Store, run: &mut Run) -> Result<()> {
    // Others have taken these over, so their copies and snapshots may go.
    for id in store.unended(&run.workspace)?.iter().filter(|id| **id != run.id) {
        let left = Some(store.find_run(Some(id), &run.workspace)?).filter(Run::is_shared);
        left.map(|mut left| settle(store, &mut left, Fate::Discarded)).transpose()?;
    }
    let (Some(batch), Some(mut delivery)) = (&run.batch, run.delivery.clone()) else { return Ok(()) };
    let (repository, base) = (Repository::set_up_clone(&run.workspace, &batch.repository)?, delivery.base.clone());
    let base = base.unwrap_or_default();
    let tip = run.tip().unwrap_or(&base);
    if repository.resolve(tip).is_none() {
        remote_of(settings, run)?.fetch_commit(tip)?;
    }
    repository.check_out(&base)?;
    repository.move_branch(&delivery.branch, repository.tip_of(&delivery.branch).as_deref(), run.tip())?;

    let LockedWorkspace { workspace, lock: _lock, .. } = LockedWorkspace::open(settings, &run.workspace)?;
    let place = workspace.place_for_copy(run.copy_name());
    let root = repository.copy_to(&place, &base)?;
    replay(run, &workspace.into_copy(&root, run.copy_name()), |commit| repository.copy_to(&place, commit).map(drop))?;
    delivery.copy = Some(root);
    run.delivery = Some(delivery);
    store.save(run, &[])
}

/// Each task's changes become those of its commit.
fn replay(run: &mut Run, copy: &Workspace, check_out: impl Fn(&str) -> Result<()>) -> Result<()> {
    run.update_tasks(
        |state| state.landed > 0 && !state.undone && !state.delivered,
        |state| *state = TaskState { status: TaskStatus::Pending, landed: 0, ..state.clone() },
    );
    run.update_tasks(|_| true, |state| state.changes.clear());
    let commits: Vec<_> =
        run.landed().iter().filter_map(|state| Some((state.task.id, state.commit.clone()?))).collect();
    let mut before = copy.snapshot()?;
    for (id, commit) in commits {
        check_out(&commit)?;
        let after = copy.snapshot()?;
        let changes: Vec<Change> = before.changes_to(&after);
        run.update_task(id, |state| state.changes = changes);
        before = after;
    }
    Ok(())
}
