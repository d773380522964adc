//! One objective for many repositories: the runs that it makes, and the clone that each works from.

use std::collections::HashSet;

use super::pull_request::remote_of;
use super::request::NewRun;
use crate::config::Settings;
use crate::error::{Error, IoContext, Result};
use crate::events::Event;
use crate::run::{BATCH_PREFIX, Membership, Run, Status};
use crate::store::{Cause, Store, create_private_folder};
use crate::text::{decode, listed, title};
use crate::workspace::Repository;

const MAX_REPOSITORIES: usize = 20_000;

impl NewRun {
    /// A repository that is named twice gets one run.
    pub fn into_batch(self, settings: &Settings, repositories: &[String], is_shared: bool) -> Result<Vec<Run>> {
        if repositories.is_empty() || repositories.len() > MAX_REPOSITORIES {
            return Err(Error::usage(format!("a batch takes 1 to {MAX_REPOSITORIES} repositories"))
                .hint("give --repo URL, or a file with one on each line"));
        }
        let mut addresses = repositories.iter().map(|given| address_of(given)).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        addresses.retain(|address| seen.insert(address.trim_end_matches('/').trim_end_matches(".git").to_owned()));
        let mut template = Run { status: Status::Queued, ..self.into_run(settings, Default::default())? };
        (template.options.yes, template.options.isolate, template.overrides.is_borrowed) = (true, true, true);
        let id = format!("{BATCH_PREFIX}{}", template.id);
        let member = |repository| Some(Membership { id: id.clone(), repository, is_shared });
        Ok(addresses.into_iter().map(|url| Run { id: Run::new_id(), batch: member(url), ..template.clone() }).collect())
    }
}

/// A folder is named by its whole path, since the run starts elsewhere.
fn address_of(given: &str) -> Result<String> {
    if let Ok(folder) = std::fs::canonicalize(given) {
        return Ok(folder.to_string_lossy().into_owned());
    }
    let has_login = |url: &url::Url| url.password().is_some() || (url.scheme() != "ssh" && !url.username().is_empty());
    if let Some(url) = url::Url::parse(given).ok().filter(has_login) {
        let place = format!("{}{}", url.host_str().unwrap_or_default(), url.path());
        return Err(Error::usage(format!("the address of {place} holds a login, which would be stored with the run"))
            .hint(
                "leave it out, and give the token in GITHUB_TOKEN or GITEA_TOKEN, or through git's credential helper",
            ));
    }
    if given.starts_with('-') || given.contains(char::is_whitespace) || !(given.contains(':') || given.starts_with('/'))
    {
        return Err(Error::usage(format!("{:?} is no repository's address, and no folder", title(given, 200)))
            .hint("write it as for `git clone`, such as https://github.com/OWNER/NAME"));
    }
    Ok(given.to_owned())
}

/// Leaves a batch's run for the daemon.
pub fn enqueue_member(store: &Store, mut run: Run) -> Result<()> {
    place(&mut run)?;
    store.enqueue(&run, &Cause::default())
}

/// Makes this machine's clone the run's workspace.
pub fn place(run: &mut Run) -> Result<()> {
    let Some(batch) = &run.batch else { return Ok(()) };
    let folder = batch.clone_folder()?;
    create_private_folder(&folder)?;
    run.workspace = folder.canonicalize().cannot("find the clone")?;
    (run.overrides.workspace, run.overrides.is_borrowed) = (Some(run.workspace.clone()), true);
    Ok(())
}

/// Brings the clone to the commit that the run builds on, and adds the repository's harmless settings.
/// The warning tells of the others.
pub fn prepare(settings: Settings, run: &mut Run) -> Result<(Settings, Option<Event>)> {
    let Some(batch) = &run.batch else { return Ok((settings, None)) };
    let base = match run.delivery.as_ref().and_then(|delivery| delivery.base.clone()) {
        Some(base) => base,
        None => {
            let repository = Repository::set_up_clone(&run.workspace, &batch.repository)?;
            let base = remote_of(&settings, run)?.fetch_commit(run.options.git_ref.as_deref().unwrap_or("HEAD"))?;
            repository.check_out(&base)?;
            // A pull request needs the branch's name.
            if run.options.pr.is_none() {
                run.options.git_ref = Some(base.clone());
            }
            base
        }
    };
    let Some(file) = Repository::around(&run.workspace)?.committed(&base, "agent.toml") else {
        return Ok((settings, None));
    };
    let (settings, warning) = match settings.with_harmless(decode(&file, None).text.into_owned()) {
        Ok((settings, keys)) if keys.is_empty() => (settings, None),
        Ok((settings, keys)) => (settings, Some(format!("is not trusted, so these do not apply: {}", listed(keys)))),
        Err(error) => (settings, Some(format!("is left out: {error}"))),
    };
    let warning = warning.filter(|_| run.unstarted.is_some());
    Ok((settings, warning.map(|what| Event::Warning { message: format!("the repository's agent.toml {what}") })))
}
