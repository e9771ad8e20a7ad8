//! Writing a table's segments.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Decimal128Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{Array, ArrayRef, Int64Array, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema};
use crisol_core::Context;
use crisol_messages::{ColumnType, DatasetKind, Error, Result};
use crisol_store::columns::ROW;
use crisol_store::{ColumnFacts, Contents, KeyRange, Keys, SegmentInfo, columns, encode_table};
use serde::{Deserialize, Serialize};

use crate::cells::PERCENT;
use crate::model::cluster_at;
use crate::schema::TableSchema;
use crate::tiles::{self, Arranged, Rank};

const VERSION: u32 = 1;
const PAGE_ROWS: usize = 32 << 10;
/// The answer to a question about points is a few rows, which are read whole.
const POINT_PAGE_ROWS: usize = 2 << 10;
/// Neighbours are alike, so a filter skips pages within a row group too.
const CLUSTER_PAGE_ROWS: usize = 8 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Staged {
    pub(crate) info: SegmentInfo,
    /// For each column of its schema.
    pub(crate) facts: Vec<ColumnFacts>,
    /// Only a draft has them: see [`tiles`].
    pub(crate) milestones: Vec<Rank>,
}

/// `None` if the batch has no row.
pub(crate) fn stage(
    context: &Context,
    schema: &TableSchema,
    arranged: Arranged,
    is_draft: bool,
) -> Result<Option<Staged>> {
    let milestones = if is_draft { arranged.milestones() } else { Vec::new() };
    let Arranged { mut batch, ranks } = arranged;
    let rows = batch.num_rows() as u64;
    if rows == 0 {
        return Ok(None);
    }
    let facts = Vec::from_iter(batch.columns()[..schema.columns.len()].iter().map(facts));
    let mut source_bytes = rows * facts.iter().map(|facts| facts.width_bytes).sum::<u64>();
    let mut keys = Keys { row: range(columns::named(&batch, ROW)?), ..Keys::default() };
    if milestones.is_empty() && schema.has_curve() {
        keys.points = schema.point.as_ref().map(|point| tiles::keys(&batch, point)).transpose()?;
        source_bytes = source_bytes.max(rows * tiles::ROW_WEIGHT_BYTES);
        if let Some(name) = &schema.cluster {
            batch = with_clusters(&batch, name, &ranks)?;
        }
    }
    let parquet = encode(schema, batch)?;
    let indexes = context.registry.indexes(DatasetKind::Table);
    let contents = Contents { rows, source_bytes, reader: VERSION, keys };
    let info = context.dataset()?.stage_segment(parquet, contents, indexes)?;
    Ok(Some(Staged { info, facts, milestones }))
}

pub(crate) fn encode(schema: &TableSchema, batch: RecordBatch) -> Result<Vec<u8>> {
    let page_rows = match (&schema.point, &schema.cluster) {
        (Some(_), _) => POINT_PAGE_ROWS,
        (None, Some(_)) => CLUSTER_PAGE_ROWS,
        (None, None) => PAGE_ROWS,
    };
    encode_table(&batch.schema(), Some(ROW), page_rows, [Ok(batch)])
}

/// The new column goes before `_row`.
fn with_clusters(batch: &RecordBatch, name: &str, ranks: &[Rank]) -> Result<RecordBatch> {
    let clusters = Int64Array::from_iter_values(ranks.iter().map(|&(place, _)| cluster_at(place)));
    let (mut fields, mut arrays) = (batch.schema().fields().to_vec(), batch.columns().to_vec());
    fields.insert(fields.len() - 1, Arc::new(Field::new(name, DataType::Int64, true)));
    arrays.insert(arrays.len() - 1, Arc::new(clusters));
    RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays).map_err(Error::internal)
}

/// Some rows of a segment of any earlier schema, or all of them.
pub(crate) fn read(
    context: &Context,
    info: &SegmentInfo,
    from: &TableSchema,
    to: &TableSchema,
    rows: Option<&[u32]>,
) -> Result<RecordBatch> {
    let names = Vec::from_iter(from.columns.iter().map(|(name, _)| name.as_str()).chain([ROW]));
    let batch = context.dataset()?.open_segment(info)?.read(&names, rows)?;
    let column = |place: usize| {
        let name = &to.columns[place].0;
        match batch.column_by_name(name) {
            Some(values) if to.stored(place).kind == ColumnType::Text => {
                let strays = from.strays.get(name).and_then(|texts| batch.column_by_name(texts));
                as_written(values, from.units.get(name), strays).map(Some)
            }
            found => Ok(found.cloned()),
        }
    };
    let arrays = (0..to.columns.len()).map(column).collect::<Result<Vec<_>>>()?;
    to.assemble(|place| arrays[place].clone(), columns::named(&batch, ROW)?.clone())
}

/// A column that widens to text gets back its unit and its stray cells.
fn as_written(
    values: &ArrayRef,
    unit: Option<&String>,
    strays: Option<&ArrayRef>,
) -> Result<ArrayRef> {
    if unit.is_none() && strays.is_none() {
        return Ok(values.clone());
    }
    let with_unit = |value: &str| match unit.map(String::as_str) {
        Some(PERCENT) => match format!("{value}e2").parse::<f64>() {
            Ok(percent) => format!("{percent}%"),
            Err(_) => value.to_owned(),
        },
        Some(unit) => format!("{value} {unit}"),
        None => value.to_owned(),
    };
    let strays = strays.and_then(|strays| strays.as_string_opt::<i32>());
    let stray = |row| strays.filter(|it| it.is_valid(row)).map(|it| it.value(row).to_owned());
    let values = crisol_store::cast(values, &DataType::Utf8)?;
    let cells = values.as_string::<i32>().iter().enumerate();
    let written = cells.map(|(row, value)| value.map(with_unit).or_else(|| stray(row)));
    Ok(Arc::new(written.collect::<StringArray>()))
}

fn facts(array: &ArrayRef) -> ColumnFacts {
    ColumnFacts {
        digits: crate::schema::Type::of(array.data_type()).digits,
        has_values: array.null_count() < array.len(),
        range: range(array),
        width_bytes: (columns::memory_bytes(array) / array.len()).max(1) as u64,
        has_zone: None,
    }
}

fn range(array: &ArrayRef) -> Option<KeyRange<i64>> {
    match array.data_type() {
        DataType::Int64 => KeyRange::of(array.as_primitive::<Int64Type>().iter().flatten()),
        DataType::Timestamp(..) => {
            KeyRange::of(array.as_primitive::<TimestampMicrosecondType>().iter().flatten())
        }
        DataType::Date32 => {
            KeyRange::of(array.as_primitive::<Date32Type>().iter().flatten().map(i64::from))
        }
        DataType::Decimal128(..=18, _) => KeyRange::of(
            array.as_primitive::<Decimal128Type>().iter().flatten().map(|it| it as i64),
        ),
        _ => None,
    }
}
