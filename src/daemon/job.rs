//! A schedule, watch, inbox or forge: how it becomes a run, and how it backs off after failures.

use std::path::PathBuf;

use chrono::{DateTime, TimeDelta, Utc};
use tracing::{info, warn};

use crate::config::{JobConfig, Occasion, Overrides, Settings, When};
use crate::engine::NewRun;
use crate::error::Result;
use crate::notice::notify_of_job;
use crate::run::{Goal, Options, Run, Status};
use crate::store::{Cause, JobState, Letter, Queued, Store, to_json};
use crate::text::title;

const FAILURES_BEFORE_REST: u32 = 3;
/// At most 32 slots, or 32 minutes for a watch.
const MAX_DOUBLINGS: u32 = 5;

pub struct Job {
    pub config: JobConfig,
    pub key: String,
    pub workspace: PathBuf,
    pub(super) settings: Settings,
}

impl Job {
    pub fn new(config: &JobConfig, daemon: &Settings) -> Result<Self> {
        let own_root = daemon.workspace_root()?;
        let workspace = config.workspace.clone().map_or(own_root.clone(), |root| root.canonicalize().unwrap_or(root));
        let budget = config.budget.iter().map(|(key, value)| format!("budget.{key}={value}"));
        let setup = config.setup.iter().map(|setup| format!("setup={}", toml::Value::from(setup.as_str())));
        // On a forge there is someone to ask.
        let asks = config.label.iter().map(|_| "questions.assume=false".to_owned());
        let own = Overrides {
            workspace: Some(workspace.clone()),
            set: budget.chain(setup).chain(asks).collect(),
            model: config.model.clone(),
            is_borrowed: workspace != own_root,
            ..Overrides::default()
        };
        let mut settings = daemon.clone();
        settings.overrides = own.over(daemon.overrides.clone());
        Ok(Self { key: Self::key_of(config, daemon), config: config.clone(), workspace, settings })
    }

    pub fn key_of(config: &JobConfig, settings: &Settings) -> String {
        let file = settings.overrides.config.as_ref().and_then(|file| file.canonicalize().ok()).unwrap_or_default();
        format!("{}#{}", file.display(), config.name)
    }

    /// A job that is new or was edited has missed nothing and failed never.
    pub(super) fn register(&self, store: &Store, now: DateTime<Utc>) -> Result<()> {
        if self.config.workspace.is_none() {
            let _ = std::fs::create_dir_all(&self.workspace);
        }
        let (definition, old) = (to_json(&self.config)?, store.job(&self.key)?);
        if old.definition == definition {
            return Ok(());
        }
        let before: JobConfig = serde_json::from_str(&old.definition).unwrap_or_default();
        let same_times = (&before.cron, &before.timezone) == (&self.config.cron, &self.config.timezone);
        let last_slot = old.last_slot.filter(|_| same_times).or(Some(now));
        store.save_job(
            &self.key,
            &JobState { definition, last_slot, missed: old.missed, last_run: old.last_run, ..JobState::default() },
        )
    }

    /// `news` is what the run is told beside its objective.
    pub(super) fn enqueue(
        &self,
        store: &Store,
        state: &JobState,
        objective: &str,
        news: Option<String>,
        letter: Option<Letter>,
    ) -> Result<String> {
        let mut new = self.request(objective);
        new.options.is_recurring = letter.is_none();
        let run = Run { instructions: news.into_iter().collect(), ..self.run_for(store, new)? };
        let state = JobState { last_run: Some(run.id.clone()), ..state.clone() };
        store.enqueue(&run, &Cause { job: Some((&self.key, &state)), letter, ticket: None })?;
        info!(job = self.config.name, run = run.id, "queued");
        Ok(run.id)
    }

    pub(super) fn request(&self, objective: &str) -> NewRun {
        let JobConfig { check, allow_edit, commit, isolate, git_ref, pr, when, research, minimize, maximize, .. } =
            self.config.clone();
        let (only_if_red, goal, pr) =
            (when == When::CheckFails, Goal::of(minimize, maximize), pr.then(Default::default));
        let options = Options {
            yes: true,
            allow_edit,
            allow_install: self.config.allow_install,
            commit,
            isolate,
            git_ref,
            pr,
            only_if_red,
            research,
            goal,
            ..Options::default()
        };
        NewRun { objective: objective.to_owned(), check, options, ..NewRun::default() }
    }

    /// Ready for the queue.
    pub(super) fn run_for(&self, store: &Store, new: NewRun) -> Result<Run> {
        let run = new.into_run(&self.settings, self.workspace.clone())?;
        let mut run = Run { status: Status::Queued, job: Some(self.config.name.clone()), ..run };
        // Among a thousand runs in a day, two may well draw the same id.
        while store.find_run(Some(&run.id), &self.workspace).is_ok() {
            run.id = Run::new_id();
        }
        Ok(run)
    }

    /// Its run that is paused, and so keeps it from starting another.
    pub(super) fn paused_run(&self, store: &Store) -> Result<Option<Run>> {
        let holds_up = |entry: &Queued| {
            entry.job.as_ref() == Some(&self.key) && entry.report.is_none() && entry.summary.status == Status::Paused
        };
        let entry = store.queue()?.into_iter().find(|entry| holds_up(entry) && !entry.is_answered);
        entry.map(|entry| store.find_run(Some(&entry.summary.run), &self.workspace)).transpose()
    }

    /// For when it would have started a run. The user is told once of each run that is in the way.
    pub(super) fn tell_if_held_up(&self, store: &Store, state: &mut JobState) -> Result<()> {
        let Some(run) = self.paused_run(store)?.filter(|run| state.told_of.as_ref() != Some(&run.id)) else {
            return Ok(());
        };
        let text = format!("it is held up, since {}\n`loopwright status` tells what to do", hold_of(&run));
        notify_of_job(Occasion::HeldUp, &self.settings, &run, &text);
        state.told_of = Some(run.id);
        store.save_job(&self.key, state)
    }
}

pub(super) fn hold_of(run: &Run) -> String {
    format!("run {} is paused: {}", run.id, title(run.reason.as_deref().unwrap_or_default(), 300))
}

/// Counts a run's end for its job.
pub(super) fn record_end(store: &Store, settings: &Settings, key: &str, run: &Run) -> Result<()> {
    let mut state = store.job(key)?;
    state.failures = if run.status == Status::Failed { state.failures.saturating_add(1) } else { 0 };
    (state.resting_slots, state.resting_until) = (0, None);
    if let Some(doublings) = state.failures.checked_sub(FAILURES_BEFORE_REST) {
        let rest: u32 = 1 << doublings.min(MAX_DOUBLINGS);
        match serde_json::from_str(&state.definition).unwrap_or_default() {
            JobConfig { cron: Some(_), .. } => state.resting_slots = rest,
            _ => state.resting_until = Some(Utc::now() + TimeDelta::minutes(rest.into())),
        }
        let note = state.rest().unwrap_or_default();
        warn!(job = run.job, "{note}");
        notify_of_job(Occasion::Backoff, settings, run, &note);
        state.note = Some(note);
    }
    store.save_job(key, &state)
}
