//! How runs stand, in the form that every front gives as JSON.

use std::path::{Path, PathBuf};

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::actions::{Action, actions};
use super::asked::Asked;
use super::changes::own_changes;
use super::report::report_path;
use crate::checklist::{Task, TaskId};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::events::{Event, SeenChunk, Spending};
use crate::path::RelPath;
use crate::question::{Note, Question};
use crate::run::{
    Assumption, Change, CriterionState, Evidence, Fate, Gaps, Goal, PauseReason, Point, Publication, Removals, Reviews,
    Run, Source, Standing, Status, TaskState, TaskStatus, UndoState,
};
use crate::store::{Breakdown, RunSummary, Store};
use crate::text::{listed, title};
use crate::workspace::{Workspace, WorkspaceLock};

#[derive(Serialize)]
pub struct RunDetails {
    pub run: String,
    pub status: Status,
    pub verified: bool,
    pub evidence: Evidence,
    pub verdict: String,
    pub criteria: Vec<Standing>,
    /// What the tests do not notice.
    pub gaps: Gaps,
    pub goal: Option<Goal>,
    pub measurements: Vec<Point>,
    pub reason: Option<String>,
    pub objective: String,
    pub workspace: PathBuf,
    pub model: String,
    pub check: Option<String>,
    pub research: bool,
    /// What its research tasks opened.
    pub sources: Vec<Source>,
    pub started: DateTime<Utc>,
    pub resume_after: Option<DateTime<Utc>>,
    pub awaits_answer: bool,
    pub pause: Option<PauseReason>,
    pub questions: Vec<Asked>,
    pub assumptions: Vec<Assumption>,
    pub instructions: Vec<Instruction>,
    pub actions: Vec<Action>,
    pub job: Option<String>,
    pub batch: Option<crate::run::Membership>,
    pub needless: bool,
    pub follows: Option<String>,
    pub fate: Option<Fate>,
    pub publication: Option<Publication>,
    pub undo: Option<UndoState>,
    /// What an undo or a bring-back has left as it was.
    pub left: Vec<RelPath>,
    pub kept: Vec<PathBuf>,
    pub replaced: Option<crate::run::Replaced>,
    pub reviews: Reviews,
    pub branch: Option<String>,
    pub pruned: bool,
    pub usage: Spending,
    pub usage_by: Breakdown,
    pub tasks: Vec<TaskDetails>,
    /// Where its report is saved.
    pub report: Option<String>,
}

/// What the user has told the run.
#[derive(Serialize)]
pub struct Instruction {
    pub text: String,
    pub taken_up: bool,
}

#[derive(Serialize)]
pub struct TaskDetails {
    #[serde(flatten)]
    pub task: Task,
    pub status: TaskStatus,
    pub reason: Option<String>,
    pub repair: bool,
    pub undone: bool,
    pub commit: Option<String>,
    pub files: Vec<RelPath>,
    pub removed: Removals,
    /// The code that it was last shown.
    pub chunks: Vec<SeenChunk>,
}

impl RunDetails {
    /// `task` narrows `usage_by`.
    pub fn of(store: &Store, run: &Run, task: Option<TaskId>) -> Result<Self> {
        let events = store.chosen_context(&run.id)?;
        let saved = Some(report_path(store, &run.id)).filter(|path| path.is_file());
        let (status, questions) = (true_status(store, run.status, &run.workspace), Asked::of_run(store, run)?);
        let instruction = |Note { id, text, .. }| Instruction {
            taken_up: id <= run.last_note && !run.unheeded.contains(&text),
            text,
        };
        Ok(Self {
            run: run.id.clone(),
            status,
            verified: run.verified(),
            evidence: run.evidence,
            verdict: verdict_of(run),
            criteria: run.standings(),
            gaps: run.proof.gaps.clone(),
            goal: run.options.goal.clone(),
            measurements: run.measurements.points.clone(),
            reason: run.reason.clone(),
            objective: run.objective.clone(),
            workspace: run.workspace.clone(),
            model: run.model.clone(),
            check: run.check.clone(),
            research: run.is_research(),
            sources: run.sources.clone(),
            started: run.started,
            resume_after: run.resume_after(),
            awaits_answer: status == Status::Paused && run.awaits_answer() && !questions.is_empty(),
            actions: actions(run, status, store.is_queued(&run.id)?, !questions.is_empty()),
            questions,
            pause: run.pause.map(|pause| pause.reason),
            assumptions: run.assumptions.clone(),
            instructions: store.notes_after(&run.id, 0)?.into_iter().map(instruction).collect(),
            job: run.job.clone(),
            batch: run.batch.clone(),
            needless: run.is_needless(),
            follows: run.follows.clone(),
            fate: run.fate.clone(),
            publication: run.publication.clone(),
            undo: run.undo_state(),
            left: run.left_by_undo(),
            kept: run.kept.clone(),
            replaced: run.replaced.clone(),
            reviews: run.reviews.clone(),
            branch: run.branch().map(str::to_owned),
            pruned: run.pruned,
            usage: store.usage(&run.id)?,
            usage_by: store.breakdown(&run.id, task)?,
            tasks: run.states().map(|state| TaskDetails::of(state, &events)).collect(),
            report: saved.map(|path| path.display().to_string()),
        })
    }
}

