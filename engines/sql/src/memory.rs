//! How much memory a query may use, and holding it to that.

use std::fmt;
use std::sync::Arc;

use crisol_core::memory::{Machine, Reserved, machine};
use crisol_messages::schedule::CallerName;
use crisol_messages::{Error, ErrorCode, Result};
use datafusion::common::DataFusionError;
use datafusion::execution::memory_pool::{
    FairSpillPool, GreedyMemoryPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation,
};

const BUDGET_BYTES_MIN: u64 = 4_000_000;
const SPILL_BYTES_MAX: u64 = 32 << 30;
pub(crate) const MERGED_RUNS_MAX: usize = 16;

/// What all queries together may reserve. DataFusion does not count all that it allocates.
fn room() -> usize {
    (machine().free as usize + Reserved::by_all()) / 2
}

pub(crate) fn budget(asked: Option<u64>) -> Result<usize> {
    if asked.is_some_and(|bytes| bytes < BUDGET_BYTES_MIN) {
        return Err(Error::bad_request(format!(
            "--memory is below {} MB",
            BUDGET_BYTES_MIN / 1_000_000
        ))
        .hint("give more, with its unit, such as 512MB"));
    }
    Ok(asked.map_or(usize::MAX, |bytes| bytes as usize).min(room()).max(BUDGET_BYTES_MIN as usize))
}

/// What one query may spill on this node. It leaves half of the disk's room to everything else.
pub(crate) fn spill_bytes_max() -> u64 {
    let disk = rustix::fs::statvfs(std::env::temp_dir());
    disk.map_or(u64::MAX, |it| it.f_bavail.saturating_mul(it.f_frsize) / 2).min(SPILL_BYTES_MAX)
}

/// The last defence, against what no reservation covers.
pub(crate) fn check_machine() -> Result<()> {
    let Machine { total, free } = machine();
    if free < (total / 16).min(256 << 20) {
        return Err(Error::new(
            ErrorCode::TooLarge,
            "the query was stopped, as the machine was running out of memory",
        )
        .hint("narrow it, or give a lower --memory so that it spills sooner"));
    }
    Ok(())
}

/// One query's reservations on this node.
#[derive(Debug)]
pub(crate) struct Allowance {
    own: Box<dyn MemoryPool>,
    of_caller: Arc<Reserved>,
    room: usize,
    is_last_resort: bool,
}

impl Allowance {
    pub(crate) fn new(
        caller: &CallerName,
        budget: usize,
        is_tight: bool,
        is_last_resort: bool,
    ) -> Self {
        let room = room().max(BUDGET_BYTES_MIN as usize);
        let bytes = budget.min(room);
        // Shares keep one operator from starving another, and waste room where there is enough.
        Self {
            own: if is_tight {
                Box::new(FairSpillPool::new(bytes))
            } else {
                Box::new(GreedyMemoryPool::new(bytes))
            },
            of_caller: Reserved::of(caller),
            room,
            is_last_resort,
        }
    }
}

/// It cannot spill, and must not fail for want of what a sort holds: it is how the sort lets go.
/// [`MERGED_RUNS_MAX`] bounds it instead.
fn is_merge(reservation: &MemoryReservation) -> bool {
    let name = reservation.consumer().name();
    name.contains("Merge") && !name.contains("Join") && !reservation.consumer().can_spill()
}

impl fmt::Display for Allowance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.own, f)
    }
}

impl MemoryPool for Allowance {
    fn name(&self) -> &str {
        "allowance"
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.own.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.own.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        if !is_merge(reservation) {
            self.own.grow(reservation, bytes);
        }
        self.of_caller.add(bytes);
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        if !is_merge(reservation) {
            self.own.shrink(reservation, bytes);
        }
        self.of_caller.release(bytes);
    }

    fn try_grow(
        &self,
        reservation: &MemoryReservation,
        bytes: usize,
    ) -> Result<(), DataFusionError> {
        if !self.of_caller.may_add(bytes, self.room) {
            return Err(DataFusionError::ResourcesExhausted("the node's memory".to_owned()));
        }
        // With nothing to spill, it could not go on without its first batch.
        let is_first = reservation.size() == 0 && reservation.consumer().can_spill();
        if is_merge(reservation) || is_first && self.is_last_resort {
            self.grow(reservation, bytes);
            return Ok(());
        }
        self.own.try_grow(reservation, bytes)?;
        self.of_caller.add(bytes);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.own.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.own.memory_limit()
    }
}
