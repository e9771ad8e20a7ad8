//! A JetStream stream's messages, in order and each once, whatever becomes of the server.

use std::task::{Context, Poll};
use std::time::Duration;

use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy, pull};
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::RawMessage;
use async_nats::{Message, jetstream};
use bytes::Bytes;
use crisol_messages::{Error, Result};
use futures_util::{FutureExt, StreamExt};
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio::time::sleep;

use crate::link::{Attempt, Link, is_not_found};

const PULL_MESSAGES: usize = 4096;
/// At least, since it must take the largest message.
const PULL_BYTES: usize = 4 << 20;
const PULL_TIME: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// Stands for a message whose headers cannot be read. It is no RDF, so it counts as malformed.
const UNREADABLE: &[u8] = b"<unreadable headers>";

pub(crate) struct Stored {
    pub(crate) sequence: u64,
    pub(crate) arrived_ms: i64,
    pub(crate) message: Message,
}

/// It reads ahead by two pulls at most.
pub(crate) struct Feed {
    batches: mpsc::Receiver<Result<Vec<Stored>>>,
    task: JoinHandle<()>,
}

impl Feed {
    /// Must be called within a runtime. It ends with an error if the stream is deleted.
    pub(crate) fn start(link: &Link, stream: String, first: u64) -> Self {
        let (sender, batches) = mpsc::channel(1);
        let mut puller = Puller { link: link.clone(), stream, next: first, sender };
        let task = tokio::spawn(async move {
            while let Err(cause) = puller.pull().await {
                match cause.downcast::<Error>() {
                    Ok(own) => return drop(puller.sender.send(Err(*own)).await),
                    Err(cause) => tracing::debug!(stream = puller.stream, %cause, "pulling anew"),
                }
                sleep(RETRY_PAUSE).await;
            }
        });
        Self { batches, task }
    }

    pub(crate) fn poll(&mut self, context: &mut Context) -> Poll<Option<Result<Vec<Stored>>>> {
        self.batches.poll_recv(context)
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Puller {
    link: Link,
    stream: String,
    next: u64,
    sender: mpsc::Sender<Result<Vec<Stored>>>,
}

impl Puller {
    /// Through a consumer of its own, until a delivery is lost. Nothing is acknowledged.
    async fn pull(&mut self) -> Attempt<()> {
        let gone = || Error::unavailable(format!("the stream {} has been deleted", self.stream));
        let stream = match self.link.jetstream.get_stream(&self.stream).await {
            Err(cause) if is_not_found(&cause.kind()) => return Err(gone().into()),
            stream => stream?,
        };
        if stream.cached_info().state.last_sequence + 1 < self.next {
            return Err(gone().into());
        }
        // The library drops the whole connection at a header that it cannot read, such as one in
        // Latin-1, so no consumer ever gets past that message.
        while let Some(message) = self.fetch_next().await? {
            let is_readable = message.message.payload != UNREADABLE;
            self.pass_on(vec![message]).await?;
            if is_readable {
                break;
            }
        }
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: self.next },
            ack_policy: AckPolicy::None,
            inactive_threshold: 5 * PULL_TIME,
            memory_storage: true,
            num_replicas: 1,
            ..pull::Config::default()
        };
        let (mut consumer, mut delivered) = (stream.create_consumer(config).await?, 0);
        let pull_bytes = PULL_BYTES.max(2 * self.link.payload_bytes_max());
        loop {
            let pull = consumer
                .batch()
                .max_messages(PULL_MESSAGES)
                .max_bytes(pull_bytes)
                .expires(PULL_TIME);
            let (mut messages, before) = (pull.messages().await?, delivered);
            // A pull that has reached its bytes ends as an error too.
            while let Some(Ok(first)) = messages.next().await {
                let mut arrived = vec![first];
                let is_over = loop {
                    match messages.next().now_or_never() {
                        Some(Some(Ok(message))) => arrived.push(message),
                        other => break other.is_some(),
                    }
                };
                let batch = arrived.into_iter().map(|message| stored(message, &mut delivered));
                self.pass_on(batch.collect::<Attempt<_>>()?).await?;
                if is_over {
                    break;
                }
            }
            if delivered == before
                && consumer.info().await?.delivered.consumer_sequence != delivered
            {
                return Err("the last delivery was lost".into());
            }
        }
    }

    async fn pass_on(&mut self, mut batch: Vec<Stored>) -> Attempt<()> {
        // A replica that is behind starts a consumer at its own end, and not where it was told to.
        batch.retain(|message| message.sequence >= self.next);
        if let Some(last) = batch.last() {
            self.next = last.sequence + 1;
            self.sender
                .send(Ok(batch))
                .await
                .map_err(|_| Error::internal("nobody reads the feed"))?;
        }
        Ok(())
    }

    /// Inside a reply's JSON, where its headers can do no harm.
    async fn fetch_next(&self) -> Attempt<Option<Stored>> {
        #[derive(Deserialize)]
        struct Found {
            message: RawMessage,
        }
        let subject = format!("STREAM.MSG.GET.{}", self.stream);
        let request = serde_json::json!({ "seq": self.next });
        let reply: Response<Found> = self.link.jetstream.request(subject, &request).await?;
        let Response::Ok(Found { message: raw }) = reply else { return Ok(None) };
        let (sequence, subject) = (raw.sequence, raw.subject.clone());
        let arrived_ms = (raw.time.unix_timestamp_nanos() / 1_000_000) as i64;
        let base64_bytes = raw.payload.len() + raw.headers.as_ref().map_or(0, String::len);
        let (headers, payload) = match StreamMessage::try_from(raw) {
            Ok(message) => (Some(message.headers), message.payload),
            Err(cause) => {
                tracing::warn!(stream = self.stream, sequence, %cause, "headers cannot be read");
                (None, Bytes::from_static(UNREADABLE))
            }
        };
        let message = Message {
            length: subject.len() + base64_bytes / 4 * 3,
            subject: subject.into(),
            reply: None,
            payload,
            headers,
            status: None,
            description: None,
        };
        Ok(Some(Stored { sequence, arrived_ms, message }))
    }
}

fn stored(message: jetstream::Message, delivered: &mut u64) -> Attempt<Stored> {
    let info = message.info()?;
    *delivered += 1;
    if info.consumer_sequence != *delivered {
        return Err("a delivery was lost".into());
    }
    let arrived_ms = (info.published.unix_timestamp_nanos() / 1_000_000) as i64;
    Ok(Stored { sequence: info.stream_sequence, arrived_ms, message: message.message })
}
