//! Work on several threads.

use std::panic::resume_unwind;

/// For a thread that runs the engine: as much as the main thread has.
pub const STACK_BYTES: usize = 8 << 20;

/// Gives each item a thread, so that the waits do not add up. The results are in the items' order.
pub fn side_by_side<I: Send, T: Send>(items: impl IntoIterator<Item = I>, work: impl Fn(I) -> T + Sync) -> Vec<T> {
    let (items, work) = (Vec::from_iter(items), &work);
    if items.len() == 1 {
        return items.into_iter().map(work).collect();
    }
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.into_iter().map(|item| scope.spawn(move || work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}
