use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

use crisol_messages::{Answer, Changes, Column, ColumnType, Value};

use super::Rows;
use super::text::printable_except;

pub(super) fn write(
    out: &mut dyn Write,
    answer: &Answer,
    rows: Rows,
    has_header: bool,
) -> io::Result<()> {
    // The crate's own conversion would hide a closed pipe.
    let io_error = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(cause) => cause,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    let (mut record, mut text) = (csv::ByteRecord::new(), String::new());
    let mut write = |values: &mut dyn Iterator<Item = &Value>| {
        record.clear();
        values.for_each(|value| record.push_field(cell(value, &mut text).as_bytes()));
        writer.write_byte_record(&record).map_err(io_error)
    };
    if has_header {
        write(&mut Vec::from_iter(answer.columns.iter().map(|it| it.name.as_str().into())).iter())?;
    }
    for row in rows {
        let row = row?;
        write(&mut answer.slots.iter().map(|&slot| &row[slot]))?;
    }
    writer.flush()
}

/// Text that a spreadsheet would run as a formula gets an apostrophe, which makes it text.
fn cell<'a>(value: &Value, buffer: &'a mut String) -> Cow<'a, str> {
    buffer.clear();
    let _ = write!(buffer, "{value}");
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

pub(super) fn write_changes(
    out: &mut dyn Write,
    answer: &Answer,
    changes: Changes,
) -> io::Result<()> {
    let (Changes { added, replaced, unchanged }, refused) = (changes, answer.refused.len() as u64);
    let columns = ["added", "replaced", "unchanged", "refused"]
        .map(|name| Column::new(name, ColumnType::Integer));
    let row = [added, replaced, unchanged, refused].map(Value::from).to_vec();
    write(out, &Answer::table(columns.to_vec(), Vec::new()), &mut std::iter::once(Ok(row)), true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_become_text_and_amounts_stay_numbers() {
        let cell = |value: &Value| cell(value, &mut String::new()).into_owned();
        for formula in ["=1+1", "+SUM(A1)", "-2+3", "@cmd", " =1", "\n=1"] {
            assert_eq!(cell(&formula.into()), format!("'{formula}"));
        }
        assert_eq!(cell(&"-1.234,56".into()), "-1.234,56");
        assert_eq!(cell(&"\t=1\u{1b}[2J".into()), r"\t=1\u{1b}[2J");
    }
}
