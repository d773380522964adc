//! For a model of a few billion parameters. The program asks it for one small thing at a time, and does the rest.

mod misses;
mod plans;

use std::collections::BTreeSet;

use Agent::{CodeRefactor, CodeWriter, CommandExecutor, FileManager};

use self::misses::{miss_in_code, miss_in_effect};
use self::plans::{
    anchor, converts_data, drop_unasked_tests, home_of_named, likeliest_kind, merge_by_file, names_kind_of_file,
    starts_red,
};
use super::tuning::{ReplyTokens, Shown, Tuning};
use super::{Miss, Removed, Strategy, Way, as_planned};
use crate::checklist::{Agent, Checklist, Task, WorkKind};
use crate::context::Hit;
use crate::edit::Neighbour;
use crate::error::Result;
use crate::gate::Protection;
use crate::path::RelPath;
use crate::prose;
use crate::run::{Change, Purpose, Run, TaskState};
use crate::syntax::Language;
use crate::workspace::Workspace;

const TUNING: Tuning = Tuning {
    small_prompts: true,
    calls_tools: false,
    delegates: false,
    lean_prompts: true,
    brief_plans: true,
    tells_questions: false,
    edits_several_files: false,
    stops_after_code: true,
    learns_from_rejection: false,
    writes_tests_first: false,
    insists_on_green: true,
    needs_smoke_tests: true,
    scripts_edits_of_data: true,
    reviews: false,
    writes_commit_messages: false,
    plans_in_rounds: false,
    critique_rounds: 0,
    attempts: 8,
    repair_attempts: 4,
    red_attempts: 6,
    temperature: Some(0.0),
    resample_temperature: 0.8,
    lessons: 2,
    context_percent: 100,
    exercise_functions: 1,
    shown: Shown {
        done_tasks: 2,
        later_tasks: 0,
        earlier_files: 4,
        planned_files: 6,
        located_chunks: 2,
        shortlist: 3,
        target_fifths: 2,
        chunks_per_room: 3,
        dependencies_per_share: 2,
        submission_bytes: 2000,
        case_chars: 500,
    },
    reply_tokens: ReplyTokens {
        score: 32,
        recommendation: 5,
        decision: 256,
        list: 256,
        hint: 200,
        note: 320,
        prose: 768,
        script: 384,
        // A low first cap bounds what is wasted when it starts to ramble.
        code: 640,
        long_code: 2048,
    },
};

pub struct Small;

