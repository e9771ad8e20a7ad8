//! Sending alerts to whoever listens now, and knowing that the server took them.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::time::Duration;

use async_nats::header::NATS_MESSAGE_ID;
use async_nats::{HeaderMap, RequestErrorKind};
use bytes::Bytes;
use crisol_messages::{DatasetName, Error, ErrorCode, Result, Row};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, Value as Json};
use tokio::time::timeout;

use crate::link::Link;

const SUBJECT: &str = "crisol.alerts";
const DATASET_HEADER: &str = "Crisol-Dataset";
const CUT_HEADER: &str = "Crisol-Cut";
/// An id ends with its rule's, which can be any text. What is not ASCII is always escaped.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'%');
/// What is kept of each value of an alert that does not fit in a message.
const CUT_BYTES: usize = 256;
const PATIENCE: Duration = Duration::from_secs(60);
/// The library passes a denial on by a task of its own, which a later reply can overtake.
const DENIAL_LAG: Duration = Duration::from_millis(50);

/// The levels whose subjects the server forbids, with what it said.
#[derive(Clone, Default)]
pub(super) struct Forbidden(BTreeMap<String, Error>);

impl Forbidden {
    pub(super) fn holds_back(&self, row: &Row) -> bool {
        Alert::of(row).is_ok_and(|alert| self.0.contains_key(alert.level))
    }

    pub(super) fn into_result(self) -> Result<()> {
        self.0.into_values().next().map_or(Ok(()), Err)
    }
}

struct Alert<'a> {
    id: &'a str,
    level: &'a str,
    message: &'a str,
}

impl<'a> Alert<'a> {
    fn of(row: &'a Row) -> Result<Self> {
        match row.first_chunk().map(|values| values.each_ref().map(|value| value.as_text())) {
            Some([Some(id), Some(level), Some(message)]) => Ok(Self { id, level, message }),
            _ => Err(Error::internal("an unpublished alert lacks a column")),
        }
    }

    fn headers_and_body(
        &self,
        dataset: &DatasetName,
        bytes_max: usize,
    ) -> Result<(HeaderMap, Bytes)> {
        let escaped = |id: &str| utf8_percent_encode(id, ESCAPED).to_string();
        let mut headers = HeaderMap::new();
        headers.insert(DATASET_HEADER, dataset.as_str());
        let id = escaped(self.id);
        if id.len() + self.message.len() <= bytes_max {
            headers.insert(NATS_MESSAGE_ID, id);
            return Ok((headers, Bytes::copy_from_slice(self.message.as_bytes())));
        }
        let mut fields: Map<String, Json> =
            serde_json::from_str(self.message).map_err(Error::internal)?;
        for value in fields.values_mut() {
            if let Json::String(text) = value {
                text.truncate(text.floor_char_boundary(CUT_BYTES));
            }
        }
        headers
            .insert(NATS_MESSAGE_ID, escaped(&self.id[..self.id.floor_char_boundary(CUT_BYTES)]));
        headers.insert(CUT_HEADER, "true");
        Ok((headers, Json::Object(fields).to_string().into()))
    }
}

/// Sends the rows of a list, in order. After an error, any of them may or may not have arrived.
pub(super) async fn send(link: &Link, dataset: &DatasetName, rows: &[Row]) -> Result<Forbidden> {
    let send_all = async {
        let before = link.connection_number();
        let mut forbidden = Forbidden::default();
        let mut tried_levels = HashSet::new();
        let mut denied = link.denied();
        for row in rows {
            if forbidden.holds_back(row) {
                continue;
            }
            let alert = Alert::of(row)?;
            let subject = format!("{SUBJECT}.{}", alert.level);
            let (headers, body) = alert.headers_and_body(dataset, link.payload_bytes_max())?;
            link.client.publish_with_headers(subject, headers, body).await.map_err(failed)?;
            // A denial does not say which message it is about, so each level's first goes alone.
            if tried_levels.insert(alert.level) {
                match confirm(link, denied).await {
                    Err(error) if error.code == ErrorCode::Denied => {
                        forbidden.0.insert(alert.level.to_owned(), error);
                    }
                    confirmed => confirmed?,
                }
                denied = link.denied();
            }
        }
        confirm(link, denied).await?;
        if link.connection_number() == before {
            Ok(forbidden)
        } else {
            Err(failed("the connection broke"))
        }
    };
    timeout(PATIENCE, send_all).await.map_err(failed)?
}

/// The library's `flush` only empties its own buffer. The server reads in order, so its word that
/// nobody listens to a new inbox comes after all the rest.
async fn confirm(link: &Link, denied: impl Future<Output = Error>) -> Result<()> {
    let confirmed = match link.client.request(link.client.new_inbox(), Bytes::new()).await {
        Err(cause) if cause.kind() != RequestErrorKind::NoResponders => Err(failed(cause)),
        _ => Ok(()),
    };
    timeout(DENIAL_LAG, denied).await.map_or(confirmed, Err)
}

fn failed(cause: impl Display) -> Error {
    Error::unavailable(format!("NATS did not take one: {cause}"))
}
