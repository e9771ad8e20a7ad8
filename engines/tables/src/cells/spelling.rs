//! How cells are written, and what one cell seems to be by itself.

use crisol_messages::{Error, Reading, Result};

use super::amount::Amount;
use super::moment::{Calendar, Order};
use super::number;
use super::number::Mark;

/// What programs and spreadsheets write for a missing value.
const MARKERS: [&str; 14] = [
    "NA", "N/A", "n/a", "#N/A", "#N/D", "NULL", "null", "None", "NaN", "nan", r"\N", "#DIV/0!",
    "#VALUE!", "#NUM!",
];
/// A bit for each marker, by its place.
pub(super) type Markers = u32;

/// What one cell seems to be by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CellKind {
    Number,
    /// A number with a unit or brackets, which can also be a name, as `25%` is.
    Amount,
    Date,
    Text,
}

/// A number as it is written.
#[derive(Clone, Copy)]
pub(crate) struct Figure {
    pub(crate) value: f64,
    /// What its last digit is worth.
    pub(crate) step: f64,
}

/// What the user said of how cells are written.
pub(crate) struct Spelling {
    pub(super) markers: Vec<String>,
    /// The user named the markers, so they hold in every column.
    pub(super) are_markers_sure: bool,
    pub(super) mark: Option<Mark>,
    /// That of the numbers which the file holds as numbers.
    pub(super) own_mark: Option<Mark>,
    pub(super) calendar: Calendar,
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
            own_mark: None,
            calendar: Calendar::new(reading)?,
        })
    }

    /// For a format that holds numbers as such, and has amounts only as text.
    pub(crate) fn with_own_decimal_point(self) -> Self {
        Self { own_mark: Some(Mark::Point), ..self }
    }

    pub(super) fn marker(&self, cell: &str) -> Markers {
        if !self.are_markers_sure && cell.as_bytes().first().is_some_and(u8::is_ascii_digit) {
            return 0;
        }
        self.markers.iter().position(|marker| marker == cell).map_or(0, |place| 1 << place)
    }

    /// `None` if it is no value.
    pub(crate) fn cell_kind(&self, cell: &str) -> Option<CellKind> {
        let is_number = |digits| Mark::BOTH.iter().any(|&it| number::form(digits, it).is_some());
        let is_date = |order| self.calendar.read(cell, order).is_some();
        (!cell.is_empty() && self.marker(cell) == 0).then(|| {
            if is_number(cell) {
                CellKind::Number
            } else if Order::BOTH.into_iter().any(is_date) {
                CellKind::Date
            } else if Amount::parse(cell).is_some_and(|amount| is_number(amount.digits)) {
                CellKind::Amount
            } else {
                CellKind::Text
            }
        })
    }

    /// The number that a cell is with a decimal point, and with a decimal comma.
    pub(crate) fn figures(&self, cell: &str) -> [Option<Figure>; 2] {
        let cell = trimmed(cell);
        if self.marker(cell) != 0 || !cell.bytes().any(|byte| byte.is_ascii_digit()) {
            return [None; 2];
        }
        Mark::BOTH.map(|mark| {
            let amount = amount_with(cell, mark)?;
            let value = amount.float(mark).filter(|value| value.is_finite())?;
            Some(Figure { value, step: amount.step(mark) })
        })
    }
}

/// A plain number is an amount too.
pub(super) fn amount_with(cell: &str, mark: Mark) -> Option<Amount<'_>> {
    match number::form(cell, mark) {
        Some(_) => Some(Amount::plain(cell)),
        None => Amount::parse(cell).filter(|amount| number::form(amount.digits, mark).is_some()),
    }
}

pub(crate) fn is_number_or_boolean(cell: &str) -> bool {
    let cell = trimmed(cell);
    boolean(cell).is_some() || Mark::BOTH.into_iter().any(|mark| number::form(cell, mark).is_some())
}

pub(super) fn trimmed(cell: &str) -> &str {
    match cell.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => cell,
        _ => cell.trim(),
    }
}

pub(super) fn boolean(cell: &str) -> Option<bool> {
    let is = |word: &str| cell.eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true"))
}
