//! The command line: parse, call, render. One file per command.

mod add;
mod answer;
mod artifacts;
mod chat;
mod completions;
mod config;
mod daemon;
mod discard;
mod doctor;
mod init;
mod log;
mod mcp;
mod memory;
mod merge;
mod output;
mod plan;
mod questions;
mod resume;
mod review;
mod run;
mod salvage;
mod sandbox;
mod schedule;
mod search;
mod service;
mod show;
mod signals;
mod status;
mod stop;
mod tell;
mod trust;
mod tutor;
mod undo;
mod view;
mod web;
mod worker;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use crate::config::{Draft, Overrides, Settings, Standing, state_folder};
use crate::error::Result;
use crate::store::Store;
use crate::temporal::{Listing, SharedQueue};

/// Give it an objective, walk away, and come back to checked work or a true account of why not.
#[derive(Parser)]
#[command(name = "loopwright", version)]
#[command(after_help = "Example:\n  loopwright run \"Fix the failing test\"\n  loopwright show --diff")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Plan an objective, work through the tasks and check every change
    #[command(after_help = "Example:\n  loopwright run \"Fix the failing test\" --check \"python3 -m pytest -q\"")]
    Run(run::Run),
    /// Turn an objective into a checklist, and change nothing
    #[command(after_help = "Example:\n  loopwright plan \"Add a CSV export\" --out plan.json")]
    Plan(plan::Plan),
    /// Go on with a paused, interrupted or planned run
    #[command(after_help = "Example:\n  loopwright resume --yes")]
    Resume(resume::Resume),
    /// Work through the queue, the schedules, the watches and the inboxes
    #[command(after_help = "Example:\n  loopwright daemon --config ~/loopwright/agent.toml")]
    Daemon(daemon::Daemon),
    /// Work through the batches on the Temporal server that [queue] names
    #[command(after_help = "Example:\n  loopwright worker --set queue.address=localhost:7233")]
    Worker,
    /// Print the link to the running daemon's page
    #[command(after_help = "Example:\n  xdg-open \"$(loopwright web)\"")]
    Web(web::Web),
    /// Queue a run for the daemon, or one for each of many repositories
    #[command(
        after_help = "Example:\n  loopwright add \"Update the changelog\" --isolate\n  loopwright add \"Drop Python 3.9\" --repos list.txt --pr"
    )]
    Add(add::Add),
    /// Stop a run, or take it out of the queue; `resume` goes on with it
    #[command(after_help = "Example:\n  loopwright stop 270101-a1b2c3d4")]
    Stop(stop::Stop),
    /// Print the next times of each schedule
    #[command(after_help = "Example:\n  loopwright schedule --count 3")]
    Schedule(schedule::Schedule),
    /// Tell what waits for you, what is ready to merge and what failed, and list the runs
    #[command(after_help = "Example:\n  loopwright status --all")]
    Status(status::Status),
    /// Tell what a run did
    #[command(after_help = "Example:\n  loopwright show --diff")]
    Show(show::Show),
    /// Take back a run or one task, keeping your later edits; again to bring it back
    #[command(after_help = "Example:\n  loopwright undo --task 2")]
    Undo(undo::Undo),
    /// Bring a run's branch into the current one, if the check passes on the result
    #[command(after_help = "Example:\n  loopwright merge --squash")]
    Merge(merge::Merge),
    /// End a run for good, and drop its branch and its copy
    #[command(after_help = "Example:\n  loopwright discard 270101-a1b2c3d4")]
    Discard(discard::Discard),
    /// List the questions that wait for an answer
    #[command(after_help = "Example:\n  loopwright questions --json")]
    Questions,
    /// Answer a question
    #[command(after_help = "Example:\n  loopwright answer 3 yes")]
    Answer(answer::Answer),
    /// Give a run that is going on a further instruction or task
    #[command(
        after_help = "Example:\n  loopwright tell \"Use British spelling\"\n  loopwright tell --task \"Update the changelog\""
    )]
    Tell(tell::Tell),
    /// Have the model review the workspace or a range of commits
    #[command(after_help = "Example:\n  loopwright review main..HEAD")]
    Review(review::Review),
    /// Find the code that has to do with a text
    #[command(after_help = "Example:\n  loopwright search \"where the retry delay is computed\"")]
    Search(search::Search),
    /// Talk about the workspace, and start runs from the conversation
    #[command(after_help = "Example:\n  echo \"Where is the retry logic?\" | loopwright chat")]
    Chat(chat::Chat),
    /// Get an exercise that fits you, ask for hints, and hand in your solution
    #[command(
        after_help = "Example:\n  loopwright tutor exercise \"dictionaries\"\n  loopwright tutor hand-in solution.zip"
    )]
    Tutor(tutor::Tutor),
    /// List and tend the lessons that runs have learned
    #[command(subcommand, after_help = "Example:\n  loopwright memory add \"Migrations live in db/versions\"")]
    Memory(memory::Memory),
    /// Serve these commands to an MCP client, over standard input and output
    #[command(after_help = "Example:\n  loopwright mcp --workspace ~/my-project")]
    Mcp(mcp::Mcp),
    /// Write a commented agent.toml, and offer a local model server that is running
    #[command(after_help = "Example:\n  loopwright init")]
    Init(init::Init),
    /// Show and allow the project's settings that widen rights, name an endpoint or leave the sandbox
    #[command(after_help = "Example:\n  loopwright trust")]
    Trust(trust::Trust),
    /// Test the sandbox, git, the model and the check
    #[command(after_help = "Example:\n  loopwright doctor")]
    Doctor,
    /// Try the sandbox
    #[command(subcommand, after_help = "Example:\n  loopwright sandbox run -- python3 -m pytest -q")]
    Sandbox(sandbox::Sandbox),
    /// Show or check the settings
    #[command(subcommand, after_help = "Example:\n  loopwright config check")]
    Config(config::Config),
    /// Print a script that completes commands and flags in your shell
    #[command(
        after_help = "Example:\n  loopwright completions bash > ~/.local/share/bash-completion/completions/loopwright"
    )]
    Completions(completions::Completions),
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
struct Common {
    /// The folder to work in
    #[arg(long, global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// The project's settings file, which is trusted if named here [default: ./agent.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Override one key of agent.toml
    #[arg(long, global = true, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The model's name
    #[arg(long, global = true, value_name = "NAME")]
    model: Option<String>,
    /// An OpenAI-compatible endpoint
    #[arg(long, global = true, value_name = "URL")]
    base_url: Option<String>,
    /// A coding agent in the place of a model: claude, codex, qwen, or a command
    #[arg(long, global = true, value_name = "NAME", conflicts_with_all = ["model", "base_url"])]
    agent: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

impl Common {
    fn overrides(&self) -> Overrides {
        Overrides {
            config: self.config.clone(),
            standing: if self.config.is_some() { Standing::Named } else { Standing::Found },
            workspace: self.workspace.clone(),
            set: self.set.clone(),
            model: self.model.clone(),
            base_url: self.base_url.clone(),
            agent: self.agent.clone(),
            is_borrowed: false,
        }
    }

