use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::ops::Deref;
use std::vec;

use crisol_messages::{Chunk, Result, Row, RowSet, codec};

use crate::Blobs;

/// Streams an answer's rows in order, fetching each chunk only when its turn comes.
pub struct RowReader<B> {
    blobs: B,
    /// Latest floor first, so that the next one to open is at the end.
    unopened: Vec<Chunk>,
    runs: Vec<vec::IntoIter<Row>>,
    /// The next row of each open run, with the run's index.
    heads: BinaryHeap<Reverse<(Row, usize)>>,
    rows_left: u64,
}

impl<B: Deref<Target: Blobs>> RowReader<B> {
    pub fn new(rows: RowSet, blobs: B) -> Self {
        let mut unopened = rows.chunks;
        unopened.sort_unstable_by(|a, b| b.cmp(a));
        let rows_left = rows.limit.unwrap_or(u64::MAX);
        let mut reader =
            Self { blobs, unopened, runs: vec![], heads: BinaryHeap::new(), rows_left };
        reader.open(rows.inline);
        reader
    }

    fn open(&mut self, rows: Vec<Row>) {
        let mut rows = rows.into_iter();
        self.heads.extend(rows.next().map(|first| Reverse((first, self.runs.len()))));
        self.runs.push(rows);
    }

    fn next_row(&mut self) -> Result<Option<Row>> {
        while let Some(chunk) = self
            .unopened
            .pop_if(|chunk| self.heads.peek().is_none_or(|Reverse((head, _))| chunk.floor < *head))
        {
            self.open(codec::decode(&self.blobs.get(chunk.blob)?)?);
        }
        let Some(mut head) = self.heads.peek_mut() else { return Ok(None) };
        let Reverse((row, run)) = &mut *head;
        // In place, a run whose rows come one after another costs one step of the heap for each.
        if let Some(next) = self.runs[*run].next() {
            return Ok(Some(std::mem::replace(row, next)));
        }
        self.runs[*run] = vec::IntoIter::default();
        Ok(Some(PeekMut::pop(head).0.0))
    }
}

impl<B: Deref<Target: Blobs>> Iterator for RowReader<B> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        self.rows_left = self.rows_left.checked_sub(1)?;
        self.next_row().transpose()
    }
}
