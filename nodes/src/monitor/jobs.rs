//! The jobs that this node coordinates. `group` is the group that did the work.

use std::collections::BTreeMap;

use crisol_actors::JobReply;
use crisol_messages::effort::STAGES;
use crisol_messages::schedule::Estimator;
use crisol_messages::{Changes, Endpoint, Error, ErrorCode, Fault, GroupId, Handler};
use prometheus::{
    CounterVec, GaugeVec, HistogramVec, IntCounter, IntCounterVec, IntGauge, Registry,
    histogram_opts, opts,
};

use super::register::register;

const OUTCOMES: [&str; 5] = ["answered", "refused", "cancelled", "busy", "failed"];
const CHANGES: [&str; 4] = ["added", "replaced", "unchanged", "refused"];
const DURATIONS: [f64; 16] = [
    0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0, 300.0,
    1800.0,
];
const ERRORS: [f64; 11] = [0.025, 0.05, 0.1, 0.15, 0.25, 0.35, 0.5, 0.75, 1.0, 3.0, 10.0];
/// Counters of an answer's statistics, each with the metric that adds it up.
const FROM_STATS: [(&str, &str, &str); 6] = [
    ("bytes_spilled", "crisol_spilled_bytes_total", "What queries have spilled to disk."),
    ("alerts_stored", "crisol_alerts_total", "New alerts that watches have stored."),
    ("events_lost", "crisol_lost_events_total", "Events in logs that could not be read."),
    ("bytes_skipped", "crisol_index_skipped_bytes_total", "Text that an index ruled out."),
    ("bytes_examined", "crisol_index_examined_bytes_total", "Text that an index left to match."),
    ("bytes_ingested", "crisol_ingested_bytes_total", "Source bytes that ingests have read."),
];

pub(crate) struct JobMetrics {
    pub(crate) running: IntGauge,
    ended: IntCounterVec,
    durations: HistogramVec,
    prediction_errors: HistogramVec,
    items: IntCounterVec,
    core_seconds: CounterVec,
    efficiency: GaugeVec,
    inefficiency: GaugeVec,
    ingested: IntCounterVec,
    cached: IntCounter,
    from_stats: Vec<(&'static str, IntCounter)>,
}

impl JobMetrics {
    pub(super) fn new(registry: &Registry) -> prometheus::Result<Self> {
        let counters = |name: &str, help: &str, labels: &[&str]| {
            register(registry, IntCounterVec::new(opts!(name, help), labels))
        };
        let latest = |name: &str, help: &str| {
            register(registry, GaugeVec::new(opts!(name, help), &["kind", "group"]))
        };
        let durations = histogram_opts!(
            "crisol_job_duration_seconds",
            "The wall time of jobs that were answered.",
            DURATIONS.to_vec()
        );
        let errors = histogram_opts!(
            "crisol_prediction_error_ratio",
            "How far a job's predicted time was from its run time, as a share of the latter.",
            ERRORS.to_vec()
        );
        let core_seconds = opts!(
            "crisol_job_core_seconds_total",
            "Cores offered to jobs times their wall time, by what they went on."
        );
        let of_stat =
            |(stat, name, help)| Ok((stat, register(registry, IntCounter::new(name, help))?));
        Ok(Self {
            running: register(registry, IntGauge::new("crisol_running_jobs", "Jobs under way."))?,
            ended: counters("crisol_jobs_total", "Jobs that have ended.", &["kind", "outcome"])?,
            durations: register(registry, HistogramVec::new(durations, &["kind"]))?,
            prediction_errors: register(registry, HistogramVec::new(errors, &["estimator"]))?,
            items: counters(
                "crisol_job_items_total",
                "Documents, rows or events that jobs covered.",
                &["kind", "group"],
            )?,
            core_seconds: register(
                registry,
                CounterVec::new(core_seconds, &["kind", "group", "stage"]),
            )?,
            efficiency: latest(
                "crisol_efficiency_items_per_core_second",
                "Items covered for each core offered and second, in the latest job.",
            )?,
            inefficiency: latest(
                "crisol_inefficiency_ratio",
                "The share of the core time offered that was not spent in tasks, in the latest job.",
            )?,
            ingested: counters(
                "crisol_ingested_items_total",
                "Documents, rows or events that ingests have read.",
                &["outcome"],
            )?,
            cached: register(
                registry,
                IntCounter::new("crisol_cached_answers_total", "Jobs answered from the cache."),
            )?,
            from_stats: FROM_STATS.into_iter().map(of_stat).collect::<prometheus::Result<_>>()?,
        })
    }

