use clap::Args;

use super::artifacts::Artifacts;
use super::view::Console;
use super::{Common, output};
use crate::config::Draft;
use crate::engine::{Engine, Finished, Front};
use crate::error::Result;
use crate::events::Event;
use crate::run::{Resumption, Status};

#[derive(Args)]
pub struct Resume {
    /// [default: the latest in this workspace]
    run: Option<String>,
    /// Approve the plan and every task
    #[arg(short, long)]
    yes: bool,
    /// How many independent tasks may be under way at once
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// The command that decides whether the objective is met, in place of the run's
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Let matching tests or other protected files be changed
    #[arg(long, value_name = "GLOB")]
    allow_edit: Vec<String>,
    /// Install the project's dependencies, and those that the work adds, without asking
    #[arg(long)]
    allow_install: bool,
    /// Let tests that failed at the start go on failing
    #[arg(long)]
    accept_failing: bool,
    /// Exit 1 unless the run is verified
    #[arg(long)]
    require_verified: bool,
    #[command(flatten)]
    artifacts: Artifacts,
}

impl Resume {
    pub fn execute(self, common: &Common) -> Result<()> {
        let Self { run, yes, jobs, check, allow_edit, allow_install, accept_failing, require_verified, artifacts } =
            self;
        let mut terms = Resumption { yes, jobs, check, allow_edit, allow_install, accept_failing, require_verified };
        if let Some((queue, run)) = common.queue_of(run.as_deref())? {
            queue.resume(run, common.draft()?.into_unchecked().secrets().redact_within(terms))?;
            match common.json {
                true => output::print_json(&serde_json::json!({"run": run, "status": Status::Queued})),
                false => output::print(&format!("The next free worker goes on with run {run}.")),
            }
            return Ok(());
        }
        let (store, mut run) = common.find_run(run.as_deref())?;
        let artifacts = artifacts.checked()?;
        terms.validate(&run)?;
        if run.status.has_ended() {
            run.options.require_verified |= require_verified;
            let console = Console::new(common.json);
            if run.owes_push() {
                let settings = super::trust::ask(Draft::load(common.overrides().over(run.overrides.clone()))?)?;
                crate::engine::push_work(&settings, &store, &mut run)?;
            }
            let finished = Finished::already(&store, run)?;
            console.event(&Event::finished(&finished.run, finished.usage));
            return artifacts.conclude(&console, &common.draft()?.into_unchecked(), finished);
        }
        let settings = super::trust::ask(Draft::load(common.overrides().over(run.overrides.clone()))?)?;
        // A run keeps its check whatever the settings files say later, but not against this command line.
        let sets_check = |assignment: &String| assignment.split_once('=').is_some_and(|(key, _)| key.trim() == "check");
        if terms.check.is_none() && common.set.iter().any(sets_check) {
            terms.check.clone_from(&settings.config.check);
        }
        let console = Console::new(common.json);
        let finished = Engine::resume(settings.clone(), run, terms, console.host()?)?.drive();
        artifacts.conclude(&console, &settings, finished)
    }
}
