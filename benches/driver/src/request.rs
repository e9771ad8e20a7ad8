//! A benchmark's job: a fixed question, on a part of the cluster.

use crisol_core::Registry;
use crisol_messages::schedule::ResourceLimit;
use crisol_messages::{DatasetName, Question, Request, RequestType, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

const ROWS_MAX: u64 = 100;

/// Run one job of `crisol bench scale`, on a part of the cluster.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Trial {
    pub(crate) workload: Workload,
    #[serde(default)]
    #[schemars(extend("x-internal" = true))]
    pub(crate) allotment: ResourceLimit,
}

impl Request for Trial {
    const TYPE: RequestType = RequestType::for_admins("bench");
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Workload {
    Report { dataset: DatasetName, report: String },
    Search { dataset: DatasetName, pattern: String },
    Wait(Wait),
}

/// Tasks that only wait out their time, so that one machine can stand for many.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Wait {
    pub(crate) tasks: u32,
    pub(crate) task_micros: u32,
    /// How many items each task stands for.
    pub(crate) task_items: u32,
}

impl Request for Wait {
    const TYPE: RequestType = RequestType::for_admins("wait");
}

impl Workload {
    pub(crate) fn question(&self, registry: &Registry) -> Result<Question> {
        match self {
            Self::Report { dataset, report } => registry.question(
                "report",
                &json!({"dataset": dataset, "report": report, "limit": ROWS_MAX}),
            ),
            Self::Search { dataset, pattern } => registry.question(
                "search",
                &json!({"dataset": dataset, "pattern": pattern, "limit": ROWS_MAX}),
            ),
            Self::Wait(wait) => Ok((*wait).into()),
        }
    }
}
