//! `stream add`, `stream remove` and `stream list`.

use async_nats::jetstream::ErrorCode as Refusal;
use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind};
use async_nats::jetstream::stream::Config;
use crisol_fusion::Blobs;
use crisol_messages::ColumnType::{Instant, Integer, List, Text};
use crisol_messages::streams::Definition;
use crisol_messages::{Answer, Column, Error, ErrorCode, JobId, Result, Row, Value};
use crisol_service::requests::AddQuery;
use jiff::Timestamp;
use tokio::task::spawn_blocking;

use super::list::{
    Entry, Input, QUERIES, QueryList, input_config, input_stream, input_subject, output_subject,
    unknown_query,
};
use super::overflow;
use super::runner::QueryRunner;
use crate::link::Attempt;
use crate::scratch::JobBlobs;

const QUERIES_MAX: usize = 64;
const BUFFER_BYTES_DEFAULT: u64 = 1 << 30;
/// Half is for open windows, and the other half must take the largest message.
const BUFFER_BYTES: std::ops::RangeInclusive<u64> = 4 << 20..=1 << 50;

impl QueryRunner {
    /// A request that is repeated under one `id` is carried out once.
    pub(crate) async fn add(&self, addition: AddQuery, id: JobId) -> Result<Answer> {
        let (link, name, buffer_bytes) = (&self.link, addition.name.clone(), addition.buffer);
        if buffer_bytes.is_some_and(|bytes| !BUFFER_BYTES.contains(&bytes)) {
            return Err(Error::bad_request("--buffer must be from 4 MiB to 1 PiB"));
        }
        let buffer_bytes = buffer_bytes.unwrap_or(BUFFER_BYTES_DEFAULT);
        let (definition, streams) = self.check(addition, id).await?;
        let new = Entry { name, id, inputs: Vec::new() };
        let register = || async {
            let (mut query_list, revision) = QueryList::read(link).await?;
            if let Some(known) = query_list.find(&new.name) {
                if known.definition(link).await? == definition {
                    return Ok(known.clone());
                }
                let error = Error::bad_request(format!("another query is named `{}`", new.name));
                return Err(error.hint("remove it first, or choose another name").into());
            }
            if query_list.queries.len() == QUERIES_MAX {
                let message = format!("a cluster can have {QUERIES_MAX} continuous queries");
                return Err(Error::new(ErrorCode::TooLarge, message).hint("remove one").into());
            }
            let mut entry = new.clone();
            for stream in &streams {
                let config = input_config(stream, buffer_bytes);
                let first = self.create(config).await? + 1;
                entry.inputs.push(Input { stream: stream.clone(), first });
            }
            self.create(entry.results_config()).await?;
            query_list.queries.push(entry.clone());
            query_list.write(link, revision).await.map(|()| entry)
        };
        let registered = match new.define(link, &definition).await {
            Ok(()) => link.patiently("add the query", register).await,
            Err(error) => Err(error),
        };
        if !registered.as_ref().is_ok_and(|entry| entry.id == id) {
            let _ = self.withdraw(&new, &streams, buffer_bytes).await;
        }
        let Entry { name, inputs, .. } = registered?;
        let subjects = Vec::from_iter(inputs.iter().map(|input| input_subject(&input.stream)));
        let row = vec![name.as_str().into(), subjects.into(), output_subject(&name).into()];
        Ok(Answer::table(
            Column::list(&[("name", Text), ("reads", List), ("writes", Text)]),
            vec![row],
        ))
    }

    /// Deletes the streams that were created for a query in vain, since each sets room aside.
    async fn withdraw(&self, query: &Entry, streams: &[String], buffer_bytes: u64) -> Attempt<()> {
        let link = &self.link;
        let (query_list, revision) = QueryList::read(link).await?;
        // A write whose acknowledgement was lost may have put it on the list all the same.
        if query_list.queries.iter().any(|entry| entry.id == query.id) {
            return Ok(());
        }
        query.erase(link).await;
        let mut deleted = Vec::new();
        for stream in streams.iter().filter(|stream| query_list.readers(stream).is_empty()) {
            if link.jetstream.delete_stream(input_stream(stream)).await.is_ok() {
                deleted.push(stream);
            }
        }
        // Another query may be being added with one of them. This write makes that start again,
        // unless it has finished.
        if !deleted.is_empty() && query_list.write(link, revision).await.is_err() {
            let query_list = QueryList::read(link).await?.0;
            for stream in
                deleted.into_iter().filter(|stream| !query_list.readers(stream).is_empty())
            {
                self.create(input_config(stream, buffer_bytes)).await?;
            }
        }
        Ok(())
    }

    async fn check(&self, addition: AddQuery, id: JobId) -> Result<(Definition, Vec<String>)> {
        let (blobs, host) = (JobBlobs::new(&self.link, id), self.host.clone());
        let check = move || {
            let mut definition = addition.options.define(addition.query, addition.background);
            if let Some(blob) = addition.upload {
                definition.background =
                    Some(String::from_utf8(blobs.get(blob)?).map_err(Error::internal)?);
            }
            let streams = host.registry.continuous()?.streams(&definition)?;
            Ok((definition, streams))
        };
        spawn_blocking(check).await.map_err(Error::internal)?
    }

