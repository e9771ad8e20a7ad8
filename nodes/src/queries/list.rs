//! What a cluster stores of its continuous queries. `ARCHITECTURE.md` has the format.

use async_nats::jetstream::kv::{Operation, UpdateErrorKind};
use async_nats::jetstream::stream::{Config, DiscardPolicy, Republish};
use crisol_messages::streams::{Checkpoint, Definition, Position};
use crisol_messages::{Error, ErrorCode, JobId, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::link::{Attempt, Link};
use crate::scratch::{DEFINITIONS, Scratch};

/// A key-value bucket.
pub(crate) const QUERIES: &str = "crisol-queries";
const FORMAT: u32 = 1;
const LIST_KEY: &str = "roll";
const REMOVALS_MAX: usize = 8;
/// A query's oldest results make way for its newest.
const RESULTS_BYTES: i64 = 64 << 20;
/// Holds the id of the query that sent it.
pub(crate) const TICK_HEADER: &str = "Crisol-Tick";
pub(crate) const END_HEADER: &str = "Crisol-End";
pub(crate) const SCOPE_HEADER: &str = "Crisol-Scope";

/// Every query, under one key, so that each change is one compare-and-set.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct QueryList {
    format: u32,
    pub(crate) queries: Vec<Entry>,
    /// The latest, since a client asks again when its reply is slow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    removals: Vec<Removal>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Removal {
    job: JobId,
    query: Entry,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) name: String,
    /// A name can be used again, and this cannot.
    pub(crate) id: JobId,
    pub(crate) inputs: Vec<Input>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) stream: String,
    /// The first message that was sent after the query was added.
    pub(crate) first: u64,
}

/// A value, with the revision to give when replacing it.
pub(crate) type Revised<T> = (T, u64);

async fn get<T: DeserializeOwned>(link: &Link, key: &str) -> Attempt<Revised<Option<T>>> {
    let Some(entry) = link.jetstream.get_key_value(QUERIES).await?.entry(key).await? else {
        return Ok((None, 0));
    };
    let value = (entry.operation == Operation::Put).then(|| serde_json::from_slice(&entry.value));
    let damaged =
        |cause| Error::new(ErrorCode::Damaged, format!("{QUERIES}/{key} is damaged: {cause}"));
    Ok((value.transpose().map_err(damaged)?, entry.revision))
}

/// The new revision, or `None` if another writer got there first.
async fn swap(
    link: &Link,
    key: &str,
    value: &impl Serialize,
    revision: u64,
) -> Attempt<Option<u64>> {
    let bucket = link.jetstream.get_key_value(QUERIES).await?;
    match bucket.update(key, serde_json::to_vec(value)?.into(), revision).await {
        Err(cause) if cause.kind() == UpdateErrorKind::WrongLastRevision => Ok(None),
        written => Ok(Some(written?)),
    }
}

impl QueryList {
    pub(crate) async fn read(link: &Link) -> Attempt<Revised<Self>> {
        let (query_list, revision) = get::<Self>(link, LIST_KEY).await?;
        let query_list = query_list.unwrap_or(Self {
            format: FORMAT,
            queries: Vec::new(),
            removals: Vec::new(),
        });
        if query_list.format > FORMAT {
            let error =
                Error::new(ErrorCode::NewerFormat, "a later Crisol stored the continuous queries");
            return Err(error.hint("upgrade this one").into());
        }
        Ok((query_list, revision))
    }

    /// Fails, to be tried again, if it has changed since it was read.
    pub(crate) async fn write(&self, link: &Link, revision: u64) -> Attempt<()> {
        swap(link, LIST_KEY, self, revision)
            .await?
            .map(|_| ())
            .ok_or("the queries keep changing".into())
    }

    pub(crate) fn find(&self, name: &str) -> Option<&Entry> {
        self.queries.iter().find(|entry| entry.name == name)
    }

    /// Gives the query that `job` takes off the list, or has taken off already.
    pub(crate) fn take_off(&mut self, name: &str, job: JobId) -> Option<Entry> {
        let earlier = self.removals.iter().find(|it| it.job == job && it.query.name == name);
        if let Some(removal) = earlier {
            return Some(removal.query.clone());
        }
        let place = self.queries.iter().position(|entry| entry.name == name)?;
        let query = self.queries.remove(place);
        self.removals.insert(0, Removal { job, query: query.clone() });
        self.removals.truncate(REMOVALS_MAX);
        Some(query)
    }

