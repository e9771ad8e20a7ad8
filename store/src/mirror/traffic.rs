//! What a node's copies and its page cache have saved and cost.

use std::cell::Cell;
use std::time::Duration;

/// Since the node started, but for `cache_bytes`.
pub struct Traffic {
    pub cache_hits: u64,
    pub cache_misses: u64,
    pub cache_bytes: u64,
    pub fetched_bytes: u64,
}

thread_local! {
    static FETCHING: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// How long this thread has waited for copies so far. A task runs on one thread, and so can tell
/// its fetching from its work without every engine passing a clock down.
pub fn time_spent_fetching() -> Duration {
    FETCHING.get()
}

pub(super) fn count_fetching(spent: Duration) {
    FETCHING.set(FETCHING.get() + spent);
}
