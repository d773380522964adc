//! When runs start: a durable queue, fed by `add`, schedules, watches, inboxes and forges. Each run is a process of its own.

mod changes;
mod forge;
mod handle;
mod inbox;
mod job;
mod notifier;
mod reload;
mod standing;
mod stop;
mod supervisor;
mod timetable;
mod watch;
mod worker;

use std::fs::File;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;
use tracing::{error, info};

pub use handle::Handle;
pub use job::Job;
pub use standing::{JobStanding, Trigger};
pub use stop::{discard, refuse_if_ended, stop};
pub use timetable::Clock;
pub use worker::work;

use crate::config::{Settings, state_folder};
use crate::error::{Error, IoContext, Result};
use crate::store::Store;

/// How soon a signal, an edit to the settings or another process's write to the store is noticed.
const TICK: Duration = Duration::from_millis(500);

enum Message {
    SlotDue,
    PollForges,
    Urged(String),
    /// `None` where changes may have been missed.
    Changed(Option<PathBuf>),
    Exited {
        run: String,
        cause: Option<String>,
    },
}

/// All that feeds the queue under one version of the settings.
#[derive(Default)]
struct Sources {
    schedules: Vec<timetable::Schedule>,
    watches: Vec<watch::Watch>,
    inboxes: Vec<inbox::Inbox>,
    forges: Vec<forge::Poller>,
}

struct Daemon {
    handle: Handle,
    store: Store,
    sources: Sources,
    timetable: timetable::Timetable,
    supervisor: supervisor::Supervisor,
}

/// Returns once `cancel` has fired and every run has stopped.
/// `open_front` is called once this is known to be the only daemon, and what it returns is kept until the end.
pub fn serve<Front>(
    settings: Settings,
    clock: Clock,
    cancel: &CancellationToken,
    open_front: impl FnOnce(Handle) -> Front,
) -> Result<()> {
    let store = Store::open(&state_folder()?)?;
    let _lock = lock(&store)?;
    let (messages, received) = mpsc::channel();
    let mut reloader = reload::Reloader::new(&settings)?;
    let mut daemon = Daemon {
        sources: Sources::default(),
        timetable: timetable::Timetable::start(clock, messages.clone())?,
        supervisor: supervisor::Supervisor::new(messages.clone()),
        handle: Handle::new(settings.clone(), messages),
        store,
    };
    let _front = open_front(daemon.handle.clone());
    daemon.adopt(settings)?;
    let mut last_fault = None;
    while !cancel.is_cancelled() {
        if let Some(edited) = reloader.poll()
            && let Err(fault) = edited.and_then(|settings| daemon.adopt(settings))
        {
            error!(hint = fault.hint, "the old settings stay in force: {fault}");
            *daemon.handle.fault.lock() = Some(fault);
        }
        // A fault such as a full disk is told once, and everything is tried again each tick.
        let fault = daemon.step().err().map(|fault| fault.message);
        fault.iter().filter(|_| fault != last_fault).for_each(|fault| error!("{fault}"));
        let wait = if fault.is_some() { TICK } else { daemon.time_to_next_step() };
        last_fault = fault;
        received.recv_timeout(wait).into_iter().chain(received.try_iter()).for_each(|message| daemon.hear(message));
    }
    info!("stopping");
    daemon.supervisor.stop_all(&received);
    Ok(())
}

/// The system releases it when the process dies.
fn lock(store: &Store) -> Result<File> {
    let file = File::create(store.folder().join("daemon.lock")).cannot("create the daemon's lock")?;
    // `is_up` takes the lock for an instant.
    let taken = (0..5).any(|_| file.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(20))).is_ok());
    let busy = Error::usage(format!("another daemon is running on {}", store.folder().display()));
    taken.then_some(file).ok_or(busy.hint("stop it first, or give this one its own LOOPWRIGHT_HOME"))
}

pub fn is_up(store: &Store) -> bool {
    File::open(store.folder().join("daemon.lock")).is_ok_and(|file| file.try_lock_shared().is_err())
}

impl Daemon {
    /// On an error nothing has changed.
    fn adopt(&mut self, settings: Settings) -> Result<()> {
        let jobs = |configs: &[_]| configs.iter().map(|config| Job::new(config, &settings)).collect::<Result<Vec<_>>>();
        let config = &settings.config;
        let (scheduled, watching, collecting) = (jobs(&config.schedule)?, jobs(&config.watch)?, jobs(&config.inbox)?);
        let polling = jobs(&config.forge)?;
        for job in scheduled.iter().chain(&watching).chain(&collecting).chain(&polling) {
            job.register(&self.store, self.timetable.now())?;
        }
        let notifier = || notifier::Notifier::new(self.handle.messages.clone(), config.daemon.poll);
        let schedules = scheduled.into_iter().map(timetable::Schedule::new).collect::<Result<_>>()?;
        let inboxes = collecting.into_iter().map(|job| inbox::Inbox::new(job, notifier())).collect::<Result<_>>()?;
        let mut watches: Vec<_> =
            watching.into_iter().map(|job| watch::Watch::new(job, notifier(), &self.store)).collect::<Result<_>>()?;
        let forges = polling.into_iter().map(forge::Poller::start).collect::<Result<_>>()?;
        let mut old = std::mem::take(&mut self.sources.watches);
        watches.iter_mut().for_each(|watch| watch.take_over(&mut old));
        self.sources = Sources { schedules, watches, inboxes, forges };
        self.handle.adopt(settings.clone());
        info!(schedules = config.schedule.len(), watches = config.watch.len(), inboxes = config.inbox.len(), "ready");
        self.timetable.ring();
        self.supervisor.forget_delays();
        Ok(())
    }

    fn hear(&mut self, message: Message) {
        match message {
            Message::SlotDue => self.timetable.ring(),
            Message::PollForges => self.sources.forges.iter().for_each(forge::Poller::wake),
            Message::Urged(run) => self.supervisor.urge(run),
            Message::Changed(path) => {
                self.sources.watches.iter_mut().for_each(|watch| watch.notice(path.as_deref()));
                self.sources.inboxes.iter_mut().for_each(|inbox| inbox.notice(path.as_deref()));
            }
            Message::Exited { run, cause } => self.supervisor.exited(&run, cause),
        }
    }

    /// One part's fault does not hold up the others.
    fn step(&mut self) -> Result<()> {
        let Self { handle, store, sources, timetable, supervisor } = self;
        let settings = &handle.settings();
        let mut results = vec![supervisor.conclude_ended(store, settings)];
        results.push(timetable.fire(&sources.schedules, store));
        results.extend(sources.watches.iter_mut().map(|watch| watch.fire(store, supervisor)));
        results.extend(sources.inboxes.iter_mut().map(|inbox| inbox.collect(store)));
        let has_added = results.iter().any(|added| added.as_ref().is_ok_and(|&added| added));
        results.push(supervisor.launch_ready(store, settings, has_added).map(|()| false));
        results.into_iter().try_for_each(|result| result.map(drop))
    }

    fn time_to_next_step(&self) -> Duration {
        let watches = self.sources.watches.iter().filter_map(watch::Watch::due);
        let due = watches.chain(self.sources.inboxes.iter().filter_map(inbox::Inbox::due));
        due.filter_map(|due| due.checked_duration_since(Instant::now())).fold(TICK, Duration::min)
    }
}
