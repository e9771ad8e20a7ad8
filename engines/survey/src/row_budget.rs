//! Spares later segments the work of listing rows that can no longer be among the first N.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use jiff::civil::Date;

use super::Table;

/// What one node's tasks have listed so far.
///
/// An entry says "this segment has so many hits up to this date". That is true of the snapshot
/// whether or not the task's partial arrives, and a task that runs twice has one entry, so
/// the answer never depends on what is known here.
pub(super) struct RowBudget {
    limit: u64,
    listed: Mutex<HashMap<u64, (Date, u64)>>,
}

impl RowBudget {
    pub(super) fn new(limit: Option<u64>) -> Self {
        Self { limit: limit.unwrap_or(u64::MAX), listed: Mutex::default() }
    }

    /// How many of a table's first hits may still be shown.
    pub(super) fn room(&self, table: &Table) -> u64 {
        let Table::Stored(segment) = table else { return self.limit };
        let first_date = segment.info().keys.date.as_ref().map_or(Date::MAX, |dates| dates.min);
        let listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = listed.values().filter(|(last_date, _)| *last_date < first_date);
        self.limit.saturating_sub(earlier.map(|(_, hits)| hits).sum())
    }

    pub(super) fn record(&self, table: &Table, hits: u64, last_date: Option<Date>) {
        if let (Table::Stored(segment), Some(last_date)) = (table, last_date) {
            let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
            listed.insert(segment.info().key(), (last_date, hits));
        }
    }
}
