//! What a column's cells allow it to be. It is the same however they are cut into parts.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use arrow_array::StringArray;
use serde::{Deserialize, Serialize};

use super::amount::{self, Amount};
use super::moment::{Moment, Order};
use super::number::{self, Form, Mark};
use super::spelling::{Markers, Spelling, boolean, trimmed};

/// A column with more notes than this is text, and is looked at no further.
const NOTES_MAX: u64 = 10_000;
/// So is one with more units.
const UNITS_MAX: usize = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Evidence {
    /// The cells that are neither empty nor markers of null.
    pub(super) values: u64,
    pub(super) markers: Markers,
    pub(super) not_boolean: bool,
    /// Some cell is not two capitals, as the code of a country is.
    pub(super) not_two_capitals: bool,
    /// The file itself says that some digits are text.
    is_quoted: bool,
    /// The numbers with no unit, and how many of them are `0`, which goes with any unit.
    plain: Numbers,
    zeros: u64,
    /// The other numbers, by unit.
    amounts: BTreeMap<String, Numbers>,
    pub(super) dates: Dates,
    /// The cells that are neither numbers nor dates, and the first of them.
    pub(super) words: u64,
    pub(super) first_word: Option<String>,
    /// Of those: the ones with no letter or digit, such as `-` or `***`,
    pub(super) placeholders: u64,
    /// the ones with a digit,
    notes: u64,
    /// and the ones such as `12B` or `X`, beside which a number is a code too.
    pub(super) codes: u64,
}

/// What some cells show that are numbers with one [`Mark`] or the other. Arrays go by the mark.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Numbers {
    pub(super) count: u64,
    pub(super) not_number: [bool; 2],
    pub(super) has_fraction: [bool; 2],
    pub(super) has_long: bool,
    pub(super) has_power: bool,
    /// Some cell is an [`Amount`].
    pub(super) has_amount: bool,
    /// Some cell is no IP address, which can pass for grouped thousands.
    pub(super) not_address: bool,
    /// A cell that is another number with each mark.
    pub(super) unsure: Option<String>,
}

/// What the cells show that are dates in one [`Order`] or the other.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Dates {
    pub(super) count: u64,
    pub(super) by_order: [u64; 2],
    /// Those that fit the user's format, and are numbers too.
    pub(super) of_digits: u64,
    pub(super) has_time: bool,
    pub(super) has_offset: bool,
    /// A cell that is another day in each order.
    pub(super) unsure: Option<String>,
    /// Some cell cannot be a date such as `31-03-14`; and one that is another day if it is.
    pub(super) not_year_first: bool,
    pub(super) year_first: Option<String>,
}

/// What a cell counts as. A repeat of it is counted without a second look.
#[derive(Clone, Copy, Default)]
struct Verdict<'a> {
    /// Set for a number.
    unit: Option<&'a str>,
    orders: [bool; 2],
    is_placeholder: bool,
    is_note: bool,
    is_code: bool,
}

fn either(one: [bool; 2], other: [bool; 2]) -> [bool; 2] {
    [one[0] || other[0], one[1] || other[1]]
}

fn is_code(word: &str) -> bool {
    word.starts_with(|it: char| it.is_ascii_alphanumeric())
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-/_.".contains(&byte))
}

impl Numbers {
    fn examine(&mut self, cell: &str, forms: [Option<Form>; 2]) {
        for (mark, form) in forms.into_iter().enumerate() {
            self.not_number[mark] |= matches!(form, None | Some(Form::Code));
            self.has_fraction[mark] |= form == Some(Form::Fraction);
            self.has_long |= form == Some(Form::Long);
            self.has_power |= form == Some(Form::Power);
        }
        if let ([Some(point), Some(comma)], None) = (forms, &self.unsure) {
            self.unsure = (point != comma).then(|| cell.to_owned());
        }
        self.not_address = self.not_address || cell.parse::<Ipv4Addr>().is_err();
    }

    fn extend(&mut self, later: &Self) {
        *self = Self {
            count: self.count + later.count,
            not_number: either(self.not_number, later.not_number),
            has_fraction: either(self.has_fraction, later.has_fraction),
            has_long: self.has_long || later.has_long,
            has_power: self.has_power || later.has_power,
            has_amount: self.has_amount || later.has_amount,
            not_address: self.not_address || later.not_address,
            unsure: self.unsure.take().or_else(|| later.unsure.clone()),
        };
    }
}

