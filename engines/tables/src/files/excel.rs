//! A workbook's sheet, written out as CSV so that it reads by the same rules.

use std::io::Cursor;

use calamine::{Data, ExcelDateTime, Range, Reader, SheetVisible, open_workbook_auto_from_rs};
use crisol_messages::{Error, Reading, Result};

use super::{COLUMNS_MAX, too_many_columns, unreadable};

const EXACT_MAX: f64 = 1e15;

pub(super) struct Sheet {
    pub(super) name: String,
    pub(super) csv: Vec<u8>,
    /// Some cell is a number with decimals, which fixes their mark in the CSV.
    pub(super) has_fractions: bool,
}

pub(super) fn as_csv(workbook: Vec<u8>, reading: &Reading) -> Result<Sheet> {
    let (name, sheet) = choose(&workbook, reading.sheet.as_deref())?;
    if sheet.width() > COLUMNS_MAX {
        return Err(too_many_columns());
    }
    // Rows keep the numbers that the spreadsheet shows.
    let mut csv =
        csv::Writer::from_writer(vec![b'\n'; sheet.start().map_or(0, |(row, _)| row as usize)]);
    for row in sheet.rows() {
        csv.write_record(row.iter().map(|cell| written(cell, reading))).map_err(Error::internal)?;
    }
    let has_fractions = sheet.used_cells().any(
        |(.., cell)| matches!(cell, Data::Float(it) if it.fract() != 0.0 || it.abs() >= EXACT_MAX),
    );
    Ok(Sheet { name, csv: csv.into_inner().map_err(Error::internal)?, has_fractions })
}

fn choose(workbook: &[u8], wanted: Option<&str>) -> Result<(String, Range<Data>)> {
    let mut workbook = open_workbook_auto_from_rs(Cursor::new(workbook)).map_err(|_| {
        Error::bad_input("it is not a workbook that can be read")
            .hint("if it has a password, save it without; if it is really CSV, name it .csv")
    })?;
    let sheets = workbook.sheets_metadata().to_vec();
    let choose_among =
        |names: Vec<&str>| format!("choose with --sheet among: {}", names.join(", "));
    if let Some(wanted) = wanted {
        let by_name =
            sheets.iter().find(|it| it.name.trim().to_lowercase() == wanted.trim().to_lowercase());
        let sheet = by_name.or_else(|| sheets.get(wanted.parse::<usize>().ok()?.checked_sub(1)?));
        let sheet = sheet.ok_or_else(|| {
            Error::bad_input(format!("it has no sheet `{wanted}`"))
                .hint(choose_among(sheets.iter().map(|it| it.name.as_str()).collect()))
        })?;
        return Ok((
            sheet.name.clone(),
            workbook.worksheet_range(&sheet.name).map_err(unreadable)?,
        ));
    }
    let (mut names, mut last) = (Vec::new(), Range::empty());
    let is_shown = |it: &&calamine::Sheet| {
        it.visible == SheetVisible::Visible && it.typ == calamine::SheetType::WorkSheet
    };
    for sheet in sheets.iter().filter(is_shown) {
        let cells = workbook.worksheet_range(&sheet.name).map_err(unreadable)?;
        if cells.used_cells().next().is_some() {
            names.push(sheet.name.as_str());
            last = cells;
        }
    }
    match names[..] {
        [] => Err(Error::bad_input("it is empty").hint("a table needs at least a header")),
        [name] => Ok((name.to_owned(), last)),
        _ => {
            Err(Error::bad_input(format!("it has {} sheets", names.len()))
                .hint(choose_among(names)))
        }
    }
}

fn written(cell: &Data, reading: &Reading) -> String {
    match cell {
        Data::Float(number) => {
            // Digits that a float does not hold must not pass for an exact integer.
            let text =
                if number.abs() < EXACT_MAX { number.to_string() } else { format!("{number:e}") };
            if reading.decimal == Some(b',') { text.replace('.', ",") } else { text }
        }
        Data::DateTime(serial) => moment(serial),
        other => other.to_string(),
    }
}

fn moment(serial: &ExcelDateTime) -> String {
    if serial.is_duration() || serial.as_f64() < 1.0 {
        let seconds = (serial.as_f64().abs() * 86_400.0).round() as u64;
        let sign = if serial.as_f64() < 0.0 { "-" } else { "" };
        return format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    }
    match serial.to_ymd_hms_milli() {
        (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
        (year, month, day, hour, minute, second, milli) => {
            let fraction = if milli == 0 { String::new() } else { format!(".{milli:03}") };
            format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}")
        }
    }
}
