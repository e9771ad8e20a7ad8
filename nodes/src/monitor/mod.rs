//! A node's `/metrics` and `/health`. Programs rely on the metrics' names: add, never rename.
//!
//! No label holds a job's id or anything that a question says, not even a dataset's name.

mod callers;
mod crawls;
mod jobs;
mod register;
mod serve;
mod state;
mod streams;

use std::sync::{Arc, OnceLock};

use crisol_messages::{Error, Result};
use prometheus::{Registry, TextEncoder};

use self::callers::CallerMetrics;
use self::jobs::JobMetrics;
use self::state::StateMetrics;
use self::streams::StreamMetrics;
use crate::parts::NodeParts;

/// It exists before its node has joined, so that one that waits for NATS can say so.
pub(crate) struct Monitor {
    registry: Registry,
    pub(crate) jobs: JobMetrics,
    pub(crate) callers: CallerMetrics,
    pub(crate) streams: StreamMetrics,
    state: StateMetrics,
    node: OnceLock<NodeParts>,
}

impl Monitor {
    pub(crate) fn new() -> Result<Arc<Self>> {
        let registry = Registry::new();
        let jobs = JobMetrics::new(&registry).map_err(Error::internal)?;
        let state = StateMetrics::new(&registry).map_err(Error::internal)?;
        let streams = StreamMetrics::new(&registry).map_err(Error::internal)?;
        let callers = CallerMetrics::new(&registry).map_err(Error::internal)?;
        Ok(Arc::new(Self { registry, jobs, callers, streams, state, node: OnceLock::new() }))
    }

    pub(crate) fn watch(&self, node: NodeParts) -> Result<()> {
        for collector in node.host.meters.collectors() {
            self.registry.register(collector).map_err(Error::internal)?;
        }
        if node.is_coordinator() {
            crawls::watch(&self.registry, &node).map_err(Error::internal)?;
        }
        self.node.set(node).map_err(|_| Error::internal("a node joins once"))
    }

    /// `None` if the node is healthy.
    fn trouble(&self) -> Option<&'static str> {
        match self.node.get().filter(|node| node.link.is_connected()) {
            Some(node) => node.directory.has_disk_fault().then_some("the disk is full or failing"),
            None => Some("not connected to NATS"),
        }
    }

    fn scrape(&self) -> prometheus::Result<String> {
        if let Some(node) = self.node.get() {
            self.state.read(node);
            self.callers.read(node);
            if node.is_coordinator() {
                self.jobs.running.set(node.jobs.count() as i64);
                self.jobs.open_series(
                    &node.host.registry.endpoints(),
                    node.directory.group_names().values(),
                );
            }
        }
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}
