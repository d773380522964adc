//! Ends a run for good, and frees its branch and its copy. Its diff stays in the snapshots.

use serde::Serialize;

use super::reports::true_status;
use super::succession::settle;
use super::work_area::LockedWorkspace;
use crate::config::{Settings, state_folder};
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::run::{Change, Fate, Run, Status};
use crate::store::Store;
use crate::workspace::Repository;

#[derive(Debug, Serialize)]
pub struct Discarded {
    pub run: String,
    /// What became of its branch, in a sentence.
    pub branch: Option<String>,
    /// What it changed in the workspace itself, and so stays.
    pub files: Vec<RelPath>,
}

/// For a run that has been stopped. It does not wait for another that holds the workspace.
pub fn discard(settings: &Settings, run: &Run) -> Result<Discarded> {
    let locked = run.workspace.is_dir().then(|| LockedWorkspace::open(settings, &run.workspace).ok()).flatten();
    let store = Store::open(&state_folder()?)?;
    let mut run = store.find_run(Some(&run.id), &run.workspace)?;
    run.refuse_if_settled()?;
    if true_status(&store, run.status, &run.workspace) == Status::Running {
        return Err(Error::usage(format!("run {} is at work again", run.id)).hint("stop it first"));
    }
    let branch = give_up_branch(&run)?;
    settle(&store, &mut run, Fate::Discarded)?;
    let earlier = run.follows.as_deref().map(|id| store.find_run(Some(id), &run.workspace)).transpose()?;
    if let Some(earlier) = earlier.filter(|it| it.fate == Some(Fate::Continued { by: run.id.clone() })) {
        store.save(&Run { fate: None, ..earlier }, &[])?;
    }
    locked.map(|locked| locked.discard_copies()).transpose()?;
    let files = Change::files(&run.changes()).filter(|_| !run.options.isolate).cloned().collect();
    Ok(Discarded { run: run.id, branch, files })
}

/// Takes only the run's own commits off the branch.
fn give_up_branch(run: &Run) -> Result<Option<String>> {
    let (Some(branch), Some(delivery), Ok(repository)) =
        (run.branch(), &run.delivery, Repository::around(&run.workspace))
    else {
        return Ok(None);
    };
    let Some(tip) = repository.tip_of(branch) else { return Ok(None) };
    if run.tip() != Some(&tip) || repository.is_checked_out(branch) {
        return Ok(Some(format!("The branch {branch} stays, since it is checked out or has commits of yours.")));
    }
    repository.move_branch(branch, Some(&tip), delivery.start.as_deref())?;
    Ok(Some(match delivery.start {
        Some(_) => format!("The branch {branch} is again as the earlier run left it; it was at {tip:.10}."),
        None => format!("The branch {branch} is deleted; it was at {tip:.10}."),
    }))
}
