//! Takes a run's or a task's changes out of the workspace, and puts them back.

use std::path::PathBuf;

use serde::Serialize;

use super::locked::LockedWorkspace;
use super::restore::{Restorer, lost_warning};
use crate::checklist::TaskId;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::path::RelPath;
use crate::run::{Change, Journal, Replaced, Run, TaskState, Undo, UndoState};
use crate::workspace::Workspace;

#[derive(Debug, Clone, Copy, Default)]
pub struct UndoRequest {
    pub task: Option<TaskId>,
    /// The state that is wanted. Without one, a partial step is completed if it can be, and else the state is reversed.
    pub undone: Option<bool>,
    /// Overwrites later edits that overlap the change.
    pub force: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Undone {
    pub run: String,
    /// False where an undo was undone.
    pub undone: bool,
    pub tasks: Vec<TaskId>,
    pub files: Vec<RelPath>,
    /// Left as they are, since later edits overlap the change.
    pub conflicts: Vec<RelPath>,
    /// How the run stands afterwards.
    pub state: Option<UndoState>,
    pub kept: Vec<PathBuf>,
    pub replaced: Option<Replaced>,
    pub warnings: Vec<String>,
}

/// One undo or bring-back.
struct Step {
    tasks: Vec<TaskId>,
    undone: bool,
    /// What is to be reversed, in the order in which it was made.
    changes: Vec<Vec<Change>>,
    /// What earlier steps have undone of these tasks already.
    undone_before: Vec<Change>,
}

pub fn undo(settings: &Settings, run: &Run, request: UndoRequest) -> Result<Undone> {
    refuse_unless_undoable(run, request.task)?;
    let mut locked = LockedWorkspace::open(settings, &run.workspace)?;
    let mut run = locked.store.find_run(Some(&run.id), locked.workspace.root())?;
    let mut told = Undone { run: run.id.clone(), warnings: std::mem::take(&mut locked.warnings), ..Undone::default() };
    told.undone = request.undone.unwrap_or_default();
    // Tasks that were undone one by one come back one by one.
    while let Some(step) = next_step(&mut run, &locked.workspace, request)? {
        take(step, &mut run, &locked, settings, request.force, &mut told)?;
        if request.undone.is_none() || !told.conflicts.is_empty() {
            break;
        }
    }
    let branch = run.branch().filter(|_| told.undone);
    told.warnings.extend(branch.map(|name| format!("undo moves no branch, so any commits on {name} stay there")));
    Ok(Undone { state: run.undo_state(), ..told })
}

fn take(
    step: Step,
    run: &mut Run,
    locked: &LockedWorkspace,
    settings: &Settings,
    force: bool,
    told: &mut Undone,
) -> Result<()> {
    let (LockedWorkspace { store, workspace, .. }, Step { tasks, undone, changes, undone_before }) = (locked, step);
    let mut reversal = workspace.reversal(changes.iter().map(Vec::as_slice))?;
    let mut left = reversal.lost.clone();
    left.extend(reversal.conflicts.extract_if(.., |_| !force).map(|change| change.path));
    left.sort();
    left.dedup();
    reversal.changes.retain(|change| left.binary_search(&change.path).is_err());
    told.warnings.extend(lost_warning(&reversal.lost));
    let uncertain = undone && tasks.iter().filter_map(|&id| run.task(id)).any(|state| state.uncertain);
    let mut copies = workspace.keep_for(&run.id, &reversal, |_| uncertain)?;

    let mut journalled = store.find_run(Some(&run.id), workspace.root())?;
    journalled.journal = Some(Journal { changes: reversal.changes.clone(), ..Journal::default() });
    store.save(&journalled, &[])?;
    match workspace.apply(&run.id, &reversal.changes) {
        Ok(kept) => copies.kept.extend(kept),
        Err(error) => {
            Restorer { workspace, settings }.recover(store, workspace.root())?;
            return Err(error);
        }
    }
    tasks.iter().for_each(|&id| run.update_task(id, |state| state.undone = undone));
    let in_force = match undone {
        true => Change::combine(undone_before.iter().chain(&reversal.changes)),
        false => Change::combine(changes.iter().flatten().filter(|change| left.contains(&change.path))),
    };
    let entry = Undo { tasks: tasks.clone(), changes: in_force, left: left.clone(), is_returning: !undone };
    run.undos.extend((undone || !left.is_empty()).then_some(entry));
    told.files.extend(Change::files(&reversal.changes).cloned());
    told.kept.extend(copies.kept.clone());
    told.tasks.extend(&tasks);
    (told.undone, told.conflicts, told.replaced) =
        (undone, left.clone(), copies.replaced.clone().or(told.replaced.take()));
    run.add_copies(copies);
    store.save(run, &[Event::Undone { tasks, undone, left }])
}

fn refuse_unless_undoable(run: &Run, task: Option<TaskId>) -> Result<()> {
    run.refuse_if_pruned()?;
    task.map(|id| run.require_task(id)).transpose()?;
    match &run.delivery {
        Some(_) if run.options.isolate => Err(Error::usage("an isolated run changes nothing in the workspace")
            .hint(format!("`loopwright discard {}` drops its work", run.id))),
        _ if !run.workspace.is_dir() => {
            Err(Error::usage(format!("the run's workspace {} is gone", run.workspace.display())).hint("put it back"))
        }
        _ => Ok(()),
    }
}

/// `None` where the wanted state is reached. It takes from `run.undos` what the step replaces.
fn next_step(
    run: &mut Run,
    workspace: &Workspace,
    UndoRequest { task, undone: wanted, force }: UndoRequest,
) -> Result<Option<Step>> {
    let is_meant = |state: &&TaskState| state.landed > 0 && task.is_none_or(|id| id == state.task.id);
    let mut meant: Vec<TaskState> = run.states().filter(is_meant).cloned().collect();
    meant.sort_by_key(|state| state.landed);
    if meant.iter().all(|state| state.changes.is_empty()) {
        return Err(Error::usage("there is nothing to undo: no file was changed")
            .hint("`loopwright status` lists the other runs"));
    }
    let is_partial = |undo: &Undo| !undo.left.is_empty() && task.is_none_or(|id| undo.tasks == [id]);
    if let Some(partial) = run.undos.iter().rposition(is_partial).map(|place| run.undos.remove(place)) {
        let Undo { tasks, changes: written, left, is_returning } = partial;
        let own = |is_left: bool| -> Vec<Vec<Change>> {
            let states = meant.iter().filter(|state| tasks.contains(&state.task.id));
            let part = |state: &TaskState| {
                state.changes.iter().filter(|it| left.contains(&it.path) == is_left).cloned().collect()
            };
            states.map(part).collect()
        };
        let rest = if is_returning { vec![written.clone()] } else { own(true) };
        let in_the_way = workspace.reversal(rest.iter().map(Vec::as_slice))?;
        let completes = force || (in_the_way.conflicts.is_empty() && in_the_way.lost.is_empty());
        let undone = wanted.unwrap_or(completes != is_returning);
        let (changes, undone_before) = if undone { (own(!is_returning), written) } else { (vec![written], Vec::new()) };
        return Ok(Some(Step { tasks, undone, changes, undone_before }));
    }
    let undone = wanted.unwrap_or(meant.iter().any(|state| !state.undone));
    meant.retain(|state| state.undone != undone);
    let mut step = Step {
        tasks: meant.iter().map(|state| state.task.id).collect(),
        undone,
        changes: Vec::new(),
        undone_before: Vec::new(),
    };
    if undone {
        step.changes = meant.iter().map(|state| state.changes.clone()).collect();
    } else if let Some(last) = run.undos.pop_if(|last| last.tasks.iter().all(|id| step.tasks.contains(id))) {
        // What the last undo really wrote is the surer way back, where it concerns just these tasks.
        (step.tasks, step.changes) = (last.tasks, vec![last.changes]);
    } else {
        step.changes = meant.iter().rev().map(|state| state.changes.iter().map(Change::reversed).collect()).collect();
    }
    Ok(Some(step).filter(|step| !step.tasks.is_empty()))
}
