//! Bytes of any size outside the datasets: blobs, pages, and the texts of continuous queries.
//!
//! The object store would cost a consumer for each read and a listing for each clean-up. Here a read
//! is a request for each part, and a job's blobs go in one purge.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use async_nats::HeaderMap;
use async_nats::jetstream::stream::LastRawMessageErrorKind;
use bytes::Bytes;
use crisol_fusion::Blobs;
use crisol_messages::{BlobId, Error, ErrorCode, JobId, Result};
use futures_util::StreamExt;

use crate::link::{Attempt, Link};

const PART_BYTES_MAX: usize = 512 << 10;
/// Each part starts with whether another follows.
const LAST: u8 = 0;
const MORE: u8 = 1;

/// A plain stream of things of any size. Its names are part of the stored format.
#[derive(Clone, Copy)]
pub(crate) struct ScratchStream {
    pub(crate) stream: &'static str,
    pub(crate) subject: &'static str,
    /// Zero is for ever.
    pub(crate) lifetime: Duration,
    /// Past this many messages, of 512 KiB at most, it takes no more.
    pub(crate) parts_max: i64,
}

/// Longer than any job.
pub(crate) const BLOBS: ScratchStream = ScratchStream {
    stream: "crisol-blobs",
    subject: "crisol.work.blob",
    lifetime: Duration::from_secs(12 * 3600),
    parts_max: 1 << 18,
};
pub(crate) const PAGES: ScratchStream = ScratchStream {
    stream: "crisol-pages",
    subject: "crisol.work.page",
    lifetime: Duration::from_secs(15 * 60),
    parts_max: 1 << 15,
};
/// Of continuous queries.
pub(crate) const DEFINITIONS: ScratchStream = ScratchStream {
    stream: "crisol-definitions",
    subject: "crisol.work.definition",
    lifetime: Duration::ZERO,
    parts_max: 1 << 15,
};

#[derive(Clone)]
pub(crate) struct Scratch {
    pub(crate) link: Link,
    pub(crate) place: ScratchStream,
}

impl Scratch {
    /// `key` must be fit for a subject, and is never written twice.
    pub(crate) async fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let part_bytes = (self.link.payload_bytes_max() / 2).min(PART_BYTES_MAX);
        let parts = bytes.len().div_ceil(part_bytes).max(1);
        for part in 0..parts {
            let content = &bytes[part * part_bytes..bytes.len().min((part + 1) * part_bytes)];
            let payload =
                Bytes::from([&[if part + 1 < parts { MORE } else { LAST }], content].concat());
            let publish =
                || self.link.store(self.subject(key, part), HeaderMap::new(), payload.clone());
            self.link.patiently(&format!("write to {}", self.place.stream), publish).await?;
        }
        Ok(())
    }

    pub(crate) async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let (action, mut bytes) = (format!("read from {}", self.place.stream), Vec::new());
        for part in 0.. {
            let payload =
                self.link.patiently(&action, || self.part(self.subject(key, part))).await?;
            let Some((&mark, content)) = payload.as_deref().and_then(<[u8]>::split_first) else {
                return Ok(None);
            };
            bytes.extend(content);
            if mark == LAST {
                break;
            }
        }
        Ok(Some(bytes))
    }

    async fn part(&self, subject: String) -> Attempt<Option<Bytes>> {
        let stream = self.link.jetstream.get_stream_no_info(self.place.stream).await?;
        // Any replica may give a part, but only the leader can say that there is none.
        if let Ok(part) = stream.direct_get_last_for_subject(&subject).await {
            return Ok(Some(part.payload));
        }
        match stream.get_last_raw_message_by_subject(&subject).await {
            Err(cause) if cause.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
            part => Ok(Some(part?.payload)),
        }
    }

    /// Deletes the keys that start with a token. If that fails, they expire.
    pub(crate) async fn purge(&self, token: &str) {
        let _ = self.link.delete_subjects(self.place.stream, &self.subjects(token)).await;
    }

    async fn has_any(&self, token: &str) -> Attempt<bool> {
        let stream = self.link.jetstream.get_stream_no_info(self.place.stream).await?;
        Ok(stream.info_with_subjects(self.subjects(token)).await?.next().await.is_some())
    }

    fn subjects(&self, token: &str) -> String {
        format!("{}.{token}.>", self.place.subject)
    }

    fn subject(&self, key: &str, part: usize) -> String {
        format!("{}.{key}.{part}", self.place.subject)
    }
}

pub(crate) struct JobBlobs {
    scratch: Scratch,
    job: JobId,
    /// How many were put through this handle.
    count: AtomicU64,
}

impl JobBlobs {
    pub(crate) fn new(link: &Link, job: JobId) -> Self {
        Self {
            scratch: Scratch { link: link.clone(), place: BLOBS },
            job,
            count: AtomicU64::new(0),
        }
    }

    pub(crate) fn is_used(&self) -> bool {
        self.count.load(Ordering::Relaxed) > 0
    }

    pub(crate) async fn purge(&self) {
        self.scratch.purge(&self.job.to_string()).await;
    }

    /// Whichever node put them. Most jobs have none, and a purge is a write on every replica.
    pub(crate) async fn purge_if_any(&self) {
        if self.scratch.has_any(&self.job.to_string()).await.unwrap_or(true) {
            self.purge().await;
        }
    }

    fn key(&self, id: BlobId) -> String {
        format!("{}.{:x}", self.job, id.0)
    }
}

impl Blobs for JobBlobs {
    fn put(&self, bytes: &[u8]) -> Result<BlobId> {
        let id = BlobId(rand::random());
        self.scratch.link.block_on(self.scratch.put(&self.key(id), bytes))?;
        self.count.fetch_add(1, Ordering::Relaxed);
        Ok(id)
    }

    fn get(&self, id: BlobId) -> Result<Vec<u8>> {
        self.scratch.link.block_on(self.scratch.get(&self.key(id)))?.ok_or_else(|| {
            Error::new(ErrorCode::Expired, "some of the job's data is no longer in NATS")
                .hint("run the command again")
        })
    }
}

#[async_trait::async_trait]
impl crisol_service::PageStore for Scratch {
    fn page_bytes_max(&self) -> usize {
        self.link.payload_bytes_max()
    }

    fn lifetime(&self) -> Duration {
        self.place.lifetime
    }

    async fn put(&self, key: &str, page: &[u8]) -> Result<()> {
        Scratch::put(self, key, page).await
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        Scratch::get(self, key).await
    }

    async fn purge(&self, secret: &str) {
        Scratch::purge(self, secret).await;
    }
}
