//! Sending to a stream, and following a continuous query's results.

use std::time::Duration;

use async_nats::jetstream::ErrorCode as Refusal;
use async_nats::jetstream::message::PublishMessage;
use async_nats::{Message, jetstream};
use crisol_fusion::Blobs;
use crisol_messages::api::{Request, Terms};
use crisol_messages::streams::{Addition, StreamRequest, check_name};
use crisol_messages::{Error, ErrorCode, JobId, Result, Row};
use futures_util::StreamExt;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Client, RemoteReply};
use crate::standing::driver::{END_HEADER, SCOPE_HEADER};
use crate::standing::feed::{Feed, Stored};
use crate::standing::roll::{Roll, input_subject, output_subject, results_stream, unknown_query};

const MESSAGE_BYTES_MAX: usize = 512 << 10;
const FULL_PAUSE: Duration = Duration::from_millis(50);

/// Sends messages in order, each once, and waits while the stream is full.
pub struct Producer<'a> {
    client: &'a Client,
    subject: String,
    sent: u64,
    deadline: Option<Instant>,
    /// How long it has waited for room.
    pub held_back: Duration,
}

pub enum Heard<'a> {
    /// No result from now on is missed without notice.
    Listening,
    Result(&'a [u8]),
    Missed(u64),
}

