//! The models, and what they may be sent and may spend. Every model call passes here.

mod budget;
mod calls;
mod failover;
mod live;
mod pool;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use tokio_util::sync::CancellationToken;

pub use live::{Live, live_reply};
pub use pool::Member;

pub use self::calls::Calls;
use self::pool::Pool;
use super::record::Log;
use crate::agents::{Prompts, Role};
use crate::checklist::Task;
use crate::config::{BudgetConfig, ModelSet, Settings};
use crate::error::{Fallible, Kind, Result};
use crate::model::Message;
use crate::profile::{DELEGATING, Strategy, Tuning, strategy_for};

const MIN_WINDOW_TOKENS: u32 = 512;

/// The models with what their servers say of them. One by one, since a server may have to load each.
pub fn discovered_models(settings: &Settings, cancel: &CancellationToken) -> Result<ModelSet> {
    let mut set = settings.model_set()?;
    set.models.iter_mut().try_for_each(|model| crate::model::discover(&mut model.choice, cancel))?;
    Ok(set)
}

/// What can be wrong with the settings is found here, before anything is created.
pub struct ModelSetup {
    pool: Pool,
    prompts: Prompts,
    strategy: &'static dyn Strategy,
}

impl ModelSetup {
    pub fn new(settings: &Settings, cancel: &CancellationToken) -> Result<Self> {
        let set = discovered_models(settings, cancel)?;
        let strategy = if set.lead().choice.is_agent() { &DELEGATING } else { strategy_for(set.profile().0) };
        let prompts = Prompts::load(settings.config.prompts_dir.as_deref(), strategy.tuning())?;
        Ok(Self { pool: Pool::new(set, cancel)?, prompts, strategy })
    }
}

pub struct Models<'h> {
    log: Arc<Log<'h>>,
    settings: Arc<Settings>,
    pool: Pool,
    /// The tokens that prompts are sized for. It shrinks when no model can take a prompt.
    window: AtomicU32,
    pub budget: BudgetConfig,
    pub prompts: Prompts,
    pub strategy: &'static dyn Strategy,
}

impl<'h> Models<'h> {
    pub fn new(log: Arc<Log<'h>>, settings: Arc<Settings>, setup: ModelSetup, is_run: bool) -> Self {
        let (ModelSetup { pool, prompts, strategy }, configured) = (setup, &settings.config.budget);
        let budget = match (is_run, strategy.tuning().calls_tools) {
            // Without a tool loop, nothing can run away.
            (true, true) => configured.with_defaults(),
            (true, false) => configured.clone(),
            // A person asks for each answer, and it cannot be resumed.
            (false, _) => BudgetConfig { run_time: None, ..configured.clone() },
        };
        let window = AtomicU32::new(pool.set.lead().choice.context_tokens());
        Self { log, settings, pool, window, budget, prompts, strategy }
    }

    /// A caller on behalf of one task, or of the whole work.
    pub fn calls<'c>(&'c self, task: Option<&'c Task>) -> Calls<'c> {
        Calls { models: self, task, host: None }
    }

    pub fn tuning(&self) -> &'static Tuning {
        self.strategy.tuning()
    }

    pub fn set(&self) -> &ModelSet {
        &self.pool.set
    }

    pub fn names(&self) -> String {
        self.pool.names()
    }

    /// The model that gets a role's calls while it is up.
    pub fn preferred_for(&self, role: Role) -> &Member {
        &self.pool.members[self.settings.config.routing.prefer(&self.pool.set.models, role.name(), None, 0).order[0]]
    }

    /// Whether calls of this role can wait side by side. The embedded model takes one at a time.
    pub fn overlaps(&self, role: Role) -> bool {
        !matches!(self.preferred_for(role).model.choice.source, crate::config::Source::Embedded)
    }

    /// Makes independent calls of one role, side by side where that helps.
    pub fn each<I: Send, T: Send>(
        &self,
        role: Role,
        items: impl IntoIterator<Item = I>,
        ask: impl Fn(I) -> T + Sync,
    ) -> Vec<T> {
        if self.overlaps(role) {
            crate::threads::side_by_side(items, ask)
        } else {
            items.into_iter().map(ask).collect()
        }
    }

    /// How much of a prompt may be filled with the user's files.
    pub fn context_bytes(&self) -> usize {
        const MOST_BYTES: usize = 120_000;
        (self.window.load(Ordering::Relaxed) as usize * self.tuning().context_percent / 100).min(MOST_BYTES)
    }

    /// How much of a tool's result a model is shown.
    pub fn observation_bytes(&self) -> usize {
        (self.context_bytes() / 4).max(2000)
    }

    /// The tokens left for a conversation, after its opening, the tools' descriptions and a reply.
    pub fn room_for_history(&self, opening: &[Message]) -> u32 {
        let window = self.window.load(Ordering::Relaxed);
        let used = opening.iter().map(Message::estimated_tokens).fold(0, u32::saturating_add);
        (window / 4 * 3).saturating_sub(used).max(window / 8)
    }

    /// Runs `ask` again with less context for as long as its prompt does not fit.
    pub fn fitting<T, E: Fallible>(&self, mut ask: impl FnMut() -> Result<T, E>) -> Result<T, E> {
        loop {
            let result = ask();
            let overflow = result.as_ref().err().and_then(E::error).filter(|error| error.kind == Kind::PromptTooLong);
            match overflow.filter(|_| self.window.load(Ordering::Relaxed) >= MIN_WINDOW_TOKENS) {
                Some(error) => self.log.warn(format!("{error}; trying a shorter prompt"))?,
                None => return result,
            }
        }
    }
}
