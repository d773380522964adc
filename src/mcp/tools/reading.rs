//! `status`, `search` and `review`.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::json;

use super::{Effect, Outcome, Service, Tool};
use crate::engine::{Agenda, Found, Host, RunDetails, Standalone, diff_of, list_runs, open_questions, search};
use crate::error::{Error, Result};
use crate::text::clip;

const MAX_DIFF_BYTES: usize = 256 << 10;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Status {
    /// Tell of this run alone, with its tasks.
    run: Option<String>,
    /// Add the changes of that run, or of the latest, as a unified diff.
    diff: bool,
    /// How many of the newest runs to list. Default: 20.
    limit: Option<u32>,
}

impl Tool for Status {
    const NAME: &str = "status";
    const DESCRIPTION: &str = "List what waits for the user, is ready to merge or has failed, with the runs and open questions; or tell what one run did.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, service: &Service, _: Host) -> Result<Outcome> {
        let (store, root) = (service.store()?, service.root()?);
        let mut questions = open_questions(&store, &root)?;
        if self.run.is_none() && !self.diff {
            let runs = list_runs(&store, Some(&root), self.limit.unwrap_or(20))?;
            let (agenda, is_up) = (Agenda::of(&store, Some(&root))?, crate::daemon::is_up(&store));
            return Ok(Outcome::of(json!({"agenda": agenda, "runs": runs, "daemon": is_up, "questions": questions})));
        }
        let (_, run) = service.find_run(self.run.as_deref())?;
        questions.retain(|question| question.run == run.id);
        let outcome = Outcome::of(RunDetails::of(&store, &run, None)?).with("questions", questions);
        if !self.diff {
            return Ok(outcome);
        }
        let settings = service.settings()?;
        // Redacted first, since a cut could leave half of a secret.
        let diff = diff_of(&settings, &store, &run)?;
        Ok(outcome.with("diff", clip(&crate::engine::known_secrets(&settings)?.redact(&diff), MAX_DIFF_BYTES)))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// Words, names, a bug report or a stack trace.
    query: String,
    /// How many chunks to list. Default: 10.
    limit: Option<usize>,
    /// Let the model rate the best chunks from 0 to 10, and list them in that order.
    #[serde(default)]
    score: bool,
}

impl Tool for Search {
    const NAME: &str = "search";
    const DESCRIPTION: &str =
        "Find the code that has to do with a text, best first. The resource loopwright://files/PATH holds each file.";
    const EFFECT: Effect = Effect::Consults;

    fn call(self, service: &Service, host: Host) -> Result<Outcome> {
        let (settings, limit) = (service.settings()?, self.limit.unwrap_or(10));
        let warnings = parking_lot::Mutex::new(Vec::new());
        let mut hits = search(&settings, &self.query, |warning| warnings.lock().push(warning.to_owned()))?;
        if self.score && !hits.is_empty() && limit > 0 {
            let (rated, remark) = Standalone::open(settings, "search", host)?.rate_best(&self.query, hits, limit)?;
            warnings.lock().extend(remark);
            hits = rated;
        }
        let hits: Vec<Found> = hits.into_iter().take(limit).map(Found::from).collect();
        Ok(Outcome::of(json!({"hits": hits, "warnings": warnings.into_inner()})))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// A..B or one revision. Default: the uncommitted changes, or else the source files.
    range: Option<String>,
    /// What the code is meant to do.
    objective: Option<String>,
}

impl Tool for Review {
    const NAME: &str = "review";
    const DESCRIPTION: &str = "Have the model review the workspace or a range of commits. Changes no file.";
    const EFFECT: Effect = Effect::Consults;

    fn call(self, service: &Service, host: Host) -> Result<Outcome> {
        let root = service.root()?;
        if !root.is_dir() {
            return Err(Error::usage(format!("the workspace {} does not exist", root.display()))
                .hint("start the server with --workspace"));
        }
        let standalone = Standalone::open(service.settings()?, "review", host)?;
        standalone.review(self.range.as_deref(), self.objective.as_deref()).map(Outcome::of)
    }
}
