//! What is known of one kind of job, and which of the two estimators to believe.

use std::collections::VecDeque;
use std::time::Duration;

use crisol_messages::schedule::{Estimator, Forecast, Profile, Record};

use super::network::Network;

const RECORDS_MAX: usize = 1024;
pub(super) const TRAINING_RECORDS_MIN: usize = 32;
/// The estimators are compared on the latest jobs, none of which the network was trained on.
const CONTEST_JOBS: usize = 64;
const NEIGHBOURS: usize = 9;
/// What a job costs before it reads anything, as bytes.
const OVERHEAD_BYTES: f64 = 1e5;
const TIME_MAX_MS: f64 = 24.0 * 3600e3;

#[derive(Clone, Default)]
pub struct TimeModel {
    records: VecDeque<Record>,
    network: Option<Network>,
    /// For each job, how much closer the network came than the estimate by size.
    leads: VecDeque<f64>,
    since_training: usize,
}

impl TimeModel {
    /// The records go from the oldest to the latest.
    pub(super) fn untrained(records: Vec<Record>) -> Self {
        let mut model = Self::default();
        records.into_iter().for_each(|record| model.add(record));
        model
    }

    pub fn trained_on(records: Vec<Record>) -> Self {
        Self::untrained(records).trained()
    }

    /// With a new network, which is at once put to the test on the latest quarter of the records.
    pub(super) fn trained(mut self) -> Self {
        if self.records.len() < TRAINING_RECORDS_MIN {
            return self;
        }
        let held_out = (self.records.len() / 4).min(CONTEST_JOBS);
        let latest = self.records.split_off(self.records.len() - held_out);
        let trained = Network::train(self.records.make_contiguous());
        self.network = trained.inspect_err(|cause| tracing::warn!(%cause, "training failed")).ok();
        self.leads.clear();
        latest.into_iter().for_each(|record| self.add(record));
        Self { since_training: 0, ..self }
    }

    pub(super) fn is_due(&self) -> bool {
        self.records.len() >= TRAINING_RECORDS_MIN && self.since_training >= self.records.len() / 4
    }

    pub(super) fn add(&mut self, mut record: Record) {
        record.run_ms = record.run_ms.clamp(0.001, TIME_MAX_MS);
        let miss = |by| Some((self.estimate(by, &record.profile)?.ms() / record.run_ms).ln().abs());
        if let Some(network) = miss(Estimator::Network)
            && let Some(size) = miss(Estimator::Size)
        {
            keep_latest(&mut self.leads, size - network, CONTEST_JOBS);
        }
        keep_latest(&mut self.records, record, RECORDS_MAX);
        self.since_training += 1;
    }

    /// `None` if no job has yet run in that mode.
    pub fn forecast(&self, profile: &Profile) -> Option<Forecast> {
        let network_leads = self.leads.iter().sum::<f64>() > 0.0;
        let by_network = network_leads.then(|| self.estimate(Estimator::Network, profile));
        by_network.flatten().or_else(|| self.estimate(Estimator::Size, profile))
    }

    pub fn estimate(&self, by: Estimator, profile: &Profile) -> Option<Forecast> {
        let ms = match by {
            Estimator::Size => self.by_size(profile)?,
            Estimator::Network => self.network.as_ref()?.predict_ms(profile)?,
        };
        let time = Duration::try_from_secs_f64(ms.clamp(0.001, TIME_MAX_MS) / 1000.0).ok()?;
        Some(Forecast { time, by })
    }

    /// At the median speed of the jobs of its mode that were nearest in size, the latest first.
    fn by_size(&self, profile: &Profile) -> Option<f64> {
        let size = |of: &Profile| (of.bytes as f64 + OVERHEAD_BYTES) / of.cores.max(1) as f64;
        let alike = self.records.iter().rev().filter(|record| record.profile.mode == profile.mode);
        let scaled = |record: &Record| {
            let ratio = size(profile) / size(&record.profile);
            (ratio.max(1.0 / ratio), record.run_ms * ratio)
        };
        let mut nearest = Vec::from_iter(alike.map(scaled));
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        nearest.truncate(NEIGHBOURS);
        nearest.sort_by(|a, b| a.1.total_cmp(&b.1));
        nearest.get(nearest.len() / 2).map(|&(_, ms)| ms)
    }
}

fn keep_latest<T>(queue: &mut VecDeque<T>, latest: T, count: usize) {
    queue.push_back(latest);
    queue.drain(..queue.len().saturating_sub(count));
}
