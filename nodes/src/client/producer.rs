//! Sending to a stream.

use std::cell::Cell;
use std::time::Duration;

use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::{self, ErrorCode as Refusal};
use crisol_messages::streams::check_name;
use crisol_messages::{Error, ErrorCode, JobId, Result};
use tokio::time::{Instant, sleep};

use super::connection::{Client, until};
use crate::queries::list::{
    END_HEADER, QueryList, SCOPE_HEADER, TICK_HEADER, input_stream, input_subject,
};
use crate::queries::overflow::room_for_sending;

const MESSAGE_BYTES_MAX: usize = 512 << 10;
/// Others may be filling the stream too, so it takes only one such part of the room between two looks.
const ROOM_PARTS: u64 = 8;
const FULL_PAUSE: Duration = Duration::from_millis(50);

/// Sends messages in order, each once, and waits while the stream is full.
pub struct Producer<'a> {
    client: &'a Client,
    /// Tells its messages from those of any other producer.
    id: JobId,
    stream: String,
    subject: String,
    /// How much more it may send before it asks how full the stream is.
    room_bytes: u64,
    sent: u64,
    deadline: Option<Instant>,
    /// How long it has waited for room.
    pub held_back: Duration,
}

enum Outcome {
    Stored,
    Full,
    /// Clustered 2.10 servers note an id before they store its message, and acknowledge a repeat
    /// with the sequence 0. The message may be on its way, or refused, or lost in an election.
    Noted {
        at_first_try: bool,
    },
}

impl Client {
    pub fn producer(&self, stream: &str, patience: Option<Duration>) -> Result<Producer<'_>> {
        check_name(stream)?;
        let link = &self.link;
        let (query_list, _) =
            link.block_on(link.patiently("read the queries", || QueryList::read(link)))?;
        if query_list.readers(stream).is_empty() {
            return Err(Error::bad_request(format!(
                "no continuous query reads a stream named `{stream}`"
            ))
            .hint("add the query first; `crisol stream list` shows each one's streams"));
        }
        let deadline = patience.and_then(|patience| Instant::now().checked_add(patience));
        Ok(Producer {
            client: self,
            id: JobId::generate(),
            stream: input_stream(stream),
            subject: input_subject(stream),
            room_bytes: 0,
            sent: 0,
            deadline,
            held_back: Duration::ZERO,
        })
    }
}

impl Producer<'_> {
    pub fn message_bytes_max(&self) -> usize {
        self.client.link.payload_bytes_max().min(MESSAGE_BYTES_MAX)
    }

    /// Messages of one `file` share their blank nodes.
    pub fn send(&mut self, file: usize, text: Vec<u8>, on_full: &mut dyn FnMut()) -> Result<()> {
        self.reserve(text.len() as u64, on_full)?;
        let scope = format!("{}-{file}", self.id);
        self.publish(
            PublishMessage::build().payload(text.into()).header(SCOPE_HEADER, scope.as_str()),
            on_full,
        )
    }

    /// Closes the open windows, as the end of a replay does.
    pub fn end(&mut self, on_full: &mut dyn FnMut()) -> Result<()> {
        self.publish(PublishMessage::build().header(END_HEADER, "true"), on_full)
    }

    fn reserve(&mut self, bytes: u64, on_full: &mut dyn FnMut()) -> Result<()> {
        let link = &self.client.link;
        while self.room_bytes < bytes {
            let look = || async {
                let stream = link.jetstream.get_stream(&self.stream).await?;
                Ok(room_for_sending(link, stream.cached_info()))
            };
            let action = format!("send to {}", self.subject);
            match self.in_time(link.patiently(&action, look))? {
                None => self.room_bytes = u64::MAX,
                Some(room) if room >= bytes => self.room_bytes = bytes.max(room / ROOM_PARTS),
                Some(_) => self.wait_for_room(on_full),
            }
        }
        self.room_bytes -= bytes;
        Ok(())
    }

    fn publish(&mut self, message: PublishMessage, on_full: &mut dyn FnMut()) -> Result<()> {
        // By its id the server drops a repeat. It also remembers the id of a message that it
        // did not store, so the try after that has another.
        for failures in 0.. {
            let id = format!("{}-{}-{failures}", self.id, self.sent);
            if self.store(&message.clone().message_id(id), on_full)? {
                break;
            }
        }
        self.sent += 1;
        Ok(())
    }

    /// False if it is sure never to be stored under its id.
    fn store(&mut self, message: &PublishMessage, on_full: &mut dyn FnMut()) -> Result<bool> {
        let mut is_overtaken = false;
        loop {
            match self.offer(message)? {
                Outcome::Stored => return Ok(true),
                Outcome::Full => {
                    self.wait_for_room(on_full);
                    return Ok(false);
                }
                Outcome::Noted { at_first_try: true } if is_overtaken => return Ok(false),
                Outcome::Noted { .. } => {}
            }
            // Messages are stored in order, so once a later one is, this is no longer on its way.
            // Every query skips a tick that is not its own.
            let marker = PublishMessage::build().header(TICK_HEADER, "nobody");
            is_overtaken = matches!(self.offer(&marker)?, Outcome::Stored);
            if !is_overtaken {
                self.wait_for_room(on_full);
            }
        }
    }

    fn offer(&self, message: &PublishMessage) -> Result<Outcome> {
        let (link, has_tried) = (&self.client.link, Cell::new(false));
        let attempt = || async {
            let at_first_try = !has_tried.replace(true);
            match link.jetstream.send_publish(self.subject.clone(), message.clone()).await?.await {
                Ok(ack) if ack.sequence == 0 => Ok(Outcome::Noted { at_first_try }),
                Ok(_) => Ok(Outcome::Stored),
                Err(cause) if is_full(&cause) => Ok(Outcome::Full),
                Err(cause) => Err(cause.into()),
            }
        };
        let action = format!("send to {}", self.subject);
        self.in_time(link.patiently(&action, attempt))
    }

    fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.client.link.block_on(until(self.deadline, work)).unwrap_or_else(|| {
            let message =
                format!("time ran out after {} message(s), and the rest is not sent", self.sent);
            Err(Error::new(ErrorCode::Timeout, message).hint("see `crisol stream list`"))
        })
    }

    fn wait_for_room(&mut self, on_full: &mut dyn FnMut()) {
        on_full();
        self.client.link.block_on(async { sleep(FULL_PAUSE).await });
        self.held_back += FULL_PAUSE;
    }
}

fn is_full(cause: &jetstream::context::PublishError) -> bool {
    let refusal =
        std::error::Error::source(cause).and_then(|it| it.downcast_ref::<jetstream::Error>());
    refusal.is_some_and(|it| {
        it.error_code() == Refusal::STREAM_STORE_FAILED && it.to_string().contains("maximum")
    })
}
