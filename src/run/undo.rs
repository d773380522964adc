//! How much of a run's work the user has taken back.

use serde::{Deserialize, Serialize};

use super::{Change, CriterionState, Run, TaskState, TaskStatus};
use crate::checklist::TaskId;
use crate::error::{Error, Result};
use crate::path::RelPath;
use crate::text::listed;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Undo {
    pub tasks: Vec<TaskId>,
    /// What it wrote, as far as that has not been brought back.
    pub changes: Vec<Change>,
    /// The files that it left alone, since later edits overlap the change.
    pub left: Vec<RelPath>,
    /// The work has been brought back, all but `left`.
    #[serde(default)]
    pub is_returning: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UndoState {
    Undone,
    PartlyUndone,
    PartlyBroughtBack,
}

impl std::fmt::Display for UndoState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&super::label(self).replace('_', " "))
    }
}

fn is_undone_by_user(state: &TaskState) -> bool {
    state.undone && state.status == TaskStatus::Done
}

impl Run {
    pub fn undo_state(&self) -> Option<UndoState> {
        match self.undos.iter().rfind(|undo| !undo.left.is_empty()) {
            Some(Undo { is_returning: true, .. }) => Some(UndoState::PartlyBroughtBack),
            Some(_) => Some(UndoState::PartlyUndone),
            None if !self.states().any(is_undone_by_user) => None,
            None if self.landed().iter().all(|state| state.changes.is_empty()) => Some(UndoState::Undone),
            None => Some(UndoState::PartlyUndone),
        }
    }

    pub fn was_undone(&self) -> bool {
        self.undo_state().is_some()
    }

    /// The files that an undo or a bring-back has left as they were.
    pub fn left_by_undo(&self) -> Vec<RelPath> {
        self.undos.iter().flat_map(|undo| undo.left.clone()).collect()
    }

    /// For a run that has no change in force.
    pub fn remark_on_no_change(&self) -> String {
        let left = listed(self.left_by_undo());
        if left.is_empty() { "No file changed.".to_owned() } else { format!("No file changed, but for {left}.") }
    }

    pub fn remark_on_undo(&self) -> Option<String> {
        let (state, left) = (self.undo_state()?, self.left_by_undo());
        let left = if left.is_empty() { String::new() } else { format!(", leaving {} as it was", listed(left)) };
        Some(format!("Its work has since been {state}{left}."))
    }

    /// For a run that goes on: what the user has undone is to be done again.
    pub fn reopen_undone_tasks(&mut self) -> Result<()> {
        if let Some(state) = self.undo_state().filter(|_| !self.left_by_undo().is_empty()) {
            return Err(Error::usage(format!("the run is {state}, but for {}", listed(self.left_by_undo())))
                .hint("`loopwright undo --force` completes that, and keeps copies of your edits"));
        }
        let undone = || self.states().filter(|state| is_undone_by_user(state));
        let has_tests =
            undone().flat_map(|state| Change::files(&state.changes)).any(|it| self.failing_tests.contains(it));
        if undone().next().is_none() {
            return Ok(());
        }
        if has_tests {
            self.check = self.first_check().map(str::to_owned);
            (self.check_before_new_tests, self.failing_tests) = (None, Vec::new());
            self.forget_baseline();
        }
        self.update_tasks(is_undone_by_user, |state| {
            let TaskState { task, routing, is_repair, from_review, purpose, commit, .. } = std::mem::take(state);
            *state = TaskState { task, routing, is_repair, from_review, purpose, commit, ..TaskState::default() };
        });
        // The commits that stay were built on those that go.
        self.update_tasks(|state| state.delivered, |state| state.delivered = false);
        self.criteria.list.iter_mut().for_each(|criterion| criterion.settle(CriterionState::Unmet, ""));
        (self.proof, self.criteria.judged_at, self.undos, self.reviews, self.green_after) = Default::default();
        self.test_changes.asked_after = 0;
        Ok(())
    }
}