    /// `rate` misses the first rise of a counter that has not been seen at zero.
    pub(super) fn open_series<'a>(
        &self,
        endpoints: &[Endpoint],
        groups: impl Iterator<Item = &'a String> + Clone,
    ) {
        CHANGES.iter().for_each(|outcome| _ = self.ingested.with_label_values(&[outcome]));
        Estimator::ALL
            .iter()
            .for_each(|by| _ = self.prediction_errors.with_label_values(&[by.name()]));
        for kind in
            endpoints.iter().filter(|it| it.of.handler == Handler::Engine).map(|it| it.of.name)
        {
            self.durations.with_label_values(&[kind]);
            OUTCOMES.iter().for_each(|outcome| _ = self.ended.with_label_values(&[kind, outcome]));
            for group in groups.clone() {
                self.items.with_label_values(&[kind, group]);
                for stage in STAGES {
                    self.core_seconds.with_label_values(&[kind, group, stage]);
                }
            }
        }
    }

    /// Gives the outcome's name.
    pub(crate) fn count_end(&self, kind: &str, error: Option<&Error>) -> &'static str {
        let [answered, refused, cancelled, busy, failed] = OUTCOMES;
        let outcome = match error.map(|error| error.code) {
            None => answered,
            Some(ErrorCode::Cancelled) => cancelled,
            Some(ErrorCode::Busy) => busy,
            Some(code) if code.fault() == Fault::User => refused,
            Some(_) => failed,
        };
        self.ended.with_label_values(&[kind, outcome]).inc();
        outcome
    }

    pub(crate) fn count_work(
        &self,
        kind: &str,
        reply: &JobReply,
        names: &BTreeMap<GroupId, String>,
    ) {
        let (answer, stats) = (&reply.answer, &reply.answer.stats);
        self.durations.with_label_values(&[kind]).observe(stats.elapsed_ms / 1000.0);
        if stats.cached {
            return self.cached.inc();
        }
        if let Some((forecast, run_ms)) = stats.forecast.zip(stats.run_ms) {
            let errors = self.prediction_errors.with_label_values(&[forecast.by.name()]);
            errors.observe(forecast.error(run_ms));
        }
        // A benchmark can make up groups, which have no name.
        for (group, usage) in reply.usage.iter().filter_map(|(id, of)| Some((names.get(id)?, of))) {
            self.items.with_label_values(&[kind, group]).inc_by(usage.items);
            for (stage, seconds) in STAGES.into_iter().zip(usage.core_seconds) {
                self.core_seconds.with_label_values(&[kind, group, stage]).inc_by(seconds);
            }
            self.efficiency.with_label_values(&[kind, group]).set(usage.efficiency());
            self.inefficiency.with_label_values(&[kind, group]).set(usage.inefficiency());
        }
        for (stat, counter) in &self.from_stats {
            counter.inc_by(stats.counters.get(*stat).copied().unwrap_or(0));
        }
        if let Some(Changes { added, replaced, unchanged }) = answer.changes {
            let counts = [added, replaced, unchanged, answer.refused.len() as u64];
            for (outcome, count) in CHANGES.into_iter().zip(counts) {
                self.ingested.with_label_values(&[outcome]).inc_by(count);
            }
        }
    }
}
