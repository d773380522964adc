//! Brings a run's branch into the current one, if the check passes on the two together.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::questions::Questions;
use super::record::Host;
use super::reports::Agenda;
use super::succession::settle;
use super::verify::{Checks, Environment, choose_check};
use super::work_area::{LockedWorkspace, WorkArea};
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::run::{CheckResult, Delivery, Fate, Options, Run};
use crate::store::Store;
use crate::text::{clip, inert, listed, title};
use crate::workspace::{COMMIT_HOOKS, MERGE_HOOKS, Repository, TrialMerge};

#[derive(Debug, Default)]
pub struct MergeRequest {
    pub squash: bool,
    /// In place of the run's. A blank one means none.
    pub check: Option<String>,
    pub allow_install: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Merged {
    pub run: String,
    pub merged: bool,
    /// The current branch.
    pub into: String,
    pub commit: Option<String>,
    /// What was run on the merged files.
    pub check: Option<String>,
    /// Its output, if it failed.
    pub failure: Option<String>,
    pub conflicts: Vec<String>,
}

impl Merged {
    /// Why nothing was changed. A run can mend it.
    pub fn obstacle(&self) -> Option<Error> {
        let why = match &self.failure {
            _ if self.merged => return None,
            Some(output) => format!("the check fails once run {} is merged into {}:\n{output}", self.run, self.into),
            None => format!("run {} conflicts with {} in {}", self.run, self.into, listed(&self.conflicts)),
        };
        let offer = format!("`loopwright merge {} --resolve` starts a run that mends this on its branch", self.run);
        Some(Error::failed(why).hint(format!("nothing was changed; {offer}")))
    }
}

/// The one that is meant where none is named, if any is ready.
pub fn run_to_merge(store: &Store, workspace: &Path) -> Result<Option<String>> {
    Ok(Agenda::of(store, Some(workspace))?
        .ready
        .into_iter()
        .find(|item| item.summary.pull_request.is_none())
        .map(|item| item.summary.run))
}

/// Whether a merge would run programs of the user's outside the sandbox.
pub fn runs_hooks(run: &Run) -> Result<bool> {
    Ok(!Repository::around(&run.workspace)?.active_hooks(&[&COMMIT_HOOKS[..], &MERGE_HOOKS].concat()).is_empty())
}

pub fn merge(settings: Settings, run: &Run, request: MergeRequest, host: Host) -> Result<Merged> {
    run.refuse_if_settled()?;
    if let Some(batch) = &run.batch {
        return Err(Error::usage(format!("run {} pushes its branch to {}", run.id, batch.repository))
            .hint("merge it there, or fetch it into a clone of your own"));
    }
    if !run.status.has_ended() {
        return Err(Error::usage(format!("run {} has not ended", run.id)).hint("resume it, or discard it"));
    }
    let branch = run.branch().ok_or_else(|| {
        Error::usage(format!("run {} has no branch to merge", run.id))
            .hint("only a run with --isolate or --commit delivers one; any other changes your files directly")
    })?;
    let repository = Repository::around(&run.workspace)?;
    let into = repository.current_branch().filter(|current| current != branch).ok_or_else(|| {
        Error::usage("no branch is checked out to merge into").hint("switch to the one that is to get the work")
    })?;
    let trial = repository.try_merge(branch, "HEAD")?;
    let mut told =
        Merged { run: run.id.clone(), into: into.clone(), conflicts: trial.conflicts.clone(), ..Merged::default() };
    if !told.conflicts.is_empty() {
        return Ok(told);
    }
    let (settings, mut commit) = (Arc::new(settings), trial.head.clone());
    if !repository.contains("HEAD", &trial.tip) {
        let is_in_place = repository.holds_merge(&repository.prepare_landing(&trial)?) && !run.options.isolate;
        // It holds the workspace until the merge has landed.
        let area =
            Arc::new(WorkArea::open(settings.clone(), record_of_trial(run, &trial, is_in_place, &request), host)?);
        (told.check, told.failure) = check(&area, &settings, request.check.or(run.check.clone()))?;
        if told.failure.is_some() {
            return Ok(told);
        }
        let message = inert(&message(&repository, run, &trial, request.squash)?);
        commit = repository.land(&trial, request.squash, &message).map_err(|error| Error {
            message: area.record().log().secrets.redact(&error.message).into_owned(),
            ..error
        })?;
    }
    let store = Store::open(&crate::config::state_folder()?)?;
    let mut run = store.find_run(Some(&run.id), &run.workspace)?;
    settle(&store, &mut run, Fate::Merged { into, commit: commit.clone() })?;
    // If another run has begun meanwhile, the next one frees the copy.
    let _ = LockedWorkspace::open(&settings, &run.workspace).and_then(|locked| locked.discard_copies());
    Ok(Merged { merged: true, commit: Some(commit), ..told })
}

/// The check runs in the run's own copy, which has what was installed, or where the merged files are already.
fn record_of_trial(run: &Run, trial: &TrialMerge, is_in_place: bool, request: &MergeRequest) -> Run {
    let own =
        |it: &Delivery| Delivery { branch: it.branch.clone(), base: Some(trial.commit.clone()), ..Delivery::default() };
    let accepted_failures = run.baseline.iter().flat_map(|check| check.accepted_failures.clone()).collect();
    let allow_install = request.allow_install || run.options.allow_install || run.may_install_declared == Some(true);
    Run {
        options: Options { isolate: !is_in_place, yes: true, allow_install, ..Options::default() },
        delivery: run.delivery.as_ref().filter(|_| !is_in_place).map(own),
        baseline: Some(CheckResult { passed: true, accepted_failures, ..CheckResult::default() }),
        check_is_detected: run.check_is_detected && request.check.is_none(),
        may_install_declared: Some(allow_install),
        may_expose_secrets: run.may_expose_secrets,
        ..Run::unlisted(Run::new_id(), run.workspace.clone(), "merge")
    }
}

/// Gives the check, and its output if it fails.
fn check(
    area: &Arc<WorkArea>,
    settings: &Arc<Settings>,
    named: Option<String>,
) -> Result<(Option<String>, Option<String>)> {
    let (record, workspace) = (area.record(), area.workspace.clone());
    let chosen = choose_check(named.or(settings.config.check.clone()), &workspace);
    let Some((command, false)) = chosen else { return Ok((None, None)) };
    record.commit(Vec::new(), |run| run.check = Some(command))?;
    let (log, settings, area) = (record.log(), settings.clone(), area.clone());
    let questions = Arc::new(Questions::new(log.clone(), record.clone(), settings.clone(), workspace.clone()));
    let checks = Checks::new(log.clone(), record.clone(), settings.clone(), workspace.clone(), area.clone());
    let environment = Environment { log, record: record.clone(), settings, workspace, area, questions };
    environment.set_up_at_start()?;
    if let Some(failure) = environment.install_declared(&record.state())? {
        return Err(Error::failed(failure).hint("nothing was changed; mend that, then merge again"));
    }
    environment.follow_interpreter()?;
    let is_green = checks.final_check()?;
    let Run { check, latest, .. } = record.state();
    Ok((check, latest.filter(|_| !is_green).map(|red| clip(&red.output, 3000))))
}

fn message(repository: &Repository, run: &Run, trial: &TrialMerge, is_squashed: bool) -> Result<String> {
    const MOST_LISTED: usize = 200;
    let messages = repository.messages(&format!("{}..{}", trial.head, trial.tip), MOST_LISTED)?;
    let subject = |message: &String| title(message.lines().next().unwrap_or_default(), 200);
    let list: String = messages.iter().rev().map(|message| format!("* {}\n", subject(message))).collect();
    let heading = match &messages[..] {
        [only] if is_squashed => return Ok(only.clone()),
        [.., first] if is_squashed => subject(first),
        _ => format!("Merge branch '{}'", run.branch().unwrap_or_default()),
    };
    Ok(format!("{heading}\n\n{list}\nLoopwright-Run: {}\n", run.id))
}
