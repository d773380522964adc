//! `merge` and `discard`.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::running::conclude;
use super::{Effect, Outcome, Service, Tool};
use crate::engine::{Engine, Follows, Host, MergeRequest, NewRun, merge, run_to_merge, runs_hooks};
use crate::error::Result;
use crate::run::{Options, Status};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Merge {
    /// Default: the latest that is ready to merge.
    run: Option<String>,
    /// Make one commit of all its work.
    squash: bool,
    /// Merge nothing yet, but start a run that makes the branch fit the current one. It returns as `run` does.
    resolve: bool,
}

impl Tool for Merge {
    const NAME: &str = "merge";
    const DESCRIPTION: &str = "Bring a run's branch into the current one. Nothing changes if the two conflict or the \
        check fails on the result. A failed run, or a repository with hooks, needs --trust-client.";
    const EFFECT: Effect = Effect::Changes;

    fn call(self, service: &Service, host: Host) -> Result<Outcome> {
        let (_, run) = service.find_run(self.run.or(run_to_merge(&service.store()?, &service.root()?)?).as_deref())?;
        let settings = service.settings_of(&run)?;
        if self.resolve {
            let options = Options { yes: true, ..Options::default() };
            let new = NewRun { follows: Some(Follows::Merge(run.id)), options, ..NewRun::default() };
            return conclude(service, Engine::start(settings, new, host)?.drive());
        }
        // Hooks may run the merged code outside the sandbox, and a failed run may hold what nobody approved.
        if run.branch().is_some() && (run.status == Status::Failed || runs_hooks(&run)?) {
            let instead = format!("ask the user to run `loopwright merge {}` in a terminal", run.id);
            service.require_trust("merge a failed run, or run the repository's hooks", &instead)?;
        }
        let merged = merge(settings, &run, MergeRequest { squash: self.squash, ..MergeRequest::default() }, host)?;
        let hint = "nothing was changed; call `merge` with `resolve` to start a run that mends this";
        Ok(match (merged.obstacle(), Outcome::of(merged)) {
            (Some(error), outcome) => {
                Outcome { is_error: true, ..outcome.with("error", error.message).with("hint", hint) }
            }
            (None, outcome) => outcome,
        })
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Discard {
    /// Default: the latest.
    run: Option<String>,
}

impl Tool for Discard {
    const NAME: &str = "discard";
    const DESCRIPTION: &str = "End a run for good, close its questions, and drop its branch and its copy. \
        Its diff stays readable, and what it changed in the workspace itself stays.";
    const EFFECT: Effect = Effect::Changes;

    fn call(self, service: &Service, _: Host) -> Result<Outcome> {
        let (store, run) = service.find_run(self.run.as_deref())?;
        crate::daemon::discard(&service.settings()?, &store, &run).map(Outcome::of)
    }
}
