use std::sync::{Mutex, MutexGuard, PoisonError};

/// One request's panic must not fail all the later ones.
pub(crate) fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
