//! Starts each queued run when it can go on, one per workspace, and sees to those that have ended.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::ChildStdin;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use chrono::Utc;
use tracing::{info, warn};

use super::{Message, job, worker};
use crate::config::Settings;
use crate::error::Result;
use crate::run::{Status, label};
use crate::store::{Queued, Store};
use crate::workspace::WorkspaceLock;

const FIRST_DELAY: Duration = Duration::from_secs(5);
const LONGEST_DELAY: Duration = Duration::from_secs(3600);
const STOP_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Supervisor {
    working: HashMap<String, Worker>,
    /// Runs that stopped short: how long the last delay was, and when it ends.
    delayed: HashMap<String, (Duration, Instant)>,
    /// How many tasks each run had settled when it was last started.
    progress: HashMap<String, usize>,
    /// Runs that were resumed for an answer, and have not yet acted on it.
    tried_with_answer: HashSet<String>,
    /// Runs that a person wants to go on now.
    urged: HashSet<String>,
    messages: Sender<Message>,
    version: i64,
    /// When the queue is worth another scan, though the store has not changed.
    next_scan: Option<Instant>,
}

struct Worker {
    workspace: PathBuf,
    /// Closing it stops the run, as does the daemon's death.
    leash: Option<ChildStdin>,
}

impl Supervisor {
    pub fn new(messages: Sender<Message>) -> Self {
        Self {
            working: HashMap::new(),
            delayed: HashMap::new(),
            progress: HashMap::new(),
            tried_with_answer: HashSet::new(),
            urged: HashSet::new(),
            messages,
            version: 0,
            next_scan: None,
        }
    }

    /// New settings may have raised a budget or mended an endpoint.
    pub fn forget_delays(&mut self) {
        self.delayed.clear();
        self.scan_in(Duration::ZERO);
    }

    pub fn urge(&mut self, run: String) {
        self.urged.insert(run);
        self.scan_in(Duration::ZERO);
    }

    pub fn is_busy(&self, workspace: &Path, store: &Store) -> bool {
        self.working.values().any(|worker| worker.workspace == workspace)
            || WorkspaceLock::is_held(workspace, store.folder())
    }

    pub fn exited(&mut self, run: &str, cause: Option<String>) {
        cause.iter().for_each(|cause| warn!(run, "{cause}"));
        self.working.remove(run);
        self.delay(run);
    }

    fn delay(&mut self, run: &str) {
        let delay = self.delayed.get(run).map_or(FIRST_DELAY, |(last, _)| LONGEST_DELAY.min(*last * 3));
        self.delayed.insert(run.to_owned(), (delay, Instant::now() + delay));
        self.scan_in(Duration::ZERO);
    }

    fn scan_in(&mut self, time: Duration) {
        self.next_scan = self.next_scan.into_iter().chain(Instant::now().checked_add(time)).min();
    }

    fn is_worth_a_scan(&self, store: &Store) -> Result<bool> {
        Ok(store.version()? != self.version || self.next_scan.is_some_and(|time| time <= Instant::now()))
    }

    /// Takes ended runs out of the queue, so that their jobs can run again. Whether there were any.
    pub fn conclude_ended(&mut self, store: &Store, settings: &Settings) -> Result<bool> {
        let mut queue = if self.is_worth_a_scan(store)? { store.queue()? } else { Vec::new() };
        queue.retain(|entry| entry.summary.is_concluded() && !self.working.contains_key(&entry.summary.run));
        for Queued { summary, job, report, .. } in &queue {
            let run = store.find_run(Some(&summary.run), &summary.workspace)?;
            info!(
                run = run.id,
                job = run.job,
                status = label(run.status),
                verified = run.verified(),
                reason = run.reason,
                "ended"
            );
            report.iter().for_each(|place| super::inbox::deliver_report(store, &run, place));
            // An inbox does not back off: each of its files is another objective.
            job.as_ref()
                .filter(|_| report.is_none())
                .map(|key| job::record_end(store, settings, key, &run))
                .transpose()?;
            store.dequeue(&run.id)?;
        }
        Ok(!queue.is_empty())
    }

