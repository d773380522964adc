//! Holds a small model's plan to the files and definitions that the objective names.

use crate::checklist::{Checklist, Declaration, Task, WorkKind};
use crate::gate::Protection;
use crate::path::RelPath;
use crate::profile::{Removed, is_data};
use crate::prose;
use crate::run::Run;
use crate::syntax::{Language, items_of};
use crate::text::mentions;
use crate::workspace::Workspace;

/// It says what the objective is about in its first task, and pads the plan with tests whatever was asked.
pub fn drop_unasked_tests(workspace: &Workspace, plan: &mut Checklist, run: &Run, protection: &Protection) -> Removed {
    let named = prose::files(&run.objective);
    // A test that is named while the check fails is likelier to be the specification than the work.
    let is_subject = |path: &RelPath| !workspace.exists(path) || (named.contains(path) && !starts_red(run));
    let asks_for_tests = plan.tasks.first().is_some_and(|task| {
        task.declared.kind == Some(WorkKind::AddTests)
            || task.path().is_some_and(|path| path.is_test() && is_subject(&path))
    });
    plan.remove_where(|task, _| match task.path()? {
        path if path.is_test() && asks_for_tests => None,
        path if workspace.exists(&path) => protection.covers(&path).then(|| format!("{path} is protected")),
        path => (path.is_test() && !named.contains(&path)).then(|| "the objective asks for no tests".to_owned()),
    })
}

pub fn starts_red(run: &Run) -> bool {
    run.baseline.as_ref().is_some_and(|check| !check.passed)
}

/// Makes the plan's files agree with those that the objective and the workspace point to.
pub fn anchor(workspace: &Workspace, plan: &mut Checklist, run: &Run) -> Removed {
    let named = prose::files(&run.objective);
    if let Some((kind, file)) = as_one_step(workspace, plan, &run.objective, &named) {
        let whole = Task {
            id: 1,
            description: run.objective.clone(),
            file_path: file.map(|path| path.to_string()),
            declared: Declaration::of_kind(Some(kind)),
            ..Task::default()
        };
        let replaced = std::mem::replace(&mut plan.tasks, vec![whole]);
        return replaced
            .into_iter()
            .skip(1)
            .map(|task| (task, "one step does the whole objective".to_owned()))
            .collect();
    }
    let files = workspace.files();
    let is_new = |path: &&RelPath| !files.iter().any(|file| file.name() == path.name());
    let to_write: Vec<&RelPath> = named
        .iter()
        .filter(is_new)
        .filter(|path| Language::of(path).is_some() && workspace.resolve(path.as_str()).is_ok())
        .collect();
    for task in &mut plan.tasks {
        // A rename would have been the whole plan.
        task.declared.kind =
            task.declared.kind.map(|kind| if kind == WorkKind::Rename { WorkKind::Edit } else { kind });
        // Small models like to put a named file into a folder of their own invention.
        if let Some(meant) = task.path().and_then(|path| to_write.iter().find(|named| named.name() == path.name())) {
            task.file_path = Some(meant.to_string());
        }
    }
    let is_code = |path: &RelPath| Language::of(path).is_some() && !path.is_test();
    let mends_code = (starts_red(run) && files.iter().any(is_code))
        || plan.tasks.iter().filter_map(Task::path).any(|path| is_code(&path) && workspace.exists(&path));
    // Told only that tests fail, it lists every file that it was shown.
    let has_code = |path: &RelPath| is_code(path) && workspace.text(path).is_some_and(|text| !text.trim().is_empty());
    let is_repair_of_code = starts_red(run) && plan.tasks.iter().filter_map(Task::path).any(|path| has_code(&path));
    let is_spoken_of = |path: &RelPath| {
        run.objective.to_lowercase().contains(&path.stem().to_lowercase())
            || run.baseline.as_ref().is_some_and(|check| mentions(&check.output, path.name()))
    };
    let removed = plan.remove_where(|task, _| {
        let is_stray = match task.path() {
            Some(path) if is_repair_of_code && workspace.exists(&path) && !path.is_test() => {
                !has_code(&path) && !is_spoken_of(&path)
            }
            Some(path) => {
                !named.contains(&path) && is_new(&&path) && (mends_code || !to_write.is_empty()) && !path.is_test()
            }
            None => !to_write.is_empty() && is_edit(task),
        };
        is_stray.then(|| "the objective asks for no such file".to_owned())
    });
    for path in to_write {
        if !plan.tasks.iter().any(|task| task.path().as_ref() == Some(path)) {
            let id = plan.tasks.iter().map(|task| task.id + 1).max().unwrap_or(1);
            let task =
                Task { id, description: format!("Write {path}"), file_path: Some(path.to_string()), ..Task::default() };
            // Code that moves to a new file must still be there to be copied.
            if plan.tasks.iter().all(|task| task.path().is_some_and(|path| workspace.exists(&path))) {
                plan.tasks.iter_mut().for_each(|later| later.depends_on.push(id));
                plan.tasks.insert(0, task);
            } else {
                let depends_on = plan.tasks.last().map(|task| task.id).into_iter().collect();
                plan.tasks.push(Task { depends_on, ..task });
            }
        }
    }
    removed
}

