//! Events that an ingest meets twice. The fullest copy is kept, and of equals the first.

use std::collections::HashMap;

use arrow_array::{Array, RecordBatch};
use crisol_messages::{Result, Row, Value};
use crisol_store::{Segment, columns};

use crate::copies::{self, Fullness};
use crate::segments;

/// In order, with each id once.
pub(crate) fn distinct(batch: &RecordBatch) -> Result<RecordBatch> {
    let ids = segments::ids(batch)?;
    let mut rows = Vec::from_iter(0..ids.len());
    rows.sort_by_key(|&row| ids[row]);
    let twins = || rows.chunk_by(|&a, &b| ids[a] == ids[b]);
    let repeated = twins().filter(|twins| twins.len() > 1).flatten().copied();
    let mut fullness = Fullness::of(batch, repeated)?.into_iter();
    let best = |twins: &[usize]| match twins {
        [only] => Some(*only as u32),
        _ => {
            let ranked = twins.iter().zip(fullness.by_ref());
            ranked.min_by(|(_, a), (_, b)| b.cmp(a)).map(|(&row, _)| row as u32)
        }
    };
    segments::take(batch, twins().filter_map(best).collect())
}

/// An event that two segments or batches both have.
pub(crate) struct Pair {
    pub(crate) own_row: usize,
    pub(crate) own: Fullness,
    pub(crate) rival_row: u32,
    pub(crate) rival: Fullness,
}

/// `ids` are in order. `own` gives the fullness of some of their rows.
pub(crate) fn shared(
    ids: &[&str],
    own: impl FnOnce(&[u32]) -> Result<Vec<Fullness>>,
    rival: &Segment,
) -> Result<Vec<Pair>> {
    let (own_rows, rival_rows) = segments::shared_rows(ids, rival)?;
    if own_rows.is_empty() {
        return Ok(Vec::new());
    }
    let own = own_rows.iter().zip(own(&own_rows)?);
    let rival = rival_rows.iter().zip(stored_fullness(rival, &rival_rows)?);
    let pair = |((&own_row, own), (&rival_row, rival)): ((&u32, _), (&u32, _))| Pair {
        own_row: own_row as usize,
        own,
        rival_row,
        rival,
    };
    Ok(own.zip(rival).map(pair).collect())
}

pub(crate) fn stored_fullness(segment: &Segment, rows: &[u32]) -> Result<Vec<Fullness>> {
    Fullness::of(&segment.read(&copies::columns(), Some(rows))?, 0..rows.len())
}

/// Stored events whose level was written as `4.0` can have it as the field `LevelDisplayName`. With
/// no record id, that field is part of their id, so only their content shows that they have come again.
pub(crate) struct Unnumbered(HashMap<Row, usize>);

const CONTENT: [&str; 3] = ["time", "event_level", "text"];

impl Unnumbered {
    /// Those of a batch that have a level and no record id.
    pub(crate) fn of(batch: &RecordBatch) -> Result<Self> {
        let mut counts = HashMap::new();
        for content in columns::rows(batch, &CONTENT, Some(&unnumbered(batch, true)?))? {
            *counts.entry(content).or_default() += 1;
        }
        Ok(Self(counts))
    }

    /// The rows of a segment that are these events with their level misread. Each stands for one.
    pub(crate) fn misread_in(&mut self, segment: &Segment) -> Result<Vec<u32>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let mut rows = unnumbered(&segment.read(&["record_id", "event_level"], None)?, false)?;
        if rows.is_empty() {
            return Ok(rows);
        }
        let contents = columns::rows(&segment.read(&CONTENT, Some(&rows))?, &CONTENT, None)?;
        let mut contents = contents.into_iter().map(|content| with_level(&content));
        rows.retain(|_| match contents.next().flatten().and_then(|it| self.0.get_mut(&it)) {
            Some(count @ 1..) => {
                *count -= 1;
                true
            }
            _ => false,
        });
        Ok(rows)
    }
}

fn unnumbered(batch: &RecordBatch, has_level: bool) -> Result<Vec<u32>> {
    let record_ids = columns::named(batch, "record_id")?;
    let levels = columns::named(batch, "event_level")?;
    let is_such = |&row: &usize| record_ids.is_null(row) && levels.is_valid(row) == has_level;
    Ok((0..batch.num_rows()).filter(is_such).map(|row| row as u32).collect())
}

fn with_level(content: &[Value]) -> Option<Row> {
    let [time, _, Value::Text(text)] = content else {
        return None;
    };
    let (before, from_level) = text.split_once("\nLevelDisplayName: ")?;
    let (level, after) = from_level.split_at(from_level.find('\n').unwrap_or(from_level.len()));
    let level = level.strip_suffix(".0")?.parse().ok()?;
    Some(vec![time.clone(), Value::Integer(level), [before, after].concat().into()])
}
