//! From evidence to the rule that reads a column. What one column leaves open, others may settle.

use crisol_messages::ColumnType::{self, Boolean, Date, Float, Instant, Integer, Text};
use crisol_messages::tables::PointColumns;
use crisol_messages::{Error, Result};
use serde::{Deserialize, Serialize};

use super::Evidence;
use super::amount::{PERCENT, is_currency};
use super::evidence::{Dates, Numbers};
use super::moment::Order;
use super::number::Mark;
use super::spelling::{Markers, Spelling};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rule {
    /// `None` for a column with no value.
    pub(crate) kind: Option<ColumnType>,
    /// The user or the file gave the kind.
    pub(super) is_given: bool,
    pub(super) mark: Mark,
    pub(super) order: Order,
    pub(super) nulls: Markers,
    /// Of its numbers, or empty.
    pub(crate) unit: String,
    pub(super) has_amounts: bool,
    /// How many cells are not numbers or dates like the others.
    pub(crate) strays: u64,
}

/// The marks and orders that some column cannot be read without.
#[derive(Clone, Copy, Default)]
pub(crate) struct Habits {
    marks: [bool; 2],
    orders: [bool; 2],
}

/// A file's column, with all that bears on its rule.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub(crate) name: &'a str,
    pub(crate) cells: &'a Evidence,
    /// Its type in the table, if it has one yet.
    pub(crate) stored: Option<ColumnType>,
    pub(crate) spelling: &'a Spelling,
    pub(crate) habits: Habits,
    pub(crate) delimiter: u8,
}

/// Of two choices, the only one that is true.
fn only<T: Copy>(choices: [T; 2], is_true: [bool; 2]) -> Option<T> {
    (is_true[0] != is_true[1]).then(|| choices[usize::from(is_true[1])])
}

/// Whether so many cells give a column its type. Placeholders count for neither side.
fn is_enough(fitting: u64, cells: &Evidence, is_stored_so: bool) -> bool {
    let others = cells.values - cells.placeholders - fitting;
    let are_few = others * 4 <= fitting || others <= 2 && others * 2 <= fitting;
    !cells.is_text() && (fitting > 0 && are_few || is_stored_so && others <= fitting)
}

/// The orders that its dates can be in. One in a hundred may be a slip, but more would cast doubt
/// on the dates that fit both.
fn orders(dates: &Dates) -> [bool; 2] {
    let [not_dmy, not_mdy] = dates.by_order.map(|fitting| dates.count - fitting);
    [not_dmy * 100 <= not_mdy, not_mdy * 100 <= not_dmy]
}

impl Habits {
    pub(crate) fn of<'a>(columns: impl Iterator<Item = &'a Evidence>) -> Self {
        columns.fold(Self::default(), |mut habits, cells| {
            let numbers = cells.numbers().filter(|(it, _)| is_enough(it.count, cells, false));
            let marks = numbers.map(|(numbers, _)| numbers.not_number.map(|not| !not));
            if let Some(mark) = marks.and_then(|fits| only([0, 1], fits)) {
                habits.marks[mark] = true;
            }
            if is_enough(cells.dates.count, cells, false)
                && let Some(order) = only([0, 1], orders(&cells.dates))
            {
                habits.orders[order] = true;
            }
            habits
        })
    }

    /// What a file does not show, the files that came with it may.
    pub(crate) fn or(self, others: Self) -> Self {
        let or = |own: [bool; 2], others| if own == [false; 2] { others } else { own };
        Self { marks: or(self.marks, others.marks), orders: or(self.orders, others.orders) }
    }
}

