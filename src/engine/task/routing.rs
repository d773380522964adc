//! Who does a task, and on which file.

use std::sync::Arc;

use crate::agents::routing::Assignment;
use crate::agents::{Briefing, Role, file_manager, routing};
use crate::checklist::{Agent, Task, WorkKind};
use crate::config::Settings;
use crate::context::{Excerpt, file_list};
use crate::engine::briefing::{Briefer, Search};
use crate::engine::models::Models;
use crate::engine::record::{Log, Record};
use crate::engine::research::place_for_write_up;
use crate::error::{Refusable, Result};
use crate::events::Event;
use crate::gate::Protection;
use crate::path::RelPath;
use crate::profile::Way;
use crate::run::{Routing, TaskState};
use crate::workspace::Workspace;

#[derive(Debug, Clone, PartialEq)]
pub enum Route {
    Code(Agent, RelPath),
    /// Only the two names are asked for. `home` defines what is renamed.
    Rename {
        path: RelPath,
        home: RelPath,
    },
    /// It writes no code. The `later` ways are for when this one keeps failing.
    Effect {
        way: Way,
        later: Vec<Way>,
    },
    Research(Agent),
    /// An outside agent does all of it.
    Delegated(Agent),
}

impl Route {
    pub const COMMAND: Self = Self::Effect { way: Way::Command, later: Vec::new() };

    pub fn by_first_of(ways: &[Way]) -> Option<Self> {
        ways.split_first().map(|(&way, later)| Self::Effect { way, later: later.to_vec() })
    }
}

pub struct Router<'h> {
    pub log: Arc<Log<'h>>,
    pub record: Arc<Record<'h>>,
    pub settings: Arc<Settings>,
    pub workspace: Arc<Workspace>,
    pub models: Arc<Models<'h>>,
    pub search: Arc<Search<'h>>,
    pub briefer: Arc<Briefer<'h>>,
}

