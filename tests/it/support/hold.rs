//! Keeps the model thinking while the test does something else.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Reply, wait_for};

#[derive(Default, Clone)]
pub struct Hold {
    asked: Arc<AtomicBool>,
    released: Arc<AtomicBool>,
}

impl Hold {
    /// The reply, held back until [`Self::meanwhile`] has ended.
    pub fn before(&self, reply: impl Into<Reply>) -> Reply {
        let (hold, reply) = (self.clone(), reply.into());
        Reply::with(move |_| {
            hold.asked.store(true, Ordering::SeqCst);
            wait_for("the test to release the model", || hold.released.load(Ordering::SeqCst).then_some(()));
            reply.clone()
        })
    }

    #[track_caller]
    pub fn meanwhile<T>(&self, act: impl FnOnce() -> T) -> T {
        wait_for("the model to be asked", || self.asked.load(Ordering::SeqCst).then_some(()));
        let result = act();
        self.released.store(true, Ordering::SeqCst);
        result
    }
}
