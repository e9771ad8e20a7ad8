//! Running the workload: to learn from, each question alone, and then under each policy.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use crisol_cli::{Global, Session};
use crisol_core::Registry;
use crisol_core::learning::Forecaster;
use crisol_learn::TimeModel;
use crisol_messages::schedule::{Estimator, Forecast, Policy, Profile, Record};
use crisol_messages::{Answer, Error, Result};
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde::Serialize;

use super::questions::Asked;
use crate::arrivals::{TimedQuestion, ask_on_time};

const RUNS_ALONE: usize = 3;
const URGENT_SHARE: f64 = 0.1;

/// It learns only when it is told to, so the questions that are measured stay unseen.
#[derive(Default)]
struct FixedForecaster {
    models: HashMap<String, TimeModel>,
    latest: Mutex<Option<Record>>,
}

impl Forecaster for FixedForecaster {
    fn forecast(&self, profile: &Profile) -> Option<Forecast> {
        self.models.get(&profile.kind)?.forecast(profile)
    }

    fn record(&self, record: Record) {
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(record);
    }
}

/// A question with the cores to itself. It is a row of `predictions.csv`.
#[derive(Serialize)]
pub(super) struct Alone {
    pub(super) kind: &'static str,
    mode: String,
    bytes: u64,
    pub(super) run_ms: f64,
    pub(super) size_ms: Option<f64>,
    pub(super) network_ms: Option<f64>,
    /// Whichever of the two the queue goes by.
    pub(super) predicted_ms: Option<f64>,
    #[serde(skip)]
    total: u64,
}

/// A row of `jobs.csv`.
#[derive(Serialize)]
pub(super) struct Job {
    pub(super) repeat: u32,
    pub(super) policy: &'static str,
    kind: &'static str,
    priority: i32,
    arrival_ms: f64,
    pub(super) run_ms: f64,
    pub(super) turnaround_ms: f64,
}

/// Which question comes when, and with what priority.
pub(super) struct Timetable(Vec<(usize, Duration, i32)>);

impl Timetable {
    /// Arrivals at random, whose run times add up to `load` times the span that they come in.
    pub(super) fn new(alone: &[Alone], jobs: usize, load: f64, random: &mut StdRng) -> Self {
        let picks = Vec::from_iter(Vec::from_iter(0..alone.len()).sample(random, jobs).copied());
        let work_ms: f64 = picks.iter().map(|&pick| alone[pick].run_ms).sum();
        let span = Duration::from_secs_f64(work_ms / load / 1000.0);
        let arrival =
            |pick| (pick, span.mul_f64(random.random()), random.random_bool(URGENT_SHARE).into());
        Self(picks.into_iter().map(arrival).collect())
    }
}

pub(super) struct Runner<'a> {
    data: &'a Path,
    global: &'a Global,
    forecaster: Arc<FixedForecaster>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(data: &'a Path, global: &'a Global) -> Self {
        Self { data, global, forecaster: Arc::default() }
    }

    fn start(&self, queue: Policy) -> Result<Session> {
        let registry = Registry {
            queue,
            forecaster: Some(self.forecaster.clone()),
            ..(self.global.registry)()
        };
        Session::in_folder(self.data, registry, self.global.topology(), self.global)
    }

    /// One at a time.
    fn run(&self, questions: &[Asked], step: &mut dyn FnMut()) -> Result<Vec<(Answer, Record)>> {
        let session = self.start(Policy::default())?;
        let run = |asked: &Asked| {
            step();
            let answer =
                ask_on_time(&session, [TimedQuestion::at_once(asked.question.clone())])?.remove(0);
            let record =
                self.forecaster.latest.lock().unwrap_or_else(PoisonError::into_inner).take();
            Ok((answer, record.ok_or_else(|| Error::internal("a job left no record"))?))
        };
        questions.iter().map(run).collect()
    }

    pub(super) fn learn(&mut self, questions: &[Asked], step: &mut dyn FnMut()) -> Result<()> {
        let mut by_kind = HashMap::<String, Vec<Record>>::new();
        for (_, record) in self.run(questions, step)? {
            by_kind.entry(record.profile.kind.clone()).or_default().push(record);
        }
        let models =
            by_kind.into_iter().map(|(kind, records)| (kind, TimeModel::trained_on(records)));
        self.forecaster =
            Arc::new(FixedForecaster { models: models.collect(), ..FixedForecaster::default() });
        Ok(())
    }

    pub(super) fn steps_alone(questions: usize) -> usize {
        questions * RUNS_ALONE
    }

    pub(super) fn time_alone(
        &self,
        questions: &[Asked],
        step: &mut dyn FnMut(),
    ) -> Result<Vec<Alone>> {
        let runs =
            (0..RUNS_ALONE).map(|_| self.run(questions, step)).collect::<Result<Vec<_>>>()?;
        let alone = |(place, asked): (usize, &Asked)| {
            let (answer, Record { profile, .. }) = &runs[0][place];
            let model = self.forecaster.models.get(&profile.kind);
            let estimate = |by| model?.estimate(by, profile).map(Forecast::ms);
            Alone {
                kind: asked.kind,
                mode: profile.mode.clone(),
                bytes: profile.bytes,
                run_ms: median(runs.iter().map(|run| run[place].0.stats.elapsed_ms)),
                size_ms: estimate(Estimator::Size),
                network_ms: estimate(Estimator::Network),
                predicted_ms: answer.stats.forecast.map(Forecast::ms),
                total: answer.total,
            }
        };
        Ok(questions.iter().enumerate().map(alone).collect())
    }

    pub(super) fn run_timetable(
        &self,
        (repeat, policy): (u32, Policy),
        Timetable(timetable): &Timetable,
        questions: &[Asked],
        alone: &[Alone],
    ) -> Result<Vec<Job>> {
        let arrival = |&(pick, after, priority): &(usize, Duration, i32)| TimedQuestion {
            after,
            question: questions[pick].question.clone(),
            priority,
        };
        let answers = ask_on_time(&self.start(policy)?, timetable.iter().map(arrival))?;
        let mut jobs = Vec::new();
        for (&(pick, after, priority), answer) in timetable.iter().zip(answers) {
            let Alone { kind, run_ms, total, .. } = alone[pick];
            if answer.total != total {
                return Err(Error::internal("an answer changed under load"));
            }
            let arrival_ms = after.as_micros() as f64 / 1000.0;
            let turnaround_ms = answer.stats.elapsed_ms;
            jobs.push(Job {
                repeat,
                policy: policy.name(),
                kind,
                priority,
                arrival_ms,
                run_ms,
                turnaround_ms,
            });
        }
        Ok(jobs)
    }
}

pub(super) fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    let at = |place: usize| values.get(place).copied().unwrap_or(f64::NAN);
    (at(values.len().saturating_sub(1) / 2) + at(values.len() / 2)) / 2.0
}
