//! Runs a script in the sandbox, with the workspace's repositories, secrets and unsaved files shielded.

use tokio_util::sync::CancellationToken;

use super::restore::repository_warning;
use crate::error::Result;
use crate::path::RelPath;
use crate::sandbox::{Exit, Job, Outcome, Sandbox, Shields};
use crate::secrets::Secrets;
use crate::text::{listed, mentions};
use crate::workspace::{Tree, Workspace};

pub struct Shell<'a> {
    pub workspace: &'a Workspace,
    pub sandbox: &'a Sandbox,
    pub secrets: &'a Secrets,
    pub cancel: &'a CancellationToken,
}

impl Shell<'_> {
    /// `tree` is the workspace as it is now. The second value holds warnings for the user.
    /// [`Workspace::note_planted_links`] must follow.
    pub fn run(&self, mut job: Job, tree: &Tree) -> Result<(Outcome, Vec<String>)> {
        job.shields = self.shields(&job, tree)?;
        if !self.sandbox.shields_repositories() {
            self.workspace.guard_repositories(&tree.repositories)?;
        }
        let outcome = self.sandbox.run(&job, self.cancel);
        // A commit made meanwhile is taken to be the user's, unless the command names git and could have made it.
        let keep_commits = job.is_check || self.sandbox.shields_files() || !mentions(job.script, "git");
        let warning = repository_warning(&self.workspace.restore_repositories(keep_commits)?);
        let mut outcome = outcome?;
        if let Some(warning) = warning.as_ref().filter(|_| !job.is_check && outcome.passed()) {
            (outcome.exit, outcome.output) = (Exit::Code(1), format!("{}\n{warning}", outcome.output));
        }
        let is_wanted = |file: &&RelPath| !outcome.passed() && mentions(&outcome.output, file.as_str());
        let wanted: Vec<_> = job.shields.hidden.iter().filter(is_wanted).collect();
        if !wanted.is_empty() {
            outcome.output += &format!("\n[loopwright: only the check can read secret files: {}]", listed(wanted));
        }
        outcome.output = self.secrets.redact(&outcome.output).into_owned();
        let warnings = warning.into_iter().chain(self.sandbox.withheld_from(&job, &outcome)).collect();
        Ok((outcome, warnings))
    }

    pub fn shields(&self, job: &Job, tree: &Tree) -> Result<Shields> {
        // A check is the project's own, and may need its `.env`. An install has the network, and runs strangers' code.
        let sees_secrets = job.is_check && !job.network;
        let hidden = if sees_secrets { Vec::new() } else { self.workspace.secret_files_in(tree) };
        let mut shields = Shields {
            repositories: tree.repositories.clone(),
            read_only: tree.excluded.clone(),
            hidden: hidden.into_iter().cloned().collect(),
            outside: self.workspace.outside(tree, sees_secrets)?,
        };
        // A traced command has each of these backed up as it comes to it.
        let large = tree.entries.iter().filter(|(_, entry)| job.tracing.is_none() && self.workspace.is_large(entry));
        shields.read_only.extend(large.map(|(path, _)| path.clone()));
        Ok(shields)
    }
}
