//! What may be spent, and what a model's tokens cost.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Api, ModelChoice, ModelConfig};

pub(super) const USUAL_TASK_TOKENS: u64 = 1_000_000;
pub(super) const USUAL_RUN_TOKENS: u64 = 4_000_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BudgetConfig {
    pub run_tokens: Option<u64>,
    pub task_tokens: Option<u64>,
    /// For all runs that share the state folder, from local midnight.
    pub day_tokens: Option<u64>,
    #[serde(with = "humantime_serde")]
    pub run_time: Option<Duration>,
    pub run_cost: Option<f64>,
    pub day_cost: Option<f64>,
    /// For each role within one run.
    pub role_tokens: BTreeMap<String, u64>,
}

impl BudgetConfig {
    pub fn with_defaults(&self) -> Self {
        Self {
            task_tokens: self.task_tokens.or(Some(USUAL_TASK_TOKENS)),
            run_tokens: self.run_tokens.or(Some(USUAL_RUN_TOKENS)),
            ..self.clone()
        }
    }
}

/// What one token counts for.
#[derive(Debug, Clone, Copy)]
pub struct Rate {
    pub prompt: f64,
    pub reply: f64,
}

impl Rate {
    pub fn of(self, prompt_tokens: u32, reply_tokens: u32) -> f64 {
        self.prompt * f64::from(prompt_tokens) + self.reply * f64::from(reply_tokens)
    }

    /// The longest reply that `left` pays for, after the prompt.
    pub fn affordable_reply(self, left: f64, prompt_tokens: u32) -> u32 {
        match left - self.of(prompt_tokens, 0) {
            _ if self.prompt == 0.0 && self.reply == 0.0 => u32::MAX,
            // The cast saturates: a debt gives zero, and a free reply the maximum.
            rest => (rest / self.reply) as u32,
        }
    }
}

/// The tokens of one or more requests.
#[derive(Debug, Clone, Copy, Default)]
pub struct TokenUsage {
    /// All of it, whether or not it was cached.
    pub prompt: u32,
    pub cached: u32,
    pub cache_write: u32,
    /// Thinking included.
    pub completion: u32,
}

impl std::ops::AddAssign for TokenUsage {
    fn add_assign(&mut self, more: Self) {
        self.prompt = self.prompt.saturating_add(more.prompt);
        self.cached = self.cached.saturating_add(more.cached);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
        self.completion = self.completion.saturating_add(more.completion);
    }
}

/// For each token.
#[derive(Debug, Clone, Copy)]
pub struct Price {
    pub uncached: Rate,
    cached: f64,
    cache_write: f64,
}

impl Price {
    pub fn of(self, usage: TokenUsage) -> f64 {
        let fresh = usage.prompt.saturating_sub(usage.cached).saturating_sub(usage.cache_write);
        self.uncached.of(fresh, usage.completion)
            + self.cached * f64::from(usage.cached)
            + self.cache_write * f64::from(usage.cache_write)
    }
}

impl ModelConfig {
    pub(super) fn has_price(&self) -> bool {
        self.input_price.or(self.output_price).is_some()
    }
}

impl ModelChoice {
    pub fn price(&self) -> Option<Price> {
        let config = &self.config;
        let per_token = |per_million: Option<f64>| per_million.map(|price| price / 1e6);
        let [prompt, reply] = [config.input_price, config.output_price].map(|price| per_token(price).unwrap_or(0.0));
        // The providers' current models charge no more than this. Another server may give no discount at all.
        let cached_share = if self.provider.is_some() || self.api != Api::Chat { 0.1 } else { 1.0 };
        config.has_price().then(|| Price {
            uncached: Rate { prompt, reply },
            cached: per_token(config.cached_input_price).unwrap_or(prompt * cached_share),
            // The surcharge for the cache that is asked for, which lasts five minutes.
            cache_write: prompt * 1.25,
        })
    }
}
