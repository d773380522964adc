//! What a person can do with a run as it stands.

use serde::Serialize;

use crate::run::{Fate, Run, Status, TaskState};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Stop,
    Resume,
    Tell,
    Undo,
    BringBack,
    Continue,
    Merge,
    Discard,
}

/// `status` is its true one.
pub fn actions(run: &Run, status: Status, is_queued: bool, is_asking: bool) -> Vec<Action> {
    let (has_ended, is_open) = (status.has_ended(), run.fate.is_none());
    let is_live = status == Status::Running || (is_queued && !has_ended);
    let is_undoable = !is_live && !run.pruned && !run.options.isolate;
    let has_work = |is_undone: bool| {
        let is_such = |state: &TaskState| state.undone == is_undone && !state.changes.is_empty();
        is_undoable && (run.states().any(is_such) || !run.left_by_undo().is_empty())
    };
    let may_follow = matches!(run.fate, None | Some(Fate::Merged { .. })) && !run.is_needless() && run.batch.is_none();
    let all = [
        (Action::Stop, is_live),
        (Action::Resume, !has_ended && !is_live && !is_asking),
        (Action::Tell, !has_ended),
        (Action::Undo, has_work(false)),
        (Action::BringBack, has_work(true)),
        (Action::Continue, has_ended && may_follow),
        (Action::Merge, has_ended && is_open && !run.is_for_remote() && run.branch().is_some()),
        (Action::Discard, is_open && (status != Status::Done || run.branch().is_some())),
    ];
    all.into_iter().filter_map(|(action, is_possible)| is_possible.then_some(action)).collect()
}
