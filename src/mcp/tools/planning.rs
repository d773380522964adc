//! `plan` and `analyze`.

use std::num::NonZeroUsize;

use rmcp::model::JsonObject;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::running::PARKED_HINT;
use super::{Effect, Outcome, Service, Tool};
use crate::agents::planner::read_checklist;
use crate::checklist::{Checklist, analyze};
use crate::engine::{Engine, Host, NewRun, open_questions};
use crate::error::{Error, Kind, Result};
use crate::run::Options;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// What to achieve.
    objective: String,
    /// Follow on from the last run.
    #[serde(default, rename = "continue")]
    continues: bool,
    /// Answer the objective in a report with citations, and change no code. Default: when the planner takes it for a question.
    research: Option<bool>,
}

impl Tool for Plan {
    const NAME: &str = "plan";
    const DESCRIPTION: &str = "Turn an objective into a checklist, and change no file. `resume` runs the plan.";
    const EFFECT: Effect = Effect::Plans;

    fn call(self, service: &Service, host: Host) -> Result<Outcome> {
        let options = Options { research: self.research, ..Options::default() };
        let new = NewRun {
            objective: self.objective,
            follows: self.continues.then_some(crate::engine::Follows::Last),
            options,
            ..NewRun::default()
        };
        match Engine::start(service.settings()?, new, host)?.plan_only() {
            Ok(run) => Ok(Outcome::of(run.checklist()).with("run", run.id)),
            Err(error) if error.kind == Kind::Parked => {
                let questions = open_questions(&service.store()?, &service.root()?)?;
                Ok(Outcome::from(error.hint(PARKED_HINT)).with("questions", questions))
            }
            Err(error) => Err(error),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Analyze {
    /// A checklist such as `plan` returns.
    checklist: Option<JsonObject>,
    /// Without a checklist, the run whose plan is meant. Default: the latest.
    run: Option<String>,
    /// How many tasks at once. Default: as many as the plan can use.
    jobs: Option<NonZeroUsize>,
}

impl Tool for Analyze {
    const NAME: &str = "analyze";
    const DESCRIPTION: &str = "Give a plan's waves, file conflicts, critical path and speed-up. Uses no model.";
    const EFFECT: Effect = Effect::Reads;

    fn call(self, service: &Service, _: Host) -> Result<Outcome> {
        let checklist = match (self.checklist, self.run) {
            (Some(_), Some(_)) => return Err(Error::usage("both `checklist` and `run` are given").hint("give one")),
            (Some(given), None) => checklist_of(service, given)?,
            (None, run) => service.find_run(run.as_deref())?.1.checklist(),
        };
        analyze(&checklist, self.jobs).map(Outcome::of).map_err(|why| {
            Error::usage(format!("the plan cannot be analyzed: {why}")).hint("call `plan` first, or give a `checklist`")
        })
    }
}

pub fn checklist_of(service: &Service, given: JsonObject) -> Result<Checklist> {
    read_checklist(&serde_json::Value::from(given).to_string(), service.settings()?.config.limits.tasks).map_err(
        |why| {
            Error::usage(format!("the checklist is not valid: {why}"))
                .hint(r#"the smallest one is {"tasks": [{"description": "…"}]}"#)
        },
    )
}
