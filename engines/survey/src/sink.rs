//! Where a finder puts its hits.

use crisol_core::Stop;
use crisol_fusion::{Blobs, Counts, SortedRows, Tally};
use crisol_messages::{Period, Result, Row, Value};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::Table;
use super::answer_columns::{AnswerColumns, CountBy, KEY_COLUMNS};

/// Hits wait until there are this many bytes of them, so that stored columns are read in bulk.
const WAITING_BYTES_MAX: usize = 4 << 20;

/// What a task has found.
#[derive(Clone, Serialize, Deserialize)]
pub struct Findings {
    pub(super) tally: Tally,
    pub(super) hits: u64,
    pub(super) rows: SortedRows,
    pub(super) counts: Counts,
    /// The dates of the documents that no manifest speaks for, if there is a period.
    pub(super) date_runs: Vec<Period>,
}

/// Takes one table's hits and turns them into listed rows or counts.
pub struct Sink<'a> {
    table: &'a Table,
    output: &'a AnswerColumns,
    findings: &'a mut Findings,
    blobs: &'a dyn Blobs,
    pub stop: &'a Stop,
    /// How many hits can be shown. A table is in the answer's order, so they are its first ones.
    room: u64,
    taken: u64,
    last_date: Option<Date>,
    waiting: Vec<Hit>,
    waiting_bytes: usize,
}

struct Hit {
    row: u32,
    position: usize,
    own: Row,
    /// Hits that count under the same stored value wait as one, however long that value is.
    count: u64,
}

impl<'a> Sink<'a> {
    pub(super) fn new(
        table: &'a Table,
        output: &'a AnswerColumns,
        room: u64,
        findings: &'a mut Findings,
        blobs: &'a dyn Blobs,
        stop: &'a Stop,
    ) -> Self {
        let room = if output.by.is_some() { u64::MAX } else { room };
        let waiting = Vec::new();
        Self {
            table,
            output,
            findings,
            blobs,
            stop,
            room,
            taken: 0,
            last_date: None,
            waiting,
            waiting_bytes: 0,
        }
    }

    pub fn tally(&mut self) -> &mut Tally {
        &mut self.findings.tally
    }

    /// `position` orders the hits of one document. `own` is called only if its values are needed.
    pub fn hit(&mut self, row: usize, position: usize, own: impl FnOnce() -> Row) -> Result<()> {
        self.findings.hits += 1;
        if self.taken == self.room {
            return Ok(());
        }
        self.taken += 1;
        let needs_own = matches!(self.output.by, None | Some(CountBy::Own(_)));
        if let Some(last) = self.waiting.last_mut().filter(|it| !needs_own && it.row == row as u32)
        {
            last.count += 1;
            return Ok(());
        }
        let own = if needs_own { own() } else { Row::new() };
        self.waiting_bytes += size_of::<Hit>() + own.iter().map(Value::weight_bytes).sum::<usize>();
        self.waiting.push(Hit { row: row as u32, position, own, count: 1 });
        if self.waiting_bytes >= WAITING_BYTES_MAX { self.flush() } else { Ok(()) }
    }

    /// How many rows were listed, and the date of the last.
    pub(super) fn close(mut self) -> Result<(u64, Option<Date>)> {
        self.flush()?;
        Ok((self.taken, self.last_date))
    }

    fn flush(&mut self) -> Result<()> {
        let mut rows: Vec<u32> = self.waiting.iter().map(|hit| hit.row).collect();
        rows.dedup();
        let names: Vec<&str> = self.output.stored.iter().map(String::as_str).collect();
        let mut hits = std::mem::take(&mut self.waiting).into_iter().peekable();
        self.waiting_bytes = 0;
        for (&row, stored) in rows.iter().zip(self.table.rows(&names, &rows)?) {
            while let Some(hit) = hits.next_if(|hit| hit.row == row) {
                self.stop.check()?;
                self.emit(hit, &stored)?;
            }
        }
        Ok(())
    }

    fn emit(&mut self, hit: Hit, stored: &[Value]) -> Result<()> {
        if let Some(by) = self.output.by {
            return by
                .keys(&hit.own, stored)
                .into_iter()
                .try_for_each(|key| self.findings.counts.add(key, hit.count));
        }
        let (key, rest) = stored.split_at(KEY_COLUMNS.len());
        self.last_date = key[0].as_date();
        let mut row = Row::with_capacity(stored.len() + 1 + hit.own.len());
        row.extend_from_slice(key);
        row.push(hit.position.into());
        row.extend(hit.own);
        row.extend_from_slice(rest);
        self.findings.rows.push(row, self.blobs)
    }
}
