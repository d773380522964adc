//! A run's tasks: how each stands, and what they have changed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Change, Removals, Run};
use crate::checklist::{Agent, PathPattern, Task, TaskId};
use crate::path::RelPath;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskState {
    #[serde(flatten)]
    pub task: Task,
    pub status: TaskStatus,
    /// Why the task failed or was dropped.
    pub reason: Option<String>,
    /// Kept so that no model is asked for it twice.
    pub routing: Option<Routing>,
    pub is_repair: bool,
    /// It mends what a reviewer found in work that passes the check, and so must keep it passing.
    pub from_review: bool,
    pub purpose: Option<Purpose>,
    /// It ran out of tries, and the run went on without it.
    pub is_set_aside: bool,
    /// Its change was kept with the check still red, in the hope that a repair completes it.
    pub provisional: bool,
    pub changes: Vec<Change>,
    pub removed: Removals,
    /// See `Journal::uncertain`.
    pub uncertain: bool,
    /// What its command printed.
    pub output: Option<String>,
    /// Its changes were taken back.
    pub undone: bool,
    /// Its place, from 1, in the order in which changes landed.
    pub landed: u32,
    /// Its worker's command, while that waits for permission.
    pub awaited_command: Option<String>,
    /// What that command is declared to remove.
    pub awaited_removals: Vec<PathPattern>,
    /// The branch has had its turn at this task; `commit` is what came of that.
    pub delivered: bool,
    pub commit: Option<String>,
    /// For that commit, where a model has written it.
    pub message: Option<String>,
}

/// Why the program has added a task, where that gives the gate more to ask.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// It adds tests that notice a broken function.
    CloseGaps,
    /// It betters the run's number.
    Improve,
}

/// Who does a task and, if that is a worker on code, on which file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Routing {
    pub agent: Agent,
    pub file: Option<RelPath>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskStatus {
    #[default]
    Pending,
    Done,
    Failed,
    Dropped,
    /// A task that it depends on failed.
    Blocked,
}

impl TaskState {
    pub fn new(task: Task) -> Self {
        Self { task, ..Self::default() }
    }

    /// It builds on work that passes the check, and the run can do without it.
    pub fn is_optional(&self) -> bool {
        self.from_review || self.purpose.is_some()
    }

    pub fn is_settled(&self) -> bool {
        matches!(self.status, TaskStatus::Done | TaskStatus::Dropped)
    }
}

impl Run {
    pub fn states(&self) -> impl DoubleEndedIterator<Item = &TaskState> + ExactSizeIterator + Clone {
        self.tasks.iter().map(Arc::as_ref)
    }

    pub fn add_tasks(&mut self, states: impl IntoIterator<Item = TaskState>) {
        self.tasks.extend(states.into_iter().map(Arc::new));
    }

    pub fn update_tasks(&mut self, picks: impl Fn(&TaskState) -> bool, update: impl FnMut(&mut TaskState)) {
        self.tasks.iter_mut().filter(|state| picks(state)).map(Arc::make_mut).for_each(update);
    }

    pub fn task(&self, id: TaskId) -> Option<&TaskState> {
        self.states().find(|state| state.task.id == id)
    }

    pub fn update_task(&mut self, id: TaskId, update: impl FnOnce(&mut TaskState)) {
        self.tasks.iter_mut().find(|state| state.task.id == id).map(Arc::make_mut).map(update);
    }

    /// Ends a task that was not done. A failure blocks all that depends on it.
    pub fn settle_task(&mut self, id: TaskId, status: TaskStatus, reason: &str) {
        self.update_task(id, |state| (state.status, state.reason) = (status, Some(reason.to_owned())));
        if status != TaskStatus::Dropped {
            let dependants: Vec<TaskId> =
                self.pending().filter(|state| state.task.depends_on.contains(&id)).map(|state| state.task.id).collect();
            dependants.into_iter().for_each(|dependant| {
                self.settle_task(dependant, TaskStatus::Blocked, &format!("it depends on task {id}"))
            });
        }
    }

    /// Drops a pending task. Those that waited for it wait for `successor`.
    pub fn drop_keeping_order(&mut self, id: TaskId, successor: TaskId, reason: &str) {
        self.settle_task(id, TaskStatus::Dropped, reason);
        self.update_tasks(
            |state| state.task.depends_on.contains(&id) && ![id, state.task.id].contains(&successor),
            |state| state.task.depends_on.push(successor),
        );
    }

    /// Puts a chain of tasks between one task and those that wait for it.
    pub fn insert_after(&mut self, id: TaskId, chain: Vec<Task>) {
        let TaskState { is_repair, from_review, purpose, .. } = self.task(id).cloned().unwrap_or_default();
        self.update_tasks(
            |state| state.task.depends_on.contains(&id),
            |state| state.task.depends_on.extend(chain.last().map(|last| last.id)),
        );
        let place = self.tasks.iter().position(|state| state.task.id == id).map_or(self.tasks.len(), |at| at + 1);
        self.tasks.splice(
            place..place,
            chain
                .into_iter()
                .map(|task| Arc::new(TaskState { is_repair, from_review, purpose, ..TaskState::new(task) })),
        );
    }

    /// Whether the task is about a test whose alteration this run has inherited.
    pub fn takes_over(&self, task: &Task) -> bool {
        task.path().is_some_and(|path| self.test_changes.inherited.iter().any(|change| change.path == path))
    }

    pub fn first_failed(&self) -> Option<&TaskState> {
        self.states().find(|state| state.status == TaskStatus::Failed)
    }

    pub fn next_task_id(&self) -> TaskId {
        self.states().map(|state| state.task.id).max().unwrap_or(0) + 1
    }

    pub fn pending(&self) -> impl Iterator<Item = &TaskState> {
        self.states().filter(|state| state.status == TaskStatus::Pending)
    }

    /// Pending tasks whose dependencies are met.
    pub fn ready(&self) -> impl Iterator<Item = &TaskState> {
        self.pending()
            .filter(|state| state.task.depends_on.iter().all(|&id| self.task(id).is_none_or(TaskState::is_settled)))
    }

    /// The tasks whose changes are in the workspace, in the order in which they landed.
    pub fn landed(&self) -> Vec<&TaskState> {
        let mut done: Vec<&TaskState> = self.states().filter(|state| state.landed > 0 && !state.undone).collect();
        done.sort_by_key(|state| state.landed);
        done
    }

    pub fn next_landing(&self) -> u32 {
        self.states().map(|state| state.landed).max().unwrap_or(0) + 1
    }

    /// The files that did not exist before this run.
    pub fn created(&self) -> Vec<RelPath> {
        self.changes().into_iter().filter(|change| change.before.is_none()).map(|change| change.path).collect()
    }

    pub fn changes(&self) -> Vec<Change> {
        Change::combine(self.landed().into_iter().flat_map(|state| &state.changes))
    }
}
