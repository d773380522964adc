//! Settings: the keys of `agent.toml`, and how files, flags and the environment resolve into them.

mod api;
mod budget;
mod choice;
mod cron;
mod embeddings;
mod endpoint;
mod environment;
mod jobs;
mod layers;
mod load;
mod locations;
mod logging;
mod mcp;
mod memory;
mod model_set;
mod notifications;
mod outside_agent;
mod planning;
mod providers;
mod questions;
mod queue;
mod research;
mod review;
mod roles;
mod routing;
mod sandbox;
mod sources;
mod tools;
mod trust;
mod validate;
mod web;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use api::{Api, Effort, is_loopback, is_loopback_host};
pub use budget::{BudgetConfig, Rate, TokenUsage};
pub use choice::{ApiKey, Capabilities, ModelChoice, Source};
pub use cron::Cron;
pub use embeddings::EmbeddingsConfig;
#[cfg(feature = "embedded")]
pub use endpoint::DEFAULT_EMBEDDED_MODEL;
pub use environment::{GITEA_TOKENS, GITHUB_ENTERPRISE_TOKENS, GITHUB_TOKENS, parse_dotenv};
pub use jobs::{DaemonConfig, JobConfig, Missed, When};
pub use load::{Overrides, Settings};
pub use locations::{state_folder, user_file};
pub use logging::{LogConfig, LogFormat};
pub use mcp::McpServer;
pub use memory::MemoryConfig;
pub use model_set::{ModelSet, NamedModel};
pub use notifications::{NotifyConfig, Occasion};
pub use outside_agent::{OutsideAgent, PRESETS, PROMPT_PLACE};
pub use planning::PlanningConfig;
pub use providers::{DEEPSEEK, Provider};
pub use questions::{Fallback, QuestionRules};
pub use queue::QueueConfig;
pub use research::{Place, ResearchConfig, SearchUrl};
pub use review::ReviewConfig;
pub use roles::RoleConfig;
pub use routing::{Preference, Routing, Tier};
pub use sandbox::*;
pub use sources::Sources;
pub use tools::{ToolCommand, ToolConfig};
pub use trust::{Draft, Standing, TrustRecord};
pub use web::WebConfig;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub workspace: Option<PathBuf>,
    pub check: Option<String>,
    /// Installs the dependencies.
    pub setup: Option<String>,
    pub prompts_dir: Option<PathBuf>,
    pub allow_edit: Vec<String>,
    pub allow_install: bool,
    pub model: ModelConfig,
    pub models: BTreeMap<String, ModelConfig>,
    pub embeddings: EmbeddingsConfig,
    pub routing: Routing,
    pub roles: BTreeMap<String, RoleConfig>,
    pub budget: BudgetConfig,
    pub context: ContextConfig,
    pub limits: Limits,
    pub planning: PlanningConfig,
    pub review: ReviewConfig,
    pub questions: QuestionRules,
    pub gate: GateConfig,
    pub sandbox: SandboxConfig,
    pub commands: crate::rules::CommandRules,
    pub snapshots: SnapshotConfig,
    pub retention: Retention,
    pub memory: MemoryConfig,
    pub research: ResearchConfig,
    pub mcp: BTreeMap<String, McpServer>,
    pub daemon: DaemonConfig,
    pub queue: QueueConfig,
    pub web: WebConfig,
    pub log: LogConfig,
    pub notify: NotifyConfig,
    pub schedule: Vec<JobConfig>,
    pub watch: Vec<JobConfig>,
    pub inbox: Vec<JobConfig>,
    pub forge: Vec<JobConfig>,
    pub tools: Vec<ToolConfig>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelConfig {
    pub base_url: Option<String>,
    pub name: Option<String>,
    pub api_key_env: Option<String>,
    /// A preset's name or a command, in the place of an endpoint.
    pub agent: Option<String>,
    pub agent_hosts: Vec<Service>,
    pub agent_folders: Vec<PathBuf>,
    pub agent_env: Vec<String>,
    pub api: Option<Api>,
    pub effort: Option<Effort>,
    /// Laid over the body of every request.
    pub extra_body: serde_json::Map<String, serde_json::Value>,
    pub profile: ProfileChoice,
    pub tier: Option<Tier>,
    /// All prices are per million tokens.
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub cached_input_price: Option<f64>,
    pub context_tokens: Option<u32>,
    pub retries: u32,
    #[serde(with = "humantime_serde")]
    pub timeout: Duration,
    #[serde(with = "humantime_serde")]
    pub idle_timeout: Duration,
}

