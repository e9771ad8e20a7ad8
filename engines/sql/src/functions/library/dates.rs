//! Making dates, timestamps and intervals, and reckoning with them.

use datafusion::arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, Operator, cast};

use crate::errors::refusal;
use crate::functions::binding::call::As::{Float, Integer, Interval, Timestamp};
use crate::functions::binding::call::{As, Call, Function, MANY, function, native};
use crate::functions::binding::comparisons::length;
use crate::functions::binding::operators::arithmetic;
use crate::functions::kernel::{Kernel, Row};
use crate::functions::values::calendar::{
    self, DAY, HOUR, MINUTE, SECOND, Unit, civil, month_number, month_start, out_of_range,
};
use crate::functions::values::casts::Misfit;
use crate::functions::values::kinds::{self, Kind, TIME, TIMESTAMP};
use crate::functions::values::reading;

pub(super) const FUNCTIONS: &[Function] = &[
    function("now current_timestamp get_current_timestamp transaction_timestamp", 0..=0, |_| {
        Ok(cast(native("now", [])?, kinds::zoned()))
    }),
    function("localtimestamp current_localtimestamp", 0..=0, |_| {
        Ok(cast(native("now", [])?, TIMESTAMP))
    }),
    function("date", 1..=1, |call| call.arguments[0].cast(&DataType::Date32, Misfit::Error)),
    function("make_date", 3..=3, |call| {
        giving(call, DataType::Date32, &[Integer; 3], |row| Ok(midnight(row)? / DAY))
    }),
    function("make_time", 3..=3, |call| {
        giving(call, TIME, &[Integer, Integer, Float], |row| time_of_day(row, 0))
    }),
    function("make_timestamp", 1..=6, |call| match call.count() {
        1 => giving(call, TIMESTAMP, &[Integer], |row| Ok(row.integer(0))),
        6 => {
            giving(call, TIMESTAMP, &[Integer, Integer, Integer, Integer, Integer, Float], |row| {
                Ok(midnight(row)? + time_of_day(row, 3)?)
            })
        }
        _ => Err(call.mistyped()),
    }),
    function("to_timestamp", 1..=MANY, |call| match call.kind(0).is_number() {
        true => giving(call, kinds::zoned(), &[Float], |row| {
            let micros = (row.float(0) * SECOND as f64).round_ties_even();
            if micros.abs() < i64::MAX as f64 { Ok(micros as i64) } else { Err(out_of_range()) }
        }),
        false => native("to_timestamp_micros", call.exprs()),
    }),
    function("epoch_ms make_timestamp_ms", 1..=1, |call| match call.kind(0).is_number() {
        true => giving(call, TIMESTAMP, &[Integer], |row| {
            row.integer(0).checked_mul(1000).ok_or_else(out_of_range)
        }),
        false => Ok(Kernel::of_rows(call.name, |row| Ok(row.integer(0).div_euclid(1000)))
            .call([micros(call, 0)?])),
    }),
    function("epoch_us", 1..=1, |call| {
        Ok(Kernel::of_rows(call.name, |row| Ok(row.integer(0))).call([micros(call, 0)?]))
    }),
    function("last_day", 1..=1, |call| {
        giving(call, DataType::Date32, &[Timestamp], |row| {
            Ok(calendar::micros_of(civil(row.integer(0))?.date().last_of_month()) / DAY)
        })
    }),
    function("days_in_month", 1..=1, |call| {
        call.each_row(&[Timestamp], |row| Ok(i64::from(civil(row.integer(0))?.days_in_month())))
    }),
    function("date_trunc datetrunc", 2..=2, truncate),
    function("time_bucket", 2..=3, bucket),
    function("date_add", 2..=2, |call| {
        arithmetic(&call.scope.call("+", call.exprs())?, Operator::Plus)
    }),
    function("date_diff datediff", 3..=3, |call| between(call, boundaries)),
    function("date_sub datesub", 3..=3, |call| between(call, whole_units)),
    function("age", 1..=2, |call| match call.count() {
        1 => call.scope.bind("age", [native("current_date", [])?, call.expr(0)]),
        _ => call.each_row(&[Timestamp; 2], |row| age(row.integer(0), row.integer(1))),
    }),
    function("timezone", 2..=2, in_zone),
    function("to_millennia to_millenniums", 1..=1, units),
    function("to_centuries to_centurys", 1..=1, units),
    function("to_decades", 1..=1, units),
    function("to_years", 1..=1, units),
    function("to_quarters", 1..=1, units),
    function("to_months", 1..=1, units),
    function("to_weeks", 1..=1, units),
    function("to_days", 1..=1, units),
    function("to_hours", 1..=1, units),
    function("to_minutes", 1..=1, units),
    function("to_seconds", 1..=1, units),
    function("to_milliseconds", 1..=1, units),
    function("to_microseconds", 1..=1, units),
];

/// Monday 3 January 2000, from which weeks and buckets are counted.
const FIRST_MONDAY: i64 = 10959 * DAY;
const JANUARY_2000: i64 = 2000 * 12;

