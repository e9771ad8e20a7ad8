use crisol_messages::{Chunk, Result, Row, RowSet, Value, codec};
use serde::{Deserialize, Serialize};

use crate::Blobs;

/// Rows beyond this go to blobs, so that a partial fits in a message.
const INLINE_BYTES_MAX: usize = 512 << 10;
/// A merge holds one chunk of each run that overlaps the current row.
const CHUNK_BYTES: usize = 128 << 10;
const SENT_VALUE_BYTES: usize = 11;
/// How many of a row's first values stand for it as a chunk's floor.
const FLOOR_VALUES: usize = 3;

/// The first `limit` rows in order, or all of them, in bounded memory.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SortedRows {
    rows: RowSet,
    inline_bytes: usize,
}

fn weight_bytes(row: &Row) -> usize {
    row.iter().map(Value::weight_bytes).sum()
}

/// In a message, a value takes less than in memory.
fn sent_bytes(row: &Row) -> usize {
    weight_bytes(row) - row.len() * (size_of::<Value>() - SENT_VALUE_BYTES)
}

impl SortedRows {
    pub fn new(limit: Option<u64>) -> Self {
        Self { rows: RowSet { limit, ..RowSet::default() }, inline_bytes: 0 }
    }

    pub fn push(&mut self, row: Row, blobs: &dyn Blobs) -> Result<()> {
        self.inline_bytes += sent_bytes(&row);
        self.rows.inline.push(row);
        if self.inline_bytes > INLINE_BYTES_MAX {
            self.sort_and_cut();
            // Spill unless the cut made real room, or the next push would sort again.
            if self.inline_bytes > INLINE_BYTES_MAX / 2 {
                self.spill(blobs)?;
            }
        }
        Ok(())
    }

    pub fn fuse(&mut self, other: Self, blobs: &dyn Blobs) -> Result<()> {
        self.rows.chunks.extend(other.rows.chunks);
        other.rows.inline.into_iter().try_for_each(|row| self.push(row, blobs))
    }

    pub fn finish(mut self) -> RowSet {
        self.sort_and_cut();
        self.rows
    }

    fn sort_and_cut(&mut self) {
        // The stable sort is linear on rows that come in order, as a task's do.
        self.rows.inline.sort();
        if let Some(limit) = self.rows.limit {
            self.rows.inline.truncate(limit.try_into().unwrap_or(usize::MAX));
            self.inline_bytes = self.rows.inline.iter().map(sent_bytes).sum();
        }
    }

    fn spill(&mut self, blobs: &dyn Blobs) -> Result<()> {
        let mut rest = &self.rows.inline[..];
        while let Some(first) = rest.first() {
            let mut bytes = 0;
            let last = rest.iter().position(|row| {
                bytes += weight_bytes(row);
                bytes >= CHUNK_BYTES
            });
            let (chunk, after) = rest.split_at(last.map_or(rest.len(), |last| last + 1));
            // A prefix of a row sorts no later than the row.
            let floor = first.iter().take(FLOOR_VALUES).cloned().collect();
            self.rows.chunks.push(Chunk { floor, blob: blobs.put(&codec::encode(chunk)?)? });
            rest = after;
        }
        self.rows.inline.clear();
        self.inline_bytes = 0;
        Ok(())
    }
}
