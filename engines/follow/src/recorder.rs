//! Turning the hits in one table into stored matches, without those that were recorded before.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap, HashSet};

use crisol_core::Stop;
use crisol_messages::{Column, ColumnType, Result, Value};
use crisol_store::{Dataset, KeyRange, SegmentInfo};
use crisol_survey::many::{Hit, HitSink};
use crisol_survey::{ColumnFilters, FilterUse, PageStarts, Table};
use fixedbitset::FixedBitSet;
use jiff::Timestamp;

use crate::matches::{self, Field, Match};
use crate::search::{MatchKind, Query, Run, Search, SearchId};

/// So many hits make a segment.
const HITS_MAX: usize = 40_000;
const ALERT_BATCH_ROWS: usize = 1024;
const ALERT_CONTEXT_CHARS: usize = 600;

/// A search that is being checked.
pub(crate) struct Due<'a> {
    pub(crate) id: SearchId,
    pub(crate) search: &'a Search,
    pub(crate) query: &'a Query,
    /// The rows that it has not seen.
    pub(crate) rows: &'a FixedBitSet,
}

pub(crate) struct Recorder<'a> {
    stored: &'a Dataset,
    table: &'a Table,
    columns: &'a [Column],
    due: Vec<Due<'a>>,
    run: (Run, Timestamp),
    /// Worked out when a search that has them first has a hit, with the rows that they keep.
    filters: HashMap<&'a [String], (ColumnFilters, FixedBitSet)>,
    hits: Vec<(usize, u32, Hit)>,
    segments: Vec<SegmentInfo>,
    counts: BTreeMap<SearchId, u64>,
}

/// A list's hits can also be filtered by their own columns, as in `screen`.
pub(crate) fn filters_of(query: &Query, stored: &[Column]) -> Result<ColumnFilters> {
    let own = Column::list(&[("name", ColumnType::Text), ("quality", ColumnType::Text)]);
    let own = if query.kind() == MatchKind::Names { &own[..] } else { &[] };
    ColumnFilters::new(&query.filters(), own, stored)
}

impl<'a> Recorder<'a> {
    pub(crate) fn new(
        stored: &'a Dataset,
        table: &'a Table,
        columns: &'a [Column],
        due: Vec<Due<'a>>,
        run: (Run, Timestamp),
    ) -> Self {
        let (filters, hits, segments, counts) = Default::default();
        Self { stored, table, columns, due, run, filters, hits, segments, counts }
    }

    /// The searches of one dataset are all of alerts, or all of documents.
    fn kind(&self) -> MatchKind {
        self.due.first().map_or(MatchKind::Documents, |due| due.search.kind)
    }

    /// False if the table is not of alerts.
    pub(crate) fn take_alerts(&mut self, stop: &Stop) -> Result<bool> {
        if self.kind() != MatchKind::Alerts {
            return Ok(false);
        }
        for search in 0..self.due.len() {
            let rows = Vec::from_iter(self.due[search].rows.ones().map(|row| row as u32));
            for batch in rows.chunks(ALERT_BATCH_ROWS) {
                stop.check()?;
                for (&row, text) in batch.iter().zip(self.table.rows(&["text"], batch)?) {
                    if self.wants(search, row as usize)? {
                        let text = text[0].as_text().unwrap_or_default();
                        let shown = format!("{text:.ALERT_CONTEXT_CHARS$}");
                        let context = vec![Value::Null, shown.into(), Value::Null];
                        self.take(
                            search,
                            row as usize,
                            Hit { context, place: None, found: Vec::new(), name: None },
                        )?;
                    }
                }
            }
        }
        Ok(true)
    }

    /// Gives the staged segments, and how many matches each search has in them.
    pub(crate) fn finish(mut self) -> Result<(Vec<SegmentInfo>, BTreeMap<SearchId, u64>)> {
        self.flush()?;
        Ok((self.segments, self.counts))
    }

