use clap::Args;

use super::view::Console;
use super::{Common, open_store, output};
use crate::config::Draft;
use crate::engine::{Engine, Follows, MergeRequest, Merged, NewRun, merge, run_to_merge};
use crate::error::Result;
use crate::run::Options;

#[derive(Args)]
pub struct Merge {
    /// [default: the latest in this workspace that is ready to merge]
    run: Option<String>,
    /// Make one commit of all its work
    #[arg(long)]
    squash: bool,
    /// The command that must pass on the merged files [default: the run's check]
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Install the project's dependencies for the check, if they are missing
    #[arg(long)]
    allow_install: bool,
    /// Merge nothing yet, but start a run that makes the branch fit the current one
    #[arg(long, conflicts_with = "squash")]
    resolve: bool,
}

impl Merge {
    pub fn execute(self, common: &Common) -> Result<()> {
        let Self { run, squash, check, allow_install, resolve } = self;
        let root = common.draft()?.into_unchecked().workspace_root()?;
        let (_, run) = common.find_run(run.or(run_to_merge(&open_store()?, &root)?).as_deref())?;
        let mut settings = super::trust::ask(Draft::load(common.overrides().over(run.overrides.clone()))?)?;
        settings.overrides.workspace = Some(run.workspace.clone());
        let console = Console::new(common.json && resolve);
        if resolve {
            let options = Options { yes: true, allow_install, ..Options::default() };
            let new = NewRun { follows: Some(Follows::Merge(run.id)), check, options, ..NewRun::default() };
            return console.conclude(Engine::start(settings, new, console.host()?)?.drive());
        }
        let merged = merge(settings, &run, MergeRequest { squash, check, allow_install }, console.host()?);
        console.hide_live();
        let merged = merged?;
        match &merged {
            _ if common.json => output::print_json(&merged),
            Merged { into, commit: Some(commit), check, .. } => {
                let checked = check.as_ref().map_or("No check was run".to_owned(), |check| format!("`{check}` passes"));
                output::print(&format!("Merged run {} into {into} as {commit:.10}. {checked}.", run.id));
            }
            _ => {}
        }
        merged.obstacle().map_or(Ok(()), Err)
    }
}
