//! The columns of an answer, and which stored columns they are read from.

use crisol_messages::json::GEOMETRY;
use crisol_messages::points::CONVERT;
use crisol_messages::tables::PointColumns;
use crisol_messages::{Answer, Column, ColumnType, DatasetKind, Error, Result};
use crisol_store::{Manifest, columns};
use crisol_survey::{CountBy, find_column};

use crate::spec::{Goal, Spec};

/// A listed row starts with its sort key, which is its place's number, its distance and its order of
/// ingestion. The table's columns follow, and then its place's tags.
const DISTANCE_SLOT: usize = 1;
pub(crate) const FIRST_STORED_SLOT: usize = 3;

pub(crate) struct AnswerColumns {
    /// The columns to read of each hit.
    pub(crate) stored: Vec<String>,
    pub(crate) by: Option<CountBy>,
    /// Each row is listed once, with how many places it answers.
    pub(crate) counts_places: bool,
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
        refuse_if_misread(manifest, point)?;
        let is_of_table = |name: &str| find_column(&manifest.columns, name, "").is_ok();
        let is_by_row = |by: &String| by.eq_ignore_ascii_case("row") && !is_of_table(by);
        let counts_places = !spec.naming.is_empty() && spec.by.as_ref().is_some_and(is_by_row);
        let mut tags = spec.naming.clone();
        for Column { name, kind } in &spec.carried {
            let is_own = is_of_table(name) || ["count", "distance_km", GEOMETRY].contains(&&**name);
            let name =
                if is_own { format!("{}_{name}", spec.naming[0].name) } else { name.clone() };
            tags.push(Column::new(name, *kind));
        }
        let names = columns::distinct_names(tags.iter().map(|it| it.name.clone()).collect(), &[]);
        tags.iter_mut().zip(names).for_each(|(tag, name)| tag.name = name);
        if let Some(by) = spec.by.as_ref().filter(|_| !counts_places) {
            return Self::counting(by, tags, &manifest.columns, spec);
        }
        let stored = Vec::from_iter(manifest.columns.iter().map(|column| column.name.clone()));
        let end = FIRST_STORED_SLOT + stored.len();
        let last = match spec.goal {
            _ if counts_places => {
                tags.clear();
                Some((Column::new("count", ColumnType::Integer), end))
            }
            Goal::Box(_) | Goal::Areas(..) => None,
            _ => Some((Column::new("distance_km", ColumnType::Float), DISTANCE_SLOT)),
        };
        let (last, last_slot) = last.unzip();
        let slots =
            (end..end + tags.len()).chain(FIRST_STORED_SLOT..end).chain(last_slot).collect();
        let slot = |name| Some(FIRST_STORED_SLOT + stored.iter().position(|it| it == name)?);
        let point = slot(&point.lat).zip(slot(&point.lon));
        let columns = between(tags, &manifest.columns, last);
        let blank = Answer { kind: DatasetKind::Table, columns, slots, point, ..Answer::default() };
        Ok(Self { stored, by: None, counts_places, blank, limit: spec.limit })
    }

    fn counting(name: &str, tags: Vec<Column>, table: &[Column], spec: &Spec) -> Result<Self> {
        let mut choices =
            Vec::from_iter(spec.naming.iter().map(|tag| (tag.clone(), CountBy::Own(0), None)));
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
        let mut columns = between(tags, stored.map(|_| column).as_slice(), count);
        let is_drawn = matches!(spec.goal, Goal::Areas(_, Some(_)));
        if is_drawn && stored.is_some() {
            return Err(Error::bad_request("a map of areas has one count for each")
                .hint("count --by area, and choose the rows with --where"));
        }
        columns.extend(is_drawn.then(|| Column::new(GEOMETRY, ColumnType::Object)));
        let blank = Answer {
            kind: DatasetKind::Table,
            counted: !is_drawn,
            ..Answer::table(columns, Vec::new())
        };
        let stored = stored.into_iter().cloned().collect();
        Ok(Self { stored, by: Some(by), counts_places: false, blank, limit: spec.limit })
    }

    pub(crate) fn counts_by(&self, column: &str) -> bool {
        self.by.is_some() && self.stored.iter().any(|name| name == column)
    }

    /// How many of the first hits the answer can depend on.
    pub(crate) fn rows_needed(&self) -> usize {
        let is_listed = self.by.is_none() && !self.counts_places;
        self.limit.filter(|_| is_listed).map_or(usize::MAX, |limit| limit as usize)
    }
}

/// Where so many rows are possible only the other way round, the rest are in the wrong place too.
fn refuse_if_misread(manifest: &Manifest, PointColumns { lat, lon }: &PointColumns) -> Result<()> {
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
    if points == 0 && manifest.rows() > 0 {
        return Err(Error::bad_input(format!(
            "no row has a point on Earth: `{lat}` and `{lon}` are empty, or are not degrees"
        ))
        .hint(format!("if they are metres of a projected system such as UTM, {CONVERT}")));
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
