//! A run as it is asked for. It can wait in the queue before anything is read or locked.

use std::path::{Path, PathBuf};

use super::pull_request::MARK;
use super::reports::publish;
use super::research::question_of;
use super::succession::predecessor;
use super::work_area::prepare_delivery;
use crate::checklist::{Agent, Checklist};
use crate::config::{Settings, globs, state_folder};
use crate::error::{Error, IoContext, Kind, Result};
use crate::events::Event;
use crate::forge::Forge;
use crate::run::{Options, Pause, PauseReason, Run, Status, Unstarted};
use crate::store::{Cause, Store};

const FINISH: &str = "Finish the earlier run's objective, and mend what its review found";
const RESOLVE: &str = "Make the earlier run's work fit the branch that was merged into it, so that the check passes";

#[derive(Debug, Default)]
pub struct NewRun {
    /// May be empty where a checklist is given, or the run follows another.
    pub objective: String,
    pub checklist: Option<Checklist>,
    pub check: Option<String>,
    pub follows: Option<Follows>,
    pub options: Options,
}

/// The run that a new one follows on from.
#[derive(Debug, Clone)]
pub enum Follows {
    Last,
    Run(String),
    /// To make its branch fit the current one.
    Merge(String),
}

impl NewRun {
    /// Puts the issue and its comments before any objective that was given.
    pub fn take_issue(&mut self, settings: &Settings, workspace: &Path, number: u64) -> Result<()> {
        let forge = Forge::connect(settings, workspace)?;
        let issue = forge.issue(number)?.filter(|issue| issue.pull_request.is_none()).ok_or_else(|| {
            Error::usage(format!("{} has no issue {number}", forge.address()))
                .hint("name an issue, and no pull request")
        })?;
        let comments = forge.comments(number)?;
        let of_people: Vec<_> = comments.iter().filter(|comment| !comment.body.starts_with(MARK)).collect();
        self.objective =
            format!("{}\n\n{}", forge.objective_of(&issue, &of_people, chrono::Utc::now())?, self.objective);
        self.options.pr.iter_mut().for_each(|pr| (pr.issue, pr.title) = (Some(number), Some(issue.title.clone())));
        Ok(())
    }

    pub fn into_run(self, settings: &Settings, workspace: PathBuf) -> Result<Run> {
        let Self { objective, checklist, check, follows, mut options } = self;
        let (continues, resolves) = (follows.is_some(), matches!(follows, Some(Follows::Merge(_))));
        let tasks = || checklist.iter().flat_map(|list| &list.tasks);
        let mut descriptions: Vec<&str> = tasks().map(|task| question_of(task).unwrap_or(&task.description)).collect();
        descriptions.dedup();
        let objective = Some(objective.trim().to_owned())
            .filter(|given| !given.is_empty())
            .or_else(|| {
                options.goal.as_ref().map(|goal| format!("{} the number that `{}` prints", goal.verb(), goal.command))
            })
            .or(resolves.then(|| RESOLVE.to_owned()))
            .or((continues && checklist.is_none()).then(|| FINISH.to_owned()))
            .unwrap_or_else(|| descriptions.join("\n"));
        if options.goal.as_ref().is_some_and(|goal| goal.command.trim().is_empty()) {
            return Err(
                Error::usage("the command that is to print the number is empty").hint("name one, or leave it out")
            );
        }
        if objective.is_empty() {
            return Err(Error::usage("the objective is empty")
                .hint(r#"say what to do, as in: loopwright run "Add a --verbose flag""#));
        }
        globs(&options.allow_edit)?;
        let has_check = check.as_ref().is_some_and(|check| !check.trim().is_empty());
        let expects_changes = has_check
            || options.goal.is_some()
            || options.only_if_red
            || resolves
            || options.accept_failing
            || !options.allow_edit.is_empty();
        options.research = options.research.or(match &checklist {
            Some(_) => Some(tasks().all(|task| task.agent.is_some_and(Agent::researches))),
            None => expects_changes.then_some(false),
        });
        let is_research = options.research == Some(true);
        // Research leaves the project's check out, so a change to the code would go unchecked.
        if let Some(agent) = tasks().filter_map(|task| task.agent).find(|agent| is_research && !agent.researches()) {
            return Err(Error::usage(format!("research only writes notes and reports, but a task names {agent}"))
                .hint("do not ask for research: an ordinary run takes tasks of both kinds"));
        }
        Ok(Run {
            id: Run::new_id(),
            workspace,
            objective: settings.secrets().redact(&objective).into_owned(),
            started: chrono::Utc::now(),
            options,
            overrides: settings.overrides.clone(),
            unstarted: Some(Unstarted { checklist, check, continues, resolves }),
            follows: match follows {
                Some(Follows::Run(id) | Follows::Merge(id)) => Some(id),
                _ => None,
            },
            ..Run::default()
        })
    }

    /// Leaves it for the daemon.
    pub fn enqueue(self, settings: &Settings) -> Result<(Store, Run)> {
        let mut run = self.into_run(settings, settings.workspace_root()?)?;
        let made = std::fs::create_dir_all(&run.workspace).and_then(|()| run.workspace.canonicalize());
        run.workspace = made.cannot("create the workspace")?;
        if run.options.pr.is_none() {
            prepare_delivery(&run)?;
        }
        (run.status, run.options.yes, run.overrides.workspace) = (Status::Queued, true, Some(run.workspace.clone()));
        let store = Store::open(&state_folder()?)?;
        if run.follows.is_some() {
            predecessor(&store, &run)?;
        }
        store.enqueue(&run, &Cause::default())?;
        Ok((store, run))
    }
}

/// Fails a queued run that bad input keeps from starting, and gives that error back.
/// A batch's run waits out any other cause, and a shared one even that, which may be one worker's alone.
pub fn refuse_to_start(store: &Store, settings: Option<&Settings>, id: &str, error: Error) -> Result<()> {
    let mut run = store.find_run(Some(id), "".as_ref())?;
    let secrets = settings.map(Settings::secrets).unwrap_or_default();
    let is_waiting = run.status == Status::Queued || (run.batch.is_some() && run.unstarted.is_some());
    run.reason = Some(secrets.redact(&error.message).into_owned());
    if is_waiting && !run.status.has_ended() && error.kind == Kind::Usage && !run.is_shared() {
        (run.status, run.pause) = (Status::Failed, None);
        store.save(&run, &[Event::finished(&run, Default::default())])?;
        publish(store, settings, &secrets.redact_within(run));
    } else if run.batch.is_some() && !run.status.has_ended() {
        (run.status, run.pause) = (Status::Paused, Some(Pause { reason: PauseReason::Obstacle, resume_after: None }));
        store.save(&run, &[])?;
    }
    Err(error)
}