impl Dates {
    fn examine(&mut self, cell: &str, moments: [Option<Moment>; 2], spelling: &Spelling) {
        self.has_time |= moments.iter().flatten().any(|moment| moment.time.is_some());
        self.has_offset |= moments.iter().flatten().any(|moment| moment.offset.is_some());
        if let ([Some(one), Some(other)], None) = (moments, &self.unsure) {
            self.unsure = (one != other).then(|| cell.to_owned());
        }
        let may_be_year_first = !self.not_year_first && cell.as_bytes().get(2) == Some(&b'-');
        let turned = may_be_year_first.then(|| spelling.calendar.read(cell, Order::Ymd)).flatten();
        self.not_year_first = turned.is_none();
        if turned.is_some() && moments != [turned; 2] {
            self.year_first.get_or_insert_with(|| cell.to_owned());
        }
    }

    fn extend(&mut self, later: &Self) {
        *self = Self {
            count: self.count + later.count,
            by_order: [0, 1].map(|order| self.by_order[order] + later.by_order[order]),
            of_digits: self.of_digits + later.of_digits,
            has_time: self.has_time || later.has_time,
            has_offset: self.has_offset || later.has_offset,
            unsure: self.unsure.take().or_else(|| later.unsure.clone()),
            not_year_first: self.not_year_first || later.not_year_first,
            year_first: self.year_first.take().or_else(|| later.year_first.clone()),
        };
    }
}

impl Evidence {
    pub(crate) fn of(cells: &StringArray, spelling: &Spelling) -> Self {
        let mut evidence = Self::default();
        let mut last = ("", Verdict::default());
        for cell in cells.iter().flatten().map(trimmed).filter(|cell| !cell.is_empty()) {
            if let marker @ 1.. = spelling.marker(cell) {
                evidence.markers |= marker;
                continue;
            }
            evidence.values += 1;
            if evidence.is_text() {
                evidence.words += 1;
            } else if evidence.plain.not_address
                && !evidence.tries_format(spelling)
                && let Some(integer) = number::short_integer(cell)
            {
                evidence.plain.count += 1;
                evidence.zeros += u64::from(integer == 0);
            } else {
                if cell != last.0 {
                    last = (cell, evidence.examine(cell, spelling));
                }
                evidence.count(cell, last.1);
            }
        }
        evidence
    }

    /// No further cell could make it anything else.
    pub(super) fn is_text(&self) -> bool {
        self.notes > NOTES_MAX || self.amounts.len() > UNITS_MAX
    }

    /// Whether its numbers may yet be dates in the user's format, such as `20310314`.
    pub(super) fn tries_format(&self, spelling: &Spelling) -> bool {
        spelling.calendar.has_format() && self.plain.count - self.dates.of_digits <= NOTES_MAX
    }

    /// The file itself says that some cells are text. They may still be dates.
    pub(crate) fn rule_out_numbers(&mut self) {
        (self.not_boolean, self.is_quoted) = (true, true);
    }

    pub(crate) fn has_values(&self) -> bool {
        self.values > 0 || self.markers != 0
    }

    pub(crate) fn has_offset(&self) -> bool {
        self.dates.has_offset
    }

    pub(crate) fn has_long(&self) -> bool {
        self.all_numbers().has_long
    }

