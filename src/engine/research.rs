//! The plan for a question, and where its notes and its report go. No existing file is ever replaced.

use super::Engine;
use crate::checklist::{Agent, Checklist, Task};
use crate::config::Profile;
use crate::path::RelPath;
use crate::run::Run;
use crate::text::pattern;

const MAX_NAMESAKES: usize = 10_000;

const STEPS: [(Agent, &str); 3] = [
    (Agent::Researcher, "Find and read the sources"),
    (Agent::NoteTaker, "Take notes on the sources"),
    (Agent::Editor, "Write the report"),
];

pub(super) fn is_in_own_folder(path: &RelPath) -> bool {
    pattern!(r"^research/[0-9]{6}-[0-9a-z]{8}").is_match(path.as_str())
}

/// A usual step's words are the program's. It carries the question, so that a saved plan can be run.
pub(super) fn question_of(task: &Task) -> Option<&str> {
    task.context.as_deref().filter(|_| STEPS.iter().any(|(_, description)| *description == task.description))
}

fn usual_path(run: &Run, agent: Agent) -> String {
    let words = pattern!("[A-Za-z0-9]{1,20}").find_iter(&run.objective).take(6);
    let topic: String = words.map(|word| format!("-{}", word.as_str().to_lowercase())).collect();
    let name = match agent {
        Agent::Editor => "report",
        Agent::NoteTaker => "notes",
        _ => "findings",
    };
    format!("research/{}{topic}/{name}.md", run.id)
}

impl Engine<'_> {
    /// In the small profile the program finds the sources itself.
    pub(super) fn research_plan(&self, run: &Run) -> Checklist {
        let steps = &STEPS[usize::from(self.choice.profile == Profile::Small)..];
        let tasks = (1..).zip(steps).map(|(id, &(agent, description))| Task {
            id,
            description: description.to_owned(),
            context: Some(run.objective.clone()),
            file_path: Some(usual_path(run, agent)),
            depends_on: (1..id).last().into_iter().collect(),
            agent: Some(agent),
            ..Task::default()
        });
        Checklist { tasks: tasks.collect(), ..Checklist::default() }
    }

    /// The task's file, or the first free name like it.
    pub(super) fn place_for_write_up(&self, task: &Task, agent: Agent) -> Result<RelPath, String> {
        let wanted = task.file_path.clone().unwrap_or_else(|| usual_path(&self.run.lock(), agent));
        let wanted = self.workspace.resolve(&wanted)?;
        let stem = wanted.as_str().strip_suffix(".md");
        let stem = stem.ok_or_else(|| format!("the {agent} writes Markdown, so its file must end in .md: {wanted}"))?;
        let others = (2..MAX_NAMESAKES).filter_map(|number| RelPath::parse(&format!("{stem}-{number}.md")).ok());
        let free = std::iter::once(wanted.clone()).chain(others).find(|path| !self.workspace.exists(path));
        free.ok_or_else(|| format!("{wanted} and every name like it are taken"))
    }
}
