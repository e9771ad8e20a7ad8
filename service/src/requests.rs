//! The requests that no engine answers.

use clap::Args;
use crisol_core::Registry;
use crisol_messages::spelling::{self, Typed};
use crisol_messages::streams::{Definition, ENGINES_MAX, check_name};
use crisol_messages::{
    BlobId, DatasetName, Endpoint, Handler, JobId, Request, RequestType, Result, RowKind,
    parse_delay_ms, parse_size,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Every request: those of the engines, and the service's own.
pub fn endpoints(registry: &Registry) -> Vec<Endpoint> {
    let own = [
        Endpoint::of::<NextCommit>(),
        Endpoint::of::<Status>(),
        Endpoint::without_command::<NextPage>(),
        Endpoint::without_command::<FollowJob>(),
        Endpoint::without_command::<ListJobs>(),
        Endpoint::without_command::<CancelJob>(),
        Endpoint::without_command::<PurgeCache>(),
        Endpoint::without_command::<ListQueries>(),
        Endpoint::without_command::<AddQuery>(),
        Endpoint::without_command::<RemoveQuery>(),
    ];
    registry.endpoints().into_iter().chain(own).collect()
}

/// Wait until a dataset has a later commit, and give its number.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Example:\n  crisol next-commit boe --after 0 --timeout 1h")]
pub struct NextCommit {
    pub dataset: DatasetName,
    /// The last commit that you have seen.
    #[arg(long, value_name = "N")]
    pub after: u64,
}

impl Request for NextCommit {
    const TYPE: RequestType = RequestType::for_readers("next_commit").handled_by(Handler::Waiting);

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }
}

/// List a cluster's nodes.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "Example:\n  crisol status --server nats://lab1:4222")]
pub struct Status {}

impl Request for Status {
    const TYPE: RequestType = RequestType::for_readers("status").handled_by(Handler::Service);
}

/// Get the next page of an answer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NextPage {
    /// The `next` of the page before.
    pub next: String,
}

impl Request for NextPage {
    const TYPE: RequestType = RequestType::for_readers("page").handled_by(Handler::FollowUp);
}

/// Follow or cancel a job whose id you chose. Nobody replies if it is not running.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct FollowJob {
    pub job: JobId,
    #[serde(default)]
    pub cancel: bool,
}

impl Request for FollowJob {
    const TYPE: RequestType = RequestType::for_readers("job").handled_by(Handler::FollowUp);
}

/// List the jobs that are running.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListJobs {}

impl Request for ListJobs {
    const TYPE: RequestType = RequestType::for_admins("jobs").handled_by(Handler::Service);

    fn row_kind(&self) -> RowKind {
        RowKind::Jobs
    }
}

/// Stop anybody's job; a write that is stopped changes nothing.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct CancelJob {
    pub job: JobId,
}

impl Request for CancelJob {
    const TYPE: RequestType = RequestType::for_admins("cancel").handled_by(Handler::FollowUp);
}

/// Forget the answers that have been unused for so many days; 0 forgets all.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct PurgeCache {
    pub days: u32,
}

impl Request for PurgeCache {
    const TYPE: RequestType = RequestType::for_admins("purge").handled_by(Handler::Service);
}

/// List a cluster's continuous queries, with their counts.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct ListQueries {}

impl Request for ListQueries {
    const TYPE: RequestType = RequestType::for_readers("streams").handled_by(Handler::Service);

    fn row_kind(&self) -> RowKind {
        RowKind::Queries
    }
}

/// End a continuous query, and forget its results.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct RemoveQuery {
    pub name: String,
}

impl Request for RemoveQuery {
    const TYPE: RequestType = RequestType::for_admins("stream_remove").handled_by(Handler::Service);

    fn row_kind(&self) -> RowKind {
        RowKind::Queries
    }
}

/// Keep a continuous query running on a cluster, on what is sent from now on.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
pub struct AddQuery {
    pub name: String,
    /// In RSP-QL or C-SPARQL.
    #[arg(skip)]
    pub query: String,
    /// Background data, in Turtle.
    #[arg(skip)]
    #[serde(rename = "static")]
    pub background: Option<String>,
    /// The background data, if the client sent it ahead among its job's blobs.
    #[arg(skip)]
    #[schemars(with = "Option<u64>", extend("x-internal" = true))]
    pub upload: Option<BlobId>,
    #[command(flatten)]
    #[serde(flatten)]
    pub options: QueryOptions,
    /// The most that a stream keeps, if it is new; producers then wait [default: 1GiB].
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    #[serde(default, deserialize_with = "spelling::size")]
    #[schemars(with = "Option<Typed>")]
    pub buffer: Option<u64>,
}

impl AddQuery {
    pub fn of(name: String, definition: Definition, buffer: Option<u64>) -> Self {
        let Definition { query, background, lateness_ms, engines, memory_bytes } = definition;
        let options = QueryOptions { engines, lateness: Some(lateness_ms), memory: memory_bytes };
        Self { name, query, background, upload: None, options, buffer }
    }

    pub fn definition(&self) -> Definition {
        self.options.define(self.query.clone(), self.background.clone())
    }
}

impl Request for AddQuery {
    const TYPE: RequestType =
        RequestType::for_admins("stream_add").handled_by(Handler::Service).large();

    fn complete(&mut self, _: Option<u64>) -> Result<()> {
        check_name(&self.name)
    }
}

#[derive(Clone, Copy, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct QueryOptions {
    /// How many engines share each window [default: one for each core].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(ENGINES_MAX)))]
    engines: Option<u32>,
    /// How long a window waits for events that are out of order, such as 5s [default: 0s].
    #[arg(long, alias = "allowed-lateness", value_name = "TIME", value_parser = parse_delay_ms)]
    #[serde(serialize_with = "write_delay", deserialize_with = "read_delay")]
    #[schemars(with = "Option<Typed>")]
    lateness: Option<u64>,
    /// The most that open windows may hold [default: 512MiB].
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    #[serde(deserialize_with = "spelling::size")]
    #[schemars(with = "Option<Typed>")]
    memory: Option<u64>,
}

impl QueryOptions {
    pub fn define(self, query: String, background: Option<String>) -> Definition {
        let Self { engines, lateness, memory } = self;
        Definition {
            query,
            background,
            lateness_ms: lateness.unwrap_or(0),
            engines,
            memory_bytes: memory,
        }
    }
}

fn write_delay<S: Serializer>(ms: &Option<u64>, json: S) -> Result<S::Ok, S::Error> {
    ms.map(|ms| format!("{ms}ms")).serialize(json)
}

fn read_delay<'de, D: Deserializer<'de>>(json: D) -> Result<Option<u64>, D::Error> {
    spelling::typed(json, parse_delay_ms)
}
