//! Who does a task, and on which file.

use super::Engine;
use crate::agents::{Briefing, file_manager, routing};
use crate::checklist::{Agent, Task};
use crate::config::Profile;
use crate::context::{Excerpt, file_list};
use crate::error::Result;
use crate::events::Event;
use crate::gate::Protection;
use crate::intent::Intent;
use crate::path::RelPath;
use crate::syntax::Language;

#[derive(Debug, Clone)]
pub(super) enum Route {
    Code(Agent, RelPath),
    Command,
    Files,
    Research(Agent),
}

impl Engine<'_> {
    /// The inner error says why the task has no file to work on.
    pub(super) fn route(&self, task: &Task) -> Result<Result<Route, String>> {
        let path = match task.file_path.as_deref().map(|given| self.workspace.resolve(given)).transpose() {
            Ok(path) => path,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let research_agent = self.run.lock().research_agent(task);
        let agent = match task.agent.or(research_agent) {
            Some(agent) => agent,
            None => {
                let choices = self.applicable(task, path.as_ref());
                let file = path
                    .as_ref()
                    .map(|path| format!("{path} ({})", if self.workspace.exists(path) { "exists" } else { "new" }));
                routing::assign(&self.calls(Some(task.id)), &task.description, file, &choices)?.unwrap_or(choices[0])
            }
        };
        let route = match agent {
            Agent::CommandExecutor => Route::Command,
            Agent::FileManager => Route::Files,
            Agent::Researcher | Agent::NoteTaker | Agent::Editor => match self.place_for_write_up(task, agent) {
                Ok(free) => {
                    if let Some(taken) = path.filter(|path| *path != free) {
                        self.warn(format!("{taken} exists and stays as it is; task {} writes {free}", task.id))?;
                    }
                    Route::Research(agent)
                }
                Err(refusal) => return Ok(Err(refusal)),
            },
            Agent::CodeWriter | Agent::CodeRefactor => match self.locate(task, path)? {
                Ok(path) if self.workspace.exists(&path) => Route::Code(agent, path),
                Ok(path) => Route::Code(Agent::CodeWriter, path),
                Err(refusal) => return Ok(Err(refusal)),
            },
        };
        let (agent, file_path) =
            if let Route::Code(agent, path) = &route { (*agent, Some(path.clone())) } else { (agent, None) };
        self.emit(Event::TaskRouted { task: task.id, agent, file_path })?;
        Ok(Ok(route))
    }

    /// The agents that could do the task, likeliest first. Never none.
    fn applicable(&self, task: &Task, path: Option<&RelPath>) -> Vec<Agent> {
        use Agent::{CodeRefactor, CodeWriter, CommandExecutor, FileManager};
        let is_new = path.is_some_and(|path| !self.workspace.exists(path));
        if self.choice.profile == Profile::Large {
            return Agent::ALL
                .into_iter()
                .filter(|agent| !(agent.researches() || (is_new && *agent == CodeRefactor)))
                .collect();
        }
        let intent = Intent::of(&task.description);
        let names_only_data =
            !intent.files().is_empty() && intent.files().iter().all(|file| Language::of(file).is_none());
        match path {
            _ if intent.begins_with(&["run", "execute", "install"]) => vec![CommandExecutor],
            Some(path) if is_new && Language::of(path).is_some() => vec![CodeWriter],
            // A small model writes a wildcard command far better than a list of operations.
            _ if intent.handles_files() && intent.says(&["every", "all ", "each"]) => vec![CommandExecutor],
            _ if intent.handles_files() => vec![CommandExecutor, FileManager],
            Some(_) if is_new => vec![CodeWriter, CommandExecutor],
            Some(_) => vec![CodeRefactor],
            None if names_only_data => vec![CommandExecutor],
            None if intent.runs_something() || self.run.lock().check.is_none() => {
                vec![CodeWriter, CodeRefactor, CommandExecutor]
            }
            None => vec![CodeRefactor, CodeWriter],
        }
    }

    /// Asks the file manager where the code belongs, if the task's path is missing or ambiguous.
    fn locate(&self, task: &Task, given: Option<RelPath>) -> Result<Result<RelPath, String>> {
        if let Some(path) = given.as_ref().filter(|path| self.workspace.exists(path) && !self.workspace.is_folder(path))
        {
            return Ok(Ok(path.clone()));
        }
        let mut files = self.workspace.files();
        let namesakes: Vec<RelPath> = given
            .iter()
            .flat_map(|path| files.iter().filter(move |file| file.as_str().ends_with(&format!("/{path}"))))
            .cloned()
            .collect();
        if let Some(path) = given.as_ref().filter(|path| namesakes.is_empty() && !self.workspace.is_folder(path)) {
            return Ok(Ok(path.clone()));
        }
        let run = self.state();
        let protection = Protection::new(&run, &self.settings)?;
        files.retain(|path| !protection.covers(path));
        let candidates = if namesakes.is_empty() { &files } else { &namesakes };
        let failure = run.baseline.as_ref().filter(|check| !check.passed).map_or("", |check| &check.output);
        let hits = self.rank(
            candidates,
            &format!("{}\n{}\n{}", task.wording(), run.objective, crate::text::clip(failure, 1500)),
        )?;
        // A small model that may name any file makes one up.
        let may_be_new =
            namesakes.is_empty() && Intent::of(&task.description).says(&["write", "create", "build", "new"]);
        let best = hits
            .iter()
            .take_while(|hit| self.choice.profile == Profile::Small && !may_be_new && hit.score > hits[0].score * 0.6);
        let choices: std::collections::BTreeSet<&RelPath> = best.take(5).map(|hit| &hit.path).collect();
        self.fitting(|| {
            let room = self.context_bytes();
            let shown = hits.iter().take(if choices.len() == 1 { 0 } else { self.choice.profile.pick(2, 8) });
            let briefing = Briefing {
                task: given.iter().fold(task.wording(), |wording, path| {
                    format!("{wording}\nThe plan says {path}, which is ambiguous.")
                }),
                objective: Some(run.objective.clone()).filter(|objective| *objective != task.description),
                files: file_list(candidates, room / 4),
                excerpts: shown
                    .filter_map(|hit| {
                        Some(
                            Excerpt::of(&hit.path, &self.workspace.text(&hit.path)?, hit.lines.clone(), room / 16)
                                .to_string(),
                        )
                    })
                    .collect(),
                ..Briefing::default()
            };
            file_manager::locate(&self.calls(Some(task.id)), &briefing, &choices, |answer| {
                match self.workspace.resolve(answer)? {
                    path if self.workspace.is_folder(&path) => Err(format!("{path} is a folder; name a file")),
                    path => Ok(path),
                }
            })
        })
    }
}
