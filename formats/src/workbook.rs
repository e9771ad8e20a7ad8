//! The `xlsx` format. A cell holds its value exactly, as text if Excel's types cannot.

use std::io::{self, Seek, Write};

use crisol_messages::json::Rows;
use crisol_messages::{Answer, Column, ColumnType, Error, ErrorCode, Row, Value};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use rust_xlsxwriter::{Format, Workbook, Worksheet, XlsxError};

use crate::notes::notes;

/// Excel's limits. The header is one of the rows.
const ROWS_MAX: u64 = 1 << 20;
const COLUMNS_MAX: usize = 1 << 14;
const CELL_UTF16_UNITS_MAX: usize = 32_767;
/// Later addresses are text that cannot be clicked.
const LINKS_MAX: u32 = 65_530;
const DIGITS_MAX: usize = 15;
/// Excel counts days from here, but believes in a 29 February 1900, so only later days are safe.
const DAY_ZERO: DateTime = jiff::civil::datetime(1899, 12, 30, 0, 0, 0, 0);
const FIRST_DAY: Date = jiff::civil::date(1900, 3, 1);
/// In characters, as the first rows need.
const WIDTHS: [usize; 2] = [8, 60];
const MEASURED_ROWS: usize = 200;

fn too_large(what: String) -> io::Error {
    let error =
        Error::new(ErrorCode::TooLarge, format!("the answer does not fit in a workbook: {what}"));
    io::Error::other(error.hint("narrow the question, or use --format csv"))
}

fn io_error(error: XlsxError) -> io::Error {
    match error {
        XlsxError::IoError(cause) => cause,
        other => io::Error::other(other.to_string()),
    }
}

/// The rows go in the first sheet, each section in its own, and any notes in the last. Nothing is
/// written unless all of it fits.
pub fn write(out: &mut dyn Write, answer: &Answer, rows: Rows, shown: u64) -> io::Result<()> {
    let mut book = Workbook::new();
    book.set_tempdir(std::env::temp_dir()).map_err(io_error)?;
    book.use_zip_large_file(shown > ROWS_MAX / 4);
    add_sheet(&mut book, "rows", &answer.columns, &answer.slots, rows, shown)?;
    let notes = notes(answer, shown);
    let note_columns = Column::list(&[("name", ColumnType::Text), ("value", ColumnType::Text)]);
    let sections = answer
        .sections
        .iter()
        .filter(|it| !it.is_for_programs())
        .map(|it| (it.name.as_str(), &it.columns, &it.rows));
    for (name, columns, rows) in sections.chain([("notes", &note_columns, &notes)]) {
        if !rows.is_empty() {
            let slots = Vec::from_iter(0..columns.len());
            add_sheet(
                &mut book,
                name,
                columns,
                &slots,
                &mut rows.iter().cloned().map(Ok),
                rows.len() as u64,
            )?;
        }
    }
    let mut file = tempfile::tempfile()?;
    book.save_to_writer(&mut file).map_err(io_error)?;
    file.rewind()?;
    io::copy(&mut file, out).map(|_| ())
}

fn add_sheet(
    book: &mut Workbook,
    name: &str,
    columns: &[Column],
    slots: &[usize],
    rows: Rows,
    count: u64,
) -> io::Result<()> {
    if count >= ROWS_MAX {
        return Err(too_large(format!("it has {count} rows, and a sheet holds {}", ROWS_MAX - 1)));
    }
    if columns.len() > COLUMNS_MAX {
        return Err(too_large(format!(
            "it has {} columns, and a sheet holds {COLUMNS_MAX}",
            columns.len()
        )));
    }
    let first: Vec<Row> = rows.take(MEASURED_ROWS).collect::<io::Result<_>>()?;
    let mut sheet = Sheet {
        cells: book.add_worksheet_with_constant_memory().map_err(io_error)?,
        links: 0,
        formats: Formats::new(),
    };
    sheet.start(name, columns, slots, &first, count as u32).map_err(io_error)?;
    for (number, row) in (1..).zip(first.into_iter().map(Ok).chain(rows)) {
        let row = row?;
        for (place, (column, &slot)) in (0..).zip(columns.iter().zip(slots)) {
            sheet.write((number, place), &row[slot]).map_err(|error| match error {
                XlsxError::MaxStringLengthExceeded => too_large(format!(
                    "`{}` of row {number} is over the {CELL_UTF16_UNITS_MAX} characters that a cell holds",
                    column.name
                )),
                other => io_error(other),
            })?;
        }
    }
    Ok(())
}

