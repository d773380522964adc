//! All that differs between the small and the large profile. Nothing else asks which one is in use.

mod large;
mod small;
mod tuning;

use std::collections::BTreeSet;

pub use large::DELEGATING;
pub use tuning::{ReplyTokens, Shown, Tuning};

use crate::checklist::{Agent, Checklist, Task, WorkKind};
use crate::config::Profile;
use crate::context::Hit;
use crate::edit::Neighbour;
use crate::error::Result;
use crate::gate::Protection;
use crate::path::RelPath;
use crate::run::{Change, Run, TaskState};
use crate::syntax::Language;
use crate::workspace::Workspace;

/// Tasks that were taken out of a plan, each with the reason.
pub type Removed = Vec<(Task, String)>;

/// How a task that writes no code is done.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Way {
    Command,
    /// A short Python script that is run once, and not kept.
    Script,
    Operations,
}

/// Why a change misses its task.
pub enum Miss {
    Fault(String),
    /// It only adds tests, to a file in which no runner looks for them.
    BelongsIn(RelPath),
}

pub fn strategy_for(profile: Profile) -> &'static dyn Strategy {
    match profile {
        Profile::Small => &small::Small,
        Profile::Large => &large::LARGE,
    }
}

/// How the program works with one kind of model.
pub trait Strategy: Sync {
    fn tuning(&self) -> &'static Tuning;

    /// Takes out of a model's plan what the objective does not call for.
    fn trim_plan(
        &self,
        plan: &mut Checklist,
        workspace: &Workspace,
        run: &Run,
        protection: &Protection,
        is_repair: bool,
    ) -> Removed;

    /// The kind of a task with these words, for which the model has stated one.
    fn settle_kind(&self, workspace: &Workspace, stated: WorkKind, words: &str) -> WorkKind;

    /// The agents that could do the task, likeliest first. Never none.
    fn agents_for(&self, workspace: &Workspace, task: &Task, path: Option<&RelPath>) -> Vec<Agent>;

    /// The files among which the model must place the task's code. Without any, it may name what it likes.
    fn file_choices<'h>(&self, task: &Task, hits: &'h [Hit], must_exist: bool) -> BTreeSet<&'h RelPath>;

    /// The ways to try in turn, for a task whose agent usually works in the `first`. Never none.
    fn ways(&self, workspace: &Workspace, task: &Task, first: Way) -> Vec<Way>;

    /// The file that defines what the task renames, where the program is to do the renaming.
    fn home_of_rename(&self, workspace: &Workspace, task: &Task) -> Option<RelPath>;

    /// What the worker is asked to do, and the objective if that says more.
    fn assignment(&self, run: &Run, state: &TaskState) -> (String, Option<String>);

    /// The words that name the only definitions which the worker may reword, where it is held to those.
    fn scope(&self, run: &Run, state: &TaskState) -> Option<String>;

    /// Whether the worker writes the file anew, without being shown it.
    fn starts_file_over(&self, run: &Run, state: &TaskState, path: &RelPath) -> bool;

    /// The modules beside `target`, where the program is to mend the imports of a reply.
    fn neighbours(&self, workspace: &Workspace, target: &RelPath, files: &[RelPath]) -> Option<Vec<Neighbour>>;

    /// Why a change misses its task, for when no check can tell.
    fn likely_miss(
        &self,
        workspace: &Workspace,
        run: &Run,
        state: &TaskState,
        changes: &[Change],
    ) -> Result<Option<Miss>>;

    /// A file for which a repair would be more of the same.
    fn exhausted_file<'r>(&self, run: &'r Run) -> Option<&'r RelPath>;
}

/// The task in the words of the plan.
pub fn as_planned(run: &Run, task: &Task) -> (String, Option<String>) {
    let is_repeated =
        run.objective == task.description || (run.given_checklist && run.objective.contains(&task.description));
    (task.wording(), (!is_repeated).then(|| run.objective.clone()))
}

pub fn is_data(path: &RelPath) -> bool {
    Language::of(path).is_none() && !matches!(path.extension(), "md" | "html" | "css")
}
