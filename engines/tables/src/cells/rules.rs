//! From evidence to the rule that reads a column. What one column leaves open, others may settle.

use crisol_messages::ColumnType::{self, Boolean, Date, Float, Instant, Integer, Text};
use crisol_messages::tables::PointColumns;
use crisol_messages::{Error, Result, Warning};
use serde::{Deserialize, Serialize};

use super::moment::Order;
use super::number::Mark;
use super::{Evidence, Markers, Spelling};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rule {
    /// `None` for a column with no value.
    pub(crate) kind: Option<ColumnType>,
    pub(super) mark: Mark,
    pub(super) order: Order,
    pub(super) nulls: Markers,
}

/// The marks and orders that some column cannot be read without.
#[derive(Clone, Copy, Default)]
pub(crate) struct Habits {
    marks: [bool; 2],
    orders: [bool; 2],
}

/// Of two choices, the only one that is true.
fn only<T: Copy>(choices: [T; 2], is_true: [bool; 2]) -> Option<T> {
    (is_true[0] != is_true[1]).then(|| choices[usize::from(is_true[1])])
}

impl Habits {
    pub(crate) fn of<'a>(columns: impl Iterator<Item = &'a Evidence>) -> Self {
        columns.fold(Self::default(), |mut habits, column| {
            for choice in 0..2 {
                habits.marks[choice] |= !column.not_number[choice] && column.not_number[1 - choice];
                habits.orders[choice] |=
                    !column.not_moment[choice] && column.not_moment[1 - choice];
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

impl Rule {
    pub(crate) fn settle(
        name: &str,
        column: &Evidence,
        spelling: &Spelling,
        habits: Habits,
        delimiter: u8,
    ) -> Result<Self> {
        let rule = |kind| Self { kind, nulls: Markers::MAX, ..Self::default() };
        if column.values == 0 {
            return Ok(rule(None));
        }
        if column.not_formatted
            && let Some(mark) = mark(name, column, spelling, habits, delimiter)?
        {
            let kind = match column.has_fraction[mark as usize] {
                true if column.has_long => Text,
                true => Float,
                false => Integer,
            };
            return Ok(Self { mark, ..rule(Some(kind)) });
        }
        Ok(match order(name, column, spelling, habits)? {
            Some(order) => {
                Self { order, ..rule(Some(if column.has_time { Instant } else { Date })) }
            }
            None => rule(Some(if column.not_boolean { Text } else { Boolean })),
        })
    }

    pub(crate) fn of_kind(kind: ColumnType) -> Self {
        Self { kind: Some(kind), ..Self::default() }
    }

    /// Makes text of the columns that are stored as text. In those, `NA` is a null only if the file
    /// also uses it where it can be nothing else.
    pub(crate) fn finish(
        columns: &mut [(&str, &Evidence, &mut Self, bool)],
        spelling: &Spelling,
    ) -> Vec<Warning> {
        let is_sure =
            |rule: &Self, is_text: bool| !is_text || rule.kind.is_some_and(|it| it != Text);
        let sure = columns.iter().filter(|(_, _, rule, is_text)| is_sure(rule, *is_text));
        let nulls = sure.fold(0, |nulls, (_, column, ..)| nulls | column.markers);
        let mut warnings = Vec::new();
        for (name, column, rule, _) in columns.iter_mut().filter(|(.., is_text)| *is_text) {
            let was_text = rule.kind == Some(Text);
            let nulls = if spelling.are_markers_sure { Markers::MAX } else { nulls };
            **rule = Self { nulls, ..Self::of_kind(Text) };
            if let (true, false, used @ 1..) =
                (was_text, spelling.are_markers_sure, column.markers & nulls)
            {
                let marker = &spelling.markers[used.trailing_zeros() as usize];
                let message = format!(
                    "`{marker}` is a null in the text column `{name}`, as it is in the file's other \
                     columns; --null '' keeps it everywhere"
                );
                warnings.push(Warning::new("null_in_text", message));
            }
            if let Some(amount) =
                column.first_word.as_ref().filter(|it| was_text && super::number::is_amount(it))
            {
                let message = format!(
                    "`{name}` is text, and sorts as text, as values such as `{amount}` have a unit or \
                     brackets; save them as plain numbers, or in SQL take those off with replace() and cast"
                );
                warnings.push(Warning::new("column_is_text", message));
            } else if let (true, Some(word)) =
                (was_text && column.words * 2 <= column.values, &column.first_word)
            {
                let message = format!(
                    "`{name}` is text, as {} of its {} values are not numbers or dates, such as \
                     `{word}`; if that means no value, ingest with --replace --null '{word}'",
                    column.words, column.values
                );
                warnings.push(Warning::new("column_is_text", message));
            }
        }
        warnings
    }

    /// Whether another rule would read cells with this evidence just the same.
    pub(crate) fn agrees(self, other: Self, cells: &Evidence) -> bool {
        let is_plain = cells.has_fraction == [false; 2] && cells.not_number == [false; 2];
        (self.nulls ^ other.nulls) & cells.markers == 0
            && (cells.values == 0
                || self.kind == other.kind
                    && (self.mark == other.mark || is_plain)
                    && (self.order == other.order || cells.unsure_date.is_none()))
    }
}

fn mark(
    name: &str,
    column: &Evidence,
    spelling: &Spelling,
    habits: Habits,
    delimiter: u8,
) -> Result<Option<Mark>> {
    let fits = column.not_number.map(|not| !not);
    Ok(match (spelling.mark, fits, &column.unsure_number) {
        (Some(mark), ..) => fits[mark as usize].then_some(mark),
        _ if !column.not_address => None,
        // No coordinate has thousands.
        (_, [true, true], Some(cell)) if PointColumns::is_usual(name) => {
            Some(if cell.contains(',') { Mark::Comma } else { Mark::Point })
        }
        // Where points are decimal, `1,5` is a list.
        (_, [false, true], _) if habits.marks[0] && delimiter == b',' => None,
        (_, [true, true], None) => Some(Mark::Point),
        (_, [true, true], Some(cell)) => {
            let is_usual = delimiter != b';' && !column.has_fraction[1];
            let mark = only(Mark::BOTH, habits.marks).or(is_usual.then_some(Mark::Point));
            Some(mark.ok_or_else(|| {
                Error::bad_input(format!(
                    "in column `{name}`, nothing shows whether `{cell}` has decimals or thousands"
                ))
                .hint("say which mark is the decimal one with --decimal . or --decimal ,")
            })?)
        }
        _ => only(Mark::BOTH, fits),
    })
}

fn order(
    name: &str,
    column: &Evidence,
    spelling: &Spelling,
    habits: Habits,
) -> Result<Option<Order>> {
    let fits = column.not_moment.map(|not| !not);
    Ok(match (spelling.calendar.order, fits, &column.unsure_date) {
        (Some(order), ..) => fits[order as usize].then_some(order),
        _ if let (Some(cell), false) = (&column.year_first, column.not_year_first) && fits != [false; 2] => {
            return Err(Error::bad_input(format!("in column `{name}`, no date shows whether the year is first or last in `{cell}`"))
                .hint("give --date-format ymd, dmy or mdy"));
        }
        (_, [true, true], Some(cell)) => Some(only(Order::BOTH, habits.orders).ok_or_else(|| {
            Error::bad_input(format!(
                "in column `{name}`, no date shows whether the day or the month is first in `{cell}`"
            ))
            .hint("say which with --date-format dmy or --date-format mdy")
        })?),
        (_, [true, true], None) => Some(Order::Dmy),
        _ => only(Order::BOTH, fits),
    })
}
