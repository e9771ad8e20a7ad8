//! Values as text, as DuckDB writes them.

use std::fmt::{Debug, Write};

use datafusion::arrow::array::{Array, ArrayRef, AsArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float32Type, IntervalMonthDayNano};
use datafusion::common::Result;

use super::calendar::{self, DAY, HOUR, MINUTE, SECOND};
use super::kinds::{self, INTERVAL, Kind, TIME};
use crate::functions::kernel::{Output, Row, map_rows, strict_cast};

pub(crate) fn texts(array: &ArrayRef) -> Result<ArrayRef> {
    let each = |as_type: &DataType, write: &dyn Fn(Row) -> Result<String>| {
        map_rows(&[strict_cast(array, as_type)?.into()], array.len(), write)
    };
    match (array.data_type(), Kind::of(array.data_type())) {
        (DataType::Float32, _) => {
            String::collect(array.as_primitive::<Float32Type>().iter().map(|it| Ok(it.map(float))))
        }
        (_, Kind::Float) => each(&DataType::Float64, &|row| Ok(float(row.float(0)))),
        (_, Kind::Time) => each(&TIME, &|row| Ok(clock(row.integer(0)))),
        (_, Kind::Interval) => each(&INTERVAL, &|row| Ok(interval(row.interval(0)))),
        (from, Kind::Timestamp) => {
            let zone = if kinds::is_zoned(from) { "+00" } else { "" };
            each(&kinds::in_microseconds(from), &|row| {
                let day = calendar::civil(row.integer(0))?.date();
                Ok(format!("{day} {}{zone}", clock(row.integer(0).rem_euclid(DAY))))
            })
        }
        (DataType::List(_), _) => {
            let list = |items: ArrayRef| Ok(format!("[{}]", inner_texts(&items)?.join(", ")));
            String::collect(array.as_list::<i32>().iter().map(|items| items.map(list).transpose()))
        }
        (DataType::Struct(fields), _) => {
            let columns = array.as_struct().columns().iter().map(inner_texts);
            let columns = columns.collect::<Result<Vec<_>>>()?;
            let record = |row: usize| {
                let pairs = fields.iter().zip(&columns);
                let pairs =
                    pairs.map(|(field, texts)| format!("'{}': {}", field.name(), texts[row]));
                format!("{{{}}}", Vec::from_iter(pairs).join(", "))
            };
            String::collect(
                (0..array.len()).map(|row| Ok(array.is_valid(row).then(|| record(row)))),
            )
        }
        _ => crisol_store::cast(array, &DataType::Utf8).map_err(crate::errors::carried),
    }
}

/// The items of a list or the fields of a struct, in quotes where they could be misread.
fn inner_texts(items: &ArrayRef) -> Result<Vec<String>> {
    let is_unclear = |text: &str| {
        text.is_empty()
            || text.trim_ascii() != text
            || text.eq_ignore_ascii_case("null")
            || text.contains(['"', '\'', '(', ')', ',', ':', '=', '[', ']', '{', '}'])
    };
    let write = |text: Option<&str>| match text {
        None => "NULL".to_owned(),
        Some(text) if !items.data_type().is_nested() && is_unclear(text) => {
            format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
        }
        Some(text) => text.to_owned(),
    };
    Ok(cast(&texts(items)?, &DataType::Utf8)?.as_string::<i32>().iter().map(write).collect())
}

/// With the fewest digits that give the number back, and an exponent of two digits or more.
pub(crate) fn float(number: impl Debug) -> String {
    with_full_exponent(&format!("{number:?}").to_lowercase())
}

pub(crate) fn with_full_exponent(number: &str) -> String {
    match number.split_once('e').and_then(|(digits, it)| Some((digits, it.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => number.to_owned(),
    }
}

fn clock(micros: i64) -> String {
    let mut text = format!(
        "{:02}:{:02}:{:02}",
        micros / HOUR,
        micros % HOUR / MINUTE,
        micros % MINUTE / SECOND
    );
    if micros % SECOND != 0 {
        text += format!(".{:06}", micros % SECOND).trim_end_matches('0');
    }
    text
}

fn interval(interval: IntervalMonthDayNano) -> String {
    let IntervalMonthDayNano { months, days, nanoseconds } = interval;
    let mut text = String::new();
    for (count, unit) in [(months / 12, "year"), (months % 12, "month"), (days, "day")] {
        if count != 0 {
            let _ =
                write!(text, "{count} {unit}{} ", if count.unsigned_abs() == 1 { "" } else { "s" });
        }
    }
    if nanoseconds != 0 || text.is_empty() {
        text += if nanoseconds < 0 { "-" } else { "" };
        text += &clock((nanoseconds / 1000).abs());
    }
    text.trim_end().to_owned()
}
