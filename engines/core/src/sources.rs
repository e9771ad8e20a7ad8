//! The list of paths that a dataset was ingested from.

use std::collections::BTreeMap;

use crisol_messages::{Column, ColumnType, Result, Row, Value};
use crisol_store::{Dataset, Manifest, encode_parquet};
use jiff::Timestamp;

use crate::columns;

const LIST: &str = "sources";
const NAMES: [&str; 2] = ["source", "ingested_at"];

pub fn columns() -> Vec<Column> {
    Column::list(&[(NAMES[0], ColumnType::Text), (NAMES[1], ColumnType::Instant)])
}

pub fn read(dataset: &Dataset) -> Result<Vec<Row>> {
    dataset.read_list(LIST)?.map_or(Ok(Vec::new()), |batch| columns::rows(&batch, &NAMES, None))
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
    let rows: Vec<Row> = by_source.into_values().collect();

    let schema = columns::schema(&columns(), &NAMES);
    let parquet = encode_parquet(&schema, &[], [columns::batch(&schema, &columns(), &rows)])?;
    manifest.lists.insert(LIST.to_owned(), dataset.stage_list(&parquet)?);
    Ok(())
}
