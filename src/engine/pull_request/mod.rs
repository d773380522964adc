//! Starts a run from the forge's branch, and afterwards pushes its own and opens or updates its pull request.
//! Every step is safe to repeat.

mod description;

pub use description::{inline, standing};

use self::description::describe;
use super::work_area::known_secrets;
use crate::config::Settings;
use crate::error::{Error, Kind, Result};
use crate::events::Event;
use crate::forge::{Forge, Proposal, defused};
use crate::run::{CLASH, Publication, PullOptions, Run};
use crate::store::Store;
use crate::text::title;
use crate::workspace::{Remote, Repository};

/// Each of Loopwright's own comments begins so.
pub const MARK: &str = "<!-- loopwright ";

/// The run builds on what the forge has, so that none of the user's unpushed commits is published.
pub fn prepare(settings: &Settings, run: &mut Run, earlier: Option<&Run>) -> Result<()> {
    let earlier = earlier.filter(|earlier| earlier.fate.is_none() && earlier.options.pr.is_some());
    let inherited = earlier.and_then(|earlier| earlier.options.pr.clone());
    let Some(pr) = inherited.or(run.options.pr.clone()) else { return Ok(()) };
    let (forge, repository) = (Forge::of(settings, run)?, Repository::around(&run.workspace)?);
    let (remote, usual) = (&forge.remote, forge.default_branch()?);
    let tracked = run.options.git_ref.take_if(|name| name.starts_with(&remote.tracking("")));
    let named = pr.base.clone().or(run.options.git_ref.take());
    let current =
        || repository.current_branch().filter(|branch| repository.resolve(&remote.tracking(branch)).is_some());
    let base = named.or(run.job.is_none().then(current).flatten()).unwrap_or(usual);
    let base = base.strip_prefix(&format!("{}/", remote.name)).unwrap_or(&base).to_owned();
    remote.fetch(&base)?.ok_or_else(|| {
        Error::usage(format!("{} has no branch {base}", forge.address())).hint("name one of its branches with --ref")
    })?;
    if let Some(branch) = earlier.and_then(Run::branch)
        && let (Some(theirs), ours) = (remote.fetch(branch)?, repository.tip_of(branch))
        && ours.as_ref().is_none_or(|ours| repository.contains(&theirs, ours))
        && !repository.is_checked_out(branch)
    {
        repository.move_branch(branch, ours.as_deref(), Some(&theirs))?;
    }
    (run.options.isolate, run.options.git_ref) = (true, tracked.or(Some(remote.tracking(&base))));
    run.options.pr = Some(PullOptions { base: Some(base), ..pr });
    Ok(())
}

/// Does nothing for a run that owes none. After an error it still owes it, unless others' commits are in the way.
pub fn push_work(settings: &Settings, store: &Store, run: &mut Run) -> Result<()> {
    if !run.owes_push() {
        return Ok(());
    }
    let (what, outcome) = match run.options.pr {
        Some(_) => ("pull request", publish(settings, store, run)),
        None => ("push", push_alone(settings, run)),
    };
    let outcome = outcome.map_err(|error| Error {
        kind: Kind::Paused,
        message: format!("the {what} has to wait: {}", settings.secrets().redact(&error.message)),
        hint: Some(format!("`loopwright resume {}` tries again", run.id)),
        ..error
    });
    let publication = outcome.clone().unwrap_or_else(|error| Publication::Delayed { cause: error.message });
    // The user may have discarded or merged it meanwhile.
    *run = Run { publication: Some(publication.clone()), ..store.find_run(Some(&run.id), &run.workspace)? };
    store.save(run, &[Event::Published(publication.clone())])?;
    match outcome? {
        Publication::Clashing => Err(Error::failed(CLASH)
            .hint(format!("pull them into {}, and push it yourself", run.branch().unwrap_or_default()))),
        _ => Ok(()),
    }
}

/// With the forge's token, if it is on a forge and there is one. Otherwise git uses its own credentials.
pub fn remote_of(settings: &Settings, run: &Run) -> Result<Remote> {
    let remote = Repository::around(&run.workspace)?.remote()?;
    let forge = remote.url.starts_with("http").then(|| Forge::of(settings, run).ok()).flatten();
    Ok(forge.map_or(remote, |forge| forge.remote))
}

fn push_alone(settings: &Settings, run: &Run) -> Result<Publication> {
    let (remote, repository) = (remote_of(settings, run)?, Repository::around(&run.workspace)?);
    let is_pushed = push(&remote, &repository, run.branch().unwrap_or_default())?;
    Ok(if is_pushed { Publication::Pushed } else { Publication::Clashing })
}

fn publish(settings: &Settings, store: &Store, run: &Run) -> Result<Publication> {
    let (forge, repository) = (Forge::of(settings, run)?, Repository::around(&run.workspace)?);
    let (PullOptions { base, issue, title: heading }, head) =
        (run.options.pr.clone().unwrap_or_default(), run.branch().unwrap_or_default());
    let (base, runs) = (base.unwrap_or_default(), store.runs_on_branch(run)?);
    let existing = forge.dialect.pull_of(&forge, head, &base)?;
    let published = |pull: crate::forge::Pull| Publication::Published { number: pull.number, url: pull.html_url };
    if let Some(closed) = existing.clone().filter(|pull| pull.state != "open") {
        return Ok(published(closed));
    }
    let start = runs.first().and_then(|first| first.delivery.as_ref()?.base.as_deref()).unwrap_or_default();
    if existing.is_none() && !forge.remote.fetch(&base)?.is_some_and(|tip| repository.contains(&tip, start)) {
        return Err(Error::usage(format!("{head} builds on commits that the forge's {base} does not have")));
    }
    if !push(&forge.remote, &repository, head)? {
        return Ok(Publication::Clashing);
    }
    let secrets = forge.with_token(known_secrets(settings)?);
    let is_as_checked = repository.tip_of(head).as_deref() == run.tip();
    let (body, is_verified) = describe(settings, store, &secrets.redact_within(runs.clone()), issue, is_as_checked)?;
    let first_commit = repository.messages(&format!("{start}..{head}"), 1000)?.pop().unwrap_or_default();
    let heading = secrets.redact(heading.as_deref().or(first_commit.lines().next()).unwrap_or(head)).into_owned();
    let proposal = Proposal { head, base: &base, title: defused(&title(&heading, 200)), body, is_draft: !is_verified };
    match existing {
        Some(pull) => forge.dialect.update_pull(&forge, &pull, &proposal).map(|()| published(pull)),
        None => forge.dialect.open_pull(&forge, &proposal).map(published),
    }
}

/// Takes in what others have pushed meanwhile. False where that conflicts.
fn push(remote: &Remote, repository: &Repository, branch: &str) -> Result<bool> {
    let mut tip = repository.tip_of(branch).ok_or_else(|| Error::usage(format!("the branch {branch} is gone")))?;
    if let Some(theirs) = remote.fetch(branch)?.filter(|theirs| !repository.contains(&tip, theirs)) {
        let trial = repository.try_merge(branch, &theirs)?;
        if !trial.conflicts.is_empty() || repository.is_checked_out(branch) {
            return Ok(false);
        }
        let message = format!("Merge the commits that were pushed to {branch}\n");
        let merged = match repository.contains(&theirs, &tip) {
            true => theirs,
            false => repository.commit_tree(&format!("{}^{{tree}}", trial.commit), &[&tip, &theirs], &message)?,
        };
        repository.move_branch(branch, Some(&tip), Some(&merged))?;
        tip = merged;
    }
    remote.push(&tip, branch).map(|()| true)
}
