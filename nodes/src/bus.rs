//! The bus between nodes. Each has one subject, and what it sends itself never leaves it.

use std::sync::Arc;

use bytes::Bytes;
use crisol_actors::{Bus, InProcessBus};
use crisol_fusion::Blobs;
use crisol_messages::work::{Address, Message};
use crisol_messages::{Error, JobId, NodeId, Result, codec};
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::link::Link;
use crate::scratch::{BLOBS, JobBlobs, Scratch};

/// How many large messages a node fetches at once.
const FETCHES_MAX: usize = 16;

pub struct NatsBus {
    link: Link,
    node: NodeId,
    protocol: u32,
    local: Arc<InProcessBus>,
}

#[derive(Serialize, Deserialize)]
enum Envelope {
    Letter(Address, Box<Message>),
    /// An envelope that is too large for a message is among the blobs, under this key.
    Parcel(u128),
}

impl NatsBus {
    pub async fn start(link: &Link, node: NodeId, protocol: u32) -> Result<Self> {
        let bus = Self { link: link.clone(), node, protocol, local: Arc::default() };
        let inbox = link.client.subscribe(bus.subject(node)).await.map_err(Error::internal)?;
        let (local, scratch) = (bus.local.clone(), bus.scratch());
        tokio::spawn(inbox.for_each_concurrent(FETCHES_MAX, move |message| {
            let (local, scratch) = (local.clone(), scratch.clone());
            async move {
                match open(&message.payload, &scratch).await {
                    Some((to, message)) if to.node() == Some(node) => {
                        local.send(to, *message).await
                    }
                    _ => tracing::debug!("dropped a message that cannot be read"),
                }
            }
        }));
        Ok(bus)
    }

    fn subject(&self, node: NodeId) -> String {
        format!("crisol.work.v{}.node.{node}", self.protocol)
    }

    fn scratch(&self) -> Scratch {
        Scratch { link: self.link.clone(), place: BLOBS }
    }
}

/// A checksum follows, so that garbage never reaches the decoder.
fn seal(envelope: &Envelope) -> Result<Bytes> {
    let mut bytes = codec::encode(envelope)?;
    bytes.extend(XxHash3_64::oneshot(&bytes).to_le_bytes());
    Ok(bytes.into())
}

fn unseal(bytes: &[u8]) -> Option<Envelope> {
    let (content, checksum) = bytes.split_last_chunk()?;
    let is_sound = XxHash3_64::oneshot(content) == u64::from_le_bytes(*checksum);
    is_sound.then(|| codec::decode(content).ok())?
}

async fn open(bytes: &[u8], scratch: &Scratch) -> Option<(Address, Box<Message>)> {
    let mut envelope = unseal(bytes)?;
    if let Envelope::Parcel(key) = envelope {
        let key = format!("{key:x}");
        envelope = unseal(&scratch.get(&key).await.ok()??)?;
        let scratch = scratch.clone();
        tokio::spawn(async move { scratch.purge(&key).await });
    }
    let Envelope::Letter(to, message) = envelope else { return None };
    Some((to, message))
}

async fn post(scratch: Scratch, subject: String, letter: Envelope) -> Result<()> {
    let mut bytes = seal(&letter)?;
    if bytes.len() > scratch.link.payload_bytes_max() {
        let key = rand::random();
        scratch.put(&format!("{key:x}"), &bytes).await?;
        bytes = seal(&Envelope::Parcel(key))?;
    }
    scratch.link.client.publish(subject, bytes).await.map_err(Error::internal)
}

impl Bus for NatsBus {
    fn subscribe(&self, address: Address) -> BoxStream<'static, Message> {
        self.local.subscribe(address)
    }

    fn send(&self, to: Address, message: Message) -> BoxFuture<'static, ()> {
        let Some(node) = to.node().filter(|node| *node != self.node) else {
            return self.local.send(to, message);
        };
        let posted =
            post(self.scratch(), self.subject(node), Envelope::Letter(to, Box::new(message)));
        posted
            .map(|posted| posted.unwrap_or_else(|cause| tracing::warn!(%cause, "message is lost")))
            .boxed()
    }

    fn blobs(&self, job: JobId) -> Arc<dyn Blobs> {
        Arc::new(JobBlobs::new(&self.link, job))
    }

    fn is_connected(&self) -> bool {
        self.link.is_connected()
    }
}
