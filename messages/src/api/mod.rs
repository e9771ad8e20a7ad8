//! The public API over NATS. Programs rely on it: add subjects and keys, never rename or remove one.
//!
//! The keys of a body are the long options' names, and its comments go into the schemas.

#[macro_use]
mod keys;

mod cluster;
mod datasets;
mod events;
mod gazette;
mod points;
mod replies;
mod spelling;
mod streams;
mod tables;

use std::time::Duration;

use schemars::{JsonSchema, Schema, schema_for};
use serde::de::DeserializeOwned;

use self::cluster::{BenchBody, CancelBody, JobBody, JobsBody, PageBody, PurgeBody, StatusBody};
use self::datasets::{CompactBody, DatasetsBody, DescribeBody, DropBody, IngestBody, VerifyBody};
use self::events::{AlertsBody, DetectBody, WatchBody};
use self::gazette::{DaysBody, ReportBody, SearchBody};
use self::points::{NearBody, WithinBody};
pub use self::replies::JobState;
use self::streams::{StreamAddBody, StreamRemoveBody, StreamsBody};
use self::tables::{ClusterRowsBody, SqlBody};
use crate::streams::StreamRequest;
use crate::trial::Trial;
use crate::{Error, ErrorCode, JobId, Question, Result};

pub const REQUEST_BYTES_MAX: usize = 256 << 10;
/// For a request that holds rules or places. It leaves room for headers in a NATS message of 1 MiB.
const LARGE_REQUEST_BYTES_MAX: usize = 1000 << 10;

/// What a client wants of a cluster.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "there is one to a request, and most are questions")]
pub enum Request {
    Run(Question),
    Status,
    Jobs,
    Cancel(JobId),
    Page(String),
    /// Forget the answers that have been unused for so many days.
    Purge(u32),
    Stream(StreamRequest),
    /// How far a job has got. Only its coordinator replies.
    Job {
        job: JobId,
        cancel: bool,
    },
}

/// The options of every request that is answered with rows.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    pub job: Option<JobId>,
    pub limit: Option<u64>,
    pub timeout: Option<Duration>,
    pub no_cache: bool,
    pub priority: i32,
}

/// One subject of the API.
pub struct Endpoint {
    pub subject: &'static str,
    pub schema: fn() -> Schema,
    parse: fn(&[u8]) -> Result<(Request, Terms)>,
}

trait Body: DeserializeOwned + serde::Serialize + JsonSchema {
    const SUBJECT: &str;
    const BYTES_MAX: usize = REQUEST_BYTES_MAX;

    fn into_request(self) -> Result<(Request, Terms)>;

    fn encode(&self) -> Result<(&'static str, Vec<u8>)> {
        let body = serde_json::to_vec(self).map_err(Error::internal)?;
        check_size(&body, Self::BYTES_MAX).map(|()| (Self::SUBJECT, body))
    }
}

pub const JOB_SUBJECT: &str = JobBody::SUBJECT;

pub static ENDPOINTS: [Endpoint; 26] = [
    Endpoint::of::<SearchBody>(),
    Endpoint::of::<ReportBody>(),
    Endpoint::of::<SqlBody>(),
    Endpoint::of::<NearBody>(),
    Endpoint::of::<WithinBody>(),
    Endpoint::of::<DetectBody>(),
    Endpoint::of::<AlertsBody>(),
    Endpoint::of::<DatasetsBody>(),
    Endpoint::of::<DescribeBody>(),
    Endpoint::of::<DaysBody>(),
    Endpoint::of::<StatusBody>(),
    Endpoint::of::<PageBody>(),
    Endpoint::of::<JobBody>(),
    Endpoint::of::<IngestBody>(),
    Endpoint::of::<WatchBody>(),
    Endpoint::of::<CompactBody>(),
    Endpoint::of::<ClusterRowsBody>(),
    Endpoint::of::<VerifyBody>(),
    Endpoint::of::<DropBody>(),
    Endpoint::of::<BenchBody>(),
    Endpoint::of::<JobsBody>(),
    Endpoint::of::<CancelBody>(),
    Endpoint::of::<PurgeBody>(),
    Endpoint::of::<StreamsBody>(),
    Endpoint::of::<StreamAddBody>(),
    Endpoint::of::<StreamRemoveBody>(),
];

impl Endpoint {
    const fn of<B: Body>() -> Self {
        Self { subject: B::SUBJECT, schema: || schema_for!(B), parse: parse::<B> }
    }

