//! What replies look like. Answers are streamed by [`crate::json`], so their types here serve only
//! the schemas, and a test checks real replies against those.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, schema_for};
use serde::{Deserialize, Serialize};

use crate::json::Display;
use crate::{Column, ErrorCode, JobId, Warning};

/// A job that is running.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobState {
    pub job: JobId,
    /// The last word of the subject that it was asked on.
    pub kind: String,
    pub dataset: Option<String>,
    pub coordinator: String,
    pub elapsed_ms: u64,
    /// What its current round does.
    pub activity: String,
    pub done_bytes: u64,
    pub total_bytes: u64,
    #[serde(default)]
    pub priority: i32,
    /// How long it should take with the cores to itself.
    pub predicted_ms: Option<f64>,
    /// `size` or `network`.
    pub predicted_by: Option<String>,
    /// Who asked for it.
    #[serde(default)]
    pub caller: String,
    /// The core time that it has had.
    #[serde(default)]
    pub core_ms: u64,
}

/// An answer, or one page of it. `describe` and `alerts` add keys of their own.
#[derive(JsonSchema)]
#[expect(dead_code)]
struct Answer {
    job: JobId,
    /// The documents that the question covered.
    searched: u64,
    /// The rows in the whole answer.
    total: u64,
    /// Whether `limit` left rows out.
    truncated: bool,
    columns: Vec<Column>,
    rows: Vec<BTreeMap<String, serde_json::Value>>,
    /// Send it to `crisol.ask.page` for more rows.
    next: Option<String>,
    warnings: Vec<Warning>,
    /// Damage that `verify` found.
    error: Option<Cause>,
    stats: Stats,
    /// Only for a request with the header `Crisol-Display`.
    display: Option<Display>,
}

#[derive(JsonSchema)]
#[expect(dead_code)]
struct Stats {
    elapsed_ms: f64,
    tasks: u64,
    groups: u64,
    cached: bool,
    /// How SQL used memory: `memory`, `stream` or `spill`.
    mode: Option<String>,
    /// How long it was expected to take with the cores to itself, if anything was known.
    predicted_ms: Option<f64>,
    /// `size` or `network`.
    predicted_by: Option<String>,
    /// How long it took, without what it waited for other jobs.
    run_ms: Option<f64>,
    /// The cores that were offered to it. This and the next four come with any job that had tasks.
    cores: Option<u64>,
    /// Core time spent in tasks.
    task_ms: Option<f64>,
    /// Items covered for each core and second.
    efficiency: Option<f64>,
    /// The share of the core time offered that was not spent in tasks.
    inefficiency: Option<f64>,
    /// `elapsed_ms`, by stage.
    time_ms: Option<BTreeMap<String, f64>>,
    #[serde(flatten)]
    counters: BTreeMap<String, u64>,
}

/// The reply to a request that failed.
#[derive(JsonSchema)]
#[expect(dead_code)]
struct Failure {
    error: Cause,
}

#[derive(JsonSchema)]
#[expect(dead_code)]
struct Cause {
    code: ErrorCode,
    message: String,
    /// The end of `message` that says what to do. Only with the header `Crisol-Display`.
    hint: Option<String>,
}

pub type NamedSchema = (&'static str, fn() -> Schema);

pub const SCHEMAS: [NamedSchema; 3] = [
    ("answer", || schema_for!(Answer)),
    ("error", || schema_for!(Failure)),
    ("job_state", || schema_for!(JobState)),
];
