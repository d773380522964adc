//! The workspace that a run holds, and its sandbox. Every write happens in an `Attempt`.

mod altered;
mod attempt;
mod check_writes;
mod delivery;
mod installed;
mod locked;
mod rebuilt;
mod restore;
mod retention;
mod shelf;
mod shell;
mod undo;

use std::sync::Arc;

use parking_lot::Mutex;

pub use altered::Patience;
pub use attempt::Attempt;
pub use delivery::prepare_delivery;
pub use locked::{LockedWorkspace, known_secrets, secrets_of};
pub use shelf::{Shelf, ShelfUpdate, Unshelved};
pub use shell::Shell;
pub use undo::{UndoRequest, Undone, undo};

use self::delivery::make_copy;
use self::restore::Restorer;
use super::record::{Host, Log, Record};
use crate::agents::command::Command;
use crate::config::Settings;
use crate::error::Result;
use crate::events::Event;
use crate::run::Run;
use crate::sandbox::Sandbox;
use crate::workspace::{FileEdit, Repository, Workspace, WorkspaceLock};

/// What a worker wants done to the workspace.
#[derive(Debug, Clone, PartialEq)]
pub enum Proposal {
    Edits(Vec<FileEdit>),
    Command(Command),
}

pub struct WorkArea<'h> {
    log: Arc<Log<'h>>,
    record: Arc<Record<'h>>,
    settings: Arc<Settings>,
    pub workspace: Arc<Workspace>,
    pub sandbox: Sandbox,
    /// Held while the workspace is written: changes land one at a time.
    landing: Mutex<()>,
    lock: Mutex<Option<WorkspaceLock>>,
}

impl<'h> WorkArea<'h> {
    /// Locks the run's workspace, puts it right after any crash, and makes an isolated run's copy.
    pub fn open(settings: Arc<Settings>, mut run: Run, host: Host<'h>) -> Result<Self> {
        Sandbox::probe_meanwhile(&settings.config.sandbox, &run.workspace);
        let locked = LockedWorkspace::open(&settings, &run.workspace)?;
        locked.prune(settings.config.retention)?;
        let secrets = secrets_of(&locked.workspace, &settings);
        let LockedWorkspace { store, mut workspace, lock, mut warnings } = locked;
        run.workspace = workspace.root().to_owned();

        make_copy(&mut run, &workspace)?;
        let mut sandbox = Sandbox::new(&settings, run.root(), store.folder())?;
        if let Some(obstacle) = sandbox.obstacle().filter(|_| run.options.yes || !host.front.is_attended()) {
            return Err(obstacle);
        }
        if run.options.isolate {
            workspace = workspace.into_copy(run.root(), run.copy_name());
            sandbox.share_caches_with(&run.workspace);
            sandbox.also_read(Repository::around(&run.workspace)?.own_path("objects")?);
            warnings.extend(Restorer { workspace: &workspace, settings: &settings }.recover(&store, &run.workspace)?);
        }
        warnings.into_iter().for_each(|message| host.front.event(&Event::Warning { message }));
        let log = Arc::new(Log::new(run.id.clone(), store, secrets, host));
        let (record, workspace) = (Arc::new(Record::new(log.clone(), run)), Arc::new(workspace));
        Ok(Self { log, record, settings, workspace, sandbox, landing: Mutex::default(), lock: Mutex::new(Some(lock)) })
    }

    pub fn record(&self) -> Arc<Record<'h>> {
        self.record.clone()
    }

    /// A chat lets runs have the workspace between its answers.
    pub fn unlock(&self) {
        self.lock.lock().take();
    }

    /// Takes the workspace for the time of `work`, if it was unlocked.
    pub fn holding<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.lock.lock().is_some() {
            return work();
        }
        let _held = self.workspace.lock()?;
        let told = self.restorer().recover(&self.log.store, self.workspace.root())?;
        told.into_iter().try_for_each(|warning| self.log.warn(warning))?;
        work()
    }
}
