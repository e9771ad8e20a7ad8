//! When rows count as added.
//!
//! A row is written with the instant at which its job started, long before anybody can see it. Who
//! asks for what is new since they last looked needs an instant that is not before the commit, and
//! only a clock that is read after the commit gives one. So a commit publishes its segments with an
//! open time, and then closes the time in a second manifest. An open time reads as the present, so a
//! crash between the two makes rows look new for longer, and never hides them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMicrosecondType as Micros;
use arrow_array::{Array, RecordBatch};
use arrow_schema::ArrowError;
use crisol_messages::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{KeyRange, Keys, Manifest, SegmentInfo};

pub const ADDED_AT: &str = "added_at";

/// Says that a segment's rows with the `added_at` of `started_at` were added at `ended_at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitTime {
    started_at: Timestamp,
    ended_at: Option<Timestamp>,
}

impl CommitTime {
    fn added_at(self) -> Timestamp {
        self.ended_at.unwrap_or_else(|| in_microseconds(Timestamp::now())).max(self.started_at)
    }

    /// Puts the right instants in a batch's `added_at`, if it has that column.
    pub(crate) fn apply(self, batch: RecordBatch) -> Result<RecordBatch, ArrowError> {
        let Ok(place) = batch.schema().index_of(ADDED_AT) else { return Ok(batch) };
        let Some(written) = batch.column(place).as_primitive_opt::<Micros>() else {
            return Ok(batch);
        };
        let started = self.started_at.as_microsecond();
        let added = self.added_at().as_microsecond();
        let instants = written.unary::<_, Micros>(|at| if at == started { added } else { at });
        let mut arrays = batch.columns().to_vec();
        arrays[place] = Arc::new(instants.with_data_type(written.data_type().clone()));
        RecordBatch::try_new(batch.schema(), arrays)
    }
}

/// As Parquet keeps an instant.
pub fn in_microseconds(at: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(at.as_microsecond()).unwrap_or(at)
}

impl Keys {
    /// No row's `added_at`, as it is read, lies outside it.
    pub fn added_range(&self) -> Option<KeyRange<Timestamp>> {
        let committed = KeyRange::of(self.commit.map(CommitTime::added_at));
        KeyRange::around(self.added_at.clone(), committed)
    }
}

impl Manifest {
    /// Says that the rows which a job wrote with `started_at` are added by this commit.
    pub fn add_rows_of(&mut self, started_at: Timestamp) {
        let started_at = in_microseconds(started_at);
        for keys in self.segments.iter_mut().map(|segment| &mut segment.keys) {
            // A segment with a time is an earlier commit's. To mark one that has no row of this
            // job changes none of its rows.
            let may_hold = |at: &KeyRange<Timestamp>| (at.min..=at.max).contains(&started_at);
            if keys.commit.is_none() && keys.added_at.as_ref().is_some_and(may_hold) {
                keys.commit = Some(CommitTime { started_at, ended_at: None });
            }
        }
    }

    /// The first instant after all that it has on record of when rows were added. It rests on no
    /// clock, so rows whose time is still open can count as added after it.
    pub fn after_all_added(&self) -> Timestamp {
        let instants = self.segments.iter().flat_map(|SegmentInfo { keys, .. }| {
            [keys.added_at.as_ref().map(|at| at.max), keys.commit.and_then(|it| it.ended_at)]
        });
        let last = instants.flatten().max().unwrap_or_default();
        last.checked_add(SignedDuration::from_micros(1)).unwrap_or(last)
    }

    /// For a manifest that has been published. `None` if it has no open time.
    pub(crate) fn with_times_closed(mut self) -> Option<Self> {
        let now = in_microseconds(Timestamp::now());
        let times = self.segments.iter_mut().filter_map(|segment| segment.keys.commit.as_mut());
        let mut has_changed = false;
        for time in times.filter(|time| time.ended_at.is_none()) {
            time.ended_at = Some(now);
            has_changed = true;
        }
        has_changed.then_some(self)
    }
}
