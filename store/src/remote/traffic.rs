//! What copies and the page cache have saved and cost. A task runs on one thread, and so learns of
//! its own fetching without every engine passing a clock down.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Since the node started, but for `cache_bytes`.
pub struct Traffic {
    pub cache_hits: u64,
    pub cache_misses: u64,
    pub cache_bytes: u64,
    pub fetched_bytes: u64,
}

thread_local! {
    static FETCHING: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static ON_WAIT: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) };
}

/// How long this thread has waited for copies so far.
pub fn time_spent_fetching() -> Duration {
    FETCHING.get()
}

pub(crate) fn count_fetching<T>(fetch: impl FnOnce() -> T) -> T {
    let (before, started) = (FETCHING.get(), Instant::now());
    let fetched = fetch();
    FETCHING.set(before + started.elapsed());
    fetched
}

/// Runs `work`, and calls `tell` when that first waits for a piece of an index from a bucket. Such
/// work goes on to make several small requests, so its core is better given to other work.
pub fn on_first_wait<T>(tell: impl FnOnce() + 'static, work: impl FnOnce() -> T) -> T {
    ON_WAIT.set(Some(Box::new(tell)));
    let done = work();
    ON_WAIT.take();
    done
}

pub(crate) fn announce_wait() {
    ON_WAIT.take().into_iter().for_each(|tell| tell());
}