fn giving(
    call: &Call,
    returns: DataType,
    wanted: &[As],
    run: fn(Row) -> Result<i64>,
) -> Result<Expr> {
    Ok(Kernel::of_rows_as(call.name, returns, run).call(call.all(wanted)?))
}

/// A date, a timestamp, a time or an interval, in a type that is read as microseconds.
fn micros(call: &Call, place: usize) -> Result<Expr> {
    match call.kind(place) {
        Kind::Time => call.arguments[place].to(&TIME),
        Kind::Interval => call.get(place, Interval).map(length),
        _ => call.get(place, Timestamp),
    }
}

fn midnight(row: Row) -> Result<i64> {
    let [year, month, day] = [0, 1, 2].map(|place| row.integer(place));
    calendar::date(year, month, day).map(calendar::micros_of).ok_or_else(|| {
        refusal(
            format!("there is no date {year}-{month}-{day}"),
            "give the year, the month and the day",
        )
    })
}

fn time_of_day(row: Row, first: usize) -> Result<i64> {
    let (hour, minute, second) = (row.integer(first), row.integer(first + 1), row.float(first + 2));
    if !((0..24).contains(&hour) && (0..60).contains(&minute) && (0.0..60.0).contains(&second)) {
        return Err(refusal(
            format!("there is no time {hour}:{minute}:{second}"),
            "give the hour, the minute and the second",
        ));
    }
    Ok(hour * HOUR + minute * MINUTE + (second * SECOND as f64).round() as i64)
}

fn unit(name: &str) -> Result<Unit> {
    Unit::named(name).ok_or_else(|| {
        refusal(
            format!("`{name}` is no unit of time"),
            "write 'year', 'quarter', 'month', 'week', 'day', 'hour', 'minute' or 'second' first",
        )
    })
}

/// `to_days(3)`, which is also `interval 3 day`.
fn units(call: &Call) -> Result<Expr> {
    let name = call.name.trim_start_matches("to_").to_owned();
    let unit = unit(&name)?;
    let one = reading::one(unit).ok_or_else(out_of_range)?;
    call.each_row(&[Float], move |row| match row.float(0) {
        // DuckDB drops the fraction, and other systems keep it.
        count if count.fract() != 0.0 && !matches!(unit, Unit::Micros(..=SECOND)) => Err(refusal(
            format!("an interval of {count} {name} is not of whole {name}"),
            format!("write interval '{count} {name}', or n * interval '1 {name}'"),
        )),
        count => calendar::scaled(one, count),
    })
}

/// The start of the span of some width that holds a time, where one such span starts at an origin.
fn span_start(time: i64, width: Unit, origin: i64) -> Result<i64> {
    let width = match width {
        Unit::Months(width) => {
            let month = month_number(civil(time)?);
            return month_start(month - (month - month_number(civil(origin)?)).rem_euclid(width));
        }
        Unit::Days(days) => days * DAY,
        Unit::Micros(micros) => micros,
    };
    Ok(time.saturating_sub(time.saturating_sub(origin).rem_euclid(width)))
}

fn truncate(call: &Call) -> Result<Expr> {
    let unit = unit(call.constant_text(0)?)?;
    let name = format!("start_of_{}", call.constant_text(0)?.to_lowercase());
    if call.kind(1) == Kind::Interval {
        let kernel = Kernel::of_rows(name, move |row| {
            let IntervalMonthDayNano { months, days, nanoseconds } = row.interval(0);
            let (months, days) = (i64::from(months), i64::from(days));
            match unit {
                Unit::Months(unit) => calendar::interval(months / unit * unit, 0, 0),
                Unit::Days(unit) => calendar::interval(months, days / unit * unit, 0),
                Unit::Micros(unit) => {
                    calendar::interval(months, days, nanoseconds / 1000 / unit * unit)
                }
            }
        });
        return Ok(kernel.call([call.get(1, Interval)?]));
    }
    let returns = match call.kind(1) {
        Kind::Time => TIME,
        _ => kinds::in_microseconds(&call.arguments[1].data_type),
    };
    let origin = if let Unit::Months(_) = unit { month_start(JANUARY_2000)? } else { FIRST_MONDAY };
    let kernel =
        Kernel::of_rows_as(name, returns, move |row| span_start(row.integer(0), unit, origin));
    Ok(kernel.call([micros(call, 1)?]))
}

/// The third argument is an origin, or an interval by which the usual origin is moved.
fn bucket(call: &Call) -> Result<Expr> {
    if call.kind(2) == Kind::Interval {
        let shift = |name, time, operator| {
            arithmetic(&call.scope.call(name, [time, call.expr(2)])?, operator)
        };
        let earlier = shift("-", call.expr(1), Operator::Minus)?;
        let start =
            shift("+", call.scope.bind(call.name, [call.expr(0), earlier])?, Operator::Plus)?;
        return call.scope.operand(start)?.to(&call.arguments[1].data_type);
    }
    let returns = kinds::in_microseconds(&call.arguments[1].data_type);
    let starts = giving(call, returns, &[Interval, Timestamp, Timestamp], |row| {
        let (width, origin) = match (row.interval(0), calendar::length(row.interval(0))?) {
            (IntervalMonthDayNano { months: 0, .. }, micros @ 1..) => {
                (Unit::Micros(micros), FIRST_MONDAY)
            }
            (IntervalMonthDayNano { months: months @ 1.., days: 0, nanoseconds: 0 }, _) => {
                (Unit::Months(months.into()), month_start(JANUARY_2000)?)
            }
            _ => {
                return Err(refusal(
                    "a bucket's width must be above zero, and either months or days and hours",
                    "write time_bucket(interval 15 minute, x)",
                ));
            }
        };
        span_start(row.integer(1), width, if row.count() == 3 { row.integer(2) } else { origin })
    })?;
    match call.kind(1) {
        Kind::Date => call.scope.operand(starts)?.to(&DataType::Date32),
        _ => Ok(starts),
    }
}

