//! Between Crisol's values and Arrow's arrays.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{
    Date32Type, Decimal128Type, Float64Type, Int64Type, TimestampMicrosecondType,
};
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Date32Array, Float64Array, Int64Array, RecordBatch,
    StringArray, TimestampMicrosecondArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use crisol_messages::{Column, ColumnType, Error, Result, Row, Value, Warning};
use jiff::civil::{Date, Time, date};
use jiff::{SignedDuration, Timestamp};

use crate::Manifest;

const EPOCH: Date = date(1970, 1, 1);
/// A table's hidden column. It rises in the order of ingestion, with gaps.
pub const ROW: &str = "_row";

/// Columns may hold nulls unless `required` names them.
pub fn schema(columns: &[Column], required: &[&str]) -> SchemaRef {
    let field = |column: &Column| {
        Field::new(&column.name, data_type(column.kind), !required.contains(&column.name.as_str()))
    };
    Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()))
}

pub fn data_type(kind: ColumnType) -> DataType {
    array(kind, std::iter::empty()).data_type().clone()
}

/// The one of Crisol's types that holds any of Arrow's, and how Crisol stores it.
pub fn nearest(foreign: &DataType) -> (ColumnType, DataType) {
    use DataType::*;
    let kind = match foreign {
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
            if *scale >= 0 =>
        {
            return (ColumnType::Decimal, Decimal128(*precision, *scale));
        }
        Dictionary(_, values) => return nearest(values),
        Boolean => ColumnType::Boolean,
        integer if integer.is_integer() => ColumnType::Integer,
        float if float.is_floating() => ColumnType::Float,
        Date32 | Date64 => ColumnType::Date,
        Timestamp(..) => ColumnType::Instant,
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => ColumnType::Bytes,
        List(item) | LargeList(item) if item.data_type().is_string() => ColumnType::List,
        _ => ColumnType::Text,
    };
    (kind, data_type(kind))
}

/// The columns that users can name in a dataset, as they are stored.
pub fn stored_schema(manifest: &Manifest) -> SchemaRef {
    let field = |column: &Column| {
        let facts = manifest.table.as_ref().and_then(|table| table.columns.get(&column.name));
        let data_type = match facts.and_then(|facts| facts.digits) {
            Some((precision, scale)) => DataType::Decimal128(precision, scale),
            None => data_type(column.kind),
        };
        Field::new(&column.name, data_type, true)
    };
    Arc::new(Schema::new(manifest.columns.iter().map(field).collect::<Vec<_>>()))
}

/// What a question about a table may miss. `is_read` tells the columns that it reads.
pub fn table_warnings(manifest: &Manifest, is_read: impl Fn(&str) -> bool) -> Vec<Warning> {
    let strays = manifest.table.iter().flat_map(|table| &table.strays);
    let warning = |(name, texts): (&String, &String)| {
        let message = format!(
            "`{name}` is null where its cell was not a number or date like the others; \
             `{texts}` has those cells as they were written"
        );
        Warning::new("stray_cells", message)
    };
    let strays = strays.filter(|(name, texts)| is_read(name) && !is_read(texts)).map(warning);
    // A table keeps no copy of its files, so only its user can have them read again.
    let outdated = manifest.table.as_ref().filter(|table| !table.is_read_anew).map(|_| {
        let message = "an earlier version stored this table, and may have kept a row of totals or lost \
                       rows to a stray quote; ingest its files again, in one command, to put that right";
        Warning::new("reader_outdated", message)
    });
    strays.chain(outdated).collect()
}

/// Gives each repeat of a name a number: `total`, `total_2`.
pub fn distinct_names(names: Vec<String>, reserved: &[&str]) -> Vec<String> {
    let mut taken: HashSet<String> = names.iter().cloned().collect();
    let mut seen: HashMap<String, usize> = reserved.iter().map(|&name| (name.into(), 1)).collect();
    let distinct = |name: String| {
        let count = seen.entry(name.clone()).or_default();
        *count += 1;
        while *count > 1 && !taken.insert(format!("{name}_{count}")) {
            *count += 1;
        }
        if *count > 1 { format!("{name}_{count}") } else { name }
    };
    names.into_iter().map(distinct).collect()
}

pub fn batch(
    schema: &SchemaRef,
    columns: &[Column],
    rows: &[impl AsRef<[Value]>],
) -> Result<RecordBatch> {
    let arrays = columns.iter().enumerate().map(|(position, column)| {
        array(column.kind, rows.iter().map(|row| &row.as_ref()[position]))
    });
    RecordBatch::try_new(schema.clone(), arrays.collect()).map_err(Error::internal)
}

