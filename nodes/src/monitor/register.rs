//! Registering a metric as it is made.

use prometheus::Registry;
use prometheus::core::Collector;

pub(super) fn register<C: Collector + Clone + 'static>(
    registry: &Registry,
    metric: prometheus::Result<C>,
) -> prometheus::Result<C> {
    let metric = metric?;
    registry.register(Box::new(metric.clone())).map(|()| metric)
}
