//! What a column's cells allow it to be. It is the same however they are cut into parts.

use std::net::Ipv4Addr;

use arrow_array::StringArray;
use serde::{Deserialize, Serialize};

use super::moment::Order;
use super::number::{self, Form, Mark};
use super::{Markers, Spelling, boolean, trimmed};

/// A column with more words than this, beyond a tenth of its cells, is looked at no further.
const WORDS_MAX: u64 = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub(super) values: u64,
    pub(super) markers: Markers,
    pub(super) not_boolean: bool,
    /// By [`Mark`].
    pub(super) not_number: [bool; 2],
    pub(super) has_fraction: [bool; 2],
    pub(crate) has_long: bool,
    /// Some cell is no IP address, which can pass for grouped thousands.
    pub(super) not_address: bool,
    /// By [`Order`].
    pub(super) not_moment: [bool; 2],
    pub(super) not_formatted: bool,
    pub(super) has_time: bool,
    /// A cell that is another number with each mark.
    pub(super) unsure_number: Option<String>,
    /// A cell that is another day in each order.
    pub(super) unsure_date: Option<String>,
    /// Some cell cannot be a date such as `31-03-14`; and one that is another day if it is.
    pub(super) not_year_first: bool,
    pub(super) year_first: Option<String>,
    /// The cells that are neither numbers, codes nor dates, and the first of them.
    pub(super) words: u64,
    pub(super) first_word: Option<String>,
}

impl Evidence {
    pub(crate) fn of(cells: &StringArray, spelling: &Spelling) -> Self {
        let (mut evidence, mut last) = (Self::default(), "");
        let is_quick = !spelling.are_markers_sure;
        let mut has_integer = false;
        for cell in cells.iter().flatten().map(trimmed) {
            if is_quick && has_integer && number::short_integer(cell).is_some() {
                evidence.values += 1;
            } else if let marker @ 1.. = spelling.marker(cell) {
                evidence.markers |= marker;
            } else if !cell.is_empty() {
                evidence.values += 1;
                if cell != last && evidence.words <= WORDS_MAX + evidence.values / 10 {
                    last = if evidence.examine(cell, spelling) { cell } else { "" };
                    has_integer = evidence.not_formatted && evidence.not_moment == [true; 2];
                } else if cell != last {
                    evidence.words += 1;
                    evidence.rule_out_all();
                }
            }
        }
        evidence
    }

    fn rule_out_all(&mut self) {
        (self.not_boolean, self.not_formatted) = (true, true);
        (self.not_number, self.not_moment) = ([true; 2], [true; 2]);
    }

    /// The file itself says that some cells are text. They may still be dates.
    pub(crate) fn rule_out_numbers(&mut self) {
        (self.not_boolean, self.not_number) = (true, [true; 2]);
    }

    pub(crate) fn has_values(&self) -> bool {
        self.values > 0 || self.markers != 0
    }

    /// False for a word.
    fn examine(&mut self, cell: &str, spelling: &Spelling) -> bool {
        let forms = Mark::BOTH.map(|mark| number::form(cell, mark));
        for (mark, form) in forms.into_iter().enumerate() {
            self.not_number[mark] |= matches!(form, None | Some(Form::Code));
            self.has_fraction[mark] |= form == Some(Form::Fraction);
            self.has_long |= form == Some(Form::Long);
        }
        if let ([Some(point), Some(comma)], None) = (forms, &self.unsure_number) {
            self.unsure_number = (point != comma).then(|| cell.to_owned());
        }
        let (calendar, is_number) = (&spelling.calendar, forms != [None; 2]);
        self.not_formatted = self.not_formatted || calendar.read_formatted(cell).is_none();
        let moments = match is_number && self.not_formatted {
            true => [None; 2],
            // Only a date that starts with a short number can be read in two ways.
            false if cell.bytes().take(3).all(|byte| byte.is_ascii_digit()) => {
                [calendar.read(cell, Order::Dmy); 2]
            }
            false => Order::BOTH.map(|order| calendar.read(cell, order)),
        };
        for (order, moment) in moments.into_iter().enumerate() {
            self.not_moment[order] |= moment.is_none();
            self.has_time |= moment.is_some_and(|moment| moment.time.is_some());
        }
        if let ([Some(one), Some(other)], None) = (moments, &self.unsure_date) {
            self.unsure_date = (one != other).then(|| cell.to_owned());
        }
        self.not_address = self.not_address || cell.parse::<Ipv4Addr>().is_err();
        let may_be_year_first = !self.not_year_first && cell.as_bytes().get(2) == Some(&b'-');
        let turned = may_be_year_first.then(|| calendar.read(cell, Order::Ymd)).flatten();
        self.not_year_first = turned.is_none();
        if turned.is_some() && moments != [turned; 2] {
            self.year_first.get_or_insert_with(|| cell.to_owned());
        }
        self.not_boolean = self.not_boolean || boolean(cell).is_none();
        let is_word = !is_number && moments == [None; 2];
        if is_word {
            self.words += 1;
            self.first_word.get_or_insert_with(|| format!("{cell:.40}"));
        }
        !is_word
    }

    /// With the evidence of later cells.
    pub(crate) fn extend(&mut self, later: &Self) {
        let either = |a: [bool; 2], b: [bool; 2]| [a[0] || b[0], a[1] || b[1]];
        let first = |a: &Option<String>, b: &Option<String>| a.clone().or_else(|| b.clone());
        *self = Self {
            values: self.values + later.values,
            markers: self.markers | later.markers,
            not_boolean: self.not_boolean || later.not_boolean,
            not_number: either(self.not_number, later.not_number),
            has_fraction: either(self.has_fraction, later.has_fraction),
            has_long: self.has_long || later.has_long,
            not_address: self.not_address || later.not_address,
            not_year_first: self.not_year_first || later.not_year_first,
            year_first: first(&self.year_first, &later.year_first),
            not_moment: either(self.not_moment, later.not_moment),
            not_formatted: self.not_formatted || later.not_formatted,
            has_time: self.has_time || later.has_time,
            unsure_number: first(&self.unsure_number, &later.unsure_number),
            unsure_date: first(&self.unsure_date, &later.unsure_date),
            words: self.words + later.words,
            first_word: first(&self.first_word, &later.first_word),
        };
    }
}