    pub fn launch_ready(&mut self, store: &Store, settings: &Settings, has_changed: bool) -> Result<()> {
        if !has_changed && !self.is_worth_a_scan(store)? {
            return Ok(());
        }
        let (version, queue) = (store.version()?, store.queue()?);
        (self.version, self.next_scan) = (version, None);
        let is_queued = |run: &str| queue.iter().any(|entry| entry.summary.run == run);
        self.tried_with_answer.retain(|run| queue.iter().any(|entry| entry.is_answered && entry.summary.run == *run));
        self.delayed.retain(|run, _| is_queued(run));
        self.urged.retain(|run| is_queued(run));
        self.progress.retain(|run, _| is_queued(run));
        self.working.iter_mut().filter(|(run, _)| !is_queued(run)).for_each(|(_, worker)| worker.leash = None);
        for entry in &queue {
            let (run, workspace) = (&entry.summary.run, &entry.summary.workspace);
            // It has begun since it was urged.
            if entry.summary.status == Status::Running && self.working.contains_key(run) {
                self.urged.remove(run);
            }
            match self.wait_for(entry) {
                _ if self.working.contains_key(run) => {}
                _ if entry.summary.is_concluded() => self.scan_in(Duration::ZERO),
                Some(Duration::ZERO) if self.working.len() >= settings.config.daemon.concurrency.get() => {}
                Some(Duration::ZERO) if self.is_busy(workspace, store) => self.scan_in(super::TICK),
                Some(Duration::ZERO) => self.launch(entry, settings),
                // The clock may be set, or the machine sleep.
                Some(wait) => self.scan_in(wait.min(Duration::from_secs(30))),
                None => {}
            }
        }
        Ok(())
    }

    /// `None` while only a person can move it.
    fn wait_for(&self, Queued { summary, is_answered, .. }: &Queued) -> Option<Duration> {
        let delay = self.delayed.get(&summary.run).map(|(_, until)| until.saturating_duration_since(Instant::now()));
        let told = summary.resume_after.map(|time| (time - Utc::now()).to_std().unwrap_or_default());
        match summary.status {
            _ if self.urged.contains(&summary.run) => Some(Duration::ZERO),
            Status::Paused if summary.awaits_answer && *is_answered => {
                Some(delay.filter(|_| self.tried_with_answer.contains(&summary.run)).unwrap_or_default())
            }
            Status::Paused if summary.awaits_answer || told.is_some() => {
                told.map(|told| told.max(delay.unwrap_or_default()))
            }
            _ => Some(delay.unwrap_or_default()),
        }
    }

    fn launch(&mut self, Queued { summary, is_answered, .. }: &Queued, settings: &Settings) {
        let run = &summary.run;
        self.urged.remove(run);
        // Delays grow only while a run gets nowhere.
        if self.progress.insert(run.clone(), summary.tasks_settled) != Some(summary.tasks_settled) {
            self.delayed.remove(run);
        }
        self.tried_with_answer.extend(is_answered.then(|| run.clone()));
        match worker::spawn(run, settings, self.messages.clone()) {
            Ok(leash) => {
                let what = if summary.status == Status::Queued { "started" } else { "resumed" };
                info!(run, workspace = %summary.workspace.display(), "{what}");
                self.working.insert(run.clone(), Worker { workspace: summary.workspace.clone(), leash });
            }
            Err(fault) => self.exited(run, Some(fault.message)),
        }
    }

    pub fn stop_all(&mut self, messages: &Receiver<Message>) {
        self.working.values_mut().for_each(|worker| worker.leash = None);
        let deadline = Instant::now() + STOP_PATIENCE;
        while !self.working.is_empty()
            && let Ok(message) = messages.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            if let Message::Exited { run, .. } = message {
                self.working.remove(&run);
            }
        }
    }
}
