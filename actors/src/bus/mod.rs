//! How actors reach each other.

mod in_process;

use std::sync::Arc;

use crisol_fusion::Blobs;
use crisol_messages::JobId;
use crisol_messages::work::{Address, Message};
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;

pub use self::in_process::InProcessBus;

/// Messages are of any size and may come in any order. Between processes they may also be lost.
pub trait Bus: Send + Sync {
    /// Opens an address's mailbox, until the stream is dropped.
    fn subscribe(&self, address: Address) -> BoxStream<'static, Message>;

    /// Waits for room in the mailbox. A message to nobody is dropped.
    fn send(&self, to: Address, message: Message) -> BoxFuture<'static, ()>;

    /// A job's blobs. They last at least as long as its client holds them.
    fn blobs(&self, job: JobId) -> Arc<dyn Blobs>;

    /// False while this process is known to be cut off, when the silence of others means nothing.
    fn is_connected(&self) -> bool {
        true
    }
}
