//! The list of paths and sites that a dataset was ingested from.

use std::collections::BTreeMap;

use crisol_messages::{Column, ColumnType, Result, Row, Value};
use crisol_store::{Dataset, Manifest, lists};
use jiff::Timestamp;

const LIST: &str = "sources";

pub fn columns() -> Vec<Column> {
    Column::list(&[("source", ColumnType::Text), ("ingested_at", ColumnType::Instant)])
}

pub fn read(dataset: &Dataset) -> Result<Vec<Row>> {
    lists::read(dataset, LIST, &columns())
}

/// Stages the list with `sources` added or brought up to date, and names it in `manifest`.
pub fn record(
    dataset: &Dataset,
    manifest: &mut Manifest,
    sources: &[String],
    at: Timestamp,
) -> Result<()> {
    let known = read(dataset)?.into_iter();
    let new = sources.iter().map(|source| vec![source.as_str().into(), Value::Instant(at)]);
    let by_source: BTreeMap<Value, Row> =
        known.chain(new).map(|row| (row[0].clone(), row)).collect();
    lists::stage(dataset, manifest, LIST, &columns(), &Vec::from_iter(by_source.into_values()))
}
