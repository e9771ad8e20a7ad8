//! Following a continuous query's results.

use std::time::Duration;

use async_nats::Message;
use crisol_messages::{Error, ErrorCode, JobId, JobOptions, Result, Row};
use crisol_service::Reply;
use crisol_service::requests::{AddQuery, ListQueries};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::time::Instant;

use super::connection::{Client, until};
use super::reply::request;
use crate::queries::feed::{Feed, Stored};
use crate::queries::list::{
    QueryList, input_stream, output_subject, results_stream, unknown_query,
};

pub enum Heard<'a> {
    /// No result from now on is missed without notice.
    Listening,
    Result(&'a [u8]),
    Missed(u64),
}

impl Client {
    /// For each continuous query, the request that would add it again.
    pub fn continuous_queries(&self) -> Result<Vec<AddQuery>> {
        let link = &self.link;
        let read = || async {
            let mut additions = Vec::new();
            for entry in QueryList::read(link).await?.0.queries {
                let mut buffer = None;
                for input in &entry.inputs {
                    let stream = link.jetstream.get_stream(input_stream(&input.stream)).await.ok();
                    buffer = buffer.max(stream.map(|it| it.cached_info().config.max_bytes as u64));
                }
                additions.push(AddQuery::of(
                    entry.name.clone(),
                    entry.definition(link).await?,
                    buffer,
                ));
            }
            Ok(additions)
        };
        self.block_on(link.patiently("read the continuous queries", read))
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
                    let batches = stream::poll_fn(move |context| feed.poll(context));
                    let numbered = |batch: Vec<Stored>| {
                        Vec::from_iter(batch.into_iter().map(|it| (it.sequence, it.message)))
                    };
                    Ok((Some(first), batches.map(move |batch| batch.map(numbered)).boxed()))
                }
                // An analyst has no JetStream, and hears only what is published while connected.
                Err(error) if error.code == ErrorCode::Denied && !from_start => {
                    let denied = link.denied().map(Err).into_stream();
                    let messages = link
                        .client
                        .subscribe(output_subject(name))
                        .await
                        .map_err(Error::internal)?;
                    let heard = messages.map(|message| Ok(vec![(sequence_of(&message), message)]));
                    Ok((None, stream::select(heard, denied).boxed()))
                }
                Err(error) => Err(error),
            }
        })?;
        if next.is_none() {
            // The library's `flush` only empties its own buffer. A reply shows that the server
            // has the subscription.
            self.query_id(name)?;
        }
        let deadline = duration.and_then(|duration| Instant::now().checked_add(duration));
        hear(Heard::Listening)?;
        while let Some(batch) = link.block_on(until(deadline, results.next())).flatten() {
            let removed = |error: Error| match error.code {
                ErrorCode::Denied => error,
                _ => Error::unavailable(format!("the query `{name}` has been removed")),
            };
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
        let Reply { answer, rows, .. } = self.block_on(request(
            &self.link,
            "",
            &ListQueries {}.into(),
            JobOptions::default(),
            &|_| (),
        ))?;
        let cell = |row: &Row, column| Some(row.get(answer.slot(column)?)?.to_string());
        let row = rows.map_while(Result::ok).find(|row| cell(row, "name").as_deref() == Some(name));
        row.and_then(|row| cell(&row, "id")).ok_or_else(|| unknown_query(name))?.parse()
    }
}

/// The server adds it when it passes a result on.
fn sequence_of(message: &Message) -> u64 {
    let header =
        message.headers.as_ref().and_then(|headers| headers.get(async_nats::header::NATS_SEQUENCE));
    header.and_then(|it| it.as_str().parse().ok()).unwrap_or(0)
}
