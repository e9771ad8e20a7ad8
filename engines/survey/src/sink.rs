//! Where a finder puts its hits.

use std::collections::BTreeMap;

use crisol_core::Stop;
use crisol_fusion::{Blobs, Counts, SortedRows, Tally};
use crisol_messages::{Error, Period, Result, Row, Value};
use serde::{Deserialize, Serialize};

use super::added_columns::AddedValues;
use super::answer_columns::{AnswerColumns, CountBy, KEY_COLUMNS};
use super::event_fields;
use super::facets::Facets;
use super::filters::{ColumnFilters, FilterUse};
use super::order::SORT_VALUES;
use super::unseen::Scanned;
use super::{Order, Table};

/// Hits wait until there are this many bytes of them, so that stored columns are read in bulk.
const WAITING_BYTES_MAX: usize = 4 << 20;

/// What a task has found.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Findings {
    pub(super) tally: Tally,
    /// By dataset, if any of its documents was in scope before the filters.
    pub(super) searched: BTreeMap<u8, u64>,
    pub(super) scanned: Scanned,
    pub(super) hits: u64,
    /// The hits that belong to earlier pages.
    pub(super) skipped: u64,
    pub(super) rows: SortedRows,
    pub(super) counts: Counts,
    pub(super) facets: Facets,
    pub(super) notes: Counts,
    pub(super) filter_use: FilterUse,
    /// The dates of the documents that no manifest speaks for, by dataset, if there is a period.
    pub(super) date_runs: BTreeMap<u8, Vec<Period>>,
}

impl Findings {
    pub(super) fn fuse(&mut self, other: Self, blobs: &dyn Blobs) -> Result<()> {
        self.tally.fuse(other.tally);
        other
            .searched
            .into_iter()
            .for_each(|(place, count)| *self.searched.entry(place).or_default() += count);
        self.scanned.fuse(other.scanned);
        self.hits += other.hits;
        self.skipped += other.skipped;
        other
            .date_runs
            .into_iter()
            .for_each(|(place, runs)| self.date_runs.entry(place).or_default().extend(runs));
        self.filter_use.fuse(other.filter_use);
        self.counts.fuse(other.counts)?;
        self.facets.fuse(other.facets)?;
        self.notes.fuse(other.notes)?;
        self.rows.fuse(other.rows, blobs)
    }
}

/// A hit for [`Sink::rank`]. A lower rank comes first.
pub struct Ranked<T> {
    pub rank: i64,
    pub row: usize,
    pub detail: T,
}

/// Takes one table's hits and turns them into listed rows or counts.
pub struct Sink<'a> {
    table: &'a Table,
    added: &'a AddedValues<'a>,
    output: &'a AnswerColumns,
    filters: &'a ColumnFilters,
    findings: &'a mut Findings,
    blobs: &'a dyn Blobs,
    pub stop: &'a Stop,
    /// How many hits can be shown.
    room: u64,
    taken: u64,
    last_place: Option<i64>,
    waiting: Vec<Hit>,
    waiting_bytes: usize,
}

struct Hit {
    rank: i64,
    row: u32,
    position: usize,
    own: Row,
    /// Hits that count under the same stored value wait as one, however long that value is.
    count: u64,
}

