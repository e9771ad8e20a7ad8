//! From hits to an answer's rows or counts.

use std::collections::BTreeMap;

use crisol_fusion::{Blobs, Counts, SortedRows, Tally};
use crisol_messages::tables::PointColumns;
use crisol_messages::{Answer, Column, ColumnType, DatasetKind, Error, Result, Row, Value};
use crisol_store::{Manifest, Segment, columns};
use crisol_survey::{CountBy, find_column};
use serde::{Deserialize, Serialize};

use crate::job::{Goal, Hit, Job, Spec};

/// A listed row starts with its sort key, which is its place's number, its distance and its order of
/// ingestion. The table's columns follow, and then any name of its place.
const PLACE_SLOT: usize = 0;
const DISTANCE_SLOT: usize = 1;
const FIRST_STORED_SLOT: usize = 3;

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
}

pub(crate) struct Shape {
    /// The columns to read of each hit.
    stored: Vec<String>,
    by: Option<CountBy>,
    /// With no rows.
    blank: Answer,
    limit: Option<u64>,
}

impl Shape {
    pub(crate) fn new(spec: &Spec, manifest: &Manifest) -> Result<Self> {
        let point = manifest.table.as_ref().and_then(|table| table.point.as_ref());
        let point = point.ok_or_else(|| {
            Error::bad_request("this table has no columns for latitude and longitude")
                .hint("name them when you ingest it, with --lat and --lon")
        })?;
        refuse_if_swapped(manifest, point)?;
        let mut tags = Vec::new();
        tags.extend(spec.is_numbered.then(|| Column::new("query", ColumnType::Integer)));
        tags.extend(spec.is_named.then(|| Column::new("query_name", ColumnType::Text)));
        if let Some(by) = &spec.by {
            return Self::counting(by, tags, &manifest.columns, spec.limit);
        }
        let stored = Vec::from_iter(manifest.columns.iter().map(|column| column.name.clone()));
        let end = FIRST_STORED_SLOT + stored.len();
        let mut slots = Vec::from_iter([PLACE_SLOT, end].into_iter().take(tags.len()));
        slots.extend(FIRST_STORED_SLOT..end);
        let mut last = None;
        if !matches!(spec.goal, Goal::Box(_)) {
            last = Some(Column::new("distance_km", ColumnType::Float));
            slots.push(DISTANCE_SLOT);
        }
        let slot = |name| Some(FIRST_STORED_SLOT + stored.iter().position(|it| it == name)?);
        let point = slot(&point.lat).zip(slot(&point.lon));
        let columns = between(tags, &manifest.columns, last);
        let blank = Answer { kind: DatasetKind::Table, columns, slots, point, ..Answer::default() };
        Ok(Self { stored, by: None, blank, limit: spec.limit })
    }

    fn counting(
        name: &str,
        tags: Vec<Column>,
        table: &[Column],
        limit: Option<u64>,
    ) -> Result<Self> {
        let mut choices =
            Vec::from_iter(tags.iter().map(|tag| (tag.clone(), CountBy::Own(0), None)));
        choices.extend(table.iter().map(|it| (it.clone(), CountBy::Stored, Some(&it.name))));
        if let [date] = Vec::from_iter(table.iter().filter(|it| it.kind == ColumnType::Date))[..] {
            choices.push((
                Column::new("year", ColumnType::Integer),
                CountBy::Year,
                Some(&date.name),
            ));
            choices.push((
                Column::new("month", ColumnType::Text),
                CountBy::Month,
                Some(&date.name),
            ));
        }
        let known = Vec::from_iter(choices.iter().map(|(column, ..)| column.clone()));
        let (mut column, by, stored) = choices.swap_remove(find_column(&known, name, "--by")?);
        if column.kind == ColumnType::List {
            column.kind = ColumnType::Text;
        }
        let count = Some(Column::new("count", ColumnType::Integer));
        let columns = between(tags, stored.map(|_| column).as_slice(), count);
        let blank = Answer {
            kind: DatasetKind::Table,
            counted: true,
            ..Answer::table(columns, Vec::new())
        };
        Ok(Self { stored: stored.into_iter().cloned().collect(), by: Some(by), blank, limit })
    }

    pub(crate) fn counts_by(&self, column: &str) -> bool {
        self.by.is_some() && self.stored.iter().any(|name| name == column)
    }

