//! Predicting how long a job takes, from the jobs of its kind that have ended.

mod history;
mod learner;
mod model;
mod network;

use std::path::Path;

use crisol_core::learning::Forecaster;
use crisol_messages::schedule::{Forecast, Profile, Record};

use self::history::History;
pub use self::learner::Learner;
pub use self::model::TimeModel;

/// For a process that runs one job. It has no queue to order, so it learns only for `--explain`.
pub struct HistoryWriter(History);

impl HistoryWriter {
    pub fn new(data: &Path) -> Self {
        Self(History::new(data, "local"))
    }
}

impl Forecaster for HistoryWriter {
    fn forecast(&self, profile: &Profile) -> Option<Forecast> {
        let records = profile.only_explains.then(|| self.0.read(&profile.kind))?;
        TimeModel::trained_on(records).forecast(profile)
    }

    fn record(&self, record: Record) {
        // A question about files in place must store nothing.
        if !record.profile.reads_datasets {
            return;
        }
        // The answer stands even if the folder is read-only.
        let _ = self.0.append(&record);
    }
}

#[cfg(test)]
mod tests;