fn between(call: &Call, count: fn(Unit, i64, i64) -> Result<i64>) -> Result<Expr> {
    let unit = unit(call.constant_text(0)?)?;
    let kernel = Kernel::of_rows(call.name, move |row| count(unit, row.integer(1), row.integer(2)));
    Ok(kernel.call([call.expr(0), micros(call, 1)?, micros(call, 2)?]))
}

/// How many times the unit changes on the way: from 31 January to 1 February is one month.
fn boundaries(unit: Unit, start: i64, end: i64) -> Result<i64> {
    Ok(match unit {
        Unit::Months(unit) => {
            month_number(civil(end)?).div_euclid(unit)
                - month_number(civil(start)?).div_euclid(unit)
        }
        Unit::Days(unit) => (end.div_euclid(DAY) - start.div_euclid(DAY)) / unit,
        Unit::Micros(unit) => end.div_euclid(unit).saturating_sub(start.div_euclid(unit)),
    })
}

fn whole_units(unit: Unit, start: i64, end: i64) -> Result<i64> {
    Ok(match unit {
        Unit::Months(_) if start > end => -whole_units(unit, end, start)?,
        Unit::Months(unit) => {
            let (first, last) = (civil(start)?, civil(end)?);
            // From 31 January, a month is whole on the last day of February.
            let is_short =
                (last.day(), last.time()) < (first.day().min(last.days_in_month()), first.time());
            (month_number(last) - month_number(first) - i64::from(is_short)) / unit
        }
        Unit::Days(unit) => end.saturating_sub(start) / (unit * DAY),
        Unit::Micros(unit) => end.saturating_sub(start) / unit,
    })
}

/// In months, days and time, which are borrowed from each other as in a written subtraction.
fn age(later: i64, earlier: i64) -> Result<IntervalMonthDayNano> {
    if later < earlier {
        return age(earlier, later).map(IntervalMonthDayNano::wrapping_neg);
    }
    let (last, first) = (civil(later)?, civil(earlier)?);
    let micros = later.rem_euclid(DAY) - earlier.rem_euclid(DAY);
    let days = i64::from(last.day() - first.day()) - i64::from(micros < 0);
    let months = month_number(last) - month_number(first) - i64::from(days < 0);
    let borrowed = if days < 0 { first.days_in_month().into() } else { 0 };
    calendar::interval(months, days + borrowed, micros.rem_euclid(DAY))
}

/// Whether an argument is an instant, and not what a clock shows. It is `None` if that is not known.
pub(super) fn has_zone(call: &Call, place: usize) -> Option<bool> {
    match &call.arguments[place].data_type {
        zoned if kinds::is_zoned(zoned) => Some(true),
        DataType::Timestamp(_, Some(_)) => call.scope.binder.has_zone,
        _ => Some(false),
    }
}

/// `x at time zone 'Z'` gives what Z's clocks show at an instant, or the instant at which they show a time.
fn in_zone(call: &Call) -> Result<Expr> {
    let is_utc = call.arguments[0].quoted().is_some_and(|zone| zone.eq_ignore_ascii_case("utc"));
    let is_instant = has_zone(call, 1).or(is_utc.then_some(false)).ok_or_else(|| {
        refusal(
            "AT TIME ZONE must be told whether the column holds UTC or that zone's own time",
            "write x::timestamptz at time zone 'Europe/Paris' for Paris's time at a UTC instant, or \
             x::timestamp at time zone 'Europe/Paris' for the instant of a time in Paris",
        )
    })?;
    let (name, returns) =
        if is_instant { ("to_zone", TIMESTAMP) } else { ("from_zone", kinds::zoned()) };
    let shift = if is_instant { calendar::to_local } else { calendar::from_local };
    let find = |name: &str| {
        calendar::zone(name).ok_or_else(|| {
            refusal(
                format!("there is no time zone `{name:.80}`"),
                "name one as 'Europe/Paris' or 'UTC'",
            )
        })
    };
    let constant = call.arguments[0].quoted().map(find).transpose()?;
    let kernel = Kernel::of_rows_as(name, returns, move |row| match &constant {
        Some(zone) => shift(row.integer(1), zone),
        None => shift(row.integer(1), &find(row.text(0))?),
    });
    Ok(kernel.call(call.all(&[As::Text, Timestamp])?))
}