/// A value of another type becomes null.
fn array<'a>(kind: ColumnType, values: impl Iterator<Item = &'a Value> + Clone) -> ArrayRef {
    macro_rules! collect {
        ($array:ty, $variant:ident($value:ident) => $native:expr) => {
            values
                .map(|value| if let Value::$variant($value) = value { Some($native) } else { None })
                .collect::<$array>()
        };
    }
    match kind {
        ColumnType::Boolean => Arc::new(collect!(BooleanArray, Boolean(flag) => *flag)),
        ColumnType::Integer => Arc::new(collect!(Int64Array, Integer(number) => *number)),
        ColumnType::Float => Arc::new(collect!(Float64Array, Float(number) => number.get())),
        ColumnType::Bytes => Arc::new(collect!(BinaryArray, Bytes(bytes) => bytes)),
        ColumnType::Date => Arc::new(collect!(Date32Array, Date(day) => epoch_days(*day))),
        ColumnType::Instant => Arc::new(
            collect!(TimestampMicrosecondArray, Instant(at) => at.as_microsecond())
                .with_timezone("UTC"),
        ),
        // A decimal's scale is not known here, so it stays as its digits.
        ColumnType::Decimal => Arc::new(collect!(StringArray, Decimal(digits) => digits)),
        ColumnType::Object => Arc::new(collect!(StringArray, Object(json) => json)),
        ColumnType::Text => {
            let bytes = values.clone().filter_map(Value::as_text).map(str::len).sum();
            let mut texts = StringBuilder::with_capacity(values.size_hint().0, bytes);
            texts.extend(values.map(Value::as_text));
            Arc::new(texts.finish())
        }
        ColumnType::List => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(values.map(|value| match value {
                Value::List(items) => Some(items.iter().map(Option::as_deref)),
                _ => None,
            }));
            Arc::new(lists.finish())
        }
    }
}

/// What its own values take in memory, if it is a slice of a larger array.
pub fn memory_bytes(array: &ArrayRef) -> usize {
    array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size())
}

pub fn epoch_days(day: Date) -> i32 {
    (day.duration_since(EPOCH).as_hours() / 24) as i32
}

pub fn value(array: &dyn Array, row: usize) -> Value {
    if array.is_null(row) {
        return Value::Null;
    }
    match array.data_type() {
        DataType::Boolean => Value::Boolean(array.as_boolean().value(row)),
        DataType::Int64 => Value::Integer(array.as_primitive::<Int64Type>().value(row)),
        DataType::Float64 => array.as_primitive::<Float64Type>().value(row).into(),
        DataType::Decimal128(..) => {
            Value::Decimal(array.as_primitive::<Decimal128Type>().value_as_string(row))
        }
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::Binary => Value::Bytes(array.as_binary::<i32>().value(row).to_vec()),
        DataType::Date32 => {
            let days = i64::from(array.as_primitive::<Date32Type>().value(row));
            let day = EPOCH.checked_add(SignedDuration::from_hours(days * 24));
            day.map_or_else(|_| far_day(days).into(), Value::Date)
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            let micros = array.as_primitive::<TimestampMicrosecondType>().value(row);
            Timestamp::from_microsecond(micros)
                .map_or_else(|_| far_instant(micros).into(), Value::Instant)
        }
        DataType::List(_) => {
            let items = array.as_list::<i32>().value(row);
            let text = |item| items.is_valid(item).then(|| value(&items, item).to_string());
            Value::List((0..items.len()).map(text).collect())
        }
        _ => Value::Null,
    }
}

/// The text of a day beyond jiff's years. The calendar repeats every 400 years.
fn far_day(epoch_days: i64) -> String {
    const CYCLE_DAYS: i64 = 146_097;
    let day = EPOCH + SignedDuration::from_hours(epoch_days.rem_euclid(CYCLE_DAYS) * 24);
    let year = i64::from(day.year()) + epoch_days.div_euclid(CYCLE_DAYS) * 400;
    format!("{year:04}-{:02}-{:02}", day.month(), day.day())
}

/// jiff's instants stop a day short of 9999-12-31, which tables often have for "never".
fn far_instant(micros: i64) -> String {
    const DAY_MICROS: i64 = 86_400_000_000;
    let time = Time::midnight() + SignedDuration::from_micros(micros.rem_euclid(DAY_MICROS));
    format!("{}T{time}Z", far_day(micros.div_euclid(DAY_MICROS)))
}

pub fn named<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    batch.column_by_name(name).ok_or_else(|| Error::internal(format_args!("no column `{name}`")))
}

pub fn texts<'a>(batch: &'a RecordBatch, name: &str) -> Result<&'a StringArray> {
    let texts = named(batch, name)?.as_string_opt();
    texts.ok_or_else(|| Error::internal(format_args!("column `{name}` is not text")))
}

/// The named columns of the given rows, or of all rows.
pub fn rows(batch: &RecordBatch, names: &[&str], only: Option<&[u32]>) -> Result<Vec<Row>> {
    let arrays = names.iter().map(|name| named(batch, name)).collect::<Result<Vec<_>>>()?;
    let row = |row: usize| arrays.iter().map(|array| value(array, row)).collect();
    Ok(match only {
        Some(rows) => rows.iter().map(|&at| row(at as usize)).collect(),
        None => (0..batch.num_rows()).map(row).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_type_comes_back_from_arrow() {
        let typed = [
            (ColumnType::Boolean, Value::Boolean(true)),
            (ColumnType::Integer, Value::Integer(-3)),
            (ColumnType::Date, date(1661, 1, 31).into()),
            (ColumnType::Instant, Value::Instant(Timestamp::from_microsecond(1_234_567).unwrap())),
            (ColumnType::Text, "año".into()),
            (ColumnType::List, Value::List(vec![Some("a".into()), Some(String::new()), None])),
            (ColumnType::Bytes, Value::Bytes(vec![0xf1])),
        ];
        let columns: Vec<_> =
            typed.iter().map(|(kind, _)| Column::new(kind.name(), *kind)).collect();
        let names: Vec<_> = typed.iter().map(|(kind, _)| kind.name()).collect();
        let given = vec![typed.map(|(_, value)| value).to_vec(), vec![Value::Null; names.len()]];
        let batch = batch(&schema(&columns, &[]), &columns, &given).unwrap();
        assert_eq!(rows(&batch, &names, None).unwrap(), given);
    }
}
