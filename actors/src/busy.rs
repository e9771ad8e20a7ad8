//! The jobs that a node's threads compute for. A job that has ended stays until its last task stops.

use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use crisol_messages::schedule::{CallerName, Urgency};
use crisol_messages::work::{Pin, RoundId};
use crisol_messages::{DatasetName, JobId, NodeId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BusyJob {
    pub job: JobId,
    pub coordinator: NodeId,
    pub engine: String,
    pub dataset: Option<DatasetName>,
    pub priority: i32,
    /// Since the epoch, by its coordinator's clock.
    pub asked: Duration,
    #[serde(default)]
    pub caller: CallerName,
}

/// Its job is listed until this is dropped.
pub(crate) struct BusyThread {
    job: BusyJob,
    since: Instant,
}

#[derive(Default)]
pub struct BusyJobs(Mutex<Vec<Weak<BusyThread>>>);

impl BusyJobs {
    pub(crate) fn enter(
        &self,
        round: RoundId,
        engine: &str,
        pin: Option<&Pin>,
        urgency: Urgency,
        caller: &CallerName,
    ) -> Arc<BusyThread> {
        let job = BusyJob {
            job: round.job,
            coordinator: round.coordinator,
            engine: engine.to_owned(),
            dataset: pin.map(|pin| pin.dataset.clone()),
            priority: urgency.priority,
            asked: urgency.asked,
            caller: caller.clone(),
        };
        let thread = Arc::new(BusyThread { job, since: Instant::now() });
        let mut threads = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        threads.retain(|thread| thread.strong_count() > 0);
        threads.push(Arc::downgrade(&thread));
        thread
    }

    /// One for each thread that has been at its call for so long.
    pub fn older_than(&self, age: Duration) -> Vec<BusyJob> {
        let threads = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let threads = threads.iter().filter_map(Weak::upgrade);
        threads.filter(|it| it.since.elapsed() >= age).map(|it| it.job.clone()).collect()
    }
}