    /// The last word of its subject.
    pub fn name(&self) -> &'static str {
        last_word(self.subject)
    }

    pub fn parse(&self, body: &[u8]) -> Result<(Request, Terms)> {
        (self.parse)(body)
    }
}

/// The name of each request and of each kind of reply, and what makes its JSON Schema.
pub fn schemas() -> impl Iterator<Item = (&'static str, fn() -> Schema)> {
    ENDPOINTS.iter().map(|endpoint| (endpoint.name(), endpoint.schema)).chain(replies::SCHEMAS)
}

fn last_word(subject: &str) -> &str {
    subject.rsplit('.').next().unwrap_or_default()
}

fn check_size(body: &[u8], bytes_max: usize) -> Result<()> {
    if body.len() > bytes_max {
        let message = format!("the request is over the limit of {} KiB", bytes_max >> 10);
        return Err(Error::new(ErrorCode::TooLarge, message).hint("split the question"));
    }
    Ok(())
}

fn parse<B: Body>(body: &[u8]) -> Result<(Request, Terms)> {
    check_size(body, B::BYTES_MAX)?;
    let body = match body.trim_ascii() {
        b"" => b"{}",
        // Serde would take an array too, as the values of the keys in order.
        body if body.starts_with(b"{") => body,
        _ => return Err(Error::bad_request("the request is not a JSON object")),
    };
    let refuse = |cause: &dyn std::fmt::Display| {
        let name = last_word(B::SUBJECT);
        Error::bad_request(format!("the request cannot be read: {cause}"))
            .hint(format!("`crisol schema {name}` describes it"))
    };
    let mut json = serde_json::Deserializer::from_slice(body);
    let body: B = serde_path_to_error::deserialize(&mut json).map_err(|cause| refuse(&cause))?;
    json.end().map_err(|cause| refuse(&cause))?;
    body.into_request()
}

impl Request {
    /// The subject and the body that ask for this.
    pub fn encode(&self, terms: &Terms) -> Result<(&'static str, Vec<u8>)> {
        match self.clone() {
            Self::Run(Question::Search(search)) => SearchBody::of(search, terms)?.encode(),
            Self::Run(Question::Report(report)) => ReportBody::of(report, terms)?.encode(),
            Self::Run(Question::Sql(sql)) => SqlBody::of(sql, terms).encode(),
            Self::Run(Question::Points(points)) => points::encode(points, terms),
            Self::Run(Question::Datasets) => DatasetsBody::new(terms).encode(),
            Self::Run(Question::Describe { dataset }) => DescribeBody::new(dataset, terms).encode(),
            Self::Run(Question::Days(days)) => DaysBody::of(days, terms).encode(),
            Self::Run(Question::Ingest(ingest)) => IngestBody::of(ingest, terms)?.encode(),
            Self::Run(Question::Detect(detect)) => DetectBody::of(detect, terms)?.encode(),
            Self::Run(Question::Alerts(alerts)) => AlertsBody::of(alerts, terms).encode(),
            Self::Run(Question::Watch(watch)) => WatchBody::of(watch, terms)?.encode(),
            Self::Run(Question::Compact { dataset }) => CompactBody::new(dataset, terms).encode(),
            Self::Run(Question::ClusterRows(asked)) => ClusterRowsBody::of(asked, terms).encode(),
            Self::Run(Question::Verify { dataset, drop_damaged }) => {
                VerifyBody::new(dataset, drop_damaged, terms).encode()
            }
            Self::Run(Question::Drop { dataset }) => DropBody::new(dataset, true, terms).encode(),
            Self::Run(Question::Trial(Trial { workload, allotment })) => {
                BenchBody::new(workload, allotment, terms).encode()
            }
            Self::Run(Question::Export { .. } | Question::Wait(_) | Question::Windows(_)) => {
                Err(Error::internal("that question has no subject"))
            }
            Self::Stream(request) => streams::encode(request, terms),
            Self::Status => StatusBody::new(terms).encode(),
            Self::Jobs => JobsBody::new(terms).encode(),
            Self::Purge(days) => PurgeBody::new(days, terms).encode(),
            Self::Cancel(job) => CancelBody { job }.encode(),
            Self::Page(next) => PageBody { next }.encode(),
            Self::Job { job, cancel } => JobBody { job, cancel }.encode(),
        }
    }
}

#[cfg(test)]
mod tests;