    fn flush(&mut self) -> Result<()> {
        let hits = std::mem::take(&mut self.hits);
        let mut rows = Vec::from_iter(hits.iter().map(|(_, row, _)| *row));
        rows.sort_unstable();
        rows.dedup();
        let copied = self.kind().copied();
        let documents =
            self.table.rows(&Vec::from_iter(copied.iter().map(|it| it.name())), &rows)?;
        let pages = PageStarts::of(self.table)?;
        let mut matches = Vec::new();
        for (search, row, hit) in hits {
            let mut found = Match::blank();
            let document = &documents[rows.partition_point(|&other| other < row)];
            copied.iter().zip(document).for_each(|(field, value)| found[*field] = value.clone());
            found[Field::Page] =
                hit.place.and_then(|place| pages.page_at(row as usize, place)).into();
            self.fill(&mut found, &self.due[search], hit);
            matches.push(found);
        }
        self.keep_new(&mut matches)?;
        matches
            .iter()
            .for_each(|it| *self.counts.entry(it.number(Field::Search)).or_default() += 1);
        self.segments.extend(matches::stage(self.stored, matches)?);
        Ok(())
    }

    fn fill(&self, found: &mut Match, due: &Due, hit: Hit) {
        let mut hasher = blake3::Hasher::new();
        hasher.update(format!("{} {}", due.search.secret, found[Field::Id]).as_bytes());
        let key = hasher.finalize().as_bytes().first_chunk().copied().unwrap_or_default();
        hit.found.iter().for_each(|item| _ = hasher.update(b"\n").update(item.as_bytes()));
        found[Field::Search] = due.id.into();
        found[Field::Run] = self.run.0.into();
        found[Field::FoundAt] = self.run.1.into();
        found[Field::Key] = Value::Integer(i64::from_le_bytes(key));
        found[Field::MatchId] = hasher.finalize().to_hex()[..32].into();
        found[Field::Found] = hit.found.into();
        for (field, value) in
            [Field::Match, Field::Context, Field::Marks].into_iter().zip(hit.context)
        {
            found[field] = value;
        }
        if let Some((name, quality)) = hit.name {
            found[Field::Name] = name.into();
            found[Field::Quality] = quality.into();
        }
    }

    /// A document comes again when it is corrected. It is then news only for what had not matched before.
    fn keep_new(&self, matches: &mut Vec<Match>) -> Result<()> {
        let Some(ids) = KeyRange::of(matches.iter().map(|it| it[Field::Id].to_string())) else {
            return Ok(());
        };
        let keys = HashSet::<_>::from_iter(
            matches.iter().map(|it| [it.number(Field::Search), it.number(Field::Key)]),
        );
        let mut known: HashMap<[Value; 2], HashSet<String>> = HashMap::new();
        let identity = |found: &Match| [found[Field::Search].clone(), found[Field::Id].clone()];
        for segment in self.stored.segments() {
            if segment.keys.id.as_ref().is_some_and(|it| it.min <= ids.max && ids.min <= it.max) {
                let fields = [Field::Search, Field::Key];
                for earlier in
                    matches::read_where(self.stored, segment, fields, |key| keys.contains(&key))?
                {
                    let items = earlier[Field::Found].clone().into_items();
                    known.entry(identity(&earlier)).or_default().extend(items);
                }
            }
        }
        matches.retain_mut(|found| {
            found[Field::Corrected] = Value::Boolean(known.contains_key(&identity(found)));
            let is_new = |before: &HashSet<_>| {
                found[Field::Found].clone().into_items().iter().any(|item| !before.contains(item))
            };
            known.get(&identity(found)).is_none_or(is_new)
        });
        Ok(())
    }
}

impl HitSink for Recorder<'_> {
    fn wants(&mut self, search: usize, row: usize) -> Result<bool> {
        let Due { query, rows, .. } = self.due[search];
        if !rows[row] || query.filter.is_empty() {
            return Ok(rows[row]);
        }
        let (_, kept) = match self.filters.entry(&query.filter) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let filters = filters_of(query, self.columns)?;
                let mut kept = FixedBitSet::with_capacity(rows.len());
                kept.insert_range(..);
                filters.narrow(self.table, &mut kept, &mut FilterUse::default())?;
                new.insert((filters, kept))
            }
        };
        Ok(kept[row])
    }

    fn take(&mut self, search: usize, row: usize, hit: Hit) -> Result<()> {
        if let Some((name, quality)) = &hit.name
            && let Some((filters, _)) = self.filters.get(&self.due[search].query.filter[..])
            && !filters
                .keep_own(&[name.as_str().into(), (*quality).into()], &mut FilterUse::default())
        {
            return Ok(());
        }
        self.hits.push((search, row as u32, hit));
        if self.hits.len() >= HITS_MAX { self.flush() } else { Ok(()) }
    }
}