impl Client {
    /// Sends the static data ahead, since it can be of any size.
    pub fn add_query(&self, mut addition: Addition, terms: Terms) -> Result<RemoteReply<'_>> {
        let background = addition.definition.background.take();
        addition.background = background.map(|text| self.blobs.put(text.as_bytes())).transpose()?;
        let request = Request::Stream(StreamRequest::Add(addition));
        self.ask(&Default::default(), request, terms, &|_| ())
    }

    pub fn producer(&self, stream: &str, patience: Option<Duration>) -> Result<Producer<'_>> {
        check_name(stream)?;
        let link = &self.link;
        let (roll, _) = link.block_on(link.patiently("read the queries", || Roll::read(link)))?;
        if roll.readers(stream).is_empty() {
            return Err(Error::bad_request(format!(
                "no continuous query reads a stream named `{stream}`"
            ))
            .hint("add the query first; `crisol stream list` shows each one's streams"));
        }
        let deadline = patience.and_then(|patience| Instant::now().checked_add(patience));
        Ok(Producer {
            client: self,
            subject: input_subject(stream),
            sent: 0,
            deadline,
            held_back: Duration::ZERO,
        })
    }

    /// Until `hear` gives false, or `duration` has passed.
    pub fn tail(
        &self,
        name: &str,
        from_start: bool,
        duration: Option<Duration>,
        hear: &mut dyn FnMut(Heard) -> Result<bool>,
    ) -> Result<()> {
        let (link, stream) = (&self.link, results_stream(self.query_id(name)?));
        let state =
            || async { Ok(link.jetstream.get_stream(&stream).await?.cached_info().state.clone()) };
        let (mut next, mut results) = link.block_on(async {
            match link.patiently("read the results", state).await {
                Ok(state) => {
                    let first = if from_start {
                        state.first_sequence.max(1)
                    } else {
                        state.last_sequence + 1
                    };
                    let mut feed = Feed::start(link, stream.clone(), first);
                    let batches = futures_util::stream::poll_fn(move |context| feed.poll(context));
                    let numbered = |batch: Vec<Stored>| {
                        Vec::from_iter(batch.into_iter().map(|it| (it.sequence, it.message)))
                    };
                    Ok((Some(first), batches.map(move |batch| batch.map(numbered)).boxed()))
                }
                // An analyst has no JetStream, and hears only what is published while connected.
                Err(error) if error.code == ErrorCode::Denied && !from_start => {
                    let messages = link
                        .client
                        .subscribe(output_subject(name))
                        .await
                        .map_err(Error::internal)?;
                    link.client.flush().await.map_err(Error::internal)?;
                    Ok((
                        None,
                        messages.map(|message| Ok(vec![(sequence_of(&message), message)])).boxed(),
                    ))
                }
                Err(error) => Err(error),
            }
        })?;
        let deadline = duration.and_then(|duration| Instant::now().checked_add(duration));
        hear(Heard::Listening)?;
        while let Some(batch) = link.block_on(until(deadline, results.next())).flatten() {
            let removed = |_| Error::unavailable(format!("the query `{name}` has been removed"));
            for (sequence, message) in batch.map_err(removed)? {
                if let Some(missed) =
                    next.map(|next| sequence.saturating_sub(next)).filter(|&it| it > 0)
                {
                    hear(Heard::Missed(missed))?;
                }
                next = Some(sequence + 1);
                if !hear(Heard::Result(&message.payload))? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn query_id(&self, name: &str) -> Result<JobId> {
        let RemoteReply { answer, rows, .. } =
            self.request(&Request::Stream(StreamRequest::List), Terms::default(), &|_| ())?;
        let cell = |row: &Row, column| Some(row.get(answer.slot(column)?)?.to_string());
        let row = rows.map_while(Result::ok).find(|row| cell(row, "name").as_deref() == Some(name));
        row.and_then(|row| cell(&row, "id")).ok_or_else(|| unknown_query(name))?.parse()
    }
}

async fn until<T>(deadline: Option<Instant>, future: impl Future<Output = T>) -> Option<T> {
    match deadline {
        Some(deadline) => timeout_at(deadline, future).await.ok(),
        None => Some(future.await),
    }
}

/// The server adds it when it passes a result on.
fn sequence_of(message: &Message) -> u64 {
    let header =
        message.headers.as_ref().and_then(|headers| headers.get(async_nats::header::NATS_SEQUENCE));
    header.and_then(|it| it.as_str().parse().ok()).unwrap_or(0)
}

impl Producer<'_> {
    pub fn message_bytes_max(&self) -> usize {
        self.client.link.payload_bytes_max().min(MESSAGE_BYTES_MAX)
    }

    /// Messages of one `file` share their blank nodes.
    pub fn send(&mut self, file: usize, text: Vec<u8>, on_full: &mut dyn FnMut()) -> Result<()> {
        let scope = format!("{}-{file}", self.client.job);
        self.publish(
            PublishMessage::build().payload(text.into()).header(SCOPE_HEADER, scope.as_str()),
            on_full,
        )
    }

    /// Closes the open windows, as the end of a replay does.
    pub fn end(&mut self, on_full: &mut dyn FnMut()) -> Result<()> {
        self.publish(PublishMessage::build().header(END_HEADER, "true"), on_full)
    }

    fn publish(&mut self, message: PublishMessage, on_full: &mut dyn FnMut()) -> Result<()> {
        let link = &self.client.link;
        // By its id the server drops a repeat. It also remembers the id of a message that it
        // refused, so the try after a refusal has another.
        for refusals in 0.. {
            let message =
                message.clone().message_id(format!("{}-{}-{refusals}", self.client.job, self.sent));
            let attempt = || async {
                match link
                    .jetstream
                    .send_publish(self.subject.clone(), message.clone())
                    .await?
                    .await
                {
                    Err(cause) if is_full(&cause) => Ok(false),
                    stored => Ok(stored.map(|_| true)?),
                }
            };
            let action = format!("send to {}", self.subject);
            match link.block_on(until(self.deadline, link.patiently(&action, attempt))) {
                Some(Ok(true)) => break,
                Some(Ok(false)) => on_full(),
                Some(Err(error)) => return Err(error),
                None => {
                    let message = format!(
                        "time ran out after {} message(s), and the rest is not sent",
                        self.sent
                    );
                    return Err(
                        Error::new(ErrorCode::Timeout, message).hint("see `crisol stream list`")
                    );
                }
            }
            link.block_on(async { sleep(FULL_PAUSE).await });
            self.held_back += FULL_PAUSE;
        }
        self.sent += 1;
        Ok(())
    }
}

fn is_full(cause: &jetstream::context::PublishError) -> bool {
    let refusal =
        std::error::Error::source(cause).and_then(|it| it.downcast_ref::<jetstream::Error>());
    refusal.is_some_and(|it| {
        it.error_code() == Refusal::STREAM_STORE_FAILED && it.to_string().contains("maximum")
    })
}
