//! `--by row`: every row of the table, with how many places it answers.

use crisol_core::{Analysis, Stop};
use crisol_fusion::{Parcel, SortedRows, Tally};
use crisol_messages::points::is_on_earth;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{Answer, Result, Value};

use crate::findings::{RowCounts, stored_values};
use crate::index::rows_of;
use crate::job::{Job, Stage};

pub(crate) fn plan(job: &Job, counts: RowCounts, earlier: Tally) -> Result<Plan> {
    let mut by_segment = vec![vec![Vec::new()]; job.patches.len()];
    for ((segment, position), count) in counts.0 {
        by_segment[segment as usize][0].push((position, count));
    }
    job.plan(Stage::Totals { earlier }, &by_segment, 1, |segment, counts, blobs| {
        Ok((segment, Parcel::of(&counts, blobs)?))
    })
}

pub(crate) struct TotalsRound {
    pub(crate) job: Job,
    pub(crate) earlier: Tally,
}

impl Analysis for TotalsRound {
    type Work = (u32, Parcel);
    /// The tally's `searched` counts the rows.
    type Partial = (SortedRows, Tally);

    fn scan(&self, (number, counts): Self::Work, stop: &Stop) -> Result<Self::Partial> {
        let (blobs, segment) = (self.job.context.blobs.as_ref(), self.job.open(number)?);
        let counts = counts.open::<Vec<Vec<(u32, u64)>>>(blobs)?.concat();
        let passes = self.job.row_filter(&segment)?;
        let placed = rows_of(&segment)?.filter(|(at, row)| is_on_earth(*at) && passes(*row));
        let ids = Vec::from_iter(placed.map(|(_, row)| row));
        let values = stored_values(&self.job.columns.stored, &segment, ids.iter().copied())?;
        let (mut rows, mut tally) = self.empty();
        for &id in &ids {
            stop.check()?;
            let found = counts.binary_search_by_key(&id.position, |(position, _)| *position);
            let count = found.map_or(0, |place| counts[place].1 as i64);
            let mut row = vec![Value::Integer(-count), Value::Null, Value::Integer(id.order)];
            values(id, &mut row);
            row.push(Value::Integer(count));
            rows.push(row, blobs)?;
        }
        tally.searched = ids.len() as u64;
        tally.warnings.extend(segment.take_warnings());
        Ok((rows, tally))
    }

    fn empty(&self) -> Self::Partial {
        (SortedRows::new(self.job.spec.limit), Tally::default())
    }

    fn fuse(&self, left: &mut Self::Partial, (rows, tally): Self::Partial) -> Result<()> {
        left.1.fuse(tally);
        left.0.fuse(rows, self.job.context.blobs.as_ref())
    }

    fn finish(&self, (rows, mut tally): Self::Partial) -> Result<Outcome> {
        let answer =
            Answer { total: tally.searched, rows: rows.finish(), ..self.job.columns.blank.clone() };
        tally.fuse(self.earlier.clone());
        self.job.conclude(tally, answer)
    }
}