    fn examine<'a>(&mut self, cell: &'a str, spelling: &Spelling) -> Verdict<'a> {
        self.not_boolean = self.not_boolean || boolean(cell).is_none();
        self.not_two_capitals |= !matches!(cell.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z']);
        let has_digit = cell.bytes().any(|byte| byte.is_ascii_digit());
        let forms = match has_digit || number::is_infinity(cell) {
            true => Mark::BOTH.map(|mark| number::form(cell, mark)),
            false => [None; 2],
        };
        let is_number = forms != [None; 2];
        let calendar = &spelling.calendar;
        let moments = match is_number {
            _ if !has_digit => [None; 2],
            true if self.tries_format(spelling) => [calendar.read_formatted(cell); 2],
            true => [None; 2],
            // Only a date that starts with a short number can be read in two ways.
            false if cell.bytes().take(3).all(|byte| byte.is_ascii_digit()) => {
                [calendar.read(cell, Order::Dmy); 2]
            }
            false => Order::BOTH.map(|order| calendar.read(cell, order)),
        };
        let mut verdict = Verdict { orders: moments.map(|it| it.is_some()), ..Verdict::default() };
        if moments != [None; 2] {
            self.dates.examine(cell, moments, spelling);
        }
        if is_number {
            self.plain.examine(cell, forms);
            verdict.unit = Some("");
        } else if moments == [None; 2] {
            let may_be_amount = has_digit || cell.len() < 12 && cell.contains('-');
            verdict.unit = may_be_amount.then(|| self.examine_amount(cell)).flatten();
            if verdict.unit.is_none() {
                self.first_word.get_or_insert_with(|| format!("{cell:.40}"));
                verdict.is_placeholder = !cell.contains(char::is_alphanumeric);
                verdict.is_note = has_digit;
                verdict.is_code =
                    has_digit && is_code(cell) || matches!(cell.as_bytes(), [b'A'..=b'Z']);
            }
        }
        verdict
    }

    /// Gives its unit, if it is one.
    fn examine_amount<'a>(&mut self, cell: &'a str) -> Option<&'a str> {
        let Amount { digits, unit, .. } = Amount::parse(cell)?;
        let forms = Mark::BOTH.map(|mark| number::form(digits, mark));
        if forms == [None; 2] {
            return None;
        }
        let unit = amount::singular(unit);
        let numbers = self.numbers_in(unit);
        numbers.examine(cell, forms);
        numbers.has_amount = true;
        Some(unit)
    }

    fn numbers_in(&mut self, unit: &str) -> &mut Numbers {
        match unit {
            "" => &mut self.plain,
            _ => self.amounts.entry(unit.to_owned()).or_default(),
        }
    }

    fn count(&mut self, cell: &str, verdict: Verdict) {
        let is_date = verdict.orders != [false; 2];
        if let Some(unit) = verdict.unit {
            self.numbers_in(unit).count += 1;
            self.zeros += u64::from(number::short_integer(cell) == Some(0));
            self.dates.of_digits += u64::from(is_date);
        } else if !is_date {
            self.words += 1;
            self.placeholders += u64::from(verdict.is_placeholder);
            self.notes += u64::from(verdict.is_note);
            self.codes += u64::from(verdict.is_code);
        }
        self.dates.count += u64::from(is_date);
        for (count, fits) in self.dates.by_order.iter_mut().zip(verdict.orders) {
            *count += u64::from(fits);
        }
    }

    /// Whatever their units.
    pub(super) fn all_numbers(&self) -> Numbers {
        let mut all = self.plain.clone();
        self.amounts.values().for_each(|numbers| all.extend(numbers));
        all
    }

    pub(super) fn units(&self) -> impl Iterator<Item = &str> {
        self.amounts.keys().map(String::as_str)
    }

    pub(super) fn has_plain_numbers(&self) -> bool {
        self.plain.count > self.zeros
    }

    /// The numbers that the column would hold, and their unit. Money goes with plain numbers. Any
    /// other unit must be the only one, unless it is the exception among plain numbers.
    pub(super) fn numbers(&self) -> Option<(Numbers, &str)> {
        if self.is_quoted || self.is_text() {
            return None;
        }
        let with_unit = self.amounts.values().map(|numbers| numbers.count).sum::<u64>();
        let is_mostly_plain = self.plain.count - self.zeros > with_unit || with_unit == 0;
        match Vec::from_iter(&self.amounts)[..] {
            [(unit, _)] if amount::is_currency(unit) => Some((self.all_numbers(), unit)),
            [(unit, numbers)] if !is_mostly_plain => {
                Some((Numbers { count: numbers.count + self.zeros, ..numbers.clone() }, unit))
            }
            _ if is_mostly_plain && !self.units().any(amount::is_currency) => {
                Some((self.plain.clone(), ""))
            }
            _ => None,
        }
    }

    /// With the evidence of later cells.
    pub(crate) fn extend(&mut self, later: &Self) {
        self.values += later.values;
        self.markers |= later.markers;
        self.not_boolean |= later.not_boolean;
        self.not_two_capitals |= later.not_two_capitals;
        self.is_quoted |= later.is_quoted;
        self.plain.extend(&later.plain);
        self.zeros += later.zeros;
        for (unit, numbers) in &later.amounts {
            self.numbers_in(unit).extend(numbers);
        }
        self.dates.extend(&later.dates);
        self.words += later.words;
        self.first_word = self.first_word.take().or_else(|| later.first_word.clone());
        self.placeholders += later.placeholders;
        self.notes += later.notes;
        self.codes += later.codes;
    }
}
