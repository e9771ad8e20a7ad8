//! What is read off the node when it is scraped.

use crisol_actors::Role;
use crisol_store::Traffic;
use prometheus::{IntCounter, IntGauge, IntGaugeVec, Registry, opts};

use super::register::register;
use crate::parts::NodeParts;

pub(super) struct StateMetrics {
    info: IntGaugeVec,
    connected: IntGauge,
    disk_failing: IntGauge,
    cores: IntGauge,
    members: IntGauge,
    cache_bytes: IntGauge,
    cache_hits: IntCounter,
    cache_misses: IntCounter,
    fetched_bytes: IntCounter,
}

impl StateMetrics {
    pub(super) fn new(registry: &Registry) -> prometheus::Result<Self> {
        #[cfg(target_os = "linux")]
        registry.register(Box::new(prometheus::process_collector::ProcessCollector::for_self()))?;
        let gauge = |name, help| register(registry, IntGauge::new(name, help));
        let counter = |name, help| register(registry, IntCounter::new(name, help));
        let info = opts!("crisol_node_info", "Always 1. Join on it for a node's name and group.");
        Ok(Self {
            info: register(registry, IntGaugeVec::new(info, &["node", "group", "version"]))?,
            connected: gauge("crisol_nats_connected", "1 while the node is connected to NATS.")?,
            disk_failing: gauge(
                "crisol_disk_failing",
                "1 while the node's disk is full or failing.",
            )?,
            cores: gauge("crisol_offered_cores", "Cores that this node offers for tasks.")?,
            members: gauge("crisol_live_nodes", "Nodes that this one hears, with itself.")?,
            cache_bytes: gauge("crisol_page_cache_bytes", "Memory that the page cache holds.")?,
            cache_hits: counter("crisol_page_cache_hits_total", "Pages found in the cache.")?,
            cache_misses: counter("crisol_page_cache_misses_total", "Pages not in the cache.")?,
            fetched_bytes: counter("crisol_fetched_bytes_total", "Read from the object store.")?,
        })
    }

    pub(super) fn read(&self, node: &NodeParts) {
        let own = node.directory.own();
        // A node can move to another group.
        self.info.reset();
        self.info.with_label_values(&[&own.name, &own.group, &own.version]).set(1);
        self.connected.set(node.link.is_connected().into());
        self.disk_failing.set(own.disk_fault.is_some().into());
        self.cores.set(if own.roles.contains(&Role::Worker) { own.cores.into() } else { 0 });
        self.members.set(node.directory.infos().len() as i64);

        let Traffic { cache_hits, cache_misses, cache_bytes, fetched_bytes } =
            node.mirror.traffic();
        let raise =
            |counter: &IntCounter, to: u64| counter.inc_by(to.saturating_sub(counter.get()));
        raise(&self.cache_hits, cache_hits);
        raise(&self.cache_misses, cache_misses);
        raise(&self.fetched_bytes, fetched_bytes);
        self.cache_bytes.set(cache_bytes as i64);
    }
}