impl Default for ModelConfig {
    fn default() -> Self {
        Self {
            base_url: None,
            name: None,
            api_key_env: None,
            agent: None,
            agent_hosts: Vec::new(),
            agent_folders: Vec::new(),
            agent_env: Vec::new(),
            api: None,
            effort: None,
            extra_body: serde_json::Map::new(),
            profile: ProfileChoice::Auto,
            tier: None,
            input_price: None,
            output_price: None,
            cached_input_price: None,
            context_tokens: None,
            retries: 5,
            timeout: minutes(30),
            idle_timeout: minutes(10),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProfileChoice {
    Auto,
    Small,
    Large,
}

/// How much a model is trusted to do at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Small,
    Large,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ContextConfig {
    /// The most code that a worker is shown unasked.
    pub tokens: std::num::NonZeroU32,
}

impl Default for ContextConfig {
    fn default() -> Self {
        Self { tokens: const { std::num::NonZeroU32::new(12_000).unwrap() } }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub tasks: usize,
    /// Tries at one task. The default depends on the profile.
    pub attempts: Option<std::num::NonZeroU32>,
    /// Rounds of repair after a red final check.
    pub repairs: u32,
    /// Replies with tool calls, for one task or one plan.
    pub turns: std::num::NonZeroU32,
    /// Revisions of the plan by workers.
    pub revisions: u32,
    /// Tasks under way at once.
    pub jobs: std::num::NonZeroUsize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            tasks: 500,
            attempts: None,
            repairs: 2,
            turns: const { std::num::NonZeroU32::new(60).unwrap() },
            revisions: 5,
            jobs: std::num::NonZeroUsize::MIN,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateConfig {
    pub syntax: bool,
    /// A check that takes longer runs only at the start, at the end and after repairs.
    #[serde(with = "humantime_serde")]
    pub slow_check: Duration,
    /// These three replace the tools that are detected; an empty one turns its layer off.
    pub format: Option<String>,
    pub lint: Option<String>,
    pub types: Option<String>,
    /// Tests that failed at the start may go on failing.
    pub accept_failing: bool,
}

impl Default for GateConfig {
    fn default() -> Self {
        Self { syntax: true, slow_check: minutes(1), format: None, lint: None, types: None, accept_failing: false }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SnapshotConfig {
    pub max_file_mb: u32,
    pub exclude: Vec<String>,
}

impl Default for SnapshotConfig {
    fn default() -> Self {
        Self { max_file_mb: 20, exclude: Vec::new() }
    }
}

/// An ended run is pruned once it is both older than `days` and not among its workspace's newest `runs`.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub days: u32,
    pub runs: u32,
}

impl Default for Retention {
    fn default() -> Self {
        Self { days: 90, runs: 200 }
    }
}

const fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

/// Compiles a user's patterns. One without a `/` matches at any depth, and a folder covers its contents.
pub fn globs(patterns: &[String]) -> crate::error::Result<globset::GlobSet> {
    let invalid = |cause: globset::Error| {
        crate::error::Error::usage(cause.to_string()).hint("write it like `tests/**` or `*.py`")
    };
    let mut set = globset::GlobSetBuilder::new();
    for pattern in patterns {
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let anchored = if pattern.contains('/') { pattern.to_owned() } else { format!("**/{pattern}") };
        // A path such as `app/[id]/page.tsx` also means itself.
        let literal =
            if pattern.contains('/') { globset::escape(pattern) } else { format!("**/{}", globset::escape(pattern)) };
        for form in [format!("{anchored}/**"), anchored, format!("{literal}/**"), literal] {
            set.add(globset::GlobBuilder::new(&form).literal_separator(true).build().map_err(invalid)?);
        }
    }
    set.build().map_err(invalid)
}
