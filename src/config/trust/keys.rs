//! Which keys of a project's file are harmless. Any key that is not listed here needs trust.

use toml::{Table, Value};

use super::claim::{Claim, Origin, endpoint_of, origin_of};
use crate::config::budget::{USUAL_RUN_TOKENS, USUAL_TASK_TOKENS};
use crate::config::layers::lay_over;
use crate::config::load::Tables;
use crate::config::{BackendChoice, Config, Settings};

/// When a value is harmless, compared with the one beneath it: the user's, or else the default.
enum Harmless {
    Always,
    /// If it is `false` or empty.
    Off,
    /// If it is no higher. The number is the ceiling where nothing lies beneath.
    AtMost(f64),
    AtLeast,
    OneOf(&'static [&'static str]),
    /// If nothing lies beneath.
    AsFirst,
    /// Only if it changes nothing, which holds for every key.
    Unchanged,
}

const UNLIMITED: f64 = f64::INFINITY;

fn rule(path: &[&str], has_sandbox: bool) -> Harmless {
    use Harmless::*;
    match path {
        // Where these three lead is judged in `paths`.
        ["workspace" | "prompts_dir"] => Always,
        ["model", "name"] => AsFirst,
        // These run in the sandbox, as the project's detected tests would.
        ["check" | "tools"] | ["gate", "format" | "lint" | "types"] if has_sandbox => Always,
        ["model", key] | ["models", _, key] => match *key {
            "api" | "effort" | "profile" | "tier" | "context_tokens" | "retries" | "timeout" | "idle_timeout" => Always,
            // A lower price would stretch a budget.
            "input_price" | "output_price" => AtLeast,
            _ => Unchanged,
        },
        ["gate", "syntax" | "slow_check" | "accept_failing"]
        | ["commands", "deny" | "ask"]
        | ["limits", "tasks" | "attempts" | "repairs" | "turns" | "revisions" | "jobs"]
        | ["routing", "simple_keywords" | "complex_keywords" | "escalate_after" | "down_for"]
        | ["routing", "roles", _]
        | ["roles", _, "temperature" | "max_tokens"]
        | ["review", "enabled" | "parts" | "fixes"]
        | ["context", "tokens"]
        | ["planning", "rounds"]
        | ["memory", "lessons"]
        | ["embeddings" | "notify", "timeout"]
        | ["notify", "on"]
        | ["daemon", "poll"]
        | ["web", "port"]
        | ["log", "format"] => Always,
        ["setup" | "allow_edit" | "allow_install"]
        | ["sandbox", "network" | "connect" | "env" | "read" | "write"]
        | ["commands", "allow" | "network"]
        | ["research", "fetch" | "allow_private"]
        | ["memory" | "web", "enabled"] => Off,
        ["budget", "run_tokens"] => AtMost(USUAL_RUN_TOKENS as f64),
        ["budget", "task_tokens"] => AtMost(USUAL_TASK_TOKENS as f64),
        // The default is most of the machine's memory, which is hardly less than this.
        ["sandbox", "memory_mb"] => AtMost(1024.0),
        ["budget", "day_tokens" | "run_time" | "run_cost" | "day_cost"]
        | ["budget", "role_tokens", _]
        | ["sandbox", "timeout" | "check_timeout" | "processes" | "output_mb"]
        | ["research", "max_mb" | "timeout"]
        | ["embeddings", "cache_mb"]
        | ["daemon", "concurrency"] => AtMost(UNLIMITED),
        // With less, the user's history or copies would go.
        ["retention", "days" | "runs"] | ["log", "max_kb" | "keep"] | ["snapshots", "max_file_mb"] => AtLeast,
        ["embeddings", "source"] => OneOf(&["off", "embedded"]),
        _ => Unchanged,
    }
}

impl Harmless {
    fn admits(&self, value: &Value, beneath: Option<&Value>) -> bool {
        let (given, before) = (amount(value), beneath.and_then(amount));
        match self {
            _ if beneath == Some(value) => true,
            Self::Always => true,
            Self::Off => [false.into(), "".into(), Value::Array(Vec::new())].contains(value),
            Self::AtMost(ceiling) => given.is_some_and(|given| given > 0.0 && given <= before.unwrap_or(*ceiling)),
            Self::AtLeast => given.is_some_and(|given| given >= before.unwrap_or(0.0)),
            Self::OneOf(words) => value.as_str().is_some_and(|word| words.contains(&word)),
            Self::AsFirst => beneath.is_none(),
            Self::Unchanged => false,
        }
    }
}

fn amount(value: &Value) -> Option<f64> {
    match value {
        Value::Integer(count) => Some(*count as f64),
        Value::Float(amount) => Some(*amount),
        Value::String(text) => humantime::parse_duration(text).ok().map(|time| time.as_secs_f64()),
        _ => None,
    }
}

pub(super) fn claims(settings: &Settings, tables: &Tables) -> Vec<Claim> {
    let has_sandbox = settings.config.sandbox.backend != BackendChoice::None;
    let mut beneath = Table::try_from(Config::default()).unwrap_or_default();
    lay_over(&mut beneath, tables.user.clone());
    tables.project.iter().flat_map(|(key, value)| claims_at(&[key], value, beneath.get(key), has_sandbox)).collect()
}

pub(super) fn claims_at(path: &[&str], value: &Value, beneath: Option<&Value>, has_sandbox: bool) -> Vec<Claim> {
    match value {
        // A server is trusted whole, since to drop its `args` or `tools` changes what it does.
        _ if matches!(path, ["mcp", _]) => vec![claim(path, value)],
        // An empty table where none belongs can spell a choice, as in `backend.none = {}`.
        Value::Table(table) if !table.is_empty() || beneath.is_some_and(Value::is_table) => {
            let below = |(key, value): (&String, &Value)| {
                claims_at(&[path, &[key]].concat(), value, beneath.and_then(|table| table.get(key)), has_sandbox)
            };
            table.iter().flat_map(below).collect()
        }
        // To repeat the user's variable beside another URL changes where it goes.
        _ if path.ends_with(&["api_key_env"]) => vec![claim(path, value)],
        _ if rule(path, has_sandbox).admits(value, beneath) => Vec::new(),
        _ => vec![claim(path, value)],
    }
}

fn claim(path: &[&str], value: &Value) -> Claim {
    // As text, since JSON has no infinity.
    let whole = Claim::new(Origin::File, &path.join("."), value.to_string().into());
    let shown_value = match (path, value.as_str()) {
        (["notify", "webhook"], Some(url)) => origin_of(url),
        ([.., "base_url" | "search_url"], Some(url)) => endpoint_of(url),
        _ => serde_json::json!(value),
    };
    Claim { shown_value, ..whole }
}