    fn settings_file(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new("agent.toml"))
    }

    fn draft(&self) -> Result<Draft> {
        Draft::load(self.overrides())
    }

    /// For a command that runs or contacts something. It may ask, so it comes before anything else takes the terminal.
    fn settings(&self) -> Result<Settings> {
        trust::ask(self.draft()?)
    }

    /// For a command that goes on to further turns. It never asks, and a turn's edit to a named file gains no trust.
    fn settings_again(&self, first: &Settings) -> Result<Settings> {
        Settings::load(Overrides { standing: first.overrides.standing.clone(), ..self.overrides() })
    }

    /// The named run, or else the latest in this workspace.
    fn find_run(&self, id: Option<&str>) -> Result<(Store, crate::run::Run)> {
        let root = self.draft()?.into_unchecked().workspace_root()?;
        let store = open_store()?;
        let run = store.find_run(id, &root)?;
        run.refuse_if_shared().map(|()| (store, run))
    }

    /// Broken settings name none.
    fn shared_queue(&self) -> Result<Option<Box<dyn SharedQueue>>> {
        let Ok(draft) = self.draft() else { return Ok(None) };
        let config = draft.queue()?;
        config.address.as_ref().map(|_| crate::temporal::connect(config)).transpose()
    }

    fn shared_listings(&self) -> Result<Vec<Listing>> {
        self.shared_queue()?.map_or(Ok(Vec::new()), |queue| queue.listings())
    }