impl Case<'_> {
    pub(crate) fn rule(self) -> Result<Rule> {
        let Self { cells, spelling, .. } = self;
        if cells.values == 0 {
            return Ok(Rule::found(None));
        }
        let are_digits_dates =
            cells.tries_format(spelling) && is_enough(cells.dates.count, cells, false);
        if !are_digits_dates && let Some(rule) = self.of_numbers()? {
            return Ok(rule);
        }
        let other = || Rule::found(Some(if cells.not_boolean { Text } else { Boolean }));
        Ok(self.of_dates()?.unwrap_or_else(other))
    }

    fn of_numbers(self) -> Result<Option<Rule>> {
        let Some((numbers, unit)) = self.cells.numbers() else { return Ok(None) };
        let is_stored_so = self.stored.is_some_and(ColumnType::is_number);
        if !is_enough(numbers.count, self.cells, is_stored_so) {
            return Ok(None);
        }
        // Beside `12B`, `12` is a code too, and so is `12E3` unless there are measurements.
        let is_measured = numbers.has_fraction != [false; 2] || !unit.is_empty();
        let has_codes = match is_measured {
            true => self.cells.codes * 100 > numbers.count,
            false => self.cells.codes > 0 || numbers.has_power,
        };
        if has_codes {
            return Ok(None);
        }
        let Some(mark) = self.mark(&numbers, unit)? else { return Ok(None) };
        let is_whole =
            !(numbers.has_fraction[mark as usize] || numbers.has_power || unit == PERCENT);
        let kind = match is_whole {
            true => Integer,
            false if numbers.has_long => return Ok(None),
            false => Float,
        };
        Ok(Some(Rule {
            mark,
            unit: unit.to_owned(),
            has_amounts: numbers.has_amount,
            strays: self.cells.values - numbers.count,
            ..Rule::found(Some(kind))
        }))
    }

    fn of_dates(self) -> Result<Option<Rule>> {
        let dates = &self.cells.dates;
        let is_stored_so = matches!(self.stored, Some(Date | Instant));
        if !is_enough(dates.count, self.cells, is_stored_so) {
            return Ok(None);
        }
        Ok(self.order()?.map(|order| Rule {
            order,
            strays: self.cells.values - dates.by_order[order as usize],
            ..Rule::found(Some(if dates.has_time { Instant } else { Date }))
        }))
    }

    fn mark(self, numbers: &Numbers, unit: &str) -> Result<Option<Mark>> {
        let Self { name, spelling, habits, delimiter, .. } = self;
        let fits = numbers.not_number.map(|not| !not);
        let given = spelling.own_mark.filter(|_| self.cells.has_plain_numbers()).or(spelling.mark);
        Ok(match (given, fits, &numbers.unsure) {
            (Some(mark), ..) => fits[mark as usize].then_some(mark),
            _ if !numbers.not_address && numbers.count > 0 => None,
            // No coordinate has thousands.
            (_, [true, true], Some(cell)) if PointColumns::is_usual(name) => {
                Some(if cell.contains(',') { Mark::Comma } else { Mark::Point })
            }
            // Where points are decimal, `1,5` is a list.
            (_, [false, true], _) if habits.marks[0] && delimiter == b',' && unit.is_empty() => {
                None
            }
            (_, [true, true], None) => Some(Mark::Point),
            (_, [true, true], Some(cell)) => {
                // `1.500 €` is seldom a euro and a half, and `$1,500` never is.
                let is_usual = match is_currency(unit) {
                    true => cell.contains(',') && matches!(unit, "$" | "£" | "US$" | "USD"),
                    false => !cell.contains(','),
                };
                let usual = (is_usual && delimiter != b';').then_some(Mark::Point);
                Some(only(Mark::BOTH, habits.marks).or(usual).ok_or_else(|| {
                    Error::bad_input(format!(
                        "in column `{name}`, nothing shows whether `{cell}` has decimals or thousands"
                    ))
                    .hint("say which mark is the decimal one with --decimal . or --decimal ,")
                })?)
            }
            _ => only(Mark::BOTH, fits),
        })
    }

    fn order(self) -> Result<Option<Order>> {
        let (name, dates) = (self.name, &self.cells.dates);
        let fits = orders(dates);
        if let Some(order) = self.spelling.calendar.order {
            return Ok(fits[order as usize].then_some(order));
        }
        if let (Some(cell), false) = (&dates.year_first, dates.not_year_first)
            && fits != [false; 2]
        {
            return Err(Error::bad_input(format!(
                "in column `{name}`, no date shows whether the year is first or last in `{cell}`"
            ))
            .hint("give --date-format ymd, dmy or mdy"));
        }
        let unsure = |cell| {
            Error::bad_input(format!(
                "in column `{name}`, no date shows whether the day or the month is first in `{cell}`"
            ))
            .hint("say which with --date-format dmy or --date-format mdy")
        };
        Ok(match (fits, &dates.unsure) {
            ([true, true], Some(cell)) => {
                Some(only(Order::BOTH, self.habits.orders).ok_or_else(|| unsure(cell))?)
            }
            ([true, true], None) => Some(Order::Dmy),
            _ => only(Order::BOTH, fits),
        })
    }
}

impl Rule {
    fn found(kind: Option<ColumnType>) -> Self {
        Self { kind, nulls: Markers::MAX, ..Self::default() }
    }

    pub(crate) fn given(kind: ColumnType) -> Self {
        Self { kind: Some(kind), is_given: true, ..Self::default() }
    }

    /// Whether another rule would read cells with this evidence just the same.
    pub(crate) fn agrees(&self, other: &Self, cells: &Evidence) -> bool {
        let (numbers, dates) = (cells.all_numbers(), &cells.dates);
        let fits_any_mark = numbers.has_fraction == [false; 2] && numbers.not_number == [false; 2];
        let fits_any_order = dates.unsure.is_none() && dates.by_order == [dates.count; 2];
        (self.nulls ^ other.nulls) & cells.markers == 0
            && (cells.values == 0
                || (self.kind, &self.unit) == (other.kind, &other.unit)
                    && (self.mark == other.mark || fits_any_mark)
                    && (self.order == other.order || fits_any_order))
    }
}
