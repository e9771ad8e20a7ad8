//! Hearing that the process is to end.

use crisol_messages::{Error, Result};
use tokio::signal::unix::{SignalKind, signal};

/// Ends at SIGTERM or SIGINT, with the signal's number.
pub fn stop_signal() -> Result<impl Future<Output = i32>> {
    let kinds = [SignalKind::terminate(), SignalKind::interrupt()];
    let [terminate, interrupt] = kinds.map(|kind| signal(kind).map_err(Error::internal));
    let (mut terminate, mut interrupt) = (terminate?, interrupt?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => kinds[0].as_raw_value(),
            _ = interrupt.recv() => kinds[1].as_raw_value(),
        }
    })
}
