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
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub const ADDED_AT: &str = "added_at";

/// Says that a segment's rows with the `added_at` of `started_at` were added at `ended_at`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CommitTime {
    pub(crate) started_at: Timestamp,
    pub(crate) ended_at: Option<Timestamp>,
}

impl CommitTime {
    pub(crate) fn added_at(self) -> Timestamp {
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
