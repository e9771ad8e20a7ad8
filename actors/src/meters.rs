//! What a node's actors show of themselves. Programs rely on these names.

use prometheus::core::Collector;
use prometheus::{Histogram, IntCounterVec, IntGauge, exponential_buckets, histogram_opts, opts};

/// Why work went out again.
#[derive(Clone, Copy)]
pub(crate) enum Retry {
    SlowTask,
    Task,
    Share,
    Round,
}

const RETRY_LEVELS: [&str; 4] = ["slow_task", "task", "share", "round"];

pub struct Meters {
    pub(crate) queued_tasks: IntGauge,
    pub(crate) busy_cores: IntGauge,
    pub(crate) task_seconds: Histogram,
    retries: IntCounterVec,
}

impl Default for Meters {
    fn default() -> Self {
        Self::new().expect("the names are valid")
    }
}

impl Meters {
    fn new() -> prometheus::Result<Self> {
        let retries = opts!("crisol_retries_total", "Work that was given out again.");
        let retries = IntCounterVec::new(retries, &["level"])?;
        RETRY_LEVELS.iter().for_each(|level| retries.with_label_values(&[level]).reset());
        Ok(Self {
            queued_tasks: IntGauge::new(
                "crisol_queued_tasks",
                "Tasks that wait for a core, at this node's splitter.",
            )?,
            busy_cores: IntGauge::new("crisol_busy_cores", "Cores of this node that run a task.")?,
            task_seconds: Histogram::with_opts(histogram_opts!(
                "crisol_task_duration_seconds",
                "How long this node's tasks took.",
                exponential_buckets(0.00025, 4.0, 9)?
            ))?,
            retries,
        })
    }

    pub(crate) fn count(&self, retry: Retry) {
        self.retries.with_label_values(&[RETRY_LEVELS[retry as usize]]).inc();
    }

    pub fn collectors(&self) -> Vec<Box<dyn Collector>> {
        vec![
            Box::new(self.queued_tasks.clone()),
            Box::new(self.busy_cores.clone()),
            Box::new(self.task_seconds.clone()),
            Box::new(self.retries.clone()),
        ]
    }
}
