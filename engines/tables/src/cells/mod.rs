//! From cells of text to typed columns.
//!
//! All of a file's cells give [`Evidence`], which settles a [`Rule`] for each column. Only then is
//! a cell read for good, so no value can fail to fit.

mod build;
mod evidence;
mod moment;
mod number;
mod rules;

use crisol_messages::{ColumnType, Error, Reading, Result};

pub(crate) use self::evidence::Evidence;
use self::moment::{Calendar, Order};
use self::number::Mark;
pub(crate) use self::rules::{Habits, Rule};

/// What programs and spreadsheets write for a missing value.
const MARKERS: [&str; 14] = [
    "NA", "N/A", "n/a", "#N/A", "#N/D", "NULL", "null", "None", "NaN", "nan", r"\N", "#DIV/0!",
    "#VALUE!", "#NUM!",
];
/// A bit for each marker, by its place.
type Markers = u32;

/// What the user said of how cells are written.
pub(crate) struct Spelling {
    markers: Vec<String>,
    /// The user named the markers, so they hold in every column.
    are_markers_sure: bool,
    mark: Option<Mark>,
    calendar: Calendar,
}

impl Spelling {
    pub(crate) fn new(reading: &Reading) -> Result<Self> {
        let markers = reading.nulls.clone().unwrap_or_else(|| MARKERS.map(str::to_owned).into());
        if markers.len() > Markers::BITS as usize {
            let message = format!("there are over {} --null markers", Markers::BITS);
            return Err(Error::bad_request(message).hint("name fewer"));
        }
        Ok(Self {
            markers,
            are_markers_sure: reading.nulls.is_some(),
            mark: reading.decimal.map(Mark::named).transpose()?,
            calendar: Calendar::new(reading)?,
        })
    }

    fn marker(&self, cell: &str) -> Markers {
        if !self.are_markers_sure && cell.as_bytes().first().is_some_and(u8::is_ascii_digit) {
            return 0;
        }
        self.markers.iter().position(|marker| marker == cell).map_or(0, |place| 1 << place)
    }

    /// What one cell seems to be by itself, or `None` if it is no value.
    pub(crate) fn glance(&self, cell: &str) -> Option<ColumnType> {
        let is_date = |order| self.calendar.read(cell, order).is_some();
        (!cell.is_empty() && self.marker(cell) == 0).then(|| {
            if Mark::BOTH.iter().any(|&mark| number::form(cell, mark).is_some()) {
                ColumnType::Float
            } else if Order::BOTH.into_iter().any(is_date) {
                ColumnType::Date
            } else {
                ColumnType::Text
            }
        })
    }
}

fn trimmed(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => cell,
        _ => cell.trim(),
    }
}

fn boolean(cell: &str) -> Option<bool> {
    let is = |word: &str| cell.eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true"))
}
