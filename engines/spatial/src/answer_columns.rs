//! The columns of an answer, and which stored columns they are read from.

use crisol_messages::tables::PointColumns;
use crisol_messages::{Answer, Column, ColumnType, DatasetKind, Error, Result};
use crisol_store::{Manifest, columns};
use crisol_survey::{CountBy, find_column};

use crate::spec::{Goal, Spec};

/// A listed row starts with its sort key, which is its place's number, its distance and its order of
/// ingestion. The table's columns follow, and then any name of its place.
const PLACE_SLOT: usize = 0;
const DISTANCE_SLOT: usize = 1;
pub(crate) const FIRST_STORED_SLOT: usize = 3;

pub(crate) struct AnswerColumns {
    /// The columns to read of each hit.
    pub(crate) stored: Vec<String>,
    pub(crate) by: Option<CountBy>,
    /// With no rows.
    pub(crate) blank: Answer,
    pub(crate) limit: Option<u64>,
}

impl AnswerColumns {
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
