//! For a model that can use tools and follow a long prompt. The program leaves its choices alone.

use std::collections::BTreeSet;

use super::tuning::{ReplyTokens, Shown, Tuning};
use super::{Miss, Removed, Strategy, Way, as_planned};
use crate::checklist::{Agent, Checklist, Task, WorkKind};
use crate::context::Hit;
use crate::edit::Neighbour;
use crate::error::Result;
use crate::gate::Protection;
use crate::path::RelPath;
use crate::run::{Change, Run, TaskState};
use crate::workspace::Workspace;

const TUNING: Tuning = Tuning {
    small_prompts: false,
    calls_tools: true,
    delegates: false,
    lean_prompts: false,
    brief_plans: false,
    tells_questions: true,
    edits_several_files: true,
    stops_after_code: false,
    learns_from_rejection: true,
    writes_tests_first: true,
    insists_on_green: false,
    needs_smoke_tests: false,
    scripts_edits_of_data: false,
    reviews: true,
    writes_commit_messages: true,
    plans_in_rounds: true,
    critique_rounds: 2,
    attempts: 4,
    repair_attempts: 4,
    red_attempts: 3,
    temperature: None,
    resample_temperature: 0.3,
    lessons: 5,
    context_percent: 150,
    exercise_functions: 3,
    shown: Shown {
        done_tasks: 6,
        later_tasks: 6,
        earlier_files: 6,
        planned_files: 12,
        located_chunks: 8,
        shortlist: 8,
        target_fifths: 3,
        chunks_per_room: 6,
        dependencies_per_share: 8,
        submission_bytes: 20_000,
        case_chars: 4000,
    },
    reply_tokens: ReplyTokens::alike(32_000),
};

pub struct Large(&'static Tuning);

pub static LARGE: Large = Large(&TUNING);

/// For an outside agent, each of whose turns counts against the user's plan.
pub static DELEGATING: Large = Large(&Tuning {
    delegates: true,
    writes_tests_first: false,
    writes_commit_messages: false,
    critique_rounds: 0,
    ..TUNING
});

impl Strategy for Large {
    fn tuning(&self) -> &'static Tuning {
        self.0
    }

    fn trim_plan(&self, _: &mut Checklist, _: &Workspace, _: &Run, _: &Protection, _: bool) -> Removed {
        Vec::new()
    }

    fn settle_kind(&self, _: &Workspace, stated: WorkKind, _: &str) -> WorkKind {
        stated
    }

    fn agents_for(&self, workspace: &Workspace, _: &Task, path: Option<&RelPath>) -> Vec<Agent> {
        let is_new = path.is_some_and(|path| !workspace.exists(path));
        Agent::ALL
            .into_iter()
            .filter(|agent| !(agent.researches() || (is_new && *agent == Agent::CodeRefactor)))
            .collect()
    }

    fn file_choices<'h>(&self, _: &Task, _: &'h [Hit], _: bool) -> BTreeSet<&'h RelPath> {
        BTreeSet::new()
    }

    fn ways(&self, _: &Workspace, _: &Task, first: Way) -> Vec<Way> {
        vec![first]
    }

    fn home_of_rename(&self, _: &Workspace, _: &Task) -> Option<RelPath> {
        None
    }

    fn assignment(&self, run: &Run, state: &TaskState) -> (String, Option<String>) {
        as_planned(run, &state.task)
    }

    fn scope(&self, _: &Run, _: &TaskState) -> Option<String> {
        None
    }

    fn starts_file_over(&self, _: &Run, _: &TaskState, _: &RelPath) -> bool {
        false
    }

    fn neighbours(&self, _: &Workspace, _: &RelPath, _: &[RelPath]) -> Option<Vec<Neighbour>> {
        None
    }

    fn likely_miss(&self, _: &Workspace, _: &Run, _: &TaskState, _: &[Change]) -> Result<Option<Miss>> {
        Ok(None)
    }

    fn exhausted_file<'r>(&self, _: &'r Run) -> Option<&'r RelPath> {
        None
    }
}
