//! `CAST`, which rounds numbers, and reads and writes text as DuckDB does.

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, ListArray};
use datafusion::arrow::compute::{CastOptions, can_cast_types, cast_with_options};
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::{DataFusionError, Result};

use super::calendar::{self, DAY};
use super::kinds::{self, HUGE_INTEGER, Kind, TIMESTAMP};
use super::{reading, writing};
use crate::errors::refusal;
use crate::functions::kernel::{Output, strict_cast};

/// What becomes of a value that the other type cannot hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Misfit {
    Error,
    Null,
}

pub(crate) fn check(from: &DataType, to: &DataType) -> Result<()> {
    let hint = match (Kind::of(from), Kind::of(to)) {
        (Kind::Null, _) | (_, Kind::Text) => return Ok(()),
        (from, to) if from.is_number() && to.is_temporal() => {
            "write to_timestamp(seconds), make_date(year, month, day), to_days(n), or \
             strptime(n::text, '%Y%m%d')"
        }
        (from, to) if from.is_temporal() && to.is_number() => {
            "write epoch(x) for its seconds, or date_diff('day', start, end)"
        }
        (from, Kind::List) if from != Kind::List => "write string_split(text, ','), or [x]",
        _ if can_cast_types(from, to) => return Ok(()),
        _ => "cast it to text first",
    };
    Err(refusal(format!("{} cannot be cast to {}", kinds::name(from), kinds::name(to)), hint))
}

/// Whether Arrow's own cast gives the same values.
pub(crate) fn is_plain(from: &DataType, to: &DataType) -> bool {
    match (Kind::of(from), Kind::of(to)) {
        (Kind::Null, _) | (Kind::Text, Kind::Text) => true,
        (Kind::Text | Kind::List, _) | (_, Kind::Text) => from == to,
        (Kind::Float | Kind::Decimal, Kind::Integer) => false,
        // The optimiser may move a cast to the other side of a comparison, where it would not round.
        (Kind::Float | Kind::Decimal, Kind::Decimal) => {
            Kind::of(from) == Kind::Decimal && kinds::digits(from).1 <= kinds::digits(to).1
        }
        (Kind::Timestamp, Kind::Date | Kind::Time) => false,
        _ => true,
    }
}

pub(crate) fn cast(array: &ArrayRef, to: &DataType, misfit: Misfit) -> Result<ArrayRef> {
    let options = CastOptions { safe: misfit == Misfit::Null, ..CastOptions::default() };
    let nearer = match (Kind::of(array.data_type()), to, Kind::of(to)) {
        (Kind::Null, ..) | (Kind::Text, _, Kind::Text) => array.clone(),
        (_, _, Kind::Text) => writing::texts(array)?,
        (Kind::Text, ..) => read(array, to, misfit)?,
        (Kind::Float, _, Kind::Integer) => {
            let doubles = strict_cast(array, &DataType::Float64)?;
            let doubles = doubles.as_primitive::<Float64Type>();
            Arc::new(doubles.unary::<_, Float64Type>(f64::round_ties_even))
        }
        (Kind::Decimal, _, Kind::Integer) => strict_cast(array, &HUGE_INTEGER)?,
        (Kind::List, DataType::List(item), _) => {
            let (_, offsets, items, nulls) = array.as_list::<i32>().clone().into_parts();
            let items = cast(&items, item.data_type(), misfit)?;
            Arc::new(ListArray::try_new(item.clone(), offsets, items, nulls)?)
        }
        _ => array.clone(),
    };
    Ok(cast_with_options(&nearer, to, &options)?)
}

fn unreadable(text: &str, to: &DataType) -> DataFusionError {
    let hint = match Kind::of(to).is_on_calendar() {
        true => "write it as '2031-12-31', or give its format: try_strptime(x, '%d/%m/%Y')",
        false => "try_cast(x as TYPE) gives null for such a value, and x::text makes text of any",
    };
    refusal(format!("the text '{text:.80}' cannot be read as {}", kinds::name(to)), hint)
}

/// Gives a type that Arrow casts to the wanted one without changing a value.
fn read(array: &ArrayRef, to: &DataType, misfit: Misfit) -> Result<ArrayRef> {
    fn each<'a, T>(
        (texts, to, misfit): (&'a ArrayRef, &'a DataType, Misfit),
        read: impl Fn(&str) -> Option<T> + 'a,
    ) -> impl Iterator<Item = Result<Option<T>>> + 'a {
        texts.as_string_view().iter().map(move |text| match (text, text.and_then(&read)) {
            (Some(text), None) if misfit == Misfit::Error => Err(unreadable(text, to)),
            (_, value) => Ok(value),
        })
    }

    let input = (&strict_cast(array, &DataType::Utf8View)?, to, misfit);
    match (to, Kind::of(to)) {
        (&DataType::Decimal128(precision, scale), _) => {
            let numbers = each(input, |text| reading::decimal(text, precision, scale));
            let numbers = numbers.collect::<Result<Decimal128Array>>()?;
            Ok(Arc::new(numbers.with_precision_and_scale(precision, scale)?))
        }
        (_, Kind::Boolean) => Output::collect(each(input, reading::boolean)),
        (_, Kind::Integer) => Output::collect(each(input, reading::integer)),
        (_, Kind::Float) => Output::collect(each(input, reading::float)),
        (_, Kind::Interval) => Output::collect(each(input, reading::interval)),
        (_, Kind::Time) => strict_cast(&Output::collect(each(input, reading::time))?, &kinds::TIME),
        (_, Kind::Date) => {
            Output::collect(each(input, |text| Some(reading::timestamp(text)?.midnight / DAY)))
        }
        (_, Kind::Timestamp) => {
            let instant = |text: &str| {
                let reading::Written { midnight, time, zone } = reading::timestamp(text)?;
                match zone.filter(|_| *to != TIMESTAMP) {
                    Some(zone) => calendar::from_local(midnight + time, &zone).ok(),
                    None => Some(midnight + time),
                }
            };
            strict_cast(&Output::collect(each(input, instant))?, &kinds::in_microseconds(to))
        }
        _ => Ok(array.clone()),
    }
}
