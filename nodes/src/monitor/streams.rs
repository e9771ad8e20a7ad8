//! The continuous queries that this node runs.

use crisol_messages::streams::StreamCounts;
use prometheus::{IntCounter, Registry};

use super::register::register;

type Count = fn(StreamCounts) -> u64;

const COUNTERS: [(&str, &str, Count); 7] = [
    ("crisol_stream_events_total", "Events that continuous queries have read.", |it| it.events),
    ("crisol_stream_late_events_total", "Events that missed a window.", |it| it.late),
    ("crisol_stream_future_events_total", "Events that were set aside as dated far ahead.", |it| {
        it.future
    }),
    (
        "crisol_stream_overflows_total",
        "Times that an input was full, and dropped any plain publish.",
        |it| it.overflows,
    ),
    ("crisol_stream_malformed_messages_total", "Messages that were skipped.", |it| it.malformed),
    ("crisol_stream_windows_total", "Windows that have come out.", |it| it.windows),
    ("crisol_stream_failed_windows_total", "Windows that came out as errors.", |it| {
        it.failed_windows
    }),
];

pub(crate) struct StreamMetrics(Vec<(IntCounter, Count)>);

impl StreamMetrics {
    pub(super) fn new(registry: &Registry) -> prometheus::Result<Self> {
        let counter =
            |(name, help, count)| Ok((register(registry, IntCounter::new(name, help))?, count));
        COUNTERS.into_iter().map(counter).collect::<prometheus::Result<_>>().map(Self)
    }

    pub(crate) fn count(&self, before: StreamCounts, now: StreamCounts) {
        for (counter, count) in &self.0 {
            counter.inc_by(count(now).saturating_sub(count(before)));
        }
    }
}
