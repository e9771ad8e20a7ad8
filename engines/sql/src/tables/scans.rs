//! What every kind of scan is made of.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crisol_fusion::Tally;
use datafusion::physical_plan::ExecutionPlan;

pub(crate) type Node = Arc<dyn ExecutionPlan>;

/// What the scans of one query share on a node.
#[derive(Default)]
pub(crate) struct Scans {
    tally: Mutex<Tally>,
    /// A node is to keep what it reads in memory.
    pub(crate) keeps_hot: AtomicBool,
    /// Otherwise nothing uses a segment's statistics, and they are not read.
    pub(crate) has_filters: AtomicBool,
}

impl Scans {
    pub(crate) fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
