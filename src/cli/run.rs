use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};

use super::Common;
use super::artifacts::Artifacts;
use super::view::Console;
use crate::checklist::Checklist;
use crate::engine::{Engine, Follows, NewRun};
use crate::error::{Error, Result};
use crate::run::{Goal, Options};
use crate::text::read_input;

#[derive(Args)]
pub struct Objective {
    /// What to achieve
    objective: Option<String>,
    /// Read the objective from a file
    #[arg(short, long, conflicts_with = "objective")]
    file: Option<PathBuf>,
    /// The command that decides whether the objective is met [default: from agent.toml, or detected]
    #[arg(long, value_name = "CMD")]
    check: Option<String>,
    /// Follow on from the last run in this workspace, or from this one, where its work is
    #[arg(long = "continue", value_name = "RUN", num_args = 0..=1, require_equals = true)]
    continues: Option<Option<String>>,
    /// Let matching tests or other protected files be changed
    #[arg(long, value_name = "GLOB")]
    allow_edit: Vec<String>,
    /// Install the project's dependencies, and those that the work adds, without asking
    #[arg(long)]
    allow_install: bool,
    /// Answer the objective in a report with citations [default: when the planner takes it for a question]
    #[arg(long)]
    research: bool,
    /// Treat the objective as work on the code, even if it is a question
    #[arg(long, conflicts_with = "research")]
    no_research: bool,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    request: Request,
    /// Exit 1 unless the run is verified
    #[arg(long)]
    require_verified: bool,
    #[command(flatten)]
    artifacts: Artifacts,
}

/// What `run` and `add` both take.
#[derive(Args)]
#[command(group = ArgGroup::new("copied").multiple(true))]
pub struct Request {
    #[command(flatten)]
    objective: Objective,
    /// Run this checklist as it is, without planning
    #[arg(long, value_name = "FILE")]
    checklist: Option<PathBuf>,
    /// Approve the plan and every task
    #[arg(short, long)]
    yes: bool,
    /// How many independent tasks may be under way at once
    #[arg(short, long, value_name = "N")]
    jobs: Option<std::num::NonZeroUsize>,
    /// Write one commit per accepted task to the branch loopwright/RUN
    #[arg(long)]
    commit: bool,
    /// Work in a private copy, and deliver only that branch
    #[arg(long, group = "copied")]
    isolate: bool,
    /// Work in a private copy of the forge's branch, push the run's branch and open a pull request
    #[arg(long, group = "copied")]
    pr: bool,
    /// Take the objective from this issue of the forge, and its comments
    #[arg(long, value_name = "N")]
    issue: Option<u64>,
    /// The branch, tag or commit that --isolate copies, or the branch that --pr is for [default: the current one]
    #[arg(long = "ref", value_name = "REF", requires = "copied")]
    git_ref: Option<String>,
    /// Let tests that fail at the start go on failing
    #[arg(long)]
    accept_failing: bool,
    /// Keep making changes that lower the number which this command prints
    #[arg(long, value_name = "CMD", conflicts_with_all = ["maximize", "checklist", "research"])]
    minimize: Option<String>,
    /// Keep making changes that raise the number which this command prints
    #[arg(long, value_name = "CMD", conflicts_with_all = ["checklist", "research"])]
    maximize: Option<String>,
}

impl Objective {
    pub fn is_given(&self) -> bool {
        self.objective.is_some() || self.file.is_some()
    }

    /// The first flag that only says how an objective is to be planned.
    pub fn planning_flag(&self) -> Option<&'static str> {
        let flags = [
            ("--check", self.check.is_some()),
            ("--continue", self.continues.is_some()),
            ("--allow-edit", !self.allow_edit.is_empty()),
            ("--allow-install", self.allow_install),
            ("--research", self.research),
            ("--no-research", self.no_research),
        ];
        flags.into_iter().find_map(|(flag, is_set)| is_set.then_some(flag))
    }

    pub fn read(self) -> Result<NewRun> {
        Ok(NewRun {
            objective: self.file.as_deref().map(read_input).transpose()?.or(self.objective).unwrap_or_default(),
            checklist: None,
            check: self.check,
            follows: self.continues.map(|run| run.map_or(Follows::Last, Follows::Run)),
            options: Options {
                allow_edit: self.allow_edit,
                allow_install: self.allow_install,
                research: (self.research || self.no_research).then_some(self.research),
                ..Options::default()
            },
        })
    }
}

impl Request {
    pub fn read(self, settings: &crate::config::Settings) -> Result<NewRun> {
        let mut new = self.objective.read()?;
        let Self { yes, jobs, commit, isolate, git_ref, accept_failing, minimize, maximize, .. } = self;
        let goal = Goal::of(minimize, maximize);
        new.options = Options { yes, jobs, commit, isolate, git_ref, accept_failing, goal, ..new.options };
        new.options.pr = self.pr.then(Default::default);
        self.issue.map(|issue| new.take_issue(settings, &settings.workspace_root()?, issue)).transpose()?;
        new.checklist = self.checklist.map(|file| read_checklist(&file, settings.config.limits.tasks)).transpose()?;
        Ok(new)
    }
}

impl Run {
    pub fn execute(self, common: &Common) -> Result<()> {
        let settings = common.settings()?;
        let mut new = self.request.read(&settings)?;
        new.options.require_verified = self.require_verified;
        let artifacts = self.artifacts.checked()?;
        let console = Console::new(common.json);
        let finished = Engine::start(settings.clone(), new, console.host()?)?.drive();
        artifacts.conclude(&console, &settings, finished)
    }
}

pub fn read_checklist(file: &Path, max_tasks: usize) -> Result<Checklist> {
    let checklist = crate::agents::planner::read_checklist(&read_input(file)?, max_tasks);
    checklist.map_err(|why| {
        Error::usage(format!("the checklist {} is not valid: {why}", file.display()))
            .hint(r#"the smallest one is {"tasks": [{"description": "…"}]}"#)
    })
}
