//! A `[[forge]]` job: a labelled issue becomes a run and a pull request, and reviews become further runs.
//! Each poll compares the forge with the store and does what is missing, so it may be cut short anywhere.

mod feedback;
mod progress;
mod ticket;

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use chrono::Utc;
use parking_lot::Mutex;
use tracing::warn;

use self::ticket::Desk;
use super::Job;
use crate::config::state_folder;
use crate::error::{IoContext, Result};
use crate::forge::Forge;
use crate::store::{JobState, Store};

const USUAL_INTERVAL: Duration = Duration::from_secs(60);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);

/// A poller that a reload has replaced may still be at work. GitHub also asks for one request at a time.
static TURN: Mutex<()> = Mutex::new(());

/// It polls on a thread of its own until it is dropped, so that a slow forge holds up nothing else.
pub(super) struct Poller(Sender<()>);

impl Poller {
    pub fn start(job: Job) -> Result<Self> {
        let (store, (waker, woken)) = (Store::open(&state_folder()?)?, mpsc::channel());
        std::thread::Builder::new()
            .spawn(move || keep_polling(&job, &store, &woken))
            .cannot("start polling the forge")?;
        Ok(Self(waker))
    }

    pub fn wake(&self) {
        let _ = self.0.send(());
    }
}

fn keep_polling(job: &Job, store: &Store, woken: &Receiver<()>) {
    let (interval, mut forge) = (job.config.interval.unwrap_or(USUAL_INTERVAL).max(SHORTEST_INTERVAL), None);
    loop {
        let fault = poll(job, store, &mut forge).err();
        let note = fault.as_ref().map(|fault| job.settings.secrets().redact(&fault.message).into_owned());
        if let Ok(state) = store.job(&job.key)
            && state.note != note
        {
            note.iter().for_each(|note| {
                warn!(job = job.config.name, hint = fault.as_ref().and_then(|it| it.hint.clone()), "{note}")
            });
            let _ = store.save_job(&job.key, &JobState { note, ..state });
        }
        // The token may have been renewed.
        forge.take_if(|_| fault.as_ref().is_some_and(|fault| !fault.kind.is_resumable()));
        let limited = fault.and_then(|fault| (fault.resume_after? - Utc::now()).to_std().ok());
        std::thread::sleep(limited.unwrap_or_default());
        if woken.recv_timeout(interval) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
    }
}

fn poll(job: &Job, store: &Store, forge: &mut Option<Forge>) -> Result<()> {
    let _turn = TURN.lock();
    let forge = match forge {
        Some(forge) => forge,
        None => forge.insert(Forge::connect(&job.settings, &job.workspace)?),
    };
    forge.forget_writers();
    Desk { job, store, forge, login: forge.own_login()?, secrets: Default::default() }.attend_all()
}