    /// Each query that reads a stream, with which of its inputs that is.
    pub(crate) fn readers(&self, stream: &str) -> Vec<(&Entry, usize)> {
        let place = |entry: &Entry| entry.inputs.iter().position(|input| input.stream == stream);
        self.queries.iter().filter_map(|entry| Some((entry, place(entry)?))).collect()
    }
}

impl Entry {
    fn checkpoint_key(&self) -> String {
        format!("checkpoint.{}", self.id)
    }

    pub(crate) async fn checkpoint(&self, link: &Link) -> Attempt<Revised<Checkpoint>> {
        let (checkpoint, revision) = get(link, &self.checkpoint_key()).await?;
        let start = |input: &Input| Position {
            resume: input.first,
            uncounted: input.first,
            ..Default::default()
        };
        let first =
            || Checkpoint { inputs: self.inputs.iter().map(start).collect(), ..Default::default() };
        Ok((checkpoint.unwrap_or_else(first), revision))
    }

    pub(crate) async fn save(
        &self,
        link: &Link,
        checkpoint: &Checkpoint,
        revision: u64,
    ) -> Attempt<u64> {
        swap(link, &self.checkpoint_key(), checkpoint, revision)
            .await?
            .ok_or("another node has it too".into())
    }

    pub(crate) async fn definition(&self, link: &Link) -> Result<Definition> {
        let json = definitions(link).get(&self.id.to_string()).await?;
        let definition = json.and_then(|json| serde_json::from_slice(&json).ok());
        definition.ok_or_else(|| {
            Error::new(ErrorCode::Damaged, format!("the text of `{}` is lost", self.name))
                .hint("remove the query, and add it again")
        })
    }

    pub(crate) async fn define(&self, link: &Link, definition: &Definition) -> Result<()> {
        let json = serde_json::to_vec(definition).map_err(Error::internal)?;
        definitions(link).put(&self.id.to_string(), &json).await
    }

    /// Deletes all that is its alone. What it cannot is only wasted room.
    pub(crate) async fn erase(&self, link: &Link) {
        let _ = link.jetstream.delete_stream(results_stream(self.id)).await;
        definitions(link).purge(&self.id.to_string()).await;
        if let Ok(bucket) = link.jetstream.get_key_value(QUERIES).await {
            let _ = bucket.purge(self.checkpoint_key()).await;
        }
    }

    /// The server passes a result on to the public subject when it stores it, so a repeat that it
    /// refuses reaches no subscriber.
    pub(crate) fn results_config(&self) -> Config {
        let (source, destination) = (results_subject(self.id), output_subject(&self.name));
        Config {
            name: results_stream(self.id),
            subjects: vec![source.clone()],
            max_bytes: RESULTS_BYTES,
            republish: Some(Republish { source, destination, headers_only: false }),
            ..Config::default()
        }
    }
}

fn definitions(link: &Link) -> Scratch {
    Scratch { link: link.clone(), place: DEFINITIONS }
}

/// When it is full it refuses messages, which is the producers' back-pressure.
pub(crate) fn input_config(stream: &str, bytes_max: u64) -> Config {
    Config {
        name: input_stream(stream),
        subjects: vec![input_subject(stream)],
        max_bytes: bytes_max as i64,
        discard: DiscardPolicy::New,
        ..Config::default()
    }
}

pub(crate) fn input_stream(stream: &str) -> String {
    format!("crisol-in-{stream}")
}

pub(crate) fn input_subject(stream: &str) -> String {
    format!("crisol.stream.in.{stream}")
}

pub(crate) fn results_stream(id: JobId) -> String {
    format!("crisol-out-{id}")
}

pub(crate) fn results_subject(id: JobId) -> String {
    format!("crisol.work.result.{id}")
}

pub(crate) fn output_subject(name: &str) -> String {
    format!("crisol.stream.out.{name}")
}

pub(crate) fn unknown_query(name: &str) -> Error {
    Error::bad_request(format!("no continuous query is named `{name}`"))
        .hint("see `crisol stream list`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_still_opens_whole() {
        fn opens<T: Serialize + DeserializeOwned>(stored: &str) {
            let [stored, again]: [serde_json::Value; 2] = [
                serde_json::from_str(stored).unwrap(),
                serde_json::to_value(serde_json::from_str::<T>(stored).unwrap()).unwrap(),
            ];
            for (key, value) in stored.as_object().unwrap() {
                assert_eq!(&again[key], value, "{key}");
            }
        }
        opens::<QueryList>(include_str!("../../../tests/stored/streams/format-1/roll.json"));
        opens::<Definition>(include_str!("../../../tests/stored/streams/format-1/definition.json"));
        opens::<Checkpoint>(include_str!("../../../tests/stored/streams/format-1/checkpoint.json"));
    }
}
