//! From hits to an answer's rows or counts.

use std::collections::BTreeMap;

use crisol_fusion::{Blobs, Counts, SortedRows, Tally};
use crisol_messages::{Answer, Result, Row, Value};
use crisol_store::{Segment, columns};
use serde::{Deserialize, Serialize};

use crate::answer_columns::FIRST_STORED_SLOT;
use crate::hit::Hit;
use crate::index::RowId;
use crate::job::Job;
use crate::spec::Goal;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub(crate) tally: Tally,
    rows: SortedRows,
    /// For each place.
    counts: BTreeMap<u32, Counts>,
    pub(crate) by_row: RowCounts,
}

/// How many hits each row is, by its segment and its position there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct RowCounts(pub(crate) BTreeMap<(u32, u32), u64>);

impl RowCounts {
    pub(crate) fn add(&mut self, hits: &[Hit]) {
        hits.iter()
            .for_each(|hit| *self.0.entry((hit.segment, hit.row.position)).or_default() += 1);
    }
}

impl Findings {
    pub(crate) fn new(limit: Option<u64>) -> Self {
        let (tally, counts, by_row) = Default::default();
        Self { tally, rows: SortedRows::new(limit), counts, by_row }
    }

    pub(crate) fn fuse(&mut self, other: Self, blobs: &dyn Blobs) -> Result<()> {
        self.tally.fuse(other.tally);
        for (place, counts) in other.counts {
            self.counts.entry(place).or_default().fuse(counts)?;
        }
        for (row, count) in other.by_row.0 {
            *self.by_row.0.entry(row).or_default() += count;
        }
        self.rows.fuse(other.rows, blobs)
    }

    pub(crate) fn add(&mut self, job: &Job, segment: &Segment, hits: &[Hit]) -> Result<()> {
        if hits.is_empty() {
            return Ok(());
        }
        if job.columns.counts_places {
            self.by_row.add(hits);
            return Ok(());
        }
        if job.columns.stored.is_empty() {
            return hits.chunk_by(|a, b| a.place == b.place).try_for_each(|run| {
                self.counts.entry(run[0].place).or_default().add(Value::Null, run.len() as u64)
            });
        }
        let values = stored_values(&job.columns.stored, segment, hits.iter().map(|hit| hit.row))?;
        let places = if job.spec.naming.is_empty() { &[] } else { job.places()? };
        for hit in hits {
            let tags = places.get(hit.place as usize).map_or(&[][..], |place| &place.tags);
            let mut row =
                Row::with_capacity(FIRST_STORED_SLOT + job.columns.stored.len() + tags.len());
            row.extend([
                u64::from(hit.place + 1).into(),
                hit.distance.km().into(),
                Value::Integer(hit.row.order),
            ]);
            values(hit.row, &mut row);
            if let Some(by) = job.columns.by {
                let counts = self.counts.entry(hit.place).or_default();
                let keys = by.keys(&[Value::Null], &row[FIRST_STORED_SLOT..]);
                keys.into_iter().try_for_each(|key| counts.add(key, 1))?;
            } else {
                row.extend_from_slice(tags);
                self.rows.push(row, job.context.blobs.as_ref())?;
            }
        }
        Ok(())
    }

    pub(crate) fn answer(mut self, job: &Job, hits: u64) -> Result<Answer> {
        let Some(by) = job.columns.by else {
            return Ok(Answer {
                total: hits,
                rows: self.rows.finish(),
                ..job.columns.blank.clone()
            });
        };
        let (mut rows, places) = (Vec::new(), job.places()?);
        let geometries = match &job.spec.goal {
            Goal::Areas(_, Some(geometries)) => geometries.open(job.context.blobs.as_ref())?,
            _ => Row::new(),
        };
        for place in 0..places.len().max(usize::from(job.spec.naming.is_empty())) {
            let mut counts = self.counts.remove(&(place as u32)).unwrap_or_default();
            if job.columns.stored.is_empty() {
                counts.add(Value::Null, 0)?;
            }
            let tags = places.get(place).map_or(&[][..], |place| &place.tags);
            let geometry = geometries.get(place..=place).unwrap_or_default();
            let skipped = usize::from(job.columns.stored.is_empty());
            rows.extend(
                by.rows(counts).iter().map(|count| [tags, &count[skipped..], geometry].concat()),
            );
        }
        let mut answer = Answer { total: rows.len() as u64, ..job.columns.blank.clone() };
        rows.truncate(job.columns.limit.map_or(usize::MAX, |limit| limit as usize));
        answer.rows.inline = rows;
        Ok(answer)
    }
}

/// Gives what adds the stored values of one of some rows to an answer's row.
pub(crate) fn stored_values<I: Iterator<Item = RowId>>(
    stored: &[String],
    segment: &Segment,
    ids: I,
) -> Result<impl Fn(RowId, &mut Row) + use<I>> {
    let names = Vec::from_iter(stored.iter().map(String::as_str));
    let mut picked = None;
    let batch = match segment.read_cached(&names)? {
        Some(whole) => whole,
        None => {
            let positions = picked.insert(Vec::from_iter(ids.map(|id| id.position)));
            positions.sort_unstable();
            positions.dedup();
            segment.read(&names, Some(positions))?
        }
    };
    let arrays = names.iter().map(|name| columns::named(&batch, name).cloned());
    let arrays = arrays.collect::<Result<Vec<_>>>()?;
    Ok(move |id: RowId, row: &mut Row| {
        let among = |picked: &Vec<u32>| picked.partition_point(|other| *other < id.position);
        let index = picked.as_ref().map_or(id.position as usize, among);
        row.extend(arrays.iter().map(|array| columns::value(array, index)));
    })
}
