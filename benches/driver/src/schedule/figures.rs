//! From the jobs' times to the benchmark's tables.

use crisol_messages::ColumnType::{Float, Integer, Text};
use crisol_messages::schedule::Policy;
use crisol_messages::{Column, Row, Section, Value};
use serde::Serialize;

use super::questions::KINDS;
use super::runs::{Alone, Job, median};
use super::wilcoxon;

/// One repeat under one policy. It is a row of `schedule.csv`.
#[derive(Serialize)]
pub(super) struct RunFigures {
    repeat: u32,
    policy: &'static str,
    mean_wait_ms: f64,
    mean_turnaround_ms: f64,
    weighted_turnaround: f64,
    longest_wait_ms: f64,
}

pub(super) type Measure = fn(&RunFigures) -> f64;
pub(super) const MEASURES: [(&str, Measure); 4] = [
    ("mean_wait_ms", |run| run.mean_wait_ms),
    ("mean_turnaround_ms", |run| run.mean_turnaround_ms),
    ("weighted_turnaround", |run| run.weighted_turnaround),
    ("longest_wait_ms", |run| run.longest_wait_ms),
];

pub(super) fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

impl RunFigures {
    pub(super) fn of(jobs: &[Job]) -> Self {
        let waits = || jobs.iter().map(|job| (job.turnaround_ms - job.run_ms).max(0.0));
        Self {
            repeat: jobs[0].repeat,
            policy: jobs[0].policy,
            mean_wait_ms: mean(waits()),
            mean_turnaround_ms: mean(jobs.iter().map(|job| job.turnaround_ms)),
            weighted_turnaround: mean(jobs.iter().map(|job| job.turnaround_ms / job.run_ms)),
            longest_wait_ms: waits().fold(0.0, f64::max),
        }
    }
}

/// For each policy, the measure in each repeat.
pub(super) fn by_policy(runs: &[RunFigures], measure: Measure) -> [Vec<f64>; 3] {
    Policy::ALL
        .map(|policy| runs.iter().filter(|run| run.policy == policy.name()).map(measure).collect())
}

fn rounded(number: f64, decimals: i32) -> Value {
    let scale = 10_f64.powi(decimals);
    Some((number * scale).round() / scale).filter(|it| it.is_finite()).into()
}

pub(super) fn policies(runs: &[RunFigures]) -> Section {
    let row = |(name, measure): (&str, Measure)| {
        let [fifo, msheft, predicted] = by_policy(runs, measure);
        let mean = |of: &Vec<f64>| mean(of.iter().copied());
        let against = |other: &Vec<f64>| {
            let p = wilcoxon::p_value(predicted.iter().zip(other).map(|(own, other)| own - other));
            [rounded((mean(&predicted) / mean(other) - 1.0) * 100.0, 1), rounded(p, 6)]
        };
        let means = [&fifo, &msheft, &predicted].map(|of| rounded(mean(of), 2));
        [&[name.into()][..], &means, &against(&fifo), &against(&msheft)].concat()
    };
    let figures = [
        "fifo",
        "msheft",
        "predicted",
        "percent_vs_fifo",
        "p_vs_fifo",
        "percent_vs_msheft",
        "p_vs_msheft",
    ];
    let columns = [&[("measure", Text)][..], &figures.map(|name| (name, Float))].concat();
    Section {
        name: "policies".to_owned(),
        columns: Column::list(&columns),
        rows: MEASURES.map(row).into(),
    }
}

/// Each estimator's median error. A missing estimate is as wrong as a zero, unless all are missing.
pub(super) fn errors(alone: &[Alone]) -> Section {
    let row = |kind: &str| -> Row {
        let own = Vec::from_iter(alone.iter().filter(|it| kind == "all" || it.kind == kind));
        let error = |estimate: fn(&Alone) -> Option<f64>| {
            if own.iter().all(|it| estimate(it).is_none()) {
                return Value::Null;
            }
            let errors =
                own.iter().map(|it| (estimate(it).unwrap_or(0.0) - it.run_ms).abs() / it.run_ms);
            rounded(median(errors) * 100.0, 1)
        };
        let run_ms = rounded(median(own.iter().map(|it| it.run_ms)), 2);
        vec![
            kind.into(),
            own.len().into(),
            run_ms,
            error(|it| it.size_ms),
            error(|it| it.network_ms),
            error(|it| it.predicted_ms),
        ]
    };
    let figures = ["median_ms", "size_percent", "network_percent", "used_percent"];
    let columns =
        [&[("kind", Text), ("questions", Integer)][..], &figures.map(|name| (name, Float))]
            .concat();
    let rows = KINDS.iter().map(|(kind, _)| *kind).chain(["all"]).map(row).collect();
    Section { name: "errors".to_owned(), columns: Column::list(&columns), rows }
}
