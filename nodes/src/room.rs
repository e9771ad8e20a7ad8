//! Room in the server's store: waiting for it, and giving it back.

use std::error::Error as _;
use std::path::Path;
use std::time::{Duration, Instant};

use async_nats::HeaderMap;
use async_nats::jetstream::consumer::{AckPolicy, pull};
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::Stream;
use async_nats::jetstream::{self, ErrorCode as Refusal};
use bytes::Bytes;
use crisol_messages::Error;
use crisol_store::vault_is_full;
use futures_util::{StreamExt, TryStreamExt};
use serde::de::IgnoredAny;

use crate::link::{Attempt, Link};

/// Longer than two rounds of collection.
const ROOM_WAIT_MAX: Duration = Duration::from_secs(15);
const ROOM_PAUSE: Duration = Duration::from_millis(250);
const MARGIN_BYTES_MAX: u64 = 256 << 20;
const EXHAUSTED_BYTES: u64 = 1 << 20;
const DELETES_AT_ONCE: usize = 32;
const LISTED_AT_ONCE: usize = 1024;

/// The disk of a server on this machine, less a margin. A server that meets a full disk turns
/// JetStream off, and then not even a drop works.
#[derive(Clone, Copy)]
pub struct DiskRoom {
    pub total_bytes: u64,
    free_bytes: u64,
    is_exhausted: bool,
}

impl DiskRoom {
    pub fn of(folder: &Path) -> std::io::Result<Self> {
        let disk = rustix::fs::statvfs(folder)?;
        let total_bytes = disk.f_blocks.saturating_mul(disk.f_frsize);
        let free_bytes = disk.f_bavail.saturating_mul(disk.f_frsize);
        let margin = (total_bytes / 10).min(MARGIN_BYTES_MAX);
        Ok(Self {
            total_bytes: total_bytes - margin,
            free_bytes: free_bytes.saturating_sub(margin),
            is_exhausted: free_bytes < EXHAUSTED_BYTES,
        })
    }
}

/// Whether the server has refused a write for want of room.
pub(crate) fn is_full<K>(error: &async_nats::error::Error<K>) -> bool
where
    K: Clone + std::fmt::Debug + std::fmt::Display + PartialEq,
{
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.find_map(|cause| cause.downcast_ref::<jetstream::Error>()).is_some_and(|refusal| {
        matches!(
            refusal.error_code(),
            Refusal::INSUFFICIENT_RESOURCES
                | Refusal::STORAGE_RESOURCES_EXCEEDED
                | Refusal::ACCOUNT_RESOURCES_EXCEEDED
        )
    })
}

impl Link {
    /// The nodes of `crisol up` share a disk with their server, so the server's own limit cannot keep
    /// that disk from filling. Any other server is taken to have room until it refuses.
    pub(crate) fn disk_has_room(&self, bytes: u64) -> bool {
        let room = self.server_folder.as_ref().and_then(|folder| DiskRoom::of(folder).ok());
        room.is_none_or(|room| room.free_bytes >= bytes)
    }

    /// Whether even the margin is used up, as by another program.
    pub(crate) fn disk_is_exhausted(&self) -> bool {
        let room = self.server_folder.as_ref().and_then(|folder| DiskRoom::of(folder).ok());
        room.is_some_and(|room| room.is_exhausted)
    }

    pub(crate) async fn wait_for_disk(&self, bytes: u64) -> crisol_messages::Result<()> {
        let started = Instant::now();
        while !self.disk_has_room(bytes) {
            if started.elapsed() > ROOM_WAIT_MAX {
                return Err(Error::unavailable("the disk of `crisol up` is full")
                    .hint("drop a dataset, or free some space"));
            }
            tokio::time::sleep(ROOM_PAUSE).await;
        }
        Ok(())
    }

    /// Stores a message. If the store is full, it waits for collection to make room.
    pub(crate) async fn store(
        &self,
        subject: String,
        headers: HeaderMap,
        payload: Bytes,
    ) -> Attempt<()> {
        let started = Instant::now();
        loop {
            self.wait_for_disk(payload.len() as u64).await?;
            let sent = self.jetstream.publish_with_headers(
                subject.clone(),
                headers.clone(),
                payload.clone(),
            );
            match sent.await?.await {
                Err(cause) if !is_full(&cause) => return Err(cause.into()),
                Err(_) if started.elapsed() > ROOM_WAIT_MAX => return Err(vault_is_full().into()),
                Err(_) => tokio::time::sleep(ROOM_PAUSE).await,
                Ok(_) => return Ok(()),
            }
        }
    }

    /// Deletes the messages of the subjects that match, and gives their room back.
    pub(crate) async fn delete_subjects(&self, stream: &str, filter: &str) -> Attempt<()> {
        let handle = self.jetstream.get_stream_no_info(stream).await?;
        // A purge on 2.9 leaves its bytes counted against the store's limit until a restart.
        if !self.client.is_server_compatible(2, 10, 0)
            && let Err(cause) = self.delete_each(stream, &handle, filter).await
        {
            tracing::debug!(stream, %cause, "cannot delete messages one by one");
        }
        // It also takes what could not be listed, as while one of three servers is down.
        handle.purge().filter(filter).await?;
        Ok(())
    }

    async fn delete_each(&self, stream: &str, handle: &Stream<()>, filter: &str) -> Attempt<()> {
        let deletes = futures_util::stream::iter(sequences(handle, filter).await?).map(Ok);
        let delete = |sequence| self.delete_message(stream, sequence);
        deletes.try_for_each_concurrent(DELETES_AT_ONCE, delete).await
    }

    /// The library's way has the server overwrite the message first.
    async fn delete_message(&self, stream: &str, sequence: u64) -> Attempt<()> {
        let request = serde_json::json!({"seq": sequence, "no_erase": true});
        // A refusal means that somebody else has deleted it.
        let _: Response<IgnoredAny> =
            self.jetstream.request(format!("STREAM.MSG.DELETE.{stream}"), &request).await?;
        Ok(())
    }
}

/// Of the messages of the subjects that match.
async fn sequences(stream: &Stream<()>, filter: &str) -> Attempt<Vec<u64>> {
    let config = pull::Config {
        filter_subject: filter.to_owned(),
        headers_only: true,
        ack_policy: AckPolicy::None,
        memory_storage: true,
        ..pull::Config::default()
    };
    let consumer = stream.create_consumer(config).await?;
    let mut sequences = Vec::new();
    while (sequences.len() as u64) < consumer.cached_info().num_pending {
        let listed = sequences.len();
        let mut batch = consumer.fetch().max_messages(LISTED_AT_ONCE).messages().await?;
        while let Some(message) = batch.try_next().await? {
            sequences.push(message.info()?.stream_sequence);
        }
        if sequences.len() == listed {
            break;
        }
    }
    // If this fails, it expires.
    let _ = stream.delete_consumer(&consumer.cached_info().name).await;
    Ok(sequences)
}
