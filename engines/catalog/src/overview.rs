//! `gazettes`, `datasets` and `describe`.

use std::collections::BTreeSet;

use crisol_core::Context;
use crisol_days::Coverage;
use crisol_gazettes::{ALL, DEFAULT, Gazette, Publisher, reporting_on};
use crisol_ingest::sources;
use crisol_messages::ColumnType::{Boolean, Date, Integer, Text};
use crisol_messages::work::Outcome;
use crisol_messages::{
    Answer, Column, DatasetKind, ErrorCode, Period, Result, Row, Section, Value, Warning,
};
use crisol_store::{Dataset, Intent, KeyRange, SegmentInfo};
use crisol_survey::unseen;

pub(crate) fn gazettes() -> Outcome {
    let columns = [
        ("name", Text),
        ("title", Text),
        ("publisher", Text),
        ("first_day", Date),
        ("can_be_crawled", Boolean),
    ];
    let row = |gazette: &&dyn Gazette| {
        let first_day = gazette.publisher().map(Publisher::first_day);
        let texts = [gazette.name(), gazette.title(), gazette.published_by()].map(Value::from);
        texts.into_iter().chain([first_day.into(), Value::Boolean(first_day.is_some())]).collect()
    };
    Answer::table(Column::list(&columns), ALL.iter().map(row).collect()).into()
}

/// Those that some of its documents fill.
fn reports(segments: &[SegmentInfo]) -> Value {
    let has = |gazette: &&&dyn Gazette| {
        segments.iter().any(|segment| match &segment.keys.gazettes[..] {
            [] => gazette.name() == DEFAULT.name(),
            names => {
                names.iter().filter_map(|it| reporting_on(it)).any(|it| it.name() == gazette.name())
            }
        })
    };
    let names = ALL.iter().filter(has).flat_map(|gazette| gazette.reports()).chain(&["faults"]);
    Vec::from_iter(BTreeSet::from_iter(names.map(|&name| name.to_owned()))).into()
}

pub(crate) fn datasets(context: &Context) -> Result<Outcome> {
    let (mut rows, mut warnings) = (Vec::new(), Vec::new());
    for name in context.store.names()?.into_iter().filter(|name| !name.is_of_searches()) {
        let mut row: Row = vec![name.as_str().into(), Value::Null, Value::Null, Value::Null];
        match context.store.pin(&name, Intent::Use) {
            Ok(dataset) => {
                row[1] = dataset.manifest().map(|manifest| manifest.kind.name()).into();
                row[2] = dataset.manifest().map(|manifest| manifest.rows()).into();
                row[3] = dataset.stored_bytes()?.into();
            }
            // Dropped since it was listed.
            Err(error) if error.code == ErrorCode::UnknownDataset => continue,
            Err(error) if matches!(error.code, ErrorCode::Unavailable | ErrorCode::Denied) => {
                return Err(error);
            }
            // The fault is this node's, and another can give the whole list.
            Err(error) if error.code == ErrorCode::Io && !context.store.is_local() => {
                return Err(error);
            }
            Err(error) => warnings.push(Warning::new("unreadable_dataset", error.to_string())),
        }
        rows.push(row);
    }
    let columns =
        Column::list(&[("name", Text), ("kind", Text), ("rows", Integer), ("bytes", Integer)]);
    let searched = rows.len() as u64;
    Ok(Outcome::Answer(Box::new(Answer { searched, warnings, ..Answer::table(columns, rows) })))
}

