//! What happens in a run. Every front is a view of these events.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::checklist::{Agent, Task, TaskId};
use crate::config::{Profile, Tier};
use crate::path::RelPath;
use crate::question::QuestionKind;
use crate::run::{
    Assumption, Critique, Draft, Evidence, Fate, Gaps, Point, Publication, Review, Run, Source, Standing, Status,
    TestCount, Usage,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    RunStarted {
        run: String,
        workspace: PathBuf,
        objective: String,
        model: String,
        profile: Profile,
        profile_reason: String,
        sandbox: String,
        check: Option<String>,
        #[serde(default)]
        research: bool,
        #[serde(default)]
        budget: TokenBudget,
    },
    /// The planner takes the objective for a question, so the run is research and has no check.
    ResearchChosen,
    Planned {
        tasks: Vec<Task>,
        repair: bool,
        #[serde(default)]
        criteria: Vec<Standing>,
        #[serde(default)]
        milestones: Vec<String>,
    },
    /// A worker has added tasks; each one that it dropped has an event of its own.
    PlanRevised {
        reason: String,
        added: Vec<Task>,
    },
    PlanDrafted(Draft),
    PlanCritiqued(Critique),
    Reviewed(Review),
    /// `judged` are the criteria whose state or evidence is new.
    CriteriaJudged {
        judged: Vec<Standing>,
        met: usize,
        total: usize,
        tasks_done: usize,
        tasks_total: usize,
        tokens: u64,
    },
    GapsFound(Gaps),
    Measured(Point),
    InstructionAdded {
        text: String,
    },
    LessonsRecalled {
        task: Option<TaskId>,
        lessons: Vec<String>,
    },
    LessonLearned {
        task: TaskId,
        lesson: String,
        text: String,
    },
    TaskStarted {
        task: TaskId,
        description: String,
        /// Its worker goes on where it was stopped.
        #[serde(default)]
        continued: bool,
    },
    TaskChanged {
        task: TaskId,
        description: String,
    },
    TaskRouted {
        task: TaskId,
        agent: Agent,
        file_path: Option<RelPath>,
    },
    ContextChosen {
        task: TaskId,
        chunks: Vec<SeenChunk>,
    },
    /// `changed`: there was a choice, and the role's last call went elsewhere or this is its first.
    ModelChosen {
        task: Option<TaskId>,
        role: String,
        label: String,
        model: String,
        tier: Tier,
        reason: String,
        changed: bool,
    },
    ModelCalled {
        task: Option<TaskId>,
        role: String,
        model: String,
        prompt_tokens: u64,
        #[serde(default)]
        cached_tokens: u64,
        #[serde(default)]
        cache_write_tokens: u64,
        completion_tokens: u64,
        cost: Option<f64>,
        millis: u64,
    },
    Progress {
        activity: String,
        done_bytes: u64,
        total_bytes: u64,
    },
    Waiting {
        reason: String,
        seconds: f64,
    },
    ToolCalled {
        task: Option<TaskId>,
        name: String,
        arguments: String,
        ok: bool,
        result: String,
        millis: u64,
    },
    SourceOpened {
        task: TaskId,
        source: Source,
    },
    CommandFinished {
        task: TaskId,
        command: String,
        passed: bool,
        output: String,
    },
    CheckFinished {
        task: Option<TaskId>,
        stage: Stage,
        command: String,
        passed: bool,
        tests: Option<TestCount>,
        /// How many tests fail that the user accepts as failing.
        #[serde(default)]
        accepted_failures: usize,
        output: String,
        millis: u64,
    },
    AttemptRejected {
        task: TaskId,
        attempt: u32,
        reason: String,
    },
    /// `provisional`: the check is still red, and the change stays only if a repair mends that.
    TaskDone {
        task: TaskId,
        diff: String,
        provisional: bool,
    },
    TaskFailed {
        task: TaskId,
        reason: String,
    },
    TaskDropped {
        task: Option<TaskId>,
        description: String,
        reason: String,
    },
    SetupFinished {
        command: String,
        passed: bool,
        output: String,
    },
    Committed {
        task: TaskId,
        branch: String,
        commit: String,
    },
    /// `undone` is false where the work was put back.
    Undone {
        tasks: Vec<TaskId>,
        undone: bool,
        /// The files that stay as they were.
        #[serde(default)]
        left: Vec<RelPath>,
    },
    /// The user has merged, discarded or continued the run.
    Settled(Fate),
    Assumed(Assumption),
    Published(Publication),
    QuestionAsked {
        id: i64,
        kind: QuestionKind,
        text: String,
    },
    QuestionAnswered {
        id: i64,
        answer: String,
        #[serde(default)]
        by_default: bool,
        /// What the answer decides, in a word or two.
        #[serde(default)]
        outcome: String,
    },
    Warning {
        message: String,
    },
    RunFinished {
        run: String,
        status: Status,
        verified: bool,
        evidence: Evidence,
        reason: Option<String>,
        usage: Spending,
    },
}

/// The tokens at which a run pauses.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct TokenBudget {
    pub task_tokens: Option<u64>,
    pub run_tokens: Option<u64>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Spending {
    #[serde(flatten)]
    pub usage: Usage,
    /// Of the calls to models that have a price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl std::ops::AddAssign for Spending {
    fn add_assign(&mut self, Self { usage, cost }: Self) {
        self.usage.calls += usage.calls;
        self.usage.prompt_tokens += usage.prompt_tokens;
        self.usage.cached_tokens += usage.cached_tokens;
        self.usage.cache_write_tokens += usage.cache_write_tokens;
        self.usage.completion_tokens += usage.completion_tokens;
        self.cost = self.cost.into_iter().chain(cost).reduce(|sum, more| sum + more);
    }
}

impl std::fmt::Display for Spending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.usage)?;
        self.cost.map_or(Ok(()), |cost| write!(formatter, ", cost {cost:.4}"))
    }
}

impl Event {
    pub fn finished(run: &Run, usage: Spending) -> Self {
        Self::RunFinished {
            run: run.id.clone(),
            status: run.status,
            verified: run.verified(),
            evidence: run.evidence,
            reason: run.reason.clone(),
            usage,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Baseline,
    /// The task's own check.
    Task,
    /// The objective's check, on a task's change.
    Objective,
    /// The tests near a change, where the whole check is slow.
    Nearby,
    /// On tests that were written before the code, and so should fail.
    NewTests,
    /// The new code with the user's tests as they were.
    OldTests,
    /// The new tests with the code as it was, so they should fail.
    WithoutChange,
    /// A command that is to show a criterion or to run the model's tests.
    Evidence,
    /// A command is tried before it becomes part of the check.
    Probe,
    Final,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SeenChunk {
    pub path: RelPath,
    pub start_line: usize,
    pub end_line: usize,
    pub why: String,
    pub score: Option<f32>,
}
