//! What every handler shares.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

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

    /// Differs from the last value after any write to the store, and any announcement.
    pub fn version(&self) -> Result<(i64, u64)> {
        Ok((self.observer.version()?, self.announcements.load(Ordering::Relaxed)))
    }
}
