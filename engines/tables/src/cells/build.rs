//! Reading cells by a rule.

use std::sync::Arc;

use arrow_array::builder::PrimitiveBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, NullArray, PrimitiveArray, StringArray,
};
use crisol_messages::{ColumnType, Error, Result};
use crisol_store::columns::epoch_days;

use super::amount::{self, Amount};
use super::spelling::{Spelling, amount_with, boolean, trimmed};
use super::{Rule, number};

impl Rule {
    /// A day that is to be stored as an instant starts in the user's time zone.
    pub(crate) fn read(
        &self,
        cells: &StringArray,
        stored: ColumnType,
        spelling: &Spelling,
    ) -> Result<ArrayRef> {
        let calendar = &spelling.calendar;
        let moment = |cell: &str| calendar.read(cell, self.order);
        let is_plain = !self.has_amounts && self.strays == 0;
        Ok(match self.kind {
            None => Arc::new(NullArray::new(cells.len())),
            Some(ColumnType::Integer) => {
                Arc::new(self.values::<Int64Type>(cells, spelling, |cell| match is_plain {
                    true => number::integer(cell, self.mark),
                    false => self.amount(cell)?.integer(self.mark),
                })?)
            }
            Some(ColumnType::Float) => {
                Arc::new(self.values::<Float64Type>(cells, spelling, |cell| match is_plain {
                    true => number::float(cell, self.mark),
                    false => self.amount(cell)?.float(self.mark),
                })?)
            }
            Some(ColumnType::Date) if stored == ColumnType::Date => {
                Arc::new(self.values::<Date32Type>(cells, spelling, |cell| {
                    Some(epoch_days(moment(cell)?.date))
                })?)
            }
            Some(ColumnType::Date | ColumnType::Instant) => {
                let mut last = ("", None);
                let micros = |cell| {
                    if cell != last.0 {
                        last = (cell, moment(cell).and_then(|moment| calendar.micros(moment)));
                    }
                    last.1
                };
                let instants = self.values::<TimestampMicrosecondType>(cells, spelling, micros)?;
                Arc::new(instants.with_timezone("UTC"))
            }
            Some(ColumnType::Boolean) => {
                Arc::new(cells.iter().map(|cell| boolean(trimmed(cell?))).collect::<BooleanArray>())
            }
            Some(_) => {
                let is_null = |cell: &&str| {
                    self.nulls != 0 && spelling.marker(trimmed(cell)) & self.nulls != 0
                };
                match cells.iter().flatten().any(|cell| is_null(&cell)) {
                    true => Arc::new(
                        cells
                            .iter()
                            .map(|it| it.filter(|it| !is_null(it)))
                            .collect::<StringArray>(),
                    ),
                    false => Arc::new(cells.clone()),
                }
            }
        })
    }

    /// `None` unless it is a number in the column's unit.
    fn amount<'a>(&self, cell: &'a str) -> Option<Amount<'a>> {
        amount_with(cell, self.mark).filter(|found| {
            let needs_no_unit =
                || amount::is_currency(&self.unit) || number::short_integer(cell) == Some(0);
            amount::singular(found.unit) == self.unit || found.unit.is_empty() && needs_no_unit()
        })
    }

    fn values<'a, T: ArrowPrimitiveType>(
        &self,
        cells: &'a StringArray,
        spelling: &Spelling,
        mut read: impl FnMut(&'a str) -> Option<T::Native>,
    ) -> Result<PrimitiveArray<T>> {
        let mut values = PrimitiveBuilder::<T>::with_capacity(cells.len());
        for cell in cells {
            let Some(cell) = cell.map(trimmed).filter(|cell| spelling.is_value(cell)) else {
                values.append_null();
                continue;
            };
            let value = read(cell);
            if value.is_none() && self.strays == 0 {
                return Err(Error::bad_input(format!("`{cell:.40}` does not fit its column"))
                    .hint("keep the column as it is written, with --text"));
            }
            values.append_option(value);
        }
        Ok(values.finish())
    }
}

impl Spelling {
    fn is_value(&self, cell: &str) -> bool {
        !cell.is_empty() && self.marker(cell) == 0
    }

    /// The cells that hold something, and were read as null.
    pub(crate) fn strays(&self, cells: &StringArray, read: &dyn Array) -> ArrayRef {
        let strays = cells.iter().enumerate().map(|(row, cell)| {
            cell.filter(|cell| read.is_null(row) && self.is_value(trimmed(cell)))
        });
        Arc::new(strays.collect::<StringArray>())
    }

    /// Takes a typed column's times, if they name no zone, to be in the user's.
    pub(crate) fn in_zone(&self, cells: ArrayRef) -> Result<ArrayRef> {
        let times = cells.as_primitive_opt::<TimestampMicrosecondType>();
        let Some(times) = times.filter(|it| it.timezone().is_none()) else { return Ok(cells) };
        let instants = times.try_unary::<_, TimestampMicrosecondType, _>(|micros| {
            self.calendar.micros_of_local(micros).ok_or_else(|| {
                Error::bad_input("a time is too near the end of the calendar to have a zone")
                    .hint("leave --time-zone out")
            })
        })?;
        Ok(Arc::new(instants.with_timezone("UTC")))
    }
}