    /// How many of the first hits the answer can depend on.
    pub(crate) fn rows_needed(&self) -> usize {
        self.limit.filter(|_| self.by.is_none()).map_or(usize::MAX, |limit| limit as usize)
    }

    pub(crate) fn add(
        &self,
        job: &Job,
        segment: &Segment,
        hits: &[Hit],
        findings: &mut Findings,
    ) -> Result<()> {
        if hits.is_empty() {
            return Ok(());
        }
        let values = self.read(segment, hits)?;
        let named = if job.spec.is_named { job.places()? } else { &[] };
        for hit in hits {
            let mut row = Row::with_capacity(FIRST_STORED_SLOT + self.stored.len() + 1);
            row.extend([
                u64::from(hit.place + 1).into(),
                hit.distance.km().into(),
                Value::Integer(hit.row.order),
            ]);
            values(hit, &mut row);
            if let Some(by) = self.by {
                let counts = findings.counts.entry(hit.place).or_default();
                let keys = by.keys(&[Value::Null], &row[FIRST_STORED_SLOT..]);
                keys.into_iter().try_for_each(|key| counts.add(key, 1))?;
            } else {
                row.extend(named.get(hit.place as usize).map(|place| place.name.clone().into()));
                findings.rows.push(row, job.context.blobs.as_ref())?;
            }
        }
        Ok(())
    }

    /// Gives what adds a hit's stored values to a row.
    fn read(&self, segment: &Segment, hits: &[Hit]) -> Result<impl Fn(&Hit, &mut Row) + use<>> {
        let names = Vec::from_iter(self.stored.iter().map(String::as_str));
        let mut picked = None;
        let batch = match segment.read_cached(&names)? {
            Some(whole) => whole,
            None => {
                let positions =
                    picked.insert(Vec::from_iter(hits.iter().map(|hit| hit.row.position)));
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

    pub(crate) fn answer(&self, job: &Job, hits: u64, mut whole: Findings) -> Result<Answer> {
        let Some(by) = self.by else {
            return Ok(Answer { total: hits, rows: whole.rows.finish(), ..self.blank.clone() });
        };
        let (mut rows, places) = (Vec::new(), job.places()?);
        for place in 0..places.len().max(usize::from(!job.spec.is_numbered)) {
            let mut counts = whole.counts.remove(&(place as u32)).unwrap_or_default();
            if self.stored.is_empty() {
                counts.add(Value::Null, 0)?;
            }
            let mut tags = Row::new();
            tags.extend(job.spec.is_numbered.then(|| (place + 1).into()));
            tags.extend(
                places.get(place).filter(|_| job.spec.is_named).map(|it| it.name.clone().into()),
            );
            let skipped = usize::from(self.stored.is_empty());
            rows.extend(by.rows(counts).iter().map(|count| [&tags, &count[skipped..]].concat()));
        }
        let mut answer = Answer { total: rows.len() as u64, ..self.blank.clone() };
        rows.truncate(self.limit.map_or(usize::MAX, |limit| limit as usize));
        answer.rows.inline = rows;
        Ok(answer)
    }
}

/// Where so many rows are possible only the other way round, the rest are in the wrong place too.
fn refuse_if_swapped(manifest: &Manifest, PointColumns { lat, lon }: &PointColumns) -> Result<()> {
    let keys = manifest.segments.iter().filter_map(|segment| segment.keys.points.as_ref());
    let points = keys.clone().map(|keys| keys.count).sum::<u64>();
    let swapped = keys.map(|keys| keys.swapped).sum::<u64>();
    if swapped >= 2 && points == 0 || swapped >= 10 && swapped * 2 > points {
        return Err(Error::bad_input(format!(
            "`{lat}` and `{lon}` are swapped: {swapped} rows have a point only the other way round"
        ))
        .hint(format!(
            "ingest again with --lat '{lon}' --lon '{lat}'; if only one file is swapped, correct \
             its header and --replace it"
        )));
    }
    Ok(())
}

/// A column of the table gives way to one of the question's own that has its name.
fn between(first: Vec<Column>, table: &[Column], last: Option<Column>) -> Vec<Column> {
    let own = Vec::from_iter(first.iter().chain(&last).map(|column| column.name.as_str()));
    let names = columns::distinct_names(table.iter().map(|it| it.name.clone()).collect(), &own);
    let table = names.into_iter().zip(table).map(|(name, column)| Column::new(name, column.kind));
    first.iter().cloned().chain(table).chain(last.clone()).collect()
}
