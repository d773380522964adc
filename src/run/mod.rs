//! The record of a run: everything that `resume` needs, and that `show` tells.

mod assumption;
mod batch;
mod change;
mod check;
mod criteria;
mod delivery;
mod goal;
mod pause;
mod proof;
mod pull;
mod reflection;
mod removals;
mod research;
mod resumption;
mod review;
mod tasks;
mod undo;

use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

pub use assumption::Assumption;
pub use batch::{BATCH_PREFIX, Membership, SHARED_QUESTIONS};
pub use change::{BlobId, Change, Copies, Entry, FileVersion, Journal, Replaced, Running};
pub use check::{CheckResult, FAILED, Reported, SetAside, TestCount};
pub use criteria::{Criteria, Criterion, CriterionState, Standing};
pub use delivery::{BRANCH_PREFIX, Delivery, Fate, Merging, copy_name};
pub use goal::{Direction, Goal, Measurements, Point, median};
pub use pause::{Approval, Pause, PauseReason};
pub use proof::{Evidence, Function, Gaps, Proof, Subject};
pub use pull::{CLASH, Publication, PullOptions};
pub use reflection::*;
pub use removals::Removals;
pub use research::{CITATIONS_CAVEAT, Source};
pub use resumption::Resumption;
pub use review::*;
pub use tasks::{Purpose, Routing, TaskState, TaskStatus};
pub use undo::{Undo, UndoState};

use crate::checklist::{MAX_JOBS, TaskId};
use crate::config::{Config, Overrides};
use crate::error::{Error, Result};
use crate::path::RelPath;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    pub id: String,
    pub workspace: PathBuf,
    pub objective: String,
    /// The id of the run that this one continues.
    pub follows: Option<String>,
    pub fate: Option<Fate>,
    /// What the run that this one continues set out to do, and did.
    pub earlier: Option<String>,
    pub earlier_files: Vec<RelPath>,
    pub started: DateTime<Utc>,
    pub options: Options,
    pub overrides: Overrides,
    pub model: String,
    pub status: Status,
    pub evidence: Evidence,
    pub proof: Proof,
    pub criteria: Criteria,
    pub measurements: Measurements,
    /// Why the run failed or paused.
    pub reason: Option<String>,
    pub pause: Option<Pause>,
    /// Set until it first holds the workspace.
    pub unstarted: Option<Unstarted>,
    /// The schedule, watch or inbox that started it.
    pub job: Option<String>,
    pub batch: Option<Membership>,
    /// The id of the process that last worked on it.
    pub process: Option<u32>,
    /// Shared, so that copying and comparing a long run stays cheap.
    pub tasks: Vec<Arc<TaskState>>,
    pub given_checklist: bool,
    pub approval: Approval,
    /// The objective's check, fixed before the first task.
    pub check: Option<String>,
    /// The user has named no check, so it follows the project.
    pub check_is_detected: bool,
    /// Only file names suggest the check, so it is given up if it cannot start.
    pub check_is_guess: bool,
    /// The check as it was before tests that the model wrote joined it. Empty if there was none.
    pub check_before_new_tests: Option<String>,
    /// The check that it takes up when the daemon next resumes it.
    pub next_check: Option<String>,
    pub baseline: Option<CheckResult>,
    /// The check's result on the tree as it is now; any change clears it.
    pub latest: Option<CheckResult>,
    /// Why the baseline's accepted failures do not count.
    pub set_aside: SetAside,
    /// Tests that both failed and passed on the same files.
    pub flaky_tests: std::collections::BTreeSet<String>,
    /// Files that the check changed when the code was still the user's, and so may change again.
    pub check_outputs: std::collections::BTreeSet<RelPath>,
    pub check_writes: std::collections::BTreeMap<RelPath, CheckWrites>,
    pub repair_rounds: u32,
    /// How many tasks had landed when a round last began on a green check.
    pub green_after: usize,
    pub journal: Option<Journal>,
    /// Copies of files of the user's that were overwritten.
    pub kept: Vec<PathBuf>,
    /// It names only the first files.
    pub replaced: Option<Replaced>,
    /// Protected files that the user has released.
    pub lifted: Vec<RelPath>,
    pub test_changes: TestChanges,
    /// What the user has said along the way that holds for the whole run.
    pub instructions: Vec<String>,
    /// Those of them that no worker has been told yet.
    pub unheeded: Vec<String>,
    pub assumptions: Vec<Assumption>,
    /// How often a worker has revised the plan.
    pub revisions: u32,
    /// It only keeps the books of something that is no run, such as a chat.
    pub unlisted: bool,
    /// The id of the last note that it took up.
    pub last_note: i64,
    pub reflection: Reflection,
    pub reviews: Reviews,
    /// Test files that the model wrote before the code, and that were seen to fail.
    pub failing_tests: Vec<RelPath>,
    pub permits: Vec<Permit>,
    /// The user lets it run in a sandbox that cannot hide secret files.
    pub may_expose_secrets: bool,
    /// A digest of the manifests as they were when `setup` last succeeded.
    pub set_up_for: Option<String>,
    /// The user's answer on installing what the project declares.
    pub may_install_declared: Option<bool>,
    /// While they are tried, or wait for permission.
    pub proposed_commands: Option<Commands>,
    pub delivery: Option<Delivery>,
    pub publication: Option<Publication>,
    /// The undos that are in force, oldest first.
    pub undos: Vec<Undo>,
    /// What its research tasks have opened.
    pub sources: Vec<Source>,
    /// Its snapshots and logs are gone.
    pub pruned: bool,
}

