//! Noticing that an input has been full.
//!
//! NATS drops a plain publish to a full stream, tells nobody, and keeps no count. But an input
//! shrinks only when a node purges it, so a look before each purge finds every time that it was
//! full, even if no node was running then.

use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::Info;

use super::list::{TICK_HEADER, input_subject};
use crate::link::Link;

/// In place of a query's id in a tick, which a node that does not know it skips.
pub(super) const OVERFLOW_TICK: &str = "full";
/// What a stored message takes beside its payload, at most.
const STORING_BYTES: u64 = 256;

/// Whether it may have refused a message: the largest that the server allows would not fit.
pub(super) fn is_full(link: &Link, input: &Info) -> bool {
    let bytes_max = input.config.max_bytes as u64;
    let largest = link.client.max_payload() as u64 + STORING_BYTES;
    // Open windows alone may take half.
    input.state.bytes + largest.min(bytes_max / 2) > bytes_max
}

/// How much more `stream send` may put in an input, or `None` if it must fill it. It leaves an eighth
/// free, so that it neither crowds plain publishes out nor looks as if it had.
pub(crate) fn room_for_sending(link: &Link, input: &Info) -> Option<u64> {
    let bytes_max = input.config.max_bytes as u64;
    let spare = bytes_max / 8;
    let is_enough = spare >= 2 * link.payload_bytes_max() as u64;
    is_enough.then(|| (bytes_max - spare).saturating_sub(input.state.bytes))
}

/// Tells every query that reads the stream, at the place where messages may be missing. False if
/// not even that could be stored.
pub(super) async fn announce(link: &Link, stream: &str) -> bool {
    let notice = PublishMessage::build().header(TICK_HEADER, OVERFLOW_TICK);
    match link.jetstream.send_publish(input_subject(stream), notice).await {
        Ok(acknowledgement) => acknowledgement.await.is_ok(),
        Err(_) => false,
    }
}

pub(super) fn describe(stream: &str) -> String {
    format!("`{stream}` is full: what is published to it without JetStream is lost")
}
