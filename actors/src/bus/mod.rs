//! How actors reach each other.

mod in_process;
mod spill;

use std::sync::Arc;

use crisol_fusion::Blobs;
use crisol_messages::work::{Address, Message, Task};
use crisol_messages::{GroupId, JobId, Result};
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;

pub(crate) use self::in_process::InProcessBus;

/// Messages may come in any order. Mailboxes and queues are bounded, and a sender waits for room.
pub(crate) trait Bus: Send + Sync {
    /// Opens an address's mailbox, until the stream is dropped.
    fn subscribe(&self, address: Address) -> BoxStream<'static, Message>;

    /// Fails at once if nobody has that address.
    fn send(&self, to: Address, message: Message) -> BoxFuture<'static, Result<()>>;

    /// Offers a task to the workers of its group.
    fn enqueue(&self, task: Task) -> BoxFuture<'static, Result<()>>;

    /// Waits for a task, which no other puller gets.
    fn pull(&self, group: GroupId) -> BoxFuture<'static, Result<Task>>;

    /// A job's blobs. They last as long as anyone holds them.
    fn blobs(&self, job: JobId) -> Arc<dyn Blobs>;
}
