//! Blocking calls, side by side.

use std::sync::atomic::{AtomicUsize, Ordering};

use crisol_messages::{Error, Result};

/// The results in the items' order. After a failure no further call starts.
pub fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    call: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let work = || -> Result<Vec<(usize, R)>> {
        let mut done = Vec::new();
        loop {
            let place = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(place) else { return Ok(done) };
            let result = call(item).inspect_err(|_| next.store(items.len(), Ordering::Relaxed))?;
            done.push((place, result));
        }
    };
    let mut done = std::thread::scope(|scope| {
        let others = Vec::from_iter((1..threads.min(items.len())).map(|_| scope.spawn(work)));
        let mut done = work()?;
        for other in others {
            done.extend(other.join().map_err(|_| Error::internal("a thread panicked"))??);
        }
        Ok::<_, Error>(done)
    })?;
    done.sort_unstable_by_key(|&(place, _)| place);
    Ok(done.into_iter().map(|(_, result)| result).collect())
}
