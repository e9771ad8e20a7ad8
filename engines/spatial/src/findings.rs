//! From hits to an answer's rows or counts.

use std::collections::BTreeMap;

use crisol_fusion::{Blobs, Counts, SortedRows, Tally};
use crisol_messages::{Answer, Result, Row, Value};
use crisol_store::{Segment, columns};
use serde::{Deserialize, Serialize};

use crate::answer_columns::FIRST_STORED_SLOT;
use crate::job::{Hit, Job};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub(crate) tally: Tally,
    rows: SortedRows,
    /// For each place.
    counts: BTreeMap<u32, Counts>,
}

impl Findings {
    pub(crate) fn new(limit: Option<u64>) -> Self {
        Self { tally: Tally::default(), rows: SortedRows::new(limit), counts: BTreeMap::new() }
    }

    pub(crate) fn fuse(&mut self, other: Self, blobs: &dyn Blobs) -> Result<()> {
        self.tally.fuse(other.tally);
        for (place, counts) in other.counts {
            self.counts.entry(place).or_default().fuse(counts)?;
        }
        self.rows.fuse(other.rows, blobs)
    }

    pub(crate) fn add(&mut self, job: &Job, segment: &Segment, hits: &[Hit]) -> Result<()> {
        if hits.is_empty() {
            return Ok(());
        }
        let values = read(&job.columns.stored, segment, hits)?;
        let named = if job.spec.is_named { job.places()? } else { &[] };
        for hit in hits {
            let mut row = Row::with_capacity(FIRST_STORED_SLOT + job.columns.stored.len() + 1);
            row.extend([
                u64::from(hit.place + 1).into(),
                hit.distance.km().into(),
                Value::Integer(hit.row.order),
            ]);
            values(hit, &mut row);
            if let Some(by) = job.columns.by {
                let counts = self.counts.entry(hit.place).or_default();
                let keys = by.keys(&[Value::Null], &row[FIRST_STORED_SLOT..]);
                keys.into_iter().try_for_each(|key| counts.add(key, 1))?;
            } else {
                row.extend(named.get(hit.place as usize).map(|place| place.name.clone().into()));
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
        for place in 0..places.len().max(usize::from(!job.spec.is_numbered)) {
            let mut counts = self.counts.remove(&(place as u32)).unwrap_or_default();
            if job.columns.stored.is_empty() {
                counts.add(Value::Null, 0)?;
            }
            let mut tags = Row::new();
            tags.extend(job.spec.is_numbered.then(|| (place + 1).into()));
            tags.extend(
                places.get(place).filter(|_| job.spec.is_named).map(|it| it.name.clone().into()),
            );
            let skipped = usize::from(job.columns.stored.is_empty());
            rows.extend(by.rows(counts).iter().map(|count| [&tags, &count[skipped..]].concat()));
        }
        let mut answer = Answer { total: rows.len() as u64, ..job.columns.blank.clone() };
        rows.truncate(job.columns.limit.map_or(usize::MAX, |limit| limit as usize));
        answer.rows.inline = rows;
        Ok(answer)
    }
}

/// Gives what adds a hit's stored values to a row.
fn read(
    stored: &[String],
    segment: &Segment,
    hits: &[Hit],
) -> Result<impl Fn(&Hit, &mut Row) + use<>> {
    let names = Vec::from_iter(stored.iter().map(String::as_str));
    let mut picked = None;
    let batch = match segment.read_cached(&names)? {
        Some(whole) => whole,
        None => {
            let positions = picked.insert(Vec::from_iter(hits.iter().map(|hit| hit.row.position)));
            positions.sort_unstable();
            positions.dedup();
            segment.read(&names, Some(positions))?
        }
    };
    let arrays = names.iter().map(|name| columns::named(&batch, name).cloned());
    let arrays = arrays.collect::<Result<Vec<_>>>()?;
    Ok(move |&Hit { row: id, .. }: &Hit, row: &mut Row| {
        let among = |picked: &Vec<u32>| picked.partition_point(|other| *other < id.position);
        let index = picked.as_ref().map_or(id.position as usize, among);
        row.extend(arrays.iter().map(|array| columns::value(array, index)));
    })
}
