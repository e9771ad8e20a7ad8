//! What a job took: as its actors add it up, and as its statistics give it.

use std::collections::BTreeMap;
use std::ops::AddAssign;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::GroupId;

/// What some tasks took. Only those whose partial was used count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effort {
    pub tasks: u64,
    /// Documents, rows or events covered.
    pub items: u64,
    /// Core time that other jobs had while these tasks waited.
    pub queue: Duration,
    pub fetch: Duration,
    pub scan: Duration,
    /// By their group's fusioner.
    pub fuse: Duration,
}

impl Effort {
    pub fn in_tasks(&self) -> Duration {
        self.fetch + self.scan
    }
}

impl AddAssign for Effort {
    fn add_assign(&mut self, other: Self) {
        self.tasks += other.tasks;
        self.items += other.items;
        self.queue += other.queue;
        self.fetch += other.fetch;
        self.scan += other.scan;
        self.fuse += other.fuse;
    }
}

/// What a job took over all its rounds.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Account {
    pub plan: Duration,
    /// By the top fusioner, and to publish.
    pub finish: Duration,
    /// The cores that each group offered, whether or not it got a share.
    pub cores: BTreeMap<GroupId, u32>,
    pub efforts: BTreeMap<GroupId, Effort>,
}

impl Account {
    /// How long its rounds would have taken with the cores to themselves.
    pub fn busy(&self) -> Duration {
        let of_group = |(group, effort): (&GroupId, &Effort)| {
            let cores = self.cores.get(group).map_or(1, |&cores| effort.tasks.min(cores.into()));
            effort.in_tasks() / cores.max(1) as u32 + effort.fuse
        };
        self.plan + self.finish + self.efforts.iter().map(of_group).max().unwrap_or_default()
    }

    pub fn has_waited(&self) -> bool {
        self.efforts.values().any(|effort| !effort.queue.is_zero())
    }
}

/// The names of [`Usage::core_seconds`]. They are keys in answers, and labels of metrics.
pub const STAGES: [&str; 6] = ["plan", "queue", "fetch", "scan", "fuse", "idle"];

/// What became of the cores that were offered to a job, for as long as it lasted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub cores: u32,
    pub items: u64,
    /// They add up to its cores times its wall time.
    pub core_seconds: [f64; STAGES.len()],
}

impl Usage {
    pub fn offered_seconds(&self) -> f64 {
        self.core_seconds.iter().sum()
    }

    pub fn task_seconds(&self) -> f64 {
        let [_, _, fetch, scan, ..] = self.core_seconds;
        fetch + scan
    }

    /// Items for each core and second.
    pub fn efficiency(&self) -> f64 {
        self.items as f64 / self.offered_seconds()
    }

    pub fn inefficiency(&self) -> f64 {
        1.0 - self.task_seconds() / self.offered_seconds()
    }
}

/// A job's [`Usage`], as its answer's statistics give it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UsageFigures {
    pub cores: u32,
    pub task_ms: f64,
    pub efficiency: f64,
    pub inefficiency: f64,
    /// By stage.
    pub time_ms: BTreeMap<String, f64>,
}

impl UsageFigures {
    pub fn task_seconds(&self) -> f64 {
        self.task_ms / 1000.0
    }
}

impl From<Usage> for UsageFigures {
    fn from(usage: Usage) -> Self {
        let in_ms = |seconds: f64| (seconds * 1e6).round() / 1e3;
        let stage = |(name, seconds): (&str, f64)| {
            (name.to_owned(), in_ms(seconds / f64::from(usage.cores)))
        };
        Self {
            cores: usage.cores,
            task_ms: in_ms(usage.task_seconds()),
            efficiency: usage.efficiency(),
            inefficiency: usage.inefficiency(),
            time_ms: STAGES.into_iter().zip(usage.core_seconds).map(stage).collect(),
        }
    }
}
