//! What decides which job is served first.

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU16, NonZeroU32};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The order of a splitter's queue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    /// As they were asked, whatever their priority.
    Fifo,
    /// By priority, and then the smallest data.
    Msheft,
    /// By priority, and then the shortest predicted time. Waiting counts in a job's favour.
    #[default]
    Predicted,
}

impl Policy {
    pub const ALL: [Self; 3] = [Self::Fifo, Self::Msheft, Self::Predicted];

    pub fn name(self) -> &'static str {
        ["fifo", "msheft", "predicted"][self as usize]
    }
}

impl FromStr for Policy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(text.trim()));
        found.ok_or_else(|| {
            Error::bad_request(format!("`{text}` is not a queue policy"))
                .hint(format!("write one of: {}", Self::ALL.map(Self::name).join(", ")))
        })
    }
}

impl fmt::Display for Policy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Whoever asked for a job. Cores, memory and places in the queue are shared among these.
pub type CallerName = Arc<str>;

/// What a client wants of a job, beside its answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Handling {
    pub caller: CallerName,
    pub no_cache: bool,
    /// The higher goes first.
    pub priority: i32,
    pub limit: ResourceLimit,
}

/// What a job may use. Any other job may use everything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ResourceLimit {
    /// Only this many workers, always the same ones.
    pub nodes: Option<NonZeroU32>,
    /// Only this many cores of each.
    pub cores: Option<NonZeroU32>,
    /// Put them into groups of this size, whatever groups they are in.
    pub group_size: Option<NonZeroU32>,
    /// Send every task's partial to the top fusioner's node.
    pub no_group_fusioners: bool,
    /// Run each task this many times, and count each, as if there were so many copies of the data.
    pub copies: Option<NonZeroU16>,
}

/// What a queue knows of a round's job.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Urgency {
    pub priority: i32,
    /// Since the epoch, by its coordinator's clock.
    pub asked: Duration,
    pub bytes: u64,
    /// For the whole job. Zero if nothing is known, and its first tasks then tell how long it is.
    pub predicted: Duration,
    /// By its earlier rounds.
    pub spent: Duration,
}

/// What is known of a job before it runs. The history stores it as JSON: add fields, never rename one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    /// Its engine's name.
    pub kind: String,
    /// How that engine will go about it.
    pub mode: String,
    pub bytes: u64,
    pub rows: u64,
    pub columns: u64,
    /// Whatever its engine counts in a question, by name.
    pub complexity: BTreeMap<String, u64>,
    pub free_bytes: u64,
    pub cores: u64,
    /// It is of the job that would run without `--explain`.
    #[serde(skip)]
    pub only_explains: bool,
    /// It has no task and may be asked every few seconds, so no history keeps it.
    #[serde(skip)]
    pub is_bookkeeping: bool,
    #[serde(skip)]
    pub reads_datasets: bool,
}

impl Profile {
    pub fn count(&mut self, measure: &str, amount: impl TryInto<u64>) {
        let sum = self.complexity.entry(measure.to_owned()).or_default();
        *sum = sum.saturating_add(amount.try_into().unwrap_or(0));
    }
}

/// A job that has ended with an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub profile: Profile,
    /// Its time, without what it waited for other jobs.
    pub run_ms: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Estimator {
    Size,
    Network,
}

impl Estimator {
    pub const ALL: [Self; 2] = [Self::Size, Self::Network];

    pub fn name(self) -> &'static str {
        ["size", "network"][self as usize]
    }
}

/// How long a job should take with the cores to itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Forecast {
    pub time: Duration,
    pub by: Estimator,
}

impl Forecast {
    pub fn ms(self) -> f64 {
        self.time.as_micros() as f64 / 1000.0
    }

    /// As a share of the real time.
    pub fn error(self, run_ms: f64) -> f64 {
        (self.ms() - run_ms).abs() / run_ms.max(0.001)
    }
}
