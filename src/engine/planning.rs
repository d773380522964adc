//! From an objective to a validated checklist.

use super::Engine;
use super::explorer::Explorer;
use crate::agents::planner::{self, Situation};
use crate::checklist::{Checklist, Task};
use crate::config::Profile;
use crate::context::Excerpt;
use crate::error::{Error, Result};
use crate::events::Event;
use crate::run::{Author, Draft, Run, Status, TaskState};
use crate::text::{clip, title};
use crate::tools::Audience;

/// As many as a small model can choose among.
const FEW_FILES: usize = 6;
/// A planner that wants more can look.
const MAX_OUTLINES_BYTES: usize = 12_000;

impl Engine<'_> {
    pub(super) fn plan(&self) -> Result<()> {
        if self.state().tasks.is_empty() {
            self.draft_plan(None)?;
        }
        self.reflect()?;
        self.announce_plan()
    }

    pub(super) fn announce_plan(&self) -> Result<()> {
        let tasks = self.state().pending().map(|state| state.task.clone()).collect();
        self.emit(Event::Planned { tasks, repair: false })
    }

    pub(super) fn amend_plan(&self, guidance: String) -> Result<()> {
        self.draft_plan(Some(self.secrets.redact(&guidance).into_owned()))?;
        self.announce_plan()
    }

    fn draft_plan(&self, guidance: Option<String>) -> Result<()> {
        let run = self.state();
        if run.is_research() {
            return self.adopt(self.research_plan(&run), Author::Planner, Vec::new(), |run| {
                run.objective.extend(guidance.map(|guidance| format!("\n{guidance}")));
            });
        }
        let planned = self.ask_planner(&run, guidance.clone(), None)?;
        let mut plan = planned.map_err(|why| {
            Error::failed(format!("the planner gave no usable plan: {why}"))
                .hint("reword the objective, or give a --checklist")
        })?;
        let events = self.tidy(&mut plan, &run, &[])?;
        if plan.tasks.is_empty() {
            plan.tasks.push(Task { id: 1, description: run.objective.clone(), ..Task::default() });
        }
        plan.renumber(1);
        self.adopt(plan, Author::Planner, events, |run| {
            // No critic overrules what the user has asked for.
            run.reflection.is_open = guidance.is_none();
            run.objective.extend(guidance.map(|guidance| format!("\n{guidance}")));
        })
    }

    /// Makes a new draft the plan, and records what it leaves out of the last.
    pub(super) fn adopt(
        &self,
        plan: Checklist,
        author: Author,
        mut events: Vec<Event>,
        also: impl FnOnce(&mut Run),
    ) -> Result<()> {
        let how = match author {
            Author::Planner => "amended",
            Author::Refiner => "refined",
            Author::User => "edited",
        };
        self.commit_with(|run| {
            let left_out = run.tasks.iter().filter(|old| !plan.tasks.iter().any(|task| task.repeats(&old.task)));
            events.extend(left_out.map(|old| Event::TaskDropped {
                task: None,
                description: old.task.description.clone(),
                reason: format!("the {how} plan rewords it or leaves it out"),
            }));
            run.tasks = plan.tasks.iter().cloned().map(TaskState::new).collect();
            let draft = Draft { draft: run.reflection.drafts.len() + 1, author, plan };
            events.push(Event::PlanDrafted(draft.clone()));
            run.reflection.drafts.push(draft);
            run.reflection.invalid_edit = None;
            also(run);
            events
        })
    }

    /// The inner error says why the planner's reply was of no use.
    pub(super) fn ask_planner(
        &self,
        run: &Run,
        guidance: Option<String>,
        failure: Option<&str>,
    ) -> Result<Result<Checklist, String>> {
        self.await_permits(None)?;
        self.await_answer_for_worker(None)?;
        let mut explorer = Explorer::new(self, None, Audience::Planner);
        // The transaction is never committed: planning changes nothing.
        let planned = self.transaction(|attempt| {
            self.fitting(|| {
                let room = self.context_bytes();
                let situation = Situation {
                    guidance: guidance.clone(),
                    failure: failure.map(|output| clip(output, room / 8)),
                    tasks: run.tasks.iter().map(|state| title(&state.task.description, 200)).collect(),
                    ..self.survey(run)?
                };
                let ask = |prompt: &_| explorer.converse(attempt, prompt);
                planner::plan(&self.prompts, ask, &situation, self.settings.config.limits.tasks, |plan| {
                    self.settle_paths(plan)
                })
            })
        })?;
        Ok(planned.map(|plan| self.redacted(plan)))
    }

    /// The view of the workspace: its files, and outlines of those that seem to matter.
    pub(super) fn survey(&self, run: &Run) -> Result<Situation> {
        let (mut files, room) = (self.workspace.files(), self.context_bytes());
        let mut likely = run.earlier_files.clone();
        let is_small = self.choice.profile == Profile::Small;
        let hits = if is_small && files.len() <= FEW_FILES { Vec::new() } else { self.rank(&files, &run.objective)? };
        for hit in hits.into_iter().filter(|hit| !(is_small && hit.path.is_test())) {
            if !likely.contains(&hit.path) && likely.len() < self.choice.profile.pick(FEW_FILES, 12) {
                likely.push(hit.path);
            }
        }
        if is_small {
            // A small model plans a task for each file that it is told of.
            files.retain(|path| {
                !path.is_test() && !path.name().starts_with('.') && (likely.is_empty() || likely.contains(path))
            });
            likely.clear();
        }
        let mut left = MAX_OUTLINES_BYTES.min(room / 3);
        let outlines = likely.iter().filter_map(|path| {
            let text = self.workspace.text(path)?;
            let excerpt = Excerpt::digest(path, &text, MAX_OUTLINES_BYTES.min(room / 3) / 4);
            left = left.checked_sub(excerpt.text.len()).filter(|_| !excerpt.text.is_empty())?;
            Some(excerpt.to_string())
        });
        Ok(Situation {
            objective: run.objective.clone(),
            standing: self.guidance(None),
            earlier: run.earlier.clone(),
            check: run.check.clone(),
            excerpts: outlines.collect(),
            files: self.overview(&files),
            check_passes: run.baseline.as_ref().map(|check| check.passed),
            ..Situation::default()
        })
    }

    /// Refuses paths that leave the workspace, and clears those that name no single file.
    pub(super) fn settle_paths(&self, plan: &mut Checklist) -> Result<(), String> {
        for task in &mut plan.tasks {
            task.file_path = task.named_file().map(str::to_owned);
            if let Some(path) = task.file_path.take() {
                let refused = |why| format!("task {}: {why}", task.id);
                self.workspace.resolve(&path).map_err(refused)?;
                task.file_path = Some(self.workspace.resolve_itself(&path).map_err(refused)?.to_string());
            }
        }
        Ok(())
    }

    pub(super) fn shelve(&self) -> Result<Run> {
        self.commit(Vec::new(), |run| run.status = Status::Planned)?;
        Ok(self.state())
    }
}
