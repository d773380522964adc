//! What every handler shares.

use std::hash::{BuildHasher, RandomState};
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::access::Token;
use super::error::Answer;
use super::stream::MAX_STREAMS;
use crate::config::state_folder;
use crate::conversation::Conversations;
use crate::daemon::Handle;
use crate::error::{Error, Result};
use crate::secrets::Secrets;
use crate::store::Store;
use crate::workspace::WorkspaceLock;

#[derive(Clone)]
pub struct App(Arc<Shared>);

pub struct Shared {
    pub daemon: Handle,
    pub store: Store,
    pub conversations: Arc<Conversations>,
    pub token: Token,
    /// Fires when the daemon stops.
    pub cancel: CancellationToken,
    pub streams: Arc<Semaphore>,
    /// Never writes, since a connection is not told of its own changes.
    observer: Store,
    announcements: AtomicU64,
    /// The workspaces with a run at work, as of that version of the store.
    running: Mutex<(Option<i64>, Vec<PathBuf>)>,
    /// Each daemon has its own, so that its versions are not those of the last.
    hasher: RandomState,
}

impl Deref for App {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl App {
    pub fn new(daemon: Handle, cancel: CancellationToken) -> Result<Self> {
        let store = Store::open(&state_folder()?)?;
        Ok(Self(Arc::new(Shared {
            token: Token::obtain(store.folder())?,
            conversations: Conversations::new(Store::open(store.folder())?),
            observer: Store::open(store.folder())?,
            streams: Arc::new(Semaphore::new(MAX_STREAMS)),
            announcements: AtomicU64::new(0),
            running: Mutex::default(),
            hasher: RandomState::new(),
            daemon,
            store,
            cancel,
        })))
    }

    /// Does work on the store or on files away from the thread that serves.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&App) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let app = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&app)).await;
        done.map_err(|_| Error::failed("the request was cut short").hint("try again"))?
    }

    pub fn secrets(&self) -> Secrets {
        let mut secrets = self.daemon.settings().secrets();
        secrets.add(self.token.expose());
        secrets
    }

    /// Tells the pages of a change that the store does not show.
    pub fn announce_change(&self) {
        self.announcements.fetch_add(1, Ordering::Relaxed);
    }

    /// Differs from the last value after any write to the store, any announcement and any edit to the settings.
    pub fn version(&self) -> Result<u64> {
        let (stored, mut running) = (self.observer.version()?, self.running.lock());
        if running.0 != Some(stored) {
            *running = (Some(stored), self.store.running_workspaces()?);
        }
        // A run that is killed writes nothing; only its workspace's lock tells.
        let at_work: Vec<bool> = running.1.iter().map(|it| WorkspaceLock::is_held(it, self.store.folder())).collect();
        let settings = (Arc::as_ptr(&self.daemon.settings()), self.daemon.fault.lock().clone().map(|it| it.message));
        Ok(self.hasher.hash_one((stored, self.announcements.load(Ordering::Relaxed), at_work, settings)))
    }
}
