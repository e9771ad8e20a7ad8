use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use crisol_messages::json::Rows;
use crisol_messages::{Answer, ColumnType, Row, Value};

use crate::text::printable_except;

/// Rows are held back up to this much, to see how many decimals their instants need.
const PREVIEW_BYTES_MAX: usize = 64 << 20;
/// Those of a stored instant.
const STORED_DECIMALS: usize = 6;

/// A whole answer.
pub fn write(
    out: &mut dyn Write,
    answer: &Answer,
    rows: Rows,
    starts_file: bool,
) -> io::Result<()> {
    let (mut preview, mut bytes) = (Vec::new(), 0);
    let has_instants = answer.columns.iter().any(|column| column.kind == ColumnType::Instant);
    while has_instants
        && bytes < PREVIEW_BYTES_MAX
        && let Some(row) = rows.next()
    {
        let row = row?;
        bytes += row.iter().map(Value::weight_bytes).sum::<usize>();
        preview.push(row);
    }
    let least = if bytes < PREVIEW_BYTES_MAX { 0 } else { STORED_DECIMALS };
    let most =
        |&slot: &usize| preview.iter().map(|row| decimals(&row[slot])).fold(least, usize::max);
    let decimals = Vec::from_iter(answer.slots.iter().map(most));
    write_rows(out, answer, preview.into_iter().map(Ok).chain(rows), &decimals, Some(starts_file))
}

/// Some rows of an answer that comes bit by bit, where any later instant may have decimals.
/// `header` is set for the first rows, to whether they start a file.
pub fn write_more(
    out: &mut dyn Write,
    answer: &Answer,
    rows: Rows,
    header: Option<bool>,
) -> io::Result<()> {
    write_rows(out, answer, rows, &vec![STORED_DECIMALS; answer.slots.len()], header)
}

/// How many decimals of a second it needs, in threes.
fn decimals(value: &Value) -> usize {
    match value.as_instant().map_or(0, |instant| instant.subsec_nanosecond()) {
        0 => 0,
        nanos if nanos % 1_000_000 == 0 => 3,
        nanos if nanos % 1000 == 0 => 6,
        _ => 9,
    }
}

/// All the instants of a column have as many decimals, so that they sort as text.
fn write_rows(
    out: &mut dyn Write,
    answer: &Answer,
    rows: impl Iterator<Item = io::Result<Row>>,
    decimals: &[usize],
    header: Option<bool>,
) -> io::Result<()> {
    // Excel takes a file for UTF-8 only if it starts with a byte order mark, which would be in a pipe's way.
    if header == Some(true) {
        out.write_all("\u{feff}".as_bytes())?;
    }
    // The crate's own conversion would hide a closed pipe.
    let io_error = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    let (mut record, mut text) = (csv::ByteRecord::new(), String::new());
    let mut write = |values: &mut dyn Iterator<Item = &Value>| {
        record.clear();
        for (value, &decimals) in values.zip(decimals) {
            record.push_field(cell(value, decimals, &mut text).as_bytes());
        }
        writer.write_byte_record(&record).map_err(io_error)
    };
    if header.is_some() {
        write(&mut Vec::from_iter(answer.columns.iter().map(|it| it.name.as_str().into())).iter())?;
    }
    for row in rows {
        let row = row?;
        write(&mut answer.slots.iter().map(|&slot| &row[slot]))?;
    }
    writer.flush()
}

/// Text that a spreadsheet would run as a formula gets an apostrophe, which makes it text.
fn cell<'a>(value: &Value, least_decimals: usize, buffer: &'a mut String) -> Cow<'a, str> {
    buffer.clear();
    // The libraries spell these as `Display` does, in less time.
    match value {
        Value::Integer(number) => buffer.push_str(itoa::Buffer::new().format(*number)),
        Value::Float(number) if (1e-4..1e15).contains(&number.get().abs()) => {
            buffer.push_str(ryu::Buffer::new().format_finite(number.get()))
        }
        Value::Text(text) => buffer.push_str(text),
        Value::Instant(instant) => {
            _ = write!(buffer, "{instant:.*}", decimals(value).max(least_decimals))
        }
        _ => _ = write!(buffer, "{value}"),
    }
    if !matches!(value, Value::Text(_) | Value::List(_)) {
        return buffer.as_str().into();
    }
    let text = printable_except(buffer, Some('\n'));
    let is_number = |digits: &str| {
        digits.starts_with(|c: char| c.is_ascii_digit())
            && digits.chars().all(|c| c.is_ascii_digit() || ".,".contains(c))
    };
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        && !text.strip_prefix('-').is_some_and(is_number);
    if is_formula { format!("'{text}").into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelt_as_everywhere_else() {
        let sizes = (-8..20).map(|power| 10_f64.powi(power));
        let numbers =
            sizes.flat_map(|size| [1.0, -0.3, 2.0 / 3.0, 9.99999, 0.0].map(|it| it * size));
        for value in numbers.map(Value::from).chain([Value::Integer(i64::MIN)]) {
            assert_eq!(cell(&value, 0, &mut String::new()), value.to_string());
        }
    }

    #[test]
    fn formulas_become_text_and_amounts_stay_numbers() {
        let cell = |value: &Value| cell(value, 0, &mut String::new()).into_owned();
        for formula in ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\n=1"] {
            assert_eq!(cell(&formula.into()), format!("'{formula}"));
        }
        assert_eq!(cell(&"-1.234,56".into()), "-1.234,56");
        assert_eq!(cell(&"\t=1\u{1b}[2J".into()), r"\t=1\u{1b}[2J");
    }
}
