//! Tells a worker its task, how the run stands, and the code that was gathered for it.

mod found;
mod gathering;
mod guide;
mod lessons;
mod relevance;
mod search;

use std::sync::Arc;

pub use found::Found;
pub use guide::project_guidance;
pub use lessons::{Lessons, Misstep};
pub use relevance::Relevance;
pub use search::{Search, search};

use self::gathering::Gatherer;
use super::models::Models;
use super::record::{Log, Record};
use crate::agents::code::Target;
use crate::agents::{Briefing, Guidance};
use crate::checklist::TaskId;
use crate::config::Settings;
use crate::context::{Excerpt, Packer, file_list};
use crate::error::Result;
use crate::events::Event;
use crate::path::RelPath;
use crate::run::{Purpose, Run, TaskState};
use crate::text::{clip, title};
use crate::workspace::Workspace;

/// It is sent again with each turn of each task, and a worker that wants more can list a folder.
const MAX_LISTING_BYTES: usize = 1200;

pub struct Briefer<'h> {
    pub log: Arc<Log<'h>>,
    pub record: Arc<Record<'h>>,
    pub settings: Arc<Settings>,
    pub workspace: Arc<Workspace>,
    pub models: Arc<Models<'h>>,
    pub search: Arc<Search<'h>>,
    pub lessons: Arc<Lessons<'h>>,
}

struct Gathered {
    packer: Packer,
    target: Option<Target>,
    /// The part of the task's file that is to change.
    current: Option<Excerpt>,
    tests: Vec<Excerpt>,
}

impl Briefer<'_> {
    pub fn brief(&self, state: &TaskState, path: Option<&RelPath>) -> Result<(Briefing, Option<Target>)> {
        let (run, room, files) = (self.record.state(), self.models.context_bytes(), self.workspace.files());
        let (strategy, tuning) = (self.models.strategy, self.models.tuning());
        let ((task, objective), failure) = (strategy.assignment(&run, state), failure_for(&run, state));
        let Gathered { mut packer, mut target, current, tests } = self.gather(&run, state, &files, path)?;
        let starts_over = path.is_some_and(|path| strategy.starts_file_over(&run, state, path));
        if let Some(target) = &mut target {
            target.neighbours = strategy.neighbours(&self.workspace, &target.path, &files);
        }
        self.log.emit(Event::ContextChosen { task: state.task.id, chunks: packer.seen() })?;

        let recent = run
            .landed()
            .into_iter()
            .filter(|done| !tuning.lean_prompts || done.output.is_some())
            .rev()
            .take(tuning.shown.done_tasks);
        let mut progress: Vec<String> = recent
            .map(|done| {
                let printed =
                    done.output.as_ref().map(|output| format!(", which printed:\n{}", clip(output, room / 10)));
                title(&done.task.description, 160) + &printed.unwrap_or_default()
            })
            .collect();
        progress.reverse();
        let later = run.pending().filter(|other| other.task.id != state.task.id).take(tuning.shown.later_tasks);
        let named = files.iter().filter(|file| file.parent().is_some() && task.contains(file.as_str())).cloned();
        let concerned: Vec<RelPath> = path.cloned().into_iter().chain(state.task.path()).chain(named).collect();
        // A model that copies what it is shown would sweep the other files along.
        let (kinds, mut listed) = (crate::prose::extensions(&task), files);
        let is_meant = |file: &RelPath| kinds.contains(&file.extension()) || task.contains(file.name());
        listed.retain(|file| !tuning.lean_prompts || kinds.is_empty() || is_meant(file));
        let briefing = Briefing {
            guidance: self.guidance_about(Some(state.task.id), &concerned),
            shown: packer.seen().into_iter().map(|chunk| chunk.path).filter(|path| packer.shows_whole(path)).collect(),
            check: run.check.clone().filter(|_| !tuning.lean_prompts),
            own_check: state.task.check.clone().filter(|_| !tuning.lean_prompts),
            id: state.task.id,
            kind: state.task.declared.kind,
            later: later.map(|other| format!("{}. {}", other.task.id, title(&other.task.description, 160))).collect(),
            earlier: run.earlier.clone(),
            files: file_list(&listed, MAX_LISTING_BYTES.min(room / 6)),
            findings: Vec::new(),
            excerpts: packer.take_new().iter().map(Excerpt::to_string).collect(),
            tests: tests.iter().map(Excerpt::without_imports).collect(),
            failure: failure
                .filter(|_| (state.is_repair && !starts_over) || !tuning.lean_prompts)
                .map(|output| clip(output, room / 10)),
            current: current.filter(|_| !starts_over).as_ref().map(Excerpt::to_string),
            objective,
            progress,
            task,
        };
        Ok((briefing, target))
    }

    /// Has the code scored that a worker on this file would be shown, so that its briefing finds the scores cached.
    pub fn score_ahead(&self, state: &TaskState, path: &RelPath) -> Result<()> {
        self.gather(&self.record.state(), state, &self.workspace.files(), Some(path)).map(drop)
    }

    fn gather(&self, run: &Run, state: &TaskState, files: &[RelPath], path: Option<&RelPath>) -> Result<Gathered> {
        let (task, objective) = self.models.strategy.assignment(run, state);
        let failure = clip(failure_for(run, state).unwrap_or_default(), 1500);
        let query = format!("{task}\n{}\n{failure}", objective.unwrap_or_default());
        let mut gatherer = Gatherer::new(self, state, files, &query)?;
        let target = path.map(|path| gatherer.show_target(path)).transpose()?;
        let current = gatherer.packer.take_new().pop();
        // A finding is about its own lines, and whatever else a small model is shown leads it astray.
        if self.models.tuning().lean_prompts && state.purpose == Some(Purpose::Improve) && current.is_some() {
            return Ok(Gathered { packer: gatherer.packer, target, current, tests: Vec::new() });
        }
        if let Some(path) = path.filter(|_| self.models.tuning().lean_prompts) {
            gatherer.show_tests(run, path)?;
        }
        let tests = gatherer.packer.take_new();
        gatherer.show_earlier_work(run, path);
        gatherer.show_the_rest(current.as_ref(), path.is_some())?;
        Ok(Gathered { packer: gatherer.packer, target, current, tests })
    }

    /// What the project and the user have said about how to work, and what earlier runs have taught.
    pub fn guidance(&self, task: Option<TaskId>) -> Guidance {
        self.guidance_about(task, &[])
    }

    fn guidance_about(&self, task: Option<TaskId>, files: &[RelPath]) -> Guidance {
        let lessons = self.lessons.lessons_for(task);
        let mut run = self.record.lock();
        let instructions = run.instructions_for(task);
        run.unheeded.retain(|_| task.is_none());
        drop(run);
        Guidance {
            instructions,
            lessons,
            ..guide::guidance_for(files, &self.workspace, &self.log.secrets, self.models.context_bytes())
        }
    }
}

fn failure_for<'r>(run: &'r Run, state: &TaskState) -> Option<&'r str> {
    let check = if state.is_repair { run.latest.as_ref() } else { run.baseline.as_ref() };
    check.filter(|check| !check.passed).map(|check| check.output.as_str())
}

/// For a conversation that has no plan to say where to look.
pub fn overview(files: &[RelPath], context_bytes: usize) -> String {
    const MAX_BYTES: usize = 4000;
    file_list(files, MAX_BYTES.min(context_bytes / 6))
}
