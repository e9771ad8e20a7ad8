//! Who uses what.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crisol_actors::JobReply;
use crisol_core::memory::Reserved;
use prometheus::{CounterVec, IntCounterVec, IntGaugeVec, Registry, opts};

use super::register::register;
use crate::parts::NodeParts;

/// Each name is a series for good, so later ones share one.
const NAMES_MAX: usize = 256;
const OTHERS: &str = "others";

pub(crate) struct CallerMetrics {
    running: IntGaugeVec,
    refused: IntCounterVec,
    core_seconds: CounterVec,
    memory: IntGaugeVec,
    names: Mutex<BTreeSet<String>>,
}

impl CallerMetrics {
    pub(super) fn new(registry: &Registry) -> prometheus::Result<Self> {
        let gauges =
            |name, help| register(registry, IntGaugeVec::new(opts!(name, help), &["caller"]));
        let refused =
            opts!("crisol_caller_busy_total", "Jobs that were refused as busy, by caller.");
        let core_seconds = opts!(
            "crisol_caller_core_seconds_total",
            "Core time in the tasks of answered jobs, by caller."
        );
        Ok(Self {
            running: gauges("crisol_caller_running_jobs", "Jobs under way, by caller.")?,
            memory: gauges(
                "crisol_caller_memory_bytes",
                "Memory that SQL has reserved on this node, by caller.",
            )?,
            refused: register(registry, IntCounterVec::new(refused, &["caller"]))?,
            core_seconds: register(registry, CounterVec::new(core_seconds, &["caller"]))?,
            names: Mutex::new(BTreeSet::from([OTHERS.to_owned()])),
        })
    }

    fn label<'a>(&self, caller: &'a str) -> [&'a str; 1] {
        let mut names = self.names.lock().unwrap_or_else(PoisonError::into_inner);
        if names.len() < NAMES_MAX {
            names.insert(caller.to_owned());
        }
        [if names.contains(caller) { caller } else { OTHERS }]
    }

    pub(crate) fn count_refusal(&self, caller: &str) {
        self.refused.with_label_values(&self.label(caller)).inc();
    }

    pub(crate) fn count_work(&self, caller: &str, reply: &JobReply) {
        let seconds = reply.usage.values().map(|usage| usage.task_seconds()).sum();
        self.core_seconds.with_label_values(&self.label(caller)).inc_by(seconds);
    }

    pub(super) fn read(&self, node: &NodeParts) {
        let levels = [
            (&self.running, Vec::from_iter(node.jobs.by_caller())),
            (&self.memory, Reserved::by_caller()),
        ];
        for (gauges, by_caller) in &levels {
            gauges.reset();
            for (caller, level) in by_caller {
                gauges.with_label_values(&self.label(caller)).add(*level as i64);
            }
        }
        // `rate` misses the first rise of a counter that has not been seen at zero.
        for name in self.names.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            self.running.with_label_values(&[name]);
            self.memory.with_label_values(&[name]);
            self.refused.with_label_values(&[name]);
            self.core_seconds.with_label_values(&[name]);
        }
    }
}
