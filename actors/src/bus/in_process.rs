use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use async_channel::{Sender, bounded};
use crisol_fusion::Blobs;
use crisol_messages::JobId;
use crisol_messages::work::{Address, Message};
use crisol_store::SpillFile;
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};

use super::Bus;

/// A channel allocates all its room at once, so its messages are boxed.
const CAPACITY: usize = 1024;
/// Every job has one of these.
const CLIENT_CAPACITY: usize = 4;

/// Channels between the actors of one process. Nothing is serialised.
#[derive(Default)]
pub struct InProcessBus(Mutex<Routes>);

#[derive(Default)]
struct Routes {
    mailboxes: HashMap<Address, Sender<Box<Message>>>,
    blobs: HashMap<JobId, Weak<SpillFile>>,
}

impl InProcessBus {
    fn routes(&self) -> MutexGuard<'_, Routes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Bus for InProcessBus {
    fn subscribe(&self, address: Address) -> BoxStream<'static, Message> {
        let (sender, receiver) =
            bounded(if address.node().is_some() { CAPACITY } else { CLIENT_CAPACITY });
        let mailboxes = &mut self.routes().mailboxes;
        mailboxes.retain(|_, mailbox| !mailbox.is_closed());
        mailboxes.insert(address, sender);
        receiver.map(|message| *message).boxed()
    }

    fn send(&self, to: Address, message: Message) -> BoxFuture<'static, ()> {
        let mailbox = self.routes().mailboxes.get(&to).cloned();
        async move {
            if let Some(mailbox) = mailbox {
                let _ = mailbox.send(Box::new(message)).await;
            }
        }
        .boxed()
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
