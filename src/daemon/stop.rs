//! Stops a run, whoever started it. It stays resumable, and the daemon leaves it alone.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::config::Settings;
use crate::engine::Discarded;
use crate::error::{Error, Result};
use crate::run::{Run, Status, label};
use crate::store::Store;
use crate::workspace::WorkspaceLock;

const PATIENCE: Duration = Duration::from_secs(10);

pub fn refuse_if_ended(run: &str, status: Status) -> Result<()> {
    let error = Error::usage(format!("run {run} has ended already: it is {}", label(status)));
    if status.has_ended() { Err(error.hint("`loopwright undo` takes its work back")) } else { Ok(()) }
}

pub fn stop(store: &Store, run: &Run) -> Result<Run> {
    refuse_if_ended(&run.id, run.status)?;
    store.dequeue(&run.id)?;
    let current = || store.find_run(Some(&run.id), &run.workspace);
    // Whoever takes the lock first marks a killed run as paused, so this one's process is alive.
    let is_live = |run: &Run| run.status == Status::Running && WorkspaceLock::is_held(&run.workspace, store.folder());
    let (mut now, started) = (current()?, Instant::now());
    if let Some(process) = now.process.filter(|_| is_live(&now)).and_then(|id| Pid::from_raw(i32::try_from(id).ok()?)) {
        let _ = kill_process(process, Signal::TERM);
    }
    while is_live(&now) {
        if started.elapsed() > PATIENCE {
            return Err(Error::failed(format!("run {} has not stopped after 10 s", run.id)).hint("try again"));
        }
        std::thread::sleep(Duration::from_millis(30));
        now = current()?;
    }
    store.mark_stopped(&run.id)?;
    Ok(now)
}

/// Stops the run first, if need be.
pub fn discard(settings: &Settings, store: &Store, run: &Run) -> Result<Discarded> {
    if !run.status.has_ended() {
        stop(store, run)?;
    }
    crate::engine::discard(settings, run)
}