impl TaskDetails {
    fn of(state: &TaskState, events: &[Event]) -> Self {
        let seen = events.iter().find_map(|event| match event {
            Event::ContextChosen { task, chunks } if *task == state.task.id => Some(chunks.clone()),
            _ => None,
        });
        Self {
            task: state.task.clone(),
            status: state.status,
            reason: state.reason.clone(),
            repair: state.is_repair,
            undone: state.undone,
            commit: state.commit.clone(),
            files: Change::files(&state.changes).cloned().collect(),
            removed: state.removed.clone(),
            chunks: seen.unwrap_or_default(),
        }
    }
}

pub struct Finished {
    pub run: Run,
    pub usage: Spending,
    /// `None` where the run is done.
    pub error: Option<Error>,
}

impl Finished {
    /// What comes of resuming a run that has ended.
    pub fn already(store: &Store, run: Run) -> Result<Self> {
        let error = run.reason.as_ref().map(|reason| {
            Error::failed(format!("this run has ended: {reason}"))
                .hint("`loopwright run --continue` follows on from it")
        });
        Ok(Self { usage: store.usage(&run.id)?, run, error })
    }
}

/// What a run that is done has proved, in a sentence. Empty for any other that was not undone.
pub fn verdict_of(run: &Run) -> String {
    let check = run.check.as_deref().map(|check| format!("`{}`", title(check, 120)));
    let left = run.remark_on_failures().filter(|_| !run.landed().is_empty());
    let sentence = match (run.evidence, check, run.shown_by()) {
        _ if run.was_undone() => return run.remark_on_undo().unwrap_or_default(),
        _ if run.status != Status::Done => return String::new(),
        (_, Some(check), _) if run.is_needless() => format!("{check} passes, so there was nothing to do."),
        (evidence, Some(check), _) if left.is_some() && evidence != Evidence::Improved => {
            let names = listed(run.latest.iter().flat_map(|check| &check.accepted_failures));
            let caveat = match evidence {
                Evidence::RedToGreen => "",
                Evidence::ModelWritten => " Tests that the model wrote fail without the change, and pass with it.",
                _ => " No test shows that this work is right.",
            };
            format!("{check} fails only in {}: {names}.{caveat}", left.unwrap_or_default())
        }
        (.., Some(shown)) => format!("{shown}."),
        _ if run.changes().is_empty() && run.landed().is_empty() => "Nothing needed changing.".to_owned(),
        (_, None, _) if run.is_research() => String::new(),
        (_, check, _) if run.proof.doubt.is_some() => {
            format!(
                "{} passes, but {}.",
                check.unwrap_or("The check".to_owned()),
                run.proof.doubt.as_deref().unwrap_or_default()
            )
        }
        (_, None, _) => "There was no check.".to_owned(),
        (Evidence::StayedGreen, Some(check), _) => format!("{check} passes, but it does so without this work too."),
        (_, Some(check), _) if !run.flaky_tests.is_empty() => {
            format!("{check} passes, but what failed at the start is flaky.")
        }
        (_, Some(check), _) if run.latest.as_ref().and_then(|it| it.tests).is_some_and(|tests| tests.passed == 0) => {
            format!("{check} ran no tests.")
        }
        (_, Some(check), _) => format!("{check} passes, but nothing was seen to fail without this work."),
    };
    match run.criteria.list.iter().filter(|it| run.criteria.are_stated && it.state == CriterionState::Reviewed).count()
    {
        0 => sentence,
        opinions => format!(
            "{sentence} For {opinions} of {} criteria there is only a model's opinion.",
            run.criteria.list.len()
        ),
    }
}

/// Newest first; without a workspace, those of every one.
pub fn list_runs(store: &Store, workspace: Option<&Path>, limit: u32) -> Result<Vec<RunSummary>> {
    store.summaries(workspace, limit)?.into_iter().map(|summary| as_it_stands(store, summary)).collect()
}

/// With what has happened since the run last wrote.
pub fn as_it_stands(store: &Store, summary: RunSummary) -> Result<RunSummary> {
    let is_open = |question: &Question| question.answer.is_none();
    let awaits_answer = summary.awaits_answer && store.questions_of(&summary.run)?.iter().any(is_open);
    Ok(RunSummary { status: true_status(store, summary.status, &summary.workspace), awaits_answer, ..summary })
}

/// A run that was killed could not record that it stopped.
pub fn true_status(store: &Store, stored: Status, workspace: &Path) -> Status {
    if stored == Status::Running && !WorkspaceLock::is_held(workspace, store.folder()) {
        Status::Paused
    } else {
        stored
    }
}

/// The unanswered questions of one workspace's runs.
pub fn open_questions(store: &Store, workspace: &Path) -> Result<Vec<Question>> {
    let (mut questions, runs) = (store.unanswered()?, store.unended(workspace)?);
    questions.retain(|question| runs.contains(&question.run));
    Ok(questions)
}

pub fn diff_of(settings: &Settings, store: &Store, run: &Run) -> Result<String> {
    run.refuse_if_pruned()?;
    let workspace = Workspace::open(&run.workspace, store.folder(), &settings.config.snapshots)?;
    workspace.diff(&own_changes(run))
}