struct Formats {
    header: Format,
    day: Format,
    instant: Format,
    whole: Format,
    money: Format,
}

impl Formats {
    fn new() -> Self {
        let number = |pattern| Format::new().set_num_format(pattern);
        Self {
            header: Format::new().set_bold(),
            day: number("yyyy-mm-dd"),
            instant: number("yyyy-mm-dd hh:mm:ss"),
            whole: number("0"),
            money: number("#,##0.00"),
        }
    }
}

struct Sheet<'a> {
    cells: &'a mut Worksheet,
    links: u32,
    formats: Formats,
}

/// Excel's number for a moment.
fn serial(moment: DateTime) -> f64 {
    moment.duration_since(DAY_ZERO).as_secs_f64() / 86_400.0
}

/// `None` if Excel would round it.
fn exact_number(digits: &str) -> Option<f64> {
    let significant = digits.trim_start_matches(['-', '0', '.']);
    let significant =
        if digits.contains('.') { significant.trim_end_matches('0') } else { significant };
    digits
        .parse()
        .ok()
        .filter(|_| significant.bytes().filter(u8::is_ascii_digit).count() <= DIGITS_MAX)
}

fn is_link(text: &str) -> bool {
    (text.starts_with("https://") || text.starts_with("http://"))
        && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"<>\\^`{|}".contains(&byte))
}

impl Sheet<'_> {
    fn start(
        &mut self,
        name: &str,
        columns: &[Column],
        slots: &[usize],
        first: &[Row],
        rows: u32,
    ) -> Result<(), XlsxError> {
        self.cells.set_name(name)?.set_freeze_panes(1, 0)?;
        for (place, (column, &slot)) in (0..).zip(columns.iter().zip(slots)) {
            let texts = first.iter().map(|row| row[slot].to_string()).chain([column.name.clone()]);
            let width = texts.map(|text| text.chars().count() + 4).max().unwrap_or_default();
            self.cells.set_column_width(place, width.clamp(WIDTHS[0], WIDTHS[1]) as f64)?;
            write_text(self.cells, (0, place), &column.name, &self.formats.header)?;
        }
        if let Some(last) = columns.len().checked_sub(1) {
            self.cells.autofilter(0, 0, rows, last as u16)?;
        }
        Ok(())
    }

    fn write(&mut self, (row, column): (u32, u16), value: &Value) -> Result<(), XlsxError> {
        let Formats { day, instant, whole, money, .. } = &self.formats;
        let number = match value {
            Value::Null => return Ok(()),
            Value::Boolean(flag) => {
                return self.cells.write_boolean(row, column, *flag).map(|_| ());
            }
            Value::Integer(number) => exact_number(&number.to_string()).map(|it| (it, Some(whole))),
            Value::Decimal(digits) => {
                let has_cents = digits.split_once('.').is_some_and(|(_, cents)| cents.len() == 2);
                exact_number(digits).map(|it| (it, has_cents.then_some(money)))
            }
            Value::Float(number) => number.get().is_finite().then(|| (number.get(), None)),
            Value::Date(date) => (*date >= FIRST_DAY).then(|| (serial((*date).into()), Some(day))),
            Value::Instant(at) => {
                let moment = TimeZone::UTC.to_datetime(*at);
                (moment.date() >= FIRST_DAY).then(|| (serial(moment), Some(instant)))
            }
            Value::Text(text) if self.links < LINKS_MAX && is_link(text) => {
                // An address that Excel does not take stays text.
                if self.cells.write_url_with_text(row, column, text.as_str(), text).is_ok() {
                    self.links += 1;
                    return Ok(());
                }
                None
            }
            Value::Text(_) | Value::List(_) | Value::Bytes(_) | Value::Object(_) => None,
        };
        match number {
            Some((number, Some(format))) => {
                _ = self.cells.write_number_with_format(row, column, number, format)?
            }
            Some((number, None)) => _ = self.cells.write_number(row, column, number)?,
            None => write_text(self.cells, (row, column), &value.to_string(), &Format::new())?,
        }
        Ok(())
    }
}

/// A cell of text is never a formula, whatever it starts with.
fn write_text(
    cells: &mut Worksheet,
    (row, column): (u32, u16),
    text: &str,
    format: &Format,
) -> Result<(), XlsxError> {
    if text.len() > CELL_UTF16_UNITS_MAX && text.encode_utf16().count() > CELL_UTF16_UNITS_MAX {
        return Err(XlsxError::MaxStringLengthExceeded);
    }
    cells.write_string_with_format(row, column, text, format).map(|_| ())
}