pub(crate) fn describe(context: &Context) -> Result<Outcome> {
    let (dataset, manifest) = (context.dataset()?, context.manifest()?);
    let row = |column: &Column| vec![column.name.as_str().into(), column.kind.name().into()];
    let rows = manifest.columns.iter().map(row).collect();
    let [from, to] = ends(manifest.dates().as_ref());
    let facts = [
        ("dataset", dataset.name().as_str().into()),
        ("kind", manifest.kind.name().into()),
        ("commit", dataset.commit().into()),
        ("row_count", manifest.rows().into()),
        ("from", from),
        ("to", to),
        ("bytes", dataset.stored_bytes()?.into()),
        ("folder", dataset.folder().map(|folder| folder.display().to_string()).into()),
    ];
    let name = manifest.gazette.as_deref().unwrap_or(DEFAULT.name());
    let gazette = (manifest.kind == DatasetKind::Documents).then(|| ("gazette", name.into()));
    let point = manifest.table.iter().flat_map(|table| &table.point);
    let point =
        point.flat_map(|it| [("lat", it.lat.as_str().into()), ("lon", it.lon.as_str().into())]);
    let units = manifest.table.iter().flat_map(|table| &table.units);
    let units = Vec::from_iter(units.map(|(column, unit)| format!("{column}: {unit}")));
    let units = (!units.is_empty()).then(|| ("units", units.into()));
    let is_documents = manifest.kind == DatasetKind::Documents;
    let coverage = is_documents.then(|| Coverage::read(dataset)).transpose()?;
    let crawled = coverage.as_ref().map(|it| ("crawled", Value::Boolean(it.span().is_some())));
    let missing = coverage.map(|coverage| missing(&coverage, &manifest.segments));
    Ok(Outcome::Answer(Box::new(Answer {
        searched: manifest.rows(),
        kind: manifest.kind,
        facts: facts
            .into_iter()
            .chain(gazette)
            .chain(is_documents.then(|| ("reports", reports(&manifest.segments))))
            .chain(crawled)
            .chain(point)
            .chain(units)
            .map(|(name, value)| (name.to_owned(), value))
            .collect(),
        sections: vec![segments(&manifest.segments), sources(dataset)?]
            .into_iter()
            .chain(missing)
            .collect(),
        ..Answer::table(Column::list(&[("name", Text), ("type", Text)]), rows)
    })))
}

fn ends<T: Copy + Into<Value>>(range: Option<&KeyRange<T>>) -> [Value; 2] {
    [range.map(|range| range.min).into(), range.map(|range| range.max).into()]
}

fn segments(segments: &[SegmentInfo]) -> Section {
    let row = |segment: &SegmentInfo| {
        let [from, to] = ends(segment.keys.date.as_ref());
        vec![from, to, segment.rows.into(), segment.bytes.into(), segment.file.as_str().into()]
    };
    let mut rows: Vec<Row> = segments.iter().map(row).collect();
    rows.sort();
    let columns =
        [("from", Date), ("to", Date), ("rows", Integer), ("bytes", Integer), ("file", Text)];
    Section { name: "segments".to_owned(), columns: Column::list(&columns), rows }
}

/// The days within its period that a dataset may lack. With no crawl to go by, only a gap of a whole
/// month shows.
fn missing(coverage: &Coverage, segments: &[SegmentInfo]) -> Section {
    let stored =
        unseen::date_runs(segments.iter().flat_map(|segment| unseen::runs_in(&segment.keys)));
    let mut gaps = coverage.gaps();
    if let Some((start, end)) = stored.first().zip(stored.last()) {
        let span = Period { first: start.first, last: end.last };
        let crawled = coverage.span();
        let empty =
            span.without(stored.iter().copied()).into_iter().flat_map(|gap| gap.without(crawled));
        gaps.extend(empty.map(|gap| (gap, "no_documents")));
    }
    gaps.sort_unstable_by_key(|(gap, _)| gap.first);
    let row = |(gap, why): (Period, &str)| vec![gap.first.into(), gap.last.into(), why.into()];
    let columns = Column::list(&[("from", Date), ("to", Date), ("why", Text)]);
    Section { name: "missing".to_owned(), columns, rows: gaps.into_iter().map(row).collect() }
}

fn sources(dataset: &Dataset) -> Result<Section> {
    let rows = sources::read(dataset)?;
    Ok(Section { name: "sources".to_owned(), columns: sources::columns(), rows })
}