    /// The shared queue, unless the run is this machine's own.
    fn queue_of<'r>(&self, run: Option<&'r str>) -> Result<Option<(Box<dyn SharedQueue>, &'r str)>> {
        let Some(run) = run else { return Ok(None) };
        let is_own = open_store()?.summary(run)?.is_some_and(|own| own.batch.is_none_or(|batch| !batch.is_shared));
        Ok(if is_own { None } else { self.shared_queue()?.map(|queue| (queue, run)) })
    }
}

fn open_store() -> Result<Store> {
    Store::open(&state_folder()?)
}

/// clap keeps only the last level's values of a global option, and `--set` may stand on both sides of the command.
fn every_assignment() -> Option<Vec<String>> {
    let words: Vec<String> = std::env::args_os().map(|word| word.into_string().ok()).collect::<Option<_>>()?;
    let assignment = |pair: &[String]| {
        if pair[0] == "--set" { Some(pair[1].clone()) } else { pair[1].strip_prefix("--set=").map(str::to_owned) }
    };
    Some(words.windows(2).take_while(|pair| pair[1] != "--").filter_map(assignment).collect())
}

pub fn main() -> ExitCode {
    let Cli { command, mut common } = Cli::parse();
    common.set = every_assignment().unwrap_or(common.set);
    log::start();
    execute(command, &common).inspect_err(output::report).unwrap_or_else(|error| error.kind.exit_code().into())
}

fn execute(command: Command, common: &Common) -> Result<ExitCode> {
    let result = match command {
        Command::Doctor => return doctor::execute(common),
        Command::Sandbox(sandbox) => return sandbox.execute(common),
        Command::Chat(chat) => chat.execute(common),
        Command::Search(search) => search.execute(common),
        Command::Tell(tell) => tell.execute(common),
        Command::Review(review) => review.execute(common),
        Command::Daemon(daemon) => daemon.execute(common),
        Command::Worker => worker::execute(common),
        Command::Add(add) => add.execute(common),
        Command::Stop(stop) => stop.execute(common),
        Command::Schedule(schedule) => schedule.execute(common),
        Command::Memory(memory) => memory.execute(common),
        Command::Mcp(mcp) => mcp.execute(common),
        Command::Web(web) => web.execute(common),
        Command::Tutor(tutor) => tutor.execute(common),
        Command::Undo(undo) => undo.execute(common),
        Command::Merge(merge) => merge.execute(common),
        Command::Discard(discard) => discard.execute(common),
        Command::Run(run) => run.execute(common),
        Command::Plan(plan) => plan.execute(common),
        Command::Resume(resume) => resume.execute(common),
        Command::Status(status) => status.execute(common),
        Command::Show(show) => show.execute(common),
        Command::Questions => questions::execute(common),
        Command::Answer(answer) => answer.execute(common),
        Command::Init(init) => init.execute(common),
        Command::Trust(trust) => trust.execute(common),
        Command::Config(config) => config.execute(common),
        Command::Completions(completions) => completions.execute(),
    };
    result.map(|()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests;
