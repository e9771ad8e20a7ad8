//! Between Crisol's values and Arrow's arrays.

use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{
    Array, ArrayRef, BinaryArray, BooleanArray, Date32Array, Int64Array, RecordBatch, StringArray,
    TimestampMicrosecondArray,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use crisol_messages::{Column, ColumnType, Error, Result, Row, Value};
use jiff::civil::{Date, date};
use jiff::{SignedDuration, Timestamp};

const EPOCH: Date = date(1970, 1, 1);

/// Columns may hold nulls unless `required` names them.
pub fn schema(columns: &[Column], required: &[&str]) -> SchemaRef {
    let field = |column: &Column| {
        let data_type = array(column.kind, std::iter::empty()).data_type().clone();
        Field::new(&column.name, data_type, !required.contains(&column.name.as_str()))
    };
    Arc::new(Schema::new(columns.iter().map(field).collect::<Vec<_>>()))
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
        ColumnType::Bytes => Arc::new(collect!(BinaryArray, Bytes(bytes) => bytes)),
        ColumnType::Date => Arc::new(
            collect!(Date32Array, Date(day) => (day.duration_since(EPOCH).as_hours() / 24) as i32),
        ),
        ColumnType::Instant => Arc::new(
            collect!(TimestampMicrosecondArray, Instant(at) => at.as_microsecond())
                .with_timezone("UTC"),
        ),
        ColumnType::Text => {
            let bytes = values.clone().filter_map(Value::as_text).map(str::len).sum();
            let mut texts = StringBuilder::with_capacity(values.size_hint().0, bytes);
            texts.extend(values.map(Value::as_text));
            Arc::new(texts.finish())
        }
        ColumnType::List => {
            let mut lists = ListBuilder::new(StringBuilder::new());
            lists.extend(values.map(|value| match value {
                Value::List(items) => Some(items.iter().map(Some)),
                _ => None,
            }));
            Arc::new(lists.finish())
        }
    }
}

pub fn value(array: &dyn Array, row: usize) -> Value {
    if array.is_null(row) {
        return Value::Null;
    }
    match array.data_type() {
        DataType::Boolean => Value::Boolean(array.as_boolean().value(row)),
        DataType::Int64 => Value::Integer(array.as_primitive::<Int64Type>().value(row)),
        DataType::Utf8 => array.as_string::<i32>().value(row).into(),
        DataType::Binary => Value::Bytes(array.as_binary::<i32>().value(row).to_vec()),
        DataType::Date32 => {
            let days = i64::from(array.as_primitive::<Date32Type>().value(row));
            EPOCH.checked_add(SignedDuration::from_hours(days * 24)).ok().into()
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            let micros = array.as_primitive::<TimestampMicrosecondType>().value(row);
            Timestamp::from_microsecond(micros).map_or(Value::Null, Value::Instant)
        }
        DataType::List(_) => {
            let items = array.as_list::<i32>().value(row);
            Value::List((0..items.len()).map(|item| value(&items, item).to_string()).collect())
        }
        _ => Value::Null,
    }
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
            (ColumnType::List, Value::List(vec!["a".into(), String::new()])),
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
