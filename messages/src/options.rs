//! The options that every question takes.

use std::time::Duration;

use clap::Args;
use clap::builder::FalseyValueParser;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use crate::spelling::{self, Typed};
use crate::{JobId, parse_duration};

#[derive(Clone, Copy, Debug, Default, PartialEq, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct JobOptions {
    /// Show at most N rows; counts still cover everything [default: 100 for find and search, else all].
    #[arg(long, global = true, value_name = "N")]
    pub limit: Option<u64>,
    /// Show every row.
    #[arg(long, global = true, conflicts_with = "limit")]
    pub all: bool,
    /// Compute the answer again, and do not keep it; a node then keeps none.
    #[arg(long, global = true, env = "CRISOL_NO_CACHE", value_parser = FalseyValueParser::new())]
    #[schemars(description = "Compute the answer again, and do not keep it.")]
    pub no_cache: bool,
    /// On a cluster, a job with a higher number is served first.
    #[arg(long, global = true, value_name = "N", default_value = "0")]
    #[arg(allow_negative_numbers = true)]
    pub priority: i32,
    /// Give up after this long, such as 30s [default: on a cluster, 10m for a question].
    #[arg(long, global = true, value_name = "TIME", value_parser = parse_duration)]
    #[serde(serialize_with = "in_seconds", deserialize_with = "spelling::duration")]
    #[schemars(with = "Option<Typed>")]
    pub timeout: Option<Duration>,
    /// A new, random id for the job, by which to follow it, cancel it or safely repeat it.
    #[arg(skip)]
    pub job: Option<JobId>,
}

fn in_seconds<S: Serializer>(time: &Option<Duration>, json: S) -> Result<S::Ok, S::Error> {
    time.map(|time| time.as_secs_f64()).serialize(json)
}
