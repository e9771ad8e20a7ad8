//! What a manifest says of a dataset's columns. It is the same on every node, and so are the plans.

use crisol_messages::{ColumnType, DatasetKind};
use crisol_store::{ColumnFacts, KeyRange, Manifest};
use datafusion::arrow::datatypes::{DataType, Field, Schema};
use datafusion::common::stats::Precision;
use datafusion::common::{ColumnStatistics, ScalarValue, Statistics};

const WIDTH_BYTES_USUAL: u64 = 32;

fn facts<'a>(manifest: &'a Manifest, name: &str) -> Option<&'a ColumnFacts> {
    manifest.table.as_ref()?.columns.get(name)
}

/// Of one value, roughly.
pub(crate) fn width_bytes(manifest: &Manifest, name: &str) -> u64 {
    let of_source =
        || manifest.segments.iter().map(|it| it.source_bytes).sum::<u64>() / manifest.rows().max(1);
    match facts(manifest, name) {
        Some(facts) => facts.width_bytes,
        None if ["text", "xml", "original"].contains(&name) => of_source(),
        None => WIDTH_BYTES_USUAL,
    }
}

/// Whether a column's sum, over so many rows, surely fits in 64 bits.
pub(crate) fn are_sums_small(manifest: &Manifest, name: &str, rows: u64) -> bool {
    let is_integer = manifest
        .columns
        .iter()
        .any(|column| column.name == name && column.kind == ColumnType::Integer);
    let range = facts(manifest, name).and_then(|facts| facts.range.as_ref()).filter(|_| is_integer);
    range.is_none_or(|KeyRange { min, max }| {
        min.unsigned_abs().max(max.unsigned_abs()).saturating_mul(rows) < 1 << 60
    })
}

/// Whether all these instants were written with a zone, or all with none. Only a table's may have had none.
pub(crate) fn has_zone<'a>(
    columns: impl Iterator<Item = (&'a Manifest, &'a Field)>,
) -> Option<bool> {
    let of_column = |(manifest, field): (&Manifest, &Field)| match manifest.kind {
        DatasetKind::Table => facts(manifest, field.name())?.has_zone,
        _ => Some(true),
    };
    let instants =
        columns.filter(|(_, field)| matches!(field.data_type(), DataType::Timestamp(..)));
    instants.map(of_column).reduce(|all, one| all.filter(|_| all == one))?
}

pub(super) fn of(manifest: &Manifest, schema: &Schema) -> Statistics {
    let bytes = |field: &Field| (manifest.rows() * width_bytes(manifest, field.name())) as usize;
    let column = |field: &Field| {
        let value = |number: i64| match field.data_type() {
            DataType::Int64 => Precision::Inexact(number.into()),
            DataType::Date32 => Precision::Inexact(ScalarValue::Date32(Some(number as i32))),
            DataType::Timestamp(_, zone) => {
                Precision::Inexact(ScalarValue::TimestampMicrosecond(Some(number), zone.clone()))
            }
            DataType::Decimal128(all, scale) => {
                Precision::Inexact(ScalarValue::Decimal128(Some(number.into()), *all, *scale))
            }
            _ => Precision::Absent,
        };
        let range = facts(manifest, field.name()).and_then(|facts| facts.range.as_ref());
        ColumnStatistics {
            min_value: range.map_or(Precision::Absent, |range| value(range.min)),
            max_value: range.map_or(Precision::Absent, |range| value(range.max)),
            byte_size: Precision::Inexact(bytes(field)),
            ..ColumnStatistics::new_unknown()
        }
    };
    Statistics {
        num_rows: Precision::Exact(manifest.rows() as usize),
        total_byte_size: Precision::Inexact(schema.fields().iter().map(|field| bytes(field)).sum()),
        column_statistics: schema.fields().iter().map(|field| column(field)).collect(),
    }
}
