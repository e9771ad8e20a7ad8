//! The requests about a cluster and its jobs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::keys::{is_default, read};
use super::spelling::Typed;
use super::{Body, Request, Terms};
use crate::trial::{Allotment, Trial, Workload};
use crate::{Error, JobId, Question, Result, parse_duration};

body! {
    /// List the nodes.
    StatusBody {}
}
asks!(StatusBody, "crisol.ask.status", |_| Request::Status);

body! {
    /// Run one job of `crisol bench scale`, on a part of the cluster.
    BenchBody {
        workload: Workload,
        #[serde(default)]
        allotment: Allotment,
    }
}
asks!(BenchBody, "crisol.admin.bench", |BenchBody { workload, allotment, .. }| {
    Request::Run(Question::Trial(Trial { workload, allotment }))
});

body! {
    /// List the jobs that are running.
    JobsBody {}
}
asks!(JobsBody, "crisol.admin.jobs", |_| Request::Jobs);

body! {
    /// Have every coordinator forget the answers that have been unused for some days.
    PurgeBody { days: u32, }
}
asks!(PurgeBody, "crisol.admin.purge", |PurgeBody { days, .. }| Request::Purge(days));

/// Cancel anybody's job.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CancelBody {
    pub(super) job: JobId,
}

impl Body for CancelBody {
    const SUBJECT: &str = "crisol.admin.cancel";

    fn into_request(self) -> Result<(Request, Terms)> {
        Ok((Request::Cancel(self.job), Terms::default()))
    }
}

/// Get the next page of an answer.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PageBody {
    /// The `next` of the page before.
    pub(super) next: String,
}

impl Body for PageBody {
    const SUBJECT: &str = "crisol.ask.page";

    fn into_request(self) -> Result<(Request, Terms)> {
        Ok((Request::Page(self.next), Terms::default()))
    }
}

/// Follow or cancel a job whose id you chose. Nobody replies if it is not running.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct JobBody {
    pub(super) job: JobId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) cancel: bool,
}

impl Body for JobBody {
    const SUBJECT: &str = "crisol.ask.job";

    fn into_request(self) -> Result<(Request, Terms)> {
        Ok((Request::Job { job: self.job, cancel: self.cancel }, Terms::default()))
    }
}