    /// With the catalog's replicas, unless it exists. Gives the number of its last message.
    async fn create(&self, config: Config) -> Attempt<u64> {
        let jetstream = &self.link.jetstream;
        if jetstream.get_stream(&config.name).await.is_err()
            && !self.link.disk_has_room(config.max_bytes as u64)
        {
            return Err(not_created(
                &config,
                &"the disk has too little room",
                reservation_hint(&config),
            ));
        }
        let num_replicas =
            jetstream.get_stream(format!("KV_{QUERIES}")).await?.cached_info().config.num_replicas;
        let stream =
            jetstream.get_or_create_stream(Config { num_replicas, ..config.clone() }).await;
        Ok(stream.map_err(|cause| refusal(cause, &config))?.cached_info().state.last_sequence)
    }

    pub(crate) async fn remove(&self, name: &str, job: JobId) -> Result<Answer> {
        let link = &self.link;
        let take_off = || async {
            let (mut query_list, revision) = QueryList::read(link).await?;
            let entry = query_list.take_off(name, job).ok_or_else(|| unknown_query(name))?;
            query_list.write(link, revision).await.map(|()| (query_list, entry))
        };
        let (query_list, entry) = link.patiently("remove the query", take_off).await?;
        entry.erase(link).await;
        for input in
            entry.inputs.iter().filter(|input| query_list.readers(&input.stream).is_empty())
        {
            let _ = link.jetstream.delete_stream(input_stream(&input.stream)).await;
        }
        Ok(Answer::table(Column::list(&[("removed", Text)]), vec![vec![name.into()]]))
    }

    pub(crate) async fn list(&self) -> Attempt<Answer> {
        let (mut queries, mut rows) = (QueryList::read(&self.link).await?.0.queries, Vec::new());
        queries.sort_by(|a, b| a.name.cmp(&b.name));
        for entry in queries {
            rows.push(self.row(&entry).await?);
        }
        let columns = Column::list(&[
            ("name", Text),
            ("streams", List),
            ("node", Text),
            ("events", Integer),
            ("late", Integer),
            ("malformed", Integer),
            ("unread", Integer),
            ("windows", Integer),
            ("failed", Integer),
            ("last_window_end", Instant),
            ("trouble", Text),
            ("id", Text),
            ("future", Integer),
            ("overflows", Integer),
        ]);
        Ok(Answer::table(columns, rows))
    }

    async fn row(&self, entry: &Entry) -> Attempt<Row> {
        let (checkpoint, mut unread) = (entry.checkpoint(&self.link).await?.0, Some(0));
        let mut full = None;
        for (input, position) in entry.inputs.iter().zip(&checkpoint.inputs) {
            let stream = self.link.jetstream.get_stream(input_stream(&input.stream)).await;
            if stream.as_ref().is_ok_and(|it| overflow::is_full(&self.link, it.cached_info())) {
                full = Some(overflow::describe(&input.stream));
            }
            let next = stream.ok().map(|it| it.cached_info().state.last_sequence + 1);
            unread =
                unread.zip(next).map(|(sum, next)| sum + next.saturating_sub(position.uncounted));
        }
        let counts = checkpoint.counts;
        Ok(vec![
            entry.name.as_str().into(),
            Value::List(entry.inputs.iter().map(|input| Some(input.stream.clone())).collect()),
            self.owner(entry).map(|info| info.name).into(),
            counts.events.into(),
            counts.late.into(),
            counts.malformed.into(),
            unread.into(),
            counts.windows.into(),
            counts.failed_windows.into(),
            checkpoint.reported.and_then(|end| Timestamp::from_millisecond(end).ok()).into(),
            full.or(checkpoint.trouble).into(),
            entry.id.to_string().into(),
            counts.future.into(),
            counts.overflows.into(),
        ])
    }
}

/// Those that another try cannot mend become Crisol's own.
fn refusal(cause: CreateStreamError, config: &Config) -> async_nats::Error {
    let CreateStreamErrorKind::JetStream(error) = cause.kind() else { return cause.into() };
    let hint = match error.error_code() {
        Refusal::STORAGE_RESOURCES_EXCEEDED | Refusal::INSUFFICIENT_RESOURCES => {
            reservation_hint(config)
        }
        Refusal::STREAM_SUBJECT_OVERLAP => {
            format!("another stream has {}", config.subjects.join(", "))
        }
        _ => return cause.into(),
    };
    not_created(config, &error, hint)
}

fn reservation_hint(config: &Config) -> String {
    format!(
        "it sets {} MiB aside: free some disk, or give a smaller --buffer",
        config.max_bytes >> 20
    )
}

fn not_created(config: &Config, cause: &dyn std::fmt::Display, hint: String) -> async_nats::Error {
    Error::new(ErrorCode::Io, format!("cannot create the stream {}: {cause}", config.name))
        .hint(hint)
        .into()
}
