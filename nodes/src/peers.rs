//! What nodes ask of each other to keep a write through a power cut, and to restore it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::{StatusCode, Subscriber};
use crisol_actors::TICK;
use crisol_messages::{DatasetName, Error, NodeId, Result};
use crisol_store::{Mirror, Peers, Written};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::link::Link;
use crate::members::Directory;
use crate::node_info::NodeInfo;

/// It has no version in it, since nodes of any two versions share the data.
const SUBJECT: &str = "crisol.work.copies";
/// A node that is slower than this catches up by itself.
const REPLY_WAIT_MAX: Duration = Duration::from_secs(5);
const UPLOAD_WAIT_MAX: Duration = Duration::from_secs(120);

/// Other versions read this JSON.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PeerRequest {
    Keep(Written),
    RestoreEntries,
    HasCopy {
        dataset: DatasetName,
        file: String,
    },
    /// Only `node` replies.
    UploadCopy {
        node: u64,
        dataset: DatasetName,
        file: String,
    },
}

#[derive(Serialize, Deserialize)]
struct Reply {
    node: u64,
    is_yes: bool,
}

/// Restores the entries that NATS has lost while this node was down, and from then on replies to
/// other nodes and to clients.
pub(crate) async fn join(link: &Link, node: NodeId, mirror: Arc<Mirror>) -> Result<()> {
    let restoring = mirror.clone();
    let restored = spawn_blocking(move || restoring.restore_entries()).await;
    if let Err(cause) = restored.map_err(Error::internal)? {
        tracing::warn!(cause = ?cause.message, "cannot check the catalog yet");
    }
    let mut requests = link.client.subscribe(SUBJECT).await.map_err(Error::internal)?;
    let client = link.client.clone();
    tokio::spawn(async move {
        while let Some(message) = requests.next().await {
            let (Some(inbox), Ok(request)) =
                (message.reply, serde_json::from_slice(&message.payload))
            else {
                continue;
            };
            if matches!(request, PeerRequest::UploadCopy { node: asked, .. } if asked != node.0) {
                continue;
            }
            let client = client.clone();
            let mirror = mirror.clone();
            tokio::spawn(async move {
                let done = spawn_blocking(move || carry_out(&mirror, request)).await;
                let done = done.unwrap_or_else(|panic| Err(Error::internal(panic)));
                let is_yes = done.unwrap_or_else(|cause| {
                    tracing::warn!(cause = ?cause.message, "cannot keep or restore a write");
                    false
                });
                if let Ok(json) = serde_json::to_vec(&Reply { node: node.0, is_yes }) {
                    let _ = client.publish(inbox, json.into()).await;
                }
            });
        }
    });
    Ok(())
}

fn carry_out(mirror: &Mirror, request: PeerRequest) -> Result<bool> {
    match request {
        PeerRequest::Keep(write) => mirror.keep(&write).map(|()| true),
        PeerRequest::RestoreEntries => mirror.restore_entries().map(|()| true),
        PeerRequest::HasCopy { dataset, file } => Ok(mirror.has_copy(&dataset, &file)),
        PeerRequest::UploadCopy { dataset, file, .. } => mirror.upload_copy(&dataset, &file),
    }
}

pub(crate) struct NatsPeers {
    pub(crate) link: Link,
    /// A client has none, and so cannot tell when every node has replied.
    pub(crate) directory: Option<Arc<Directory>>,
}

/// The replies to one request.
struct Replies<'a> {
    peers: &'a NatsPeers,
    inbox: Option<Subscriber>,
    /// The one node that was asked, if it was not all of them.
    only: Option<u64>,
    heard: BTreeSet<u64>,
    ends_at: Instant,
}

impl NatsPeers {
    /// For a client that is about to read the catalog, which may have just lost writes.
    pub(crate) async fn restore_entries(&self) {
        self.ask(&PeerRequest::RestoreEntries, REPLY_WAIT_MAX).await.next_yes().await;
    }

    async fn ask(&self, request: &PeerRequest, wait_max: Duration) -> Replies<'_> {
        let client = &self.link.client;
        let send = async {
            let subject = client.new_inbox();
            let inbox = client.subscribe(subject.clone()).await.ok()?;
            let json = serde_json::to_vec(request).ok()?;
            client.publish_with_reply(SUBJECT, subject, json.into()).await.ok()?;
            Some(inbox)
        };
        let inbox = timeout(wait_max, send).await.ok().flatten();
        let only = match request {
            PeerRequest::UploadCopy { node, .. } => Some(*node),
            _ => None,
        };
        Replies {
            peers: self,
            inbox,
            only,
            heard: BTreeSet::new(),
            ends_at: Instant::now() + wait_max,
        }
    }
}

impl Replies<'_> {
    /// The next node that says yes. `None` once no more replies are due.
    async fn next_yes(&mut self) -> Option<u64> {
        while Instant::now() < self.ends_at && !self.has_heard_all() {
            let Ok(message) = timeout(TICK, self.inbox.as_mut()?.next()).await else { continue };
            let message = message.filter(|it| it.status != Some(StatusCode::NO_RESPONDERS))?;
            let Ok(reply) = serde_json::from_slice::<Reply>(&message.payload) else { continue };
            self.heard.insert(reply.node);
            if reply.is_yes {
                return Some(reply.node);
            }
        }
        None
    }

    /// A node that has died is not waited for, nor one of another protocol, which may not know the
    /// request.
    fn has_heard_all(&self) -> bool {
        let Some(directory) = &self.peers.directory else {
            return self.only.is_some() && !self.heard.is_empty();
        };
        let protocol = directory.own().protocol;
        let is_due =
            |info: &&NodeInfo| self.only.map_or(info.protocol == protocol, |node| info.id == node);
        directory.infos().iter().filter(is_due).all(|info| self.heard.contains(&info.id))
    }
}

impl Peers for NatsPeers {
    fn keep(&self, write: &Written) -> bool {
        self.link.block_on(async {
            let mut replies = self.ask(&PeerRequest::Keep(write.clone()), REPLY_WAIT_MAX).await;
            let mut is_kept = false;
            while replies.next_yes().await.is_some() {
                is_kept = true;
                if self.directory.is_none() {
                    break;
                }
            }
            is_kept
        })
    }

    fn upload_copy(&self, name: &DatasetName, file: &str) -> bool {
        self.link.block_on(async {
            let has_copy = PeerRequest::HasCopy { dataset: name.clone(), file: file.to_owned() };
            let mut holders = self.ask(&has_copy, REPLY_WAIT_MAX).await;
            while let Some(node) = holders.next_yes().await {
                let upload =
                    PeerRequest::UploadCopy { node, dataset: name.clone(), file: file.to_owned() };
                if self.ask(&upload, UPLOAD_WAIT_MAX).await.next_yes().await.is_some() {
                    return true;
                }
                holders.ends_at = Instant::now() + REPLY_WAIT_MAX;
            }
            false
        })
    }
}