impl Router<'_> {
    /// A refusal says why the task has no file to work on.
    pub fn route(&self, state: &TaskState) -> Refusable<Route> {
        let (task, run) = (&state.task, self.record.state());
        if self.models.tuning().delegates && !task.agent.or(run.research_agent(task)).is_some_and(Agent::researches) {
            let agent = task.agent.unwrap_or(Agent::CodeRefactor);
            self.record.commit(vec![Event::TaskRouted { task: task.id, agent, file_path: None }], |run| {
                run.update_task(task.id, |state| state.routing = Some(Routing { agent, file: None }))
            })?;
            return Ok(Route::Delegated(agent));
        }
        let Some(path) = self.likely_file(state) else { return self.choose(state) };
        std::thread::scope(|scope| {
            // The briefing meets a fault here again, and reports it.
            scope.spawn(|| self.briefer.score_ahead(state, &path));
            self.choose(state)
        })
    }

    /// The file of a task that is yet to be routed but will surely write code, whose scoring need not wait for that.
    fn likely_file(&self, TaskState { task, routing, .. }: &TaskState) -> Option<RelPath> {
        let writes_code = matches!(task.declared.kind, Some(WorkKind::Edit | WorkKind::Script | WorkKind::AddTests));
        let path = self.workspace.resolve(task.file_path.as_deref()?).ok()?;
        let is_unrouted = task.agent.is_none() && routing.is_none();
        (writes_code && is_unrouted && self.workspace.read(&path).is_some() && self.models.overlaps(Role::Relevance))
            .then_some(path)
    }

    fn choose(&self, TaskState { task, routing, .. }: &TaskState) -> Refusable<Route> {
        let path = task.file_path.as_deref().map(|given| self.workspace.resolve(given)).transpose()?;
        let (run, strategy) = (self.record.state(), self.models.strategy);
        let (agent, task) = &match routing.as_ref().map(|it| it.agent).or(task.agent).or(run.research_agent(task)) {
            Some(agent) => (agent, task.clone()),
            None => self.assign(task, path.as_ref())?,
        };
        let (agent, located) = (*agent, routing.as_ref().and_then(|routing| routing.file.clone()));
        let route = match agent {
            Agent::CommandExecutor | Agent::FileManager => {
                let usual = if agent == Agent::FileManager { Way::Operations } else { Way::Command };
                Route::by_first_of(&strategy.ways(&self.workspace, task, usual)).unwrap_or(Route::COMMAND)
            }
            Agent::Researcher | Agent::NoteTaker | Agent::Editor => {
                let free = place_for_write_up(&self.workspace, &run, task, agent)?;
                if let Some(taken) = path.filter(|path| *path != free) {
                    self.log.warn(format!("{taken} exists and stays as it is; task {} writes {free}", task.id))?;
                }
                Route::Research(agent)
            }
            Agent::CodeWriter | Agent::CodeRefactor => match located.map_or_else(|| self.locate(task, path), Ok)? {
                path if self.workspace.exists(&path) => Route::Code(agent, path),
                path => Route::Code(Agent::CodeWriter, path),
            },
        };
        let (agent, file_path) =
            if let Route::Code(agent, path) = &route { (*agent, Some(path.clone())) } else { (agent, None) };
        let routing = Routing { agent, file: file_path.clone() };
        self.record.commit(vec![Event::TaskRouted { task: task.id, agent, file_path }], |run| {
            run.update_task(task.id, |state| {
                (state.routing, state.task.declared.kind) = (Some(routing), task.declared.kind)
            })
        })?;
        Ok(match route {
            Route::Code(Agent::CodeRefactor, path) => match strategy.home_of_rename(&self.workspace, task) {
                Some(home) => Route::Rename { path, home },
                None => Route::Code(Agent::CodeRefactor, path),
            },
            route => route,
        })
    }

    /// Gives the agent, and the task with the kind that the assigner has stated for it.
    fn assign(&self, task: &Task, path: Option<&RelPath>) -> Result<(Agent, Task)> {
        let agents_for = |task: &Task| self.models.strategy.agents_for(&self.workspace, task, path);
        let (choices, mut task) = (agents_for(task), task.clone());
        let file = path.map(|path| format!("{path} ({})", if self.workspace.exists(path) { "exists" } else { "new" }));
        let (agent, kind) = match routing::assign(&self.models.calls(Some(&task)), &task, file, &choices)? {
            Some(Assignment { agent, kind: Some(kind) }) => (agent, kind),
            assigned => return Ok((assigned.map_or(choices[0], |it| it.agent), task)),
        };
        task.declared.kind = Some(self.models.strategy.settle_kind(&self.workspace, kind, &task.description));
        let choices = agents_for(&task);
        Ok((if choices.contains(&agent) { agent } else { choices[0] }, task))
    }

    /// Asks the file manager where the code belongs, if the task's path is missing or ambiguous.
    fn locate(&self, task: &Task, given: Option<RelPath>) -> Refusable<RelPath> {
        if let Some(path) = given.as_ref().filter(|path| self.workspace.exists(path) && !self.workspace.is_folder(path))
        {
            return Ok(path.clone());
        }
        let mut files = self.workspace.files();
        let namesakes: Vec<RelPath> = given
            .iter()
            .flat_map(|path| files.iter().filter(move |file| file.as_str().ends_with(&format!("/{path}"))))
            .cloned()
            .collect();
        if let Some(path) = given.as_ref().filter(|path| namesakes.is_empty() && !self.workspace.is_folder(path)) {
            return Ok(path.clone());
        }
        let run = self.record.state();
        let protection = Protection::new(&run, &self.settings)?;
        files.retain(|path| !protection.covers(path));
        let candidates = if namesakes.is_empty() { &files } else { &namesakes };
        let failure = run.baseline.as_ref().filter(|check| !check.passed).map_or("", |check| &check.output);
        let hits = self.search.rank(
            candidates,
            &format!("{}\n{}\n{}", task.wording(), run.objective, crate::text::clip(failure, 1500)),
        )?;
        let choices = self.models.strategy.file_choices(task, &hits, !namesakes.is_empty());
        self.models.fitting(|| {
            let room = self.models.context_bytes();
            let shown =
                hits.iter().take(if choices.len() == 1 { 0 } else { self.models.tuning().shown.located_chunks });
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
            file_manager::locate(&self.models.calls(Some(task)), &briefing, &choices, |answer| {
                match self.workspace.resolve(answer)? {
                    path if self.workspace.is_folder(&path) => Err(format!("{path} is a folder; name a file")),
                    path => Ok(path),
                }
            })
        })
    }
}
