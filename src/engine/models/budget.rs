//! Admits a model call only if every budget has room for it.

use std::time::Duration;

use chrono::{DateTime, Days, Local, NaiveTime, TimeDelta, Utc};

use super::Models;
use crate::config::{BudgetConfig, Rate};
use crate::error::{Error, Result};
use crate::store::{Account, Amount, Ledger, Reservation, Scope};

/// A reply cap is never lowered below this.
const USEFUL_REPLY_TOKENS: u32 = 256;
const POLL: Duration = Duration::from_millis(50);
const PER_TOKEN: Rate = Rate { prompt: 1.0, reply: 1.0 };
const FREE: Rate = Rate { prompt: 0.0, reply: 0.0 };

/// The most that a call is expected to take.
pub struct Need {
    pub prompt_tokens: u32,
    pub reply_tokens: u32,
    pub price: Option<Rate>,
}

/// Keep it until the call is recorded.
pub struct Admission<'e> {
    pub reply_tokens: u32,
    /// Set where a budget lowered the cap: the pause that is due if the reply is cut off.
    pub pause_if_cut_off: Option<Error>,
    _reservation: Option<Reservation<'e>>,
}

#[derive(Clone, Copy)]
enum Unit {
    Tokens,
    Money,
}

struct Limit {
    key: String,
    scope: Scope,
    unit: Unit,
    most: f64,
}

enum Decision {
    Admitted {
        reply_tokens: u32,
        pause_if_cut_off: Option<Error>,
        amount: Amount,
    },
    Reached(Error),
    /// It may fit once the calls in flight have settled.
    Crowded,
}

impl Models<'_> {
    pub fn admit(&self, account: &Account, need: &Need) -> Result<Admission<'_>> {
        // A reservation costs a file and two writes for each call. The defaults are a backstop, and do without.
        let reserves = !limits(&self.settings.config.budget, account).is_empty();
        let limits = limits(&self.budget, account);
        let amount = |decision: &Decision| match decision {
            Decision::Admitted { amount, .. } if reserves => Some(*amount),
            _ => None,
        };
        loop {
            self.pause_if_out_of_time()?;
            if limits.is_empty() {
                return Ok(Admission { reply_tokens: need.reply_tokens, pause_if_cut_off: None, _reservation: None });
            }
            match self.log.store.reserve(account, |ledger| weigh(&limits, ledger, need), amount)? {
                (Decision::Admitted { reply_tokens, pause_if_cut_off, .. }, _reservation) => {
                    return Ok(Admission { reply_tokens, pause_if_cut_off, _reservation });
                }
                (Decision::Reached(pause), _) => return Err(pause),
                (Decision::Crowded, _) => self.log.sleep(POLL)?,
            }
        }
    }

    pub(super) fn pause_if_out_of_time(&self) -> Result<()> {
        let Some(most) = self.budget.run_time else {
            return Ok(());
        };
        let active = self.log.active_time()?;
        if active < most {
            return Ok(());
        }
        let (active, most) = (active.as_secs_f64(), humantime::format_duration(most));
        Err(reached("budget.run_time", &format!("the run has been active for {active:.1} s of {most}")))
    }
}

fn limits(budget: &BudgetConfig, account: &Account) -> Vec<Limit> {
    let tokens = |most: Option<u64>| (Unit::Tokens, most.map(|most| most as f64));
    let today = Scope::Since(start_of_day(0));
    let limits = [
        ("run_tokens", Scope::Run, tokens(budget.run_tokens)),
        ("task_tokens", Scope::Task, tokens(account.task.and(budget.task_tokens))),
        (&format!("role_tokens.{}", account.role), Scope::Role, tokens(budget.role_tokens.get(account.role).copied())),
        ("run_cost", Scope::Run, (Unit::Money, budget.run_cost)),
        ("day_tokens", today, tokens(budget.day_tokens)),
        ("day_cost", today, (Unit::Money, budget.day_cost)),
    ];
    limits
        .into_iter()
        .filter_map(|(key, scope, (unit, most))| Some(Limit { most: most?, key: format!("budget.{key}"), scope, unit }))
        .collect()
}

/// Only settled spending lowers the cap or pauses: calls in flight seldom use all that they have reserved.
fn weigh(limits: &[Limit], ledger: &Ledger, need: &Need) -> Result<Decision> {
    let price = need.price.unwrap_or(FREE);
    let (mut reply_tokens, mut pause_if_cut_off, mut room_now) = (need.reply_tokens, None, u32::MAX);
    for limit in limits {
        let (spent, reserved) = (ledger.spent(limit.scope)?, ledger.reserved(limit.scope)?);
        let (spent, reserved, rate) = match limit.unit {
            Unit::Tokens => (spent.tokens, reserved.tokens, PER_TOKEN),
            Unit::Money => (spent.cost, reserved.cost, price),
        };
        let room = rate.affordable_reply(limit.most - spent, need.prompt_tokens);
        if room < need.reply_tokens.min(USEFUL_REPLY_TOKENS) {
            return Ok(Decision::Reached(limit.pause(spent)));
        }
        if room < reply_tokens {
            (reply_tokens, pause_if_cut_off) = (room, Some(limit.pause(spent + rate.of(need.prompt_tokens, room))));
        }
        room_now = room_now.min(rate.affordable_reply(limit.most - spent - reserved, need.prompt_tokens));
    }
    if room_now < reply_tokens {
        return Ok(Decision::Crowded);
    }
    let [tokens, cost] = [PER_TOKEN, price].map(|rate| rate.of(need.prompt_tokens, reply_tokens));
    Ok(Decision::Admitted { reply_tokens, pause_if_cut_off, amount: Amount { tokens, cost } })
}

impl Limit {
    fn pause(&self, spent: f64) -> Error {
        let spent = match self.unit {
            Unit::Tokens => format!("{spent} of {} tokens are spent", self.most),
            Unit::Money => format!("{spent:.4} of {} is spent", self.most),
        };
        let mut pause = reached(&self.key, &format!("{spent}, which leaves too little for the next call"));
        if matches!(self.scope, Scope::Since(_)) {
            pause.resume_after = Some(start_of_day(1));
            pause.hint = pause.hint.map(|hint| format!("resume after midnight, or {hint}"));
        }
        pause
    }
}

fn reached(key: &str, detail: &str) -> Error {
    Error::new(crate::error::Kind::OverBudget, format!("{key} is reached: {detail}"))
        .hint(format!("raise it with `loopwright resume --set {key}=…`, or in agent.toml"))
}

/// Local midnight, or the first hour after it where daylight saving skips it.
fn start_of_day(days_ahead: u64) -> DateTime<Utc> {
    let midnight = (Local::now().date_naive() + Days::new(days_ahead)).and_time(NaiveTime::MIN);
    let start = (0..24).find_map(|hour| (midnight + TimeDelta::hours(hour)).and_local_timezone(Local).earliest());
    start.map_or(midnight.and_utc(), |start| start.to_utc())
}
