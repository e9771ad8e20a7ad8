//! Timing a setup, and the figures that follow.

use std::num::NonZeroU32;

use crisol_fusion::scaling_inefficiency;
use crisol_messages::schedule::ResourceLimit;
use crisol_messages::{Error, ErrorCode, Result};
use serde::Serialize;

use super::runner::Runner;
use super::setup::Setup;
use super::studies::Study;
use crate::request::Workload;

/// A row of `scale.csv`. Programs rely on its columns.
#[derive(Serialize)]
pub(super) struct Point {
    pub(super) mode: &'static str,
    pub(super) question: &'static str,
    pub(super) study: &'static str,
    pub(super) series: String,
    nodes: u32,
    cores_per_node: u32,
    group_size: String,
    group_fusioners: bool,
    copies: u32,
    jobs: u32,
    pub(super) cores: u32,
    items: u64,
    pub(super) seconds: f64,
    pub(super) speed: f64,
    pub(super) efficiency: f64,
    pub(super) inefficiency: f64,
    /// The share of the core time that went into tasks.
    pub(super) useful: f64,
    #[serde(skip)]
    pub(super) x: u32,
}

#[derive(Clone, Copy)]
struct Timing {
    seconds: f64,
    items: u64,
    cores: u32,
    useful_seconds: f64,
}

impl Timing {
    fn speed(self) -> f64 {
        self.items as f64 / self.seconds
    }
}

/// One question's. A setup that several series share is timed once.
pub(super) struct Timings<'a> {
    runner: &'a Runner<'a>,
    workload: &'a Workload,
    runs: NonZeroU32,
    timed: Vec<((ResourceLimit, u32), Timing)>,
    /// `searched` and `total` for one copy of the data.
    expected: Option<[u64; 2]>,
}

impl<'a> Timings<'a> {
    pub(super) fn new(runner: &'a Runner<'a>, workload: &'a Workload, runs: NonZeroU32) -> Self {
        Self { runner, workload, runs, timed: Vec::new(), expected: None }
    }

    pub(super) fn point(
        &mut self,
        question: &'static str,
        study: &Study,
        series: &str,
        setup: Setup,
    ) -> Result<Point> {
        let (base, timing) = (self.timing(study.baseline())?, self.timing(setup)?);
        let Timing { seconds, items, cores, useful_seconds } = timing;
        let rounded = |figure: f64| (figure * 1e6).round() / 1e6;
        Ok(Point {
            mode: self.runner.mode(setup),
            question,
            study: study.name,
            series: series.to_owned(),
            nodes: setup.nodes,
            cores_per_node: setup.cores,
            group_size: setup.grouping.to_string(),
            group_fusioners: setup.group_fusioners,
            copies: setup.copies,
            jobs: setup.jobs,
            cores,
            items,
            seconds: rounded(seconds),
            speed: rounded(timing.speed()),
            efficiency: rounded(timing.speed() / f64::from(cores)),
            inefficiency: rounded(scaling_inefficiency(
                (timing.speed(), cores),
                (base.speed(), base.cores),
            )),
            useful: rounded(useful_seconds / seconds / f64::from(cores)),
            x: (study.x)(setup),
        })
    }

    fn timing(&mut self, setup: Setup) -> Result<Timing> {
        let key = (setup.limit(), setup.jobs);
        if let Some(&(_, timing)) = self.timed.iter().find(|(timed, _)| *timed == key) {
            return Ok(timing);
        }
        // Nodes fetch the segments that a new grouping gives them.
        if !self.runner.is_emulated() {
            self.run(Setup { jobs: 1, ..setup })?;
        }
        let mut runs = (0..self.runs.get()).map(|_| self.run(setup)).collect::<Result<Vec<_>>>()?;
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        self.timed.push((key, runs[runs.len() / 2]));
        Ok(runs[runs.len() / 2])
    }

    fn run(&mut self, setup: Setup) -> Result<Timing> {
        let run = self.runner.run(self.workload, setup)?;
        for answer in run.answers.iter().filter(|_| !self.runner.is_emulated()) {
            let (found, copies) = ([answer.searched, answer.total], u64::from(setup.copies));
            let expected = self.expected.get_or_insert(found.map(|count| count / copies));
            if found != expected.map(|count| count * copies) {
                return Err(Error::new(ErrorCode::Conflict, "the answer changed between two runs")
                    .hint("run the benchmark while nothing writes to the dataset"));
            }
        }
        let cores =
            run.answers.iter().filter_map(|answer| Some(answer.stats.usage.as_ref()?.cores)).max();
        Ok(Timing {
            seconds: run.wall.as_secs_f64(),
            items: run.answers.iter().map(|answer| answer.searched).sum(),
            cores: cores.ok_or_else(|| Error::internal("a job had no task"))?,
            useful_seconds: run.useful_seconds,
        })
    }
}
