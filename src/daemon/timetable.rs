//! Schedules. Each due time is worked out from the stored last slot; tokio-cron-scheduler fires it.

use std::sync::mpsc::Sender;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Timelike, Utc};
use tokio::runtime::Runtime;
use tokio_cron_scheduler::{JobScheduler, JobSchedulerError};
use tracing::warn;

use super::{Job, Message};
use crate::config::{Cron, Missed};
use crate::error::{Error, IoContext, Result};
use crate::store::Store;

/// A slot that is older than this when it is noticed was missed.
const GRACE: TimeDelta = TimeDelta::seconds(60);
/// A clock that went back by less repeats no slot. One that went back by more was wrong before.
const LONGEST_SETBACK: TimeDelta = TimeDelta::hours(3);
const MAX_COUNTED_MISSES: usize = 10_000;

/// The time by which schedules go.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clock {
    offset: TimeDelta,
}

impl Clock {
    pub fn starting_at(time: DateTime<Utc>) -> Self {
        Self { offset: time - Utc::now() }
    }
}

pub(super) struct Schedule {
    job: Job,
    cron: Cron,
}

pub(super) struct Timetable {
    clock: Clock,
    scheduler: JobScheduler,
    runtime: Runtime,
    messages: Sender<Message>,
    has_rung: bool,
    /// When the earliest alarm that is set will ring.
    alarm: Option<DateTime<Utc>>,
}

fn broken(cause: JobSchedulerError) -> Error {
    Error::paused(format!("the scheduler failed: {cause}")).hint("start the daemon again")
}

impl Timetable {
    pub fn start(clock: Clock, messages: Sender<Message>) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_time().build();
        let runtime = runtime.cannot("start the scheduler")?;
        let scheduler = runtime.block_on(JobScheduler::new()).map_err(broken)?;
        runtime.block_on(scheduler.start()).map_err(broken)?;
        Ok(Self { clock, scheduler, runtime, messages, has_rung: false, alarm: None })
    }

    pub fn now(&self) -> DateTime<Utc> {
        Utc::now() + self.clock.offset
    }

    pub fn ring(&mut self) {
        self.has_rung = true;
    }

    /// Whether it queued a run.
    pub fn fire(&mut self, schedules: &[Schedule], store: &Store) -> Result<bool> {
        let now = self.now();
        // Should an alarm be lost, the slot is only a little late.
        let is_overdue = self.alarm.is_some_and(|alarm| now - alarm > TimeDelta::seconds(5));
        if !self.has_rung && !is_overdue {
            return Ok(false);
        }
        let queued = schedules.iter().map(|schedule| schedule.fire(store, now)).collect::<Vec<_>>();
        self.alarm.take_if(|alarm| *alarm <= now);
        let next = schedules.iter().filter_map(|schedule| schedule.cron.after(now)).min();
        next.filter(|next| self.alarm.is_none_or(|alarm| *next < alarm))
            .map(|next| self.set_alarm(next))
            .transpose()?;
        let queued = queued.into_iter().collect::<Result<Vec<bool>>>()?;
        self.has_rung = false;
        Ok(queued.contains(&true))
    }

    fn set_alarm(&mut self, time: DateTime<Utc>) -> Result<()> {
        // The scheduler counts whole seconds of the real clock from the start of this one, and must not ring early.
        let real_now = Utc::now();
        let wait = (time - self.clock.offset) - real_now.with_nanosecond(0).unwrap_or(real_now);
        let seconds = wait.to_std().unwrap_or_default().as_secs_f64().ceil();
        let messages = self.messages.clone();
        let ring = move |_, _| drop(messages.send(Message::SlotDue));
        let alarm = tokio_cron_scheduler::Job::new_one_shot(Duration::from_secs_f64(seconds), ring).map_err(broken)?;
        self.runtime.block_on(self.scheduler.add(alarm)).map_err(broken)?;
        self.alarm = Some(time);
        Ok(())
    }
}

impl Schedule {
    pub fn new(job: Job) -> Result<Self> {
        Ok(Self { cron: job.config.timing()?, job })
    }

    fn fire(&self, store: &Store, now: DateTime<Utc>) -> Result<bool> {
        let (job, mut state) = (&self.job, store.job(&self.job.key)?);
        let since = state.last_slot.unwrap_or(now);
        if since - now > LONGEST_SETBACK {
            warn!(job = job.config.name, "the clock has gone back from {}", since.format("%F %R UTC"));
            state.last_slot = Some(now);
            return store.save_job(&job.key, &state).map(|()| false);
        }
        let slots = |from| {
            std::iter::successors(self.cron.after(from), |slot| self.cron.after(*slot)).take_while(|slot| *slot <= now)
        };
        let due = slots(since).take(MAX_COUNTED_MISSES).count();
        if due == 0 {
            return Ok(false);
        }
        let is_on_time = slots(since.max(now - GRACE)).next().is_some();
        let missed = due - usize::from(is_on_time);
        let catches_up = job.config.missed.unwrap_or_default() == Missed::Once;
        let mut notes = Vec::new();
        if missed > 0 {
            let outcome = if is_on_time || catches_up { "one run stands for them" } else { "they are skipped" };
            notes.push(format!(
                "missed {} since {}; {outcome}",
                crate::text::counted(missed, "slot"),
                since.format("%F %R UTC")
            ));
        }
        let mut runs = is_on_time || catches_up;
        runs.then(|| store.dequeue_spent(&job.key)).transpose()?;
        if runs && store.has_queued(&job.key)? {
            runs = false;
            job.tell_if_held_up(store, &mut state)?;
            notes.push(format!("skipped the slot at {}, since its last run has not ended", now.format("%F %T UTC")));
        } else if runs && state.resting_slots > 0 {
            (runs, state.resting_slots) = (false, state.resting_slots - 1);
            notes.push(format!("skipped a slot to back off after {} failures in a row", state.failures));
        }
        notes.iter().for_each(|note| warn!(job = job.config.name, "{note}"));
        (state.last_slot, state.missed) = (Some(now), state.missed + missed as u64);
        state.note = Some(notes.join("; ")).filter(|note| !note.is_empty()).or(state.note);
        if runs {
            job.enqueue(store, &state, &job.config.objective, None, None)?;
        } else {
            store.save_job(&job.key, &state)?;
        }
        Ok(runs)
    }
}
