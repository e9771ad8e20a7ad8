//! Parquet's types, where the `parquet` crate's own choice would change a value or refuse it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, IntervalYearMonthType};
use arrow_array::{Array, ArrayRef, StringArray};
use arrow_schema::{DataType, FieldRef, Fields, IntervalUnit, Schema, SchemaRef, TimeUnit};
use crisol_messages::{Error, Result};
use crisol_store::columns;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::basic::{ConvertedType, Type};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

/// Holds any unsigned integer of 64 bits.
const UNSIGNED: DataType = DataType::Decimal128(20, 0);

/// The crate gives only one part of an interval at a time: its months, or its days and time.
pub(super) fn schema(footer: &ArrowReaderMetadata, part: IntervalUnit) -> SchemaRef {
    let mut leaves = footer.parquet_schema().columns().iter();
    let fields = footer.schema().fields().iter().map(|field| asked(field, &mut leaves, part));
    Arc::new(Schema::new(Fields::from_iter(fields)))
}

fn asked(
    field: &FieldRef,
    leaves: &mut std::slice::Iter<ColumnDescPtr>,
    part: IntervalUnit,
) -> FieldRef {
    let mut inner = |field| asked(field, leaves, part);
    let kind = match field.data_type() {
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        DataType::List(item) => DataType::List(inner(item)),
        DataType::Map(entries, is_sorted) => DataType::Map(inner(entries), *is_sorted),
        own => match leaves.next().map(|leaf| (own, leaf.physical_type(), leaf.converted_type())) {
            // As nanoseconds, years before 1677 and after 2262 would wrap around.
            Some((DataType::Timestamp(..), Type::INT96, _)) => {
                DataType::Timestamp(TimeUnit::Microsecond, None)
            }
            Some((DataType::Interval(_), ..)) => DataType::Interval(part),
            _ => own.clone(),
        },
    };
    Arc::new(field.as_ref().clone().with_data_type(kind))
}

/// A column as it is stored, except that times which name no zone have none yet.
pub(super) fn stored(cells: &ArrayRef, name: &str, footer: &ParquetMetaData) -> Result<ArrayRef> {
    let kind = match cells.data_type() {
        DataType::Timestamp(_, None) => DataType::Timestamp(TimeUnit::Microsecond, None),
        DataType::UInt64 if has_top_bit(name, footer) => UNSIGNED,
        DataType::Binary if is_enum(name, footer) => DataType::Utf8,
        other => columns::nearest(other).1,
    };
    let cells = crisol_store::cast(cells, &kind)?;
    // SQL would put a NaN whose sign is set below every number, and in a group of its own.
    let one_nan = |number: f64| if number.is_nan() { f64::NAN } else { number };
    Ok(match cells.as_primitive_opt::<Float64Type>() {
        Some(floats) => Arc::new(floats.unary::<_, Float64Type>(one_nan)),
        None => cells,
    })
}

/// By the footer, so that all the parts of a file agree.
fn has_top_bit(name: &str, footer: &ParquetMetaData) -> bool {
    let chunks = footer.row_groups().iter().flat_map(|group| group.columns());
    chunks.filter(|chunk| chunk.column_path().parts() == [name]).any(|chunk| {
        let Some(Statistics::Int64(bounds)) = chunk.statistics() else { return false };
        [bounds.min_opt(), bounds.max_opt()].into_iter().flatten().any(|bits| *bits < 0)
    })
}

fn is_enum(name: &str, footer: &ParquetMetaData) -> bool {
    let mut leaves = footer.file_metadata().schema_descr().columns().iter();
    leaves.any(|it| it.path().parts() == [name] && it.converted_type() == ConvertedType::ENUM)
}

/// The text of intervals, from a reading of each of their parts.
pub(super) fn intervals(months: &ArrayRef, days: &ArrayRef) -> Result<ArrayRef> {
    let Some(counts) = months.as_primitive_opt::<IntervalYearMonthType>() else {
        return Err(Error::bad_input("it has intervals inside a list, a map or a struct")
            .hint("save them as text, or in a column of their own"));
    };
    let days = crisol_store::cast(days, &DataType::Utf8)?;
    let text = |(months, days): (Option<i32>, Option<&str>)| {
        Some(match (months?, days?) {
            (0, days) => days.to_owned(),
            (months, days) => format!("{months} mons {days}"),
        })
    };
    Ok(Arc::new(counts.iter().zip(days.as_string::<i32>()).map(text).collect::<StringArray>()))
}
