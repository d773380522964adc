//! `run`, `resume` and `answer`.

use std::num::NonZeroUsize;

use rmcp::model::JsonObject;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::planning::checklist_of;
use super::{Effect, Outcome, Service, Tool};
use crate::engine::{Engine, Finished, Follows, Host, NewRun, granted_by, known_secrets, open_questions};
use crate::error::{Error, Kind, Result};
use crate::events::Event;
use crate::question::QuestionKind;
use crate::run::{Change, Options, Resumption};

pub const PARKED_HINT: &str = "give each of the `questions` to the `answer` tool, then call `resume`";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Run {
    /// What to achieve. It may be left out where a checklist is given.
    objective: String,
    /// Run this as it is, without planning: {"tasks": [{"description": "…", "file_path": "…"}]}.
    checklist: Option<JsonObject>,
    /// Approve the plan and every task. It grants no permission and lifts no protection.
    yes: bool,
    /// Follow on from the last run, where its work is.
    #[serde(rename = "continue")]
    continues: bool,
    /// The id of a run to follow on from instead.
    follows: Option<String>,
    /// Answer the objective in a report with citations, and change no code. Default: when the planner takes it for a question.
    research: Option<bool>,
    /// How many independent tasks may be under way at once.
    jobs: Option<NonZeroUsize>,
    /// Write one commit per accepted task to the branch loopwright/RUN.
    commit: bool,
    /// Work in a private copy, and deliver only that branch.
    isolate: bool,
    /// The command that decides the outcome, in place of the project's own. Needs --trust-client.
    check: Option<String>,
    /// Globs of tests or other protected files that may be changed. Needs --trust-client.
    allow_edit: Vec<String>,
    /// Let tests that fail at the start go on failing. Needs --trust-client.
    accept_failing: bool,
}

impl Tool for Run {
    const NAME: &str = "run";
    const DESCRIPTION: &str = "Plan an objective, work through the tasks and check every change. It can take minutes, \
        and returns when the run is done, has failed or has paused. A cancelled run can be resumed.";
    const EFFECT: Effect = Effect::Changes;

    fn call(self, service: &Service, host: Host) -> Result<Outcome> {
        let Self {
            objective,
            checklist,
            yes,
            continues,
            follows,
            research,
            jobs,
            commit,
            isolate,
            check,
            allow_edit,
            accept_failing,
        } = self;
        let checklist = checklist.map(|given| checklist_of(service, given)).transpose()?;
        // The engine takes a given check for the user's own: it passes no command rule, and sees secret files.
        let has_task_check = checklist.iter().flat_map(|list| &list.tasks).any(|task| task.check.is_some());
        require_rights(service, check.as_deref(), &allow_edit, accept_failing)?;
        if has_task_check {
            service.require_trust("give a task its `check`", "leave it out, or `resume` the run that `plan` stored")?;
        }
        let options =
            Options { yes, research, allow_edit, jobs, commit, isolate, accept_failing, ..Options::default() };
        let follows = follows.map(Follows::Run).or(continues.then_some(Follows::Last));
        let new = NewRun { objective, checklist, check, follows, options };
        conclude(service, Engine::start(service.settings()?, new, host)?.drive())
    }
}

/// For the arguments of `run` and `resume` that widen rights.
fn require_rights(service: &Service, check: Option<&str>, allow_edit: &[String], accept_failing: bool) -> Result<()> {
    for (is_asked, act, instead) in [
        (check.is_some(), "name the `check`", "leave it out, or ask the user to set `check` in agent.toml"),
        (!allow_edit.is_empty(), "lift a protection", "ask the user to set `allow_edit` in agent.toml"),
        (accept_failing, "accept failing tests", "ask the user to set `gate.accept_failing` in agent.toml"),
    ] {
        is_asked.then(|| service.require_trust(act, instead)).transpose()?;
    }
    Ok(())
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    /// Default: the latest.
    run: Option<String>,
    /// Approve the plan and every task. It grants no permission and lifts no protection.
    yes: bool,
    /// How many independent tasks may be under way at once.
    jobs: Option<NonZeroUsize>,
    /// The command that decides the outcome from here on. Needs --trust-client.
    check: Option<String>,
    /// Further globs of tests or other protected files that may be changed. Needs --trust-client.
    allow_edit: Vec<String>,
    /// Let tests that failed at the start go on failing. Needs --trust-client.
    accept_failing: bool,
}

impl Tool for Resume {
    const NAME: &str = "resume";
    const DESCRIPTION: &str = "Go on with a planned, paused or cancelled run. It returns as `run` does.";
    const EFFECT: Effect = Effect::Changes;

    fn call(self, service: &Service, host: Host) -> Result<Outcome> {
        let Self { run, yes, jobs, check, allow_edit, accept_failing } = self;
        require_rights(service, check.as_deref(), &allow_edit, accept_failing)?;
        let (store, run) = service.find_run(run.as_deref())?;
        let terms = Resumption { yes, jobs, check, allow_edit, accept_failing, ..Resumption::default() };
        terms.validate(&run)?;
        let finished = if run.status.has_ended() {
            Finished::already(&store, run)?
        } else {
            Engine::resume(service.settings_of(&run)?, run, terms, host)?.drive()
        };
        conclude(service, finished)
    }
}

/// The run's last event, and what the client needs to go on. To wait for an answer is no error.
pub(super) fn conclude(service: &Service, Finished { run, usage, error }: Finished) -> Result<Outcome> {
    let mut questions = open_questions(&service.store()?, &run.workspace)?;
    questions.retain(|question| question.run == run.id);
    let outcome = Outcome::of(Event::finished(&run, usage))
        .with("files", Change::files(&run.changes()).collect::<Vec<_>>())
        .with("criteria", run.standings())
        .with("branch", run.branch())
        .with("questions", questions);
    Ok(match error {
        None => outcome,
        Some(error) if error.kind == Kind::Parked => outcome.with("hint", PARKED_HINT),
        Some(error) => Outcome { is_error: true, ..outcome.with("error", error.message).with("hint", error.hint) },
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// The question's id.
    question: i64,
    /// yes, no, skip, retry, abort, or guidance in your own words. To a review: fix, accept or abort.
    text: String,
}

impl Tool for Answer {
    const NAME: &str = "answer";
    const DESCRIPTION: &str = "Answer a run's open question; `resume` then goes on. An answer that would grant a \
        permission or lift a protection needs --trust-client.";
    const EFFECT: Effect = Effect::Changes;

    fn call(self, service: &Service, _: Host) -> Result<Outcome> {
        let (id, open) = (self.question, open_questions(&service.store()?, &service.root()?)?);
        let question = open.into_iter().find(|question| question.id == id).ok_or_else(|| {
            Error::usage(format!("question {id} is not open")).hint("the `status` tool lists the open ones")
        })?;
        let (store, run) = service.find_run(Some(&question.run))?;
        let text = known_secrets(&service.settings_of(&run)?)?.redact(&self.text).into_owned();
        if let Some(act) = granted_by(&question, &text) {
            let otherwise = match question.kind {
                QuestionKind::Plan => "call `resume` with `yes`, which approves the plan and lifts nothing",
                _ => "answer no, or say what to do instead",
            };
            let instead = format!("ask the user to run `loopwright answer {id} yes` in a terminal; or {otherwise}");
            service.require_trust(&act, &instead)?;
        }
        store.answer(id, &text).map(Outcome::of)
    }
}
