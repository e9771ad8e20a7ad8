//! Reading cells by a rule.

use std::sync::Arc;

use arrow_array::builder::PrimitiveBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Float64Type, Int64Type, TimestampMicrosecondType};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, NullArray, PrimitiveArray, StringArray,
};
use crisol_core::columns::epoch_days;
use crisol_messages::{ColumnType, Error, Result};

use super::{Rule, Spelling, boolean, number, trimmed};

impl Rule {
    /// A day that is to be stored as an instant starts in the user's time zone.
    pub(crate) fn read(
        self,
        cells: &StringArray,
        stored: ColumnType,
        spelling: &Spelling,
    ) -> Result<ArrayRef> {
        let calendar = &spelling.calendar;
        let moment = |cell: &str| calendar.read(cell, self.order);
        Ok(match self.kind {
            None => Arc::new(NullArray::new(cells.len())),
            Some(ColumnType::Integer) => Arc::new(values::<Int64Type>(cells, spelling, |cell| {
                number::integer(cell, self.mark)
            })?),
            Some(ColumnType::Float) => Arc::new(values::<Float64Type>(cells, spelling, |cell| {
                number::float(cell, self.mark)
            })?),
            Some(ColumnType::Date) if stored == ColumnType::Date => {
                Arc::new(values::<Date32Type>(cells, spelling, |cell| {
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
                Arc::new(
                    values::<TimestampMicrosecondType>(cells, spelling, micros)?
                        .with_timezone("UTC"),
                )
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
}

impl Spelling {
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

fn values<'a, T: ArrowPrimitiveType>(
    cells: &'a StringArray,
    spelling: &Spelling,
    mut read: impl FnMut(&'a str) -> Option<T::Native>,
) -> Result<PrimitiveArray<T>> {
    let mut values = PrimitiveBuilder::<T>::with_capacity(cells.len());
    for cell in cells {
        match cell.map(trimmed) {
            Some(cell) if !cell.is_empty() && spelling.marker(cell) == 0 => {
                let unfit = || {
                    Error::bad_input(format!("`{cell:.40}` does not fit its column"))
                        .hint("keep the column as it is written, with --text")
                };
                values.append_value(read(cell).ok_or_else(unfit)?);
            }
            _ => values.append_null(),
        }
    }
    Ok(values.finish())
}
