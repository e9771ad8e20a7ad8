use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use async_channel::{Receiver, Sender, bounded};
use crisol_fusion::Blobs;
use crisol_messages::work::{Address, Message, Task};
use crisol_messages::{Error, ErrorCode, GroupId, JobId, Result};
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};

use super::Bus;
use super::spill::SpillFile;

const CAPACITY: usize = 1024;

/// Channels between the actors of one process. Nothing is serialised.
#[derive(Default)]
pub(crate) struct InProcessBus(Mutex<Routes>);

#[derive(Default)]
struct Routes {
    mailboxes: HashMap<Address, Sender<Message>>,
    queues: HashMap<GroupId, (Sender<Task>, Receiver<Task>)>,
    blobs: HashMap<JobId, Weak<SpillFile>>,
}

impl InProcessBus {
    fn routes(&self) -> MutexGuard<'_, Routes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn queue(&self, group: GroupId) -> (Sender<Task>, Receiver<Task>) {
        self.routes().queues.entry(group).or_insert_with(|| bounded(CAPACITY)).clone()
    }
}

impl Bus for InProcessBus {
    fn subscribe(&self, address: Address) -> BoxStream<'static, Message> {
        let (sender, receiver) = bounded(CAPACITY);
        let mailboxes = &mut self.routes().mailboxes;
        mailboxes.retain(|_, mailbox| !mailbox.is_closed());
        mailboxes.insert(address, sender);
        receiver.boxed()
    }

    fn send(&self, to: Address, message: Message) -> BoxFuture<'static, Result<()>> {
        let mailbox = self.routes().mailboxes.get(&to).cloned();
        let nobody =
            move || Error::new(ErrorCode::Unavailable, format!("nobody listens at {to:?}"));
        async move { mailbox.ok_or_else(nobody)?.send(message).await.map_err(|_| nobody()) }.boxed()
    }

    fn enqueue(&self, task: Task) -> BoxFuture<'static, Result<()>> {
        let (queue, _) = self.queue(task.ticket.share.group);
        async move { queue.send(task).await.map_err(Error::internal) }.boxed()
    }

    fn pull(&self, group: GroupId) -> BoxFuture<'static, Result<Task>> {
        let (_, queue) = self.queue(group);
        async move { queue.recv().await.map_err(Error::internal) }.boxed()
    }

    fn blobs(&self, job: JobId) -> Arc<dyn Blobs> {
        let blobs = &mut self.routes().blobs;
        if let Some(held) = blobs.get(&job).and_then(Weak::upgrade) {
            return held;
        }
        let file = Arc::new(SpillFile::default());
        blobs.retain(|_, file| file.strong_count() > 0);
        blobs.insert(job, Arc::downgrade(&file));
        file
    }
}
