//! Publishing each window once.
//!
//! A result says which window it is, and is stored only if it directly follows the last that this
//! node knows of. So a node that takes over goes on where another stopped, and of two at once, one fails.

use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::LastRawMessageErrorKind;
use crisol_messages::streams::WindowResult;
use crisol_messages::{Error, ErrorCode, Value, json};

use super::list::{Entry, results_stream, results_subject};
use crate::link::{Attempt, Link};

/// The window's end in milliseconds, and the part from 1.
const WINDOW_HEADER: &str = "Crisol-Window";
/// For the words around the rows, beside the columns.
const FRAME_BYTES: usize = 4 << 10;

pub(super) struct Results {
    link: Link,
    entry: Entry,
    last_sequence: u64,
    last: Option<(i64, usize)>,
}

impl Results {
    pub(super) async fn open(link: &Link, entry: &Entry) -> Attempt<Self> {
        let stream = link.jetstream.get_stream(results_stream(entry.id)).await?;
        let (last_sequence, last) = match stream
            .get_last_raw_message_by_subject(&results_subject(entry.id))
            .await
        {
            Err(cause) if cause.kind() == LastRawMessageErrorKind::NoMessageFound => {
                (stream.cached_info().state.last_sequence, None)
            }
            message => {
                let message = message?;
                let place =
                    message.headers.get(WINDOW_HEADER).and_then(|it| it.as_str().split_once(' '));
                (
                    message.sequence,
                    place.and_then(|(end, part)| end.parse().ok().zip(part.parse().ok())),
                )
            }
        };
        Ok(Self { link: link.clone(), entry: entry.clone(), last_sequence, last })
    }

    pub(super) async fn publish(&mut self, result: WindowResult) -> Attempt<()> {
        let end = result.end.as_millisecond();
        for (part, body) in (1..).zip(self.bodies(result)?) {
            if Some((end, part)) <= self.last {
                continue;
            }
            let message = (PublishMessage::build().payload(body.into()))
                .header(WINDOW_HEADER, format!("{end} {part}").as_str())
                .expected_last_sequence(self.last_sequence);
            let sent = self.link.jetstream.send_publish(results_subject(self.entry.id), message);
            (self.last_sequence, self.last) = (sent.await?.await?.sequence, Some((end, part)));
        }
        Ok(())
    }

    /// Each is a whole answer in JSON, with as many of the rows as fit.
    fn bodies(
        &self,
        WindowResult { start, end, mut answer }: WindowResult,
    ) -> Attempt<Vec<Vec<u8>>> {
        let frame_bytes = FRAME_BYTES + serde_json::to_vec(&answer.columns)?.len();
        let room = self.link.payload_bytes_max().saturating_sub(frame_bytes);
        let (mut parts, mut part, mut json) = (Vec::new(), Vec::new(), Vec::new());
        for row in std::mem::take(&mut answer.rows.inline) {
            json.clear();
            json::write_row(&mut json, &answer, &row)?;
            if json.len() > room {
                let error = Error::new(ErrorCode::TooLarge, "a row is too large for a message");
                answer.failure = Some(error.hint("shorten it, or raise the server's max_payload"));
                continue;
            }
            if part.len() + json.len() > room {
                parts.push(std::mem::take(&mut part));
            }
            part.extend(if part.is_empty() { &b"\n"[..] } else { b",\n" });
            part.extend(&json);
        }
        parts.push(part);
        let mut bodies = Vec::new();
        for (number, rows) in (1_usize..).zip(&parts) {
            let facts: [(&str, Value); 5] = [
                ("query", self.entry.name.as_str().into()),
                ("window_start", start.into()),
                ("window_end", end.into()),
                ("part", number.into()),
                ("parts", parts.len().into()),
            ];
            answer.facts = facts.map(|(name, value)| (name.to_owned(), value)).to_vec();
            let mut body = Vec::new();
            json::write_opening(&mut body, self.entry.id, &answer, answer.total)?;
            body.extend(rows);
            json::write_closing(&mut body, &answer, None, None)?;
            answer.warnings.clear();
            bodies.push(body);
        }
        Ok(bodies)
    }
}
