//! Spares later segments the work of listing rows that can no longer be among the first N.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use super::{Order, Table};

/// What one node's tasks have listed so far.
///
/// An entry says "this segment has so many hits up to this date". That is true of the snapshot
/// whether or not the task's partial arrives, and a task that runs twice has one entry, so
/// the answer never depends on what is known here.
pub(super) struct RowBudget {
    limit: u64,
    order: Order,
    /// By segment, the [place](Order::place_of) of its last listed hit, and how many it listed.
    listed: Mutex<HashMap<u64, (i64, u64)>>,
}

impl RowBudget {
    pub(super) fn new(limit: Option<u64>, order: Order) -> Self {
        Self { limit: limit.unwrap_or(u64::MAX), order, listed: Mutex::default() }
    }

    /// How many of a table's first hits may still be shown.
    pub(super) fn room(&self, table: &Table) -> u64 {
        let (Table::Stored(segment), false) = (table, self.order.has_ranks) else {
            return self.limit;
        };
        let dates = segment.info().keys.date.iter().flat_map(|dates| [dates.min, dates.max]);
        let first = dates.map(|date| self.order.place_of(Some(date))).min().unwrap_or(i64::MAX);
        let listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = listed.values().filter(|(last, _)| *last < first);
        self.limit.saturating_sub(earlier.map(|(_, hits)| hits).sum())
    }

    pub(super) fn record(&self, table: &Table, hits: u64, last_place: Option<i64>) {
        if let (Table::Stored(segment), Some(last_place)) = (table, last_place) {
            let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
            listed.insert(segment.info().key(), (last_place, hits));
        }
    }
}