/// Work that no split by file can describe: renaming a definition, or handling files and data.
/// With its kind comes the file to start from.
fn as_one_step(
    workspace: &Workspace,
    plan: &Checklist,
    objective: &str,
    named: &[RelPath],
) -> Option<(WorkKind, Option<RelPath>)> {
    let kind = plan.tasks.first().and_then(|task| task.declared.kind);
    if kind == Some(WorkKind::Rename)
        && named.iter().all(|path| workspace.exists(path))
        && let Some(path) = home_of_named(workspace, objective, workspace.files())
    {
        return Some((WorkKind::Rename, Some(path)));
    }
    let kinds = prose::extensions(objective);
    let is_of_kind =
        |path: RelPath| kinds.contains(&path.extension()) || Language::of(&path).is_none() || !workspace.exists(&path);
    if named.is_empty()
        && names_kind_of_file(workspace, objective)
        && kind != Some(WorkKind::Script)
        && plan.tasks.iter().filter_map(Task::path).all(is_of_kind)
    {
        return Some((kind.filter(|kind| *kind == WorkKind::Files).unwrap_or(WorkKind::Command), None));
    }
    let mut outputs = named.iter().filter(|path| !workspace.exists(path));
    let writes_script =
        kind == Some(WorkKind::Script) && !plan.tasks.iter().filter_map(Task::path).all(|it| is_data(&it));
    let converts = converts_data(workspace, named) && !writes_script;
    match kind.filter(|_| !plan.tasks.iter().any(is_edit) && outputs.all(is_data)) {
        Some(kind) => Some((kind, None)),
        None => converts.then_some((WorkKind::Command, None)),
    }
}

/// As in "every .tmp file", where there are such files.
pub fn names_kind_of_file(workspace: &Workspace, words: &str) -> bool {
    let kinds = prose::extensions(words);
    !kinds.is_empty() && workspace.files().iter().any(|file| kinds.contains(&file.extension()))
}

/// Whether the files are all data, of which some exist and some are to be made.
pub fn converts_data(workspace: &Workspace, named: &[RelPath]) -> bool {
    let existing = named.iter().filter(|path| workspace.exists(path)).count();
    (1..named.len()).contains(&existing) && named.iter().all(is_data)
}

/// The kind that a task has once the workspace is heard: the model takes "remove the function" for work on whole files,
/// and "rename the file" for work on a definition.
pub fn likeliest_kind(workspace: &Workspace, stated: WorkKind, words: &str) -> WorkKind {
    match stated {
        WorkKind::Files if home_of_named(workspace, words, prose::files(words)).is_some() => WorkKind::Edit,
        WorkKind::Rename
            if (prose::files(words).len() > 1 || !prose::extensions(words).is_empty())
                && home_of_named(workspace, words, workspace.files()).is_none() =>
        {
            WorkKind::Files
        }
        stated => stated,
    }
}

/// The file among `files` whose top level defines the first name in the words that any of them defines.
pub fn home_of_named(workspace: &Workspace, words: &str, files: Vec<RelPath>) -> Option<RelPath> {
    let names = prose::identifiers(words);
    let first_defined = |path: RelPath| {
        let text = workspace.text(&path).filter(|text| names.iter().any(|name| mentions(text, name)))?;
        let items = items_of(&path, &text);
        Some((names.iter().position(|name| items.iter().any(|item| item.name == *name))?, path))
    };
    let code = files.into_iter().filter(|path| !path.is_test() && Language::of(path).is_some());
    code.filter_map(first_defined).min().map(|(_, path)| path)
}

fn is_edit(task: &Task) -> bool {
    !matches!(task.declared.kind, Some(WorkKind::Files | WorkKind::Command))
}

pub fn merge_by_file(plan: &mut Checklist) -> Removed {
    let same_file = |task: &Task, other: &Task| {
        task.file_path.is_some() && task.file_path == other.file_path && task.agent == other.agent
    };
    let can_merge = |task: &Task| task.check.is_none() && is_edit(task);
    let removed = plan.remove_where(|task, earlier| {
        (can_merge(task) && earlier.iter().any(|other| same_file(task, other) && can_merge(other)))
            .then(|| "it was merged into the task on the same file".to_owned())
    });
    for (merged, _) in &removed {
        if let Some(task) = plan.tasks.iter_mut().find(|task| same_file(task, merged) && can_merge(task)) {
            task.description = format!("{}\n{}", task.description, merged.wording());
        }
    }
    removed
}
