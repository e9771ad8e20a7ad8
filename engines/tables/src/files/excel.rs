//! A workbook's sheet, written out as CSV so that it reads by the same rules.

use std::io::Cursor;

use calamine::{
    Cell, Data, DataRef, ExcelDateTime, Range, Reader, SheetVisible, Sheets,
    open_workbook_auto_from_rs,
};
use crisol_messages::{Error, Reading, Result, Warning};

use super::html;
use super::limits::{COLUMNS_MAX, too_many_columns, unreadable};
use super::sheet_area::{self, Rectangle};

const EXACT_MAX: f64 = 1e15;

pub(super) struct Sheet {
    pub(super) name: String,
    pub(super) csv: Vec<u8>,
    /// Some cell is a number with decimals, which fixes their mark in the CSV.
    pub(super) has_fractions: bool,
    unsaved: Unsaved,
}

/// The row and column, from 0, of each formula that has no saved value.
type Unsaved = Vec<(u32, u32)>;

impl Sheet {
    pub(super) fn formula_warning(&self, source: &str) -> Option<Warning> {
        let (row, column) = self.unsaved.first()?;
        let message = format!(
            "{source}: {} formula(s) have no saved value and are null, the first in row {}, column {}; \
             open the workbook in a spreadsheet, save it, and ingest it with --replace",
            self.unsaved.len(),
            row + 1,
            column + 1
        );
        Some(Warning::new("formula_without_value", message))
    }
}

pub(super) fn as_csv(workbook: Vec<u8>, reading: &Reading) -> Result<Sheet> {
    let (name, (sheet, unsaved)) = match html::is_html(&workbook)? {
        true => choose_in_html(html::tables(&workbook, reading)?, reading.sheet.as_deref())?,
        false => choose(&workbook, reading.sheet.as_deref())?,
    };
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
    Ok(Sheet { name, csv: csv.into_inner().map_err(Error::internal)?, has_fractions, unsaved })
}

/// A page's tables are its sheets, and have their numbers for names.
fn choose_in_html(
    mut tables: Vec<Range<Data>>,
    wanted: Option<&str>,
) -> Result<(String, (Range<Data>, Unsaved))> {
    if tables.is_empty() {
        return Err(Error::bad_input("it is HTML with no table, and no workbook").hint(
            "if a site gave it, download it again; if a spreadsheet opens it, save it as .xlsx",
        ));
    }
    // A title often has a table to itself.
    let long = Vec::from_iter((0..tables.len()).filter(|&place| tables[place].height() > 1));
    let place = match (wanted, &long[..]) {
        (Some(wanted), _) => wanted.trim().parse::<usize>().ok().and_then(|it| it.checked_sub(1)),
        (None, &[place]) => Some(place),
        (None, _) => (tables.len() == 1).then_some(0),
    };
    let place = place.filter(|place| *place < tables.len()).ok_or_else(|| {
        Error::bad_input(format!("it is HTML with {} tables", tables.len()))
            .hint("choose one with --sheet and its number, from 1")
    })?;
    Ok(((place + 1).to_string(), (tables.swap_remove(place), Unsaved::new())))
}

fn choose(workbook: &[u8], wanted: Option<&str>) -> Result<(String, (Range<Data>, Unsaved))> {
    sheet_area::check_ods(workbook)?;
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
        return Ok((sheet.name.clone(), read(&mut workbook, &sheet.name)?));
    }
    let (mut names, mut last) = (Vec::new(), (Range::empty(), Unsaved::new()));
    let is_shown = |it: &&calamine::Sheet| {
        it.visible == SheetVisible::Visible && it.typ == calamine::SheetType::WorkSheet
    };
    for sheet in sheets.iter().filter(is_shown) {
        let (cells, unsaved) = read(&mut workbook, &sheet.name)?;
        if cells.used_cells().next().is_some() {
            names.push(sheet.name.as_str());
            last = (cells, unsaved);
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

/// Programs that write `.xlsx` often leave its formulas for a spreadsheet to work out.
fn read(workbook: &mut Sheets<Cursor<&[u8]>>, name: &str) -> Result<(Range<Data>, Unsaved)> {
    let Sheets::Xlsx(workbook) = workbook else {
        return Ok((workbook.worksheet_range(name).map_err(unreadable)?, Unsaved::new()));
    };
    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    let (mut cells, mut unsaved) = (Vec::new(), Unsaved::new());
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(unreadable)? {
        match cell.value {
            DataRef::Empty => unsaved.extend(cell.formula.map(|_| cell.pos)),
            value => cells.push(Cell::new(cell.pos, Data::from(value))),
        }
    }
    let mut rectangle = Rectangle::default();
    for (row, column) in cells.iter().map(Cell::get_position) {
        let start = (u64::from(row), u64::from(column));
        rectangle.include(start, (start.0 + 1, start.1 + 1));
    }
    sheet_area::check(rectangle.area(), cells.len() as u64)?;
    Ok((Range::from_sparse(cells).map_err(unreadable)?, unsaved))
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