/// The part of a request that can be settled only in the workspace.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Unstarted {
    pub checklist: Option<crate::checklist::Checklist>,
    pub check: Option<String>,
    /// The run named in `follows`, or else the last.
    pub continues: bool,
    /// It is to make that run's branch fit the current one.
    #[serde(default)]
    pub resolves: bool,
}

/// How a project installs and tests itself, in a model's opinion.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Commands {
    pub install: Option<String>,
    pub check: Option<String>,
}

/// What became of the run's changes to the user's tests.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TestChanges {
    /// How many tasks had landed when the user was asked.
    pub asked_after: usize,
    /// Files that were restored, and may not be altered again.
    pub denied: Vec<RelPath>,
    /// Alterations that an earlier run left in the workspace without anyone's approval. This run must ask about them.
    #[serde(default)]
    pub inherited: Vec<Change>,
}

/// How often a file was written while a check ran, and what it held the last time.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CheckWrites {
    pub count: u32,
    pub content: Option<BlobId>,
}

/// A command that needs the user's permission, and their answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Permit {
    pub task: Option<TaskId>,
    pub script: String,
    /// Whether the question was about the network too. Unset, it is not known.
    pub network: Option<bool>,
    pub allowed: Option<bool>,
    pub remark: Option<String>,
}

impl Permit {
    pub fn asked(task: Option<TaskId>, script: &str, network: bool) -> Self {
        Self { task, script: script.to_owned(), network: Some(network), allowed: None, remark: None }
    }

    /// A yes to a command is no yes to the network, nor is a no to the network a no to the command.
    pub fn settles(&self, script: &str, network: bool) -> bool {
        self.script == script
            && self.network.is_none_or(|asked| asked == network || (asked && self.allowed == Some(true)))
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub yes: bool,
    pub allow_edit: Vec<String>,
    pub jobs: Option<std::num::NonZeroUsize>,
    pub commit: bool,
    pub isolate: bool,
    /// What an isolated run copies.
    pub git_ref: Option<String>,
    pub pr: Option<PullOptions>,
    pub accept_failing: bool,
    pub allow_install: bool,
    /// There is nothing to do while the check passes.
    pub only_if_red: bool,
    /// It comes round again and again, so that it may well find nothing to change.
    pub is_recurring: bool,
    pub require_verified: bool,
    pub goal: Option<Goal>,
    /// Whether the objective is a question to be answered in a report. Unset, the planner decides.
    pub research: Option<bool>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Planned,
    #[default]
    Running,
    Paused,
    Done,
    Failed,
}

impl Status {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Done | Self::Failed)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    pub prompt_tokens: u64,
    /// Of the prompts' tokens, those that were read from the endpoint's cache, and those written to it.
    #[serde(default)]
    pub cached_tokens: u64,
    #[serde(default)]
    pub cache_write_tokens: u64,
    pub completion_tokens: u64,
}

