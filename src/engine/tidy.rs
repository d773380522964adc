//! Takes the noise out of a model's plan, and holds a small model's plan to the objective's own
//! words. Every removal is recorded.

use super::Engine;
use crate::checklist::{Checklist, Task};
use crate::config::Profile;
use crate::error::Result;
use crate::events::Event;
use crate::gate::Protection;
use crate::intent::Intent;
use crate::path::RelPath;
use crate::run::Run;
use crate::syntax::{Language, items_of};
use crate::text::{mentions, pattern};

type Removed = Vec<(Task, String)>;

impl Engine<'_> {
    /// `known` are the tasks that the run has already, where the plan is one for a repair.
    pub(super) fn tidy(&self, plan: &mut Checklist, run: &Run, known: &[Task]) -> Result<Vec<Event>> {
        let is_duplicate = |task: &Task, earlier: &[Task]| earlier.iter().chain(known).any(|other| other.repeats(task));
        let mut removed = plan
            .remove_where(|task, earlier| is_duplicate(task, earlier).then(|| "it duplicates another task".to_owned()));
        if self.choice.profile == Profile::Small {
            let (intent, protection) = (Intent::of(&run.objective), Protection::new(run, &self.settings)?);
            removed.extend(plan.remove_where(|task, _| self.why_needless(task, &intent, &protection)));
            if known.is_empty() {
                removed.extend(self.anchor(plan, run, &intent));
            }
            removed.extend(merge_by_file(plan));
            if let ([only], []) = (&mut plan.tasks[..], known)
                && only.description.split_whitespace().count() < 2
            {
                only.description.clone_from(&run.objective);
            }
        }
        Ok(removed
            .into_iter()
            .map(|(task, reason)| Event::TaskDropped { task: None, description: task.description, reason })
            .collect())
    }

    fn why_needless(&self, task: &Task, intent: &Intent, protection: &Protection) -> Option<String> {
        let description = task.description.to_lowercase();
        let verb = pattern!(r"^(?:test|verify|check|review) |^run .*(?:test|check|verify)").find(&description);
        match task.path() {
            Some(path)
                if path.is_test()
                    && (intent.asks_for_tests()
                        || (intent.files().contains(&path) && !self.workspace.exists(&path))) =>
            {
                None
            }
            Some(path) if self.workspace.exists(&path) && protection.covers(&path) => {
                Some(format!("{path} is protected"))
            }
            Some(path) if path.is_test() && !self.workspace.exists(&path) => {
                Some("the objective asks for no tests".to_owned())
            }
            _ => verb
                .filter(|verb| !intent.says(&[verb.as_str().split(' ').next().unwrap_or_default()]))
                .map(|_| "the program does the checking".to_owned()),
        }
    }

    /// Makes the plan's files agree with those that the objective and the workspace point to.
    fn anchor(&self, plan: &mut Checklist, run: &Run, intent: &Intent) -> Removed {
        let named = intent.files();
        if let Some(file_path) = self.as_one_step(intent, &named) {
            let whole = Task {
                id: 1,
                description: run.objective.clone(),
                file_path: file_path.map(|path| path.to_string()),
                ..Task::default()
            };
            let replaced = std::mem::replace(&mut plan.tasks, vec![whole]);
            return replaced
                .into_iter()
                .skip(1)
                .map(|task| (task, "one step does the whole objective".to_owned()))
                .collect();
        }
        let files = self.workspace.files();
        let is_new = |path: &&RelPath| !files.iter().any(|file| file.name() == path.name());
        let to_write: Vec<&RelPath> = named
            .iter()
            .filter(is_new)
            .filter(|path| Language::of(path).is_some() && self.workspace.resolve(path.as_str()).is_ok())
            .collect();
        for task in &mut plan.tasks {
            // Small models like to put a named file into a folder of their own invention.
            if let Some(meant) = task.path().and_then(|path| to_write.iter().find(|named| named.name() == path.name()))
            {
                task.file_path = Some(meant.to_string());
            }
        }
        let mends_code = files.iter().any(|file| Language::of(file).is_some() && !file.is_test())
            && !intent.says(&["write", "create", "build", "new", "add", "implement"]);
        let removed = plan.remove_where(|task, _| {
            let is_stray = match task.path() {
                Some(path) => {
                    !named.contains(&path) && is_new(&&path) && (mends_code || !to_write.is_empty()) && !path.is_test()
                }
                None => !to_write.is_empty() && !intent.runs_something() && !intent.handles_files(),
            };
            is_stray.then(|| "the objective asks for no such file".to_owned())
        });
        for path in to_write {
            if !plan.tasks.iter().any(|task| task.path().as_ref() == Some(path)) {
                let id = plan.tasks.iter().map(|task| task.id + 1).max().unwrap_or(1);
                let depends_on = plan.tasks.last().map(|task| task.id).into_iter().collect();
                plan.tasks.push(Task {
                    id,
                    description: format!("Write {path}"),
                    file_path: Some(path.to_string()),
                    depends_on,
                    ..Task::default()
                });
            }
        }
        removed
    }

    /// Work that no split by file can describe: renaming a definition, or handling files and data.
    /// The inner value is the file to start from.
    fn as_one_step(&self, intent: &Intent, named: &[RelPath]) -> Option<Option<RelPath>> {
        if intent.says(&["rename"])
            && !intent.says(&["and ", "then", "also"])
            && let Some(path) = self.defines_named(intent)
        {
            return Some(Some(path));
        }
        let is_data =
            |path: &RelPath| Language::of(path).is_none() && !matches!(path.extension(), "md" | "html" | "css");
        let (inputs, outputs): (Vec<_>, Vec<_>) = named.iter().partition(|path| self.workspace.exists(path));
        let converts = !inputs.is_empty() && !outputs.is_empty() && !intent.says(&["script", "program", "function"]);
        let leads_with_it = intent.begins_with(&["create", "make", "move", "copy", "delete", "remove", "rename"]);
        (((intent.handles_files() && leads_with_it) || converts) && outputs.into_iter().all(is_data)).then_some(None)
    }

    /// The file whose top level defines what the words ask to rename.
    pub(super) fn defines_named(&self, intent: &Intent) -> Option<RelPath> {
        let old = intent.renamed()?;
        self.workspace.files().into_iter().filter(|path| !path.is_test() && Language::of(path).is_some()).find(|path| {
            let text = self.workspace.text(path).filter(|text| mentions(text, old)).unwrap_or_default();
            items_of(path, &text).iter().any(|item| item.name == old)
        })
    }
}

fn merge_by_file(plan: &mut Checklist) -> Removed {
    let same_file = |task: &Task, other: &Task| {
        task.file_path.is_some() && task.file_path == other.file_path && task.agent == other.agent
    };
    let is_edit = |task: &Task| {
        task.check.is_none()
            && !Intent::of(&task.description).begins_with(&["run", "execute", "move", "copy", "delete"])
    };
    let removed = plan.remove_where(|task, earlier| {
        (is_edit(task) && earlier.iter().any(|other| same_file(task, other) && is_edit(other)))
            .then(|| "it was merged into the task on the same file".to_owned())
    });
    for (merged, _) in &removed {
        if let Some(task) = plan.tasks.iter_mut().find(|task| same_file(task, merged) && is_edit(task)) {
            task.description = format!("{}\n{}", task.description, merged.wording());
        }
    }
    removed
}
