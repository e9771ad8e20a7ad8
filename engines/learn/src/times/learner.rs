//! A node's forecaster, which writes and trains on a thread of its own.

use std::collections::HashMap;
use std::path::Path;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use crisol_core::learning::Forecaster;
use crisol_messages::schedule::{Forecast, Profile, Record};

use super::{History, TimeModel};

/// More are dropped, rather than hold up the coordinator.
const WAITING_RECORDS_MAX: usize = 8192;
/// A kind rests this many times as long as its training took, which bounds its share of a core.
const REST: u32 = 50;

/// By kind.
#[derive(Default)]
struct TimeModels(Mutex<HashMap<String, TimeModel>>);

impl TimeModels {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, TimeModel>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Learner {
    models: Arc<TimeModels>,
    records: SyncSender<Record>,
}

impl Learner {
    /// Goes on from the history that these kinds of job have in the data folder.
    pub fn start<'a>(data: &Path, kinds: impl Iterator<Item = &'a str>) -> Self {
        let (history, models) = (History::new(data, "node"), Arc::new(TimeModels::default()));
        let read = |kind: &str| (kind.to_owned(), TimeModel::untrained(history.read(kind)));
        models.lock().extend(kinds.map(read));
        let (records, arrivals) = sync_channel(WAITING_RECORDS_MAX);
        let training =
            TrainingThread { history, models: models.clone(), rested_at: HashMap::new() };
        thread::spawn(move || training.run(&arrivals));
        Self { models, records }
    }
}

impl Forecaster for Learner {
    fn forecast(&self, profile: &Profile) -> Option<Forecast> {
        self.models.lock().get(&profile.kind)?.forecast(profile)
    }

    fn record(&self, record: Record) {
        let _ = self.records.try_send(record);
    }
}

/// Nothing else changes the models, so it can train on a copy.
struct TrainingThread {
    history: History,
    models: Arc<TimeModels>,
    rested_at: HashMap<String, Instant>,
}

impl TrainingThread {
    fn run(mut self, arrivals: &Receiver<Record>) {
        let kinds = Vec::from_iter(self.models.lock().keys().cloned());
        kinds.into_iter().for_each(|kind| self.train_if_due(kind));
        let mut could_write = true;
        for record in arrivals {
            let written = self.history.append(&record);
            if let (Err(cause), true) = (&written, could_write) {
                tracing::warn!(%cause, "the history of jobs cannot be written");
            }
            could_write = written.is_ok();
            let kind = record.profile.kind.clone();
            self.models.lock().entry(kind.clone()).or_default().add(record);
            self.train_if_due(kind);
        }
    }

    fn train_if_due(&mut self, kind: String) {
        let started = Instant::now();
        if self.rested_at.get(&kind).is_some_and(|&rested| started < rested) {
            return;
        }
        let due = self.models.lock().get(&kind).filter(|it| it.is_due()).cloned();
        if let Some(trained) = due.map(TimeModel::trained) {
            self.models.lock().insert(kind.clone(), trained);
            tracing::debug!(kind, elapsed_ms = started.elapsed().as_millis(), "network is trained");
            self.rested_at.insert(kind, Instant::now() + started.elapsed() * REST);
        }
    }
}