impl Usage {
    pub fn tokens(self) -> u64 {
        self.prompt_tokens.saturating_add(self.completion_tokens)
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}, {} tokens", crate::text::counted(self.calls as usize, "model call"), self.tokens())?;
        if self.cached_tokens > 0 { write!(formatter, " ({} cached)", self.cached_tokens) } else { Ok(()) }
    }
}

impl Run {
    pub fn new_id() -> String {
        let suffix: String = std::iter::repeat_with(|| fastrand::digit(32)).take(8).collect();
        format!("{}-{suffix}", chrono::Local::now().format("%y%m%d"))
    }

    /// The entry under which work that is no run keeps its books.
    pub fn unlisted(id: String, workspace: PathBuf, purpose: &str) -> Self {
        let (objective, started) = (purpose.to_owned(), Utc::now());
        Self { id, workspace, objective, started, status: Status::Done, unlisted: true, ..Self::default() }
    }

    /// The user's own check.
    pub fn first_check(&self) -> Option<&str> {
        self.check_before_new_tests.as_deref().or(self.check.as_deref()).filter(|check| !check.is_empty())
    }

    pub fn awaits_answer(&self) -> bool {
        self.pause.is_some_and(|pause| pause.reason == PauseReason::Question)
    }

    pub fn is_stopped(&self) -> bool {
        self.pause.is_some_and(|pause| pause.reason == PauseReason::Stopped)
    }

    pub fn resume_after(&self) -> Option<DateTime<Utc>> {
        self.pause?.resume_after
    }

    /// How many tasks may be under way at once.
    pub fn jobs(&self, config: &Config) -> usize {
        self.options.jobs.unwrap_or(config.limits.jobs).get().min(MAX_JOBS)
    }

    /// What the user has said, and the commands that they have allowed this task.
    pub fn instructions_for(&self, task: Option<TaskId>) -> Vec<String> {
        let allowed = self.permits.iter().filter(|permit| permit.task == task && permit.allowed == Some(true));
        let allowed = allowed.map(|permit| format!("you may run exactly this command: {}", permit.script));
        let assumed = self.assumptions.iter().filter(|it| it.assumed.is_some());
        let assumed = assumed.map(|assumption| format!("nobody was there to answer: {assumption}"));
        assumed.chain(self.instructions.iter().cloned()).chain(allowed).collect()
    }

    /// Whether something other than the check keeps it from being done.
    pub fn falls_short(&self) -> bool {
        self.first_failed().is_some() || self.criteria.unmet().next().is_some()
    }

    /// It was to work only on a red check, and found a green one.
    pub fn is_needless(&self) -> bool {
        self.options.only_if_red && self.baseline.as_ref().is_some_and(|check| check.passed)
    }

    pub fn add_copies(&mut self, Copies { kept, replaced }: Copies) {
        const MOST_NAMED: usize = 100;
        self.kept.extend(kept);
        if let Some(Replaced { folder, files }) = replaced {
            let named = &mut self.replaced.get_or_insert(Replaced { folder, files: Vec::new() }).files;
            for file in files {
                named.extend((named.len() < MOST_NAMED && !named.contains(&file)).then_some(file));
            }
        }
    }

    pub fn refuse_if_pruned(&self) -> Result<()> {
        let error = Error::usage(format!("the snapshots and logs of run {} have been pruned", self.id));
        if self.pruned { Err(error.hint("[retention] in agent.toml sets how long they are kept")) } else { Ok(()) }
    }

    pub fn require_task(&self, id: TaskId) -> Result<&TaskState> {
        let missing =
            || Error::usage(format!("run {} has no task {id}", self.id)).hint("`loopwright show` lists its tasks");
        self.task(id).ok_or_else(missing)
    }
}

/// The name that a plain enum has in JSON.
pub fn label(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|json| json.as_str().map(str::to_owned)).unwrap_or_default()
}