impl Strategy for Small {
    fn tuning(&self) -> &'static Tuning {
        &TUNING
    }

    fn trim_plan(
        &self,
        plan: &mut Checklist,
        workspace: &Workspace,
        run: &Run,
        protection: &Protection,
        is_repair: bool,
    ) -> Removed {
        for task in &mut plan.tasks {
            task.declared.kind = task.declared.kind.map(|kind| self.settle_kind(workspace, kind, &run.objective));
        }
        let mut removed = drop_unasked_tests(workspace, plan, run, protection);
        if !is_repair {
            removed.extend(anchor(workspace, plan, run));
        }
        removed.extend(merge_by_file(plan));
        if let [only] = &mut plan.tasks[..]
            && !is_repair
            && only.description.split_whitespace().count() < 2
        {
            only.description.clone_from(&run.objective);
        }
        removed
    }

    fn settle_kind(&self, workspace: &Workspace, stated: WorkKind, words: &str) -> WorkKind {
        likeliest_kind(workspace, stated, words)
    }

    fn agents_for(&self, workspace: &Workspace, task: &Task, path: Option<&RelPath>) -> Vec<Agent> {
        let is_new = path.is_some_and(|path| !workspace.exists(path));
        match (task.declared.kind, path) {
            (_, Some(path)) if is_new && Language::of(path).is_some() => vec![CodeWriter],
            (Some(WorkKind::Command), _) => vec![CommandExecutor],
            // A small model writes a wildcard command far better than a list of operations.
            (Some(WorkKind::Files), _) if !prose::extensions(&task.description).is_empty() => vec![CommandExecutor],
            (Some(WorkKind::Files), _) => vec![CommandExecutor, FileManager],
            (_, Some(_)) if is_new => vec![CodeWriter, CommandExecutor],
            (_, Some(_)) => vec![CodeRefactor],
            (Some(_), None) => vec![CodeRefactor, CodeWriter],
            (None, None) => vec![CodeRefactor, CodeWriter, CommandExecutor, FileManager],
        }
    }

    /// If it may name any file, it makes one up.
    fn file_choices<'h>(&self, task: &Task, hits: &'h [Hit], must_exist: bool) -> BTreeSet<&'h RelPath> {
        let writes_file =
            task.agent == Some(CodeWriter) || matches!(task.declared.kind, Some(WorkKind::Script | WorkKind::AddTests));
        let may_be_new = !must_exist && writes_file;
        let best = hits.iter().take_while(|hit| !may_be_new && hit.score > hits[0].score * 0.6);
        best.take(5).map(|hit| &hit.path).collect()
    }

    fn ways(&self, workspace: &Workspace, task: &Task, first: Way) -> Vec<Way> {
        let named = prose::files(&task.description);
        let moves_files = first == Way::Operations || task.declared.kind == Some(WorkKind::Files);
        let changes_format = named.windows(2).any(|pair| pair[0].extension() != pair[1].extension());
        match first {
            _ if task.agent.is_some() => vec![first],
            _ if converts_data(workspace, &named) && (changes_format || !moves_files) => {
                vec![Way::Script, Way::Command]
            }
            Way::Operations => vec![first, Way::Command, Way::Script],
            _ if moves_files => vec![first, Way::Script, Way::Operations],
            _ if names_kind_of_file(workspace, &task.description) => vec![Way::Script, Way::Command],
            _ => vec![first],
        }
    }

    fn home_of_rename(&self, workspace: &Workspace, task: &Task) -> Option<RelPath> {
        let renames = task.declared.kind == Some(WorkKind::Rename);
        renames.then(|| home_of_named(workspace, &task.description, workspace.files())).flatten()
    }

    /// Its own descriptions lose detail, so it gets the part of the objective that concerns the task's file.
    fn assignment(&self, run: &Run, TaskState { task, purpose, .. }: &TaskState) -> (String, Option<String>) {
        let planned: Vec<&TaskState> = run.states().filter(|other| !other.is_repair).collect();
        let files: Vec<RelPath> = planned.iter().filter_map(|other| other.task.path()).collect();
        let mut on_this_file = files.iter().filter(|file| Some(file.as_str()) == task.file_path.as_deref());
        let own_words = match (planned.len(), on_this_file.next(), on_this_file.next()) {
            _ if *purpose == Some(Purpose::Improve) => task.context.clone(),
            _ if run.given_checklist || task.context.is_some() => None,
            (1, ..) => Some(run.objective.clone()),
            (_, Some(file), None) => prose::about(&run.objective, file, &files),
            _ => None,
        };
        own_words.map_or_else(|| as_planned(run, task), |words| (words, None))
    }

    /// The cause of a failing check may lie anywhere.
    fn scope(&self, run: &Run, state: &TaskState) -> Option<String> {
        let is_decided = starts_red(run) || state.is_repair || state.task.check.is_some();
        (!is_decided).then(|| self.assignment(run, state).0)
    }

    /// If it is shown its own wrong file, it writes that out again.
    fn starts_file_over(&self, run: &Run, state: &TaskState, path: &RelPath) -> bool {
        state.is_repair && Language::of(path).is_some() && run.created().contains(path)
    }

    fn neighbours(&self, workspace: &Workspace, target: &RelPath, files: &[RelPath]) -> Option<Vec<Neighbour>> {
        const MOST: usize = 30;
        let beside = files.iter().filter(|path| {
            *path != target && path.parent() == target.parent() && path.extension() == target.extension()
        });
        let beside =
            beside.filter(|path| Language::of(path).is_some() && !(path.is_test() && path.extension() == "py"));
        let neighbour =
            |path: &RelPath| Some(Neighbour { module: path.stem().to_owned(), text: workspace.text(path)? });
        // In a package, a bare module name is not how its neighbours are imported.
        if beside.clone().any(|path| path.name() == "__init__.py") {
            Some(Vec::new())
        } else {
            Some(beside.take(MOST).filter_map(neighbour).collect())
        }
    }

    fn likely_miss(
        &self,
        workspace: &Workspace,
        run: &Run,
        state: &TaskState,
        changes: &[Change],
    ) -> Result<Option<Miss>> {
        if state.is_repair || run.research_agent(&state.task).is_some() {
            return Ok(None);
        }
        let (words, kind) = (self.assignment(run, state).0, state.task.declared.kind);
        match state.task.file_path {
            Some(_) => miss_in_code(workspace, &words, kind, changes),
            None => Ok(miss_in_effect(workspace, &words, kind, changes).map(Miss::Fault)),
        }
    }

    /// The code of the only task has had all its samples.
    fn exhausted_file<'r>(&self, run: &'r Run) -> Option<&'r RelPath> {
        let [only] = &run.tasks[..] else { return None };
        let code = only.changes.iter().map(|change| &change.path).find(|path| Language::of(path).is_some());
        code.filter(|_| only.provisional)
    }
}