impl<'a> Sink<'a> {
    pub(super) fn new(
        (table, added): (&'a Table, &'a AddedValues<'a>),
        output: &'a AnswerColumns,
        filters: &'a ColumnFilters,
        room: u64,
        findings: &'a mut Findings,
        blobs: &'a dyn Blobs,
        stop: &'a Stop,
    ) -> Self {
        Self {
            table,
            added,
            output,
            filters,
            findings,
            blobs,
            stop,
            room: if output.by.is_some() { u64::MAX } else { room },
            taken: 0,
            last_place: None,
            waiting: Vec::new(),
            waiting_bytes: 0,
        }
    }

    pub fn tally(&mut self) -> &mut Tally {
        &mut self.findings.tally
    }

    /// Counts something for [`crate::Finder::conclude`].
    pub fn note(&mut self, key: Value, count: u64) -> Result<()> {
        self.findings.notes.add(key, count)
    }

    /// For a list in the table's own order, whose first hits are those shown. `position` orders the
    /// hits of one document. `own` is called only if its values are needed.
    pub fn hit(&mut self, row: usize, position: usize, own: impl Fn() -> Row) -> Result<()> {
        let added = self.added;
        let own = || added.complete(own(), row);
        if self.filters.has_own() && !self.filters.keep_own(&own(), &mut self.findings.filter_use) {
            return Ok(());
        }
        self.findings.hits += 1;
        if self.taken == self.room {
            return Ok(());
        }
        self.take(0, row, position, || Ok(own()))
    }

    /// For a list with an [`Order`]: takes all the table's hits at once, in ascending order of row.
    /// `own` is called only for those whose values are needed.
    pub fn rank<T>(
        &mut self,
        mut hits: Vec<Ranked<T>>,
        mut own: impl FnMut(&Ranked<T>) -> Result<Row>,
    ) -> Result<()> {
        let added = self.added;
        let mut own = |hit: &Ranked<T>| Ok::<_, Error>(added.complete(own(hit)?, hit.row));
        let order = self.output.order.as_ref().ok_or_else(|| Error::internal("no order"))?;
        if self.filters.has_own() {
            for hit in std::mem::take(&mut hits) {
                if self.filters.keep_own(&own(&hit)?, &mut self.findings.filter_use) {
                    hits.push(hit);
                }
            }
        }
        self.findings.hits += hits.len() as u64;
        if self.output.notes_ranks {
            hits.iter().try_for_each(|hit| self.note(Value::Integer(hit.rank), 1))?;
        }
        if self.output.has_facets {
            let rows = Vec::from_iter(hits.iter().map(|hit| hit.row as u32));
            self.findings.facets.count(
                self.table,
                &rows,
                added.has_dataset().then_some(added.dataset.1),
            )?;
        }
        if self.output.by.is_none() {
            self.keep_page(&mut hits, order)?;
        }
        for (position, hit) in hits.iter().enumerate() {
            self.stop.check()?;
            self.take(hit.rank, hit.row, position, || own(hit))?;
        }
        Ok(())
    }

    /// Keeps the hits that can be on the page.
    fn keep_page<T>(&mut self, hits: &mut Vec<Ranked<T>>, order: &Order) -> Result<()> {
        let dated_rows = self.table.dated_rows()?;
        let direction = if order.is_newest_first { -1 } else { 1 };
        hits.sort_by_key(|hit| (hit.rank, hit.row >= dated_rows, hit.row as isize * direction));
        let skipped = self.count_earlier(hits, order)?;
        self.findings.skipped += skipped as u64;
        hits.drain(..skipped);
        hits.truncate(self.room.try_into().unwrap_or(usize::MAX));
        hits.sort_by_key(|hit| hit.row);
        Ok(())
    }

    /// How many of some sorted hits come before the page. A binary search reads few of their keys.
    fn count_earlier<T>(&self, hits: &[Ranked<T>], order: &Order) -> Result<usize> {
        let Some(after) = &order.after else { return Ok(0) };
        let last = order.sort_values(
            after.rank,
            &after.date.into(),
            &after.id.as_str().into(),
            after.dataset,
        );
        let is_earlier = |hit: &Ranked<T>| -> Result<bool> {
            if hit.rank != after.rank {
                return Ok(hit.rank < after.rank);
            }
            let key = &self.table.rows(&KEY_COLUMNS, &[hit.row as u32])?[0];
            Ok(order.sort_values(hit.rank, &key[0], &key[1], self.added.dataset.0) <= last)
        };
        // Nearly every segment lies wholly on one side.
        let (mut low, mut high) = match (hits.first(), hits.last()) {
            (Some(first), _) if !is_earlier(first)? => (0, 0),
            (_, Some(last)) if is_earlier(last)? => (hits.len(), hits.len()),
            _ => (0, hits.len()),
        };
        while low < high {
            let middle = low.midpoint(high);
            if is_earlier(&hits[middle])? { low = middle + 1 } else { high = middle }
        }
        Ok(low)
    }

    fn take(
        &mut self,
        rank: i64,
        row: usize,
        position: usize,
        own: impl FnOnce() -> Result<Row>,
    ) -> Result<()> {
        self.taken += 1;
        let needs_own = matches!(self.output.by, None | Some(CountBy::Own(_)));
        if let Some(last) = self.waiting.last_mut().filter(|it| !needs_own && it.row == row as u32)
        {
            last.count += 1;
            return Ok(());
        }
        let own = if needs_own { own()? } else { Row::new() };
        self.waiting_bytes += size_of::<Hit>() + own.iter().map(Value::weight_bytes).sum::<usize>();
        self.waiting.push(Hit { rank, row: row as u32, position, own, count: 1 });
        if self.waiting_bytes >= WAITING_BYTES_MAX { self.flush() } else { Ok(()) }
    }

    /// How many rows were listed, and the [place](Order::place_of) of the last one's date.
    pub(super) fn close(mut self) -> Result<(u64, Option<i64>)> {
        self.flush()?;
        Ok((self.taken, self.last_place))
    }

    fn flush(&mut self) -> Result<()> {
        let mut rows: Vec<u32> = self.waiting.iter().map(|hit| hit.row).collect();
        rows.dedup();
        let names: Vec<&str> = self.output.stored.iter().map(String::as_str).collect();
        let mut hits = std::mem::take(&mut self.waiting).into_iter().peekable();
        self.waiting_bytes = 0;
        let stored = self.table.rows(&names, &rows)?;
        let is_field = |(_, name): &(_, &str)| self.output.fields.iter().any(|it| it.name == *name);
        let fields = names.iter().copied().enumerate().filter(is_field);
        event_fields::note(fields, &stored, &mut self.findings.tally);
        for (&row, stored) in rows.iter().zip(stored) {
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
        let order = self.output.order.as_ref();
        let place = order.unwrap_or(&Order::default()).place_of(key[0].as_date());
        self.last_place = self.last_place.max(Some(place));
        let mut row = Row::with_capacity(SORT_VALUES + stored.len() + 1 + hit.own.len());
        row.extend(
            order
                .into_iter()
                .flat_map(|it| it.sort_values(hit.rank, &key[0], &key[1], self.added.dataset.0)),
        );
        row.extend_from_slice(key);
        row.push(hit.position.into());
        row.extend(hit.own);
        row.extend_from_slice(rest);
        self.findings.rows.push(row, self.blobs)
    }
}
