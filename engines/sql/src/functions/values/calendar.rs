//! Units of time, and the calendar. A timestamp is microseconds from 1970, and a date is days.

use datafusion::arrow::datatypes::IntervalMonthDayNano;
use datafusion::common::{DataFusionError, Result};
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

use crate::errors::refusal;

pub(crate) const SECOND: i64 = 1_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;
/// Where an interval's months must be compared with days, or divided.
pub(crate) const MONTH_DAYS: i64 = 30;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

/// A unit, as so many of one of the three parts of an interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Months(i64),
    Days(i64),
    Micros(i64),
}

impl Unit {
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().as_str() {
            "millennium" | "millennia" | "millenniums" | "millenium" | "mil" => Self::Months(12000),
            "century" | "centuries" | "cent" | "c" => Self::Months(1200),
            "decade" | "decades" | "dec" | "decs" => Self::Months(120),
            "year" | "years" | "yr" | "yrs" | "y" => Self::Months(12),
            "quarter" | "quarters" => Self::Months(3),
            "month" | "months" | "mon" | "mons" => Self::Months(1),
            "week" | "weeks" | "w" | "weekofyear" => Self::Days(7),
            "day" | "days" | "d" | "dayofmonth" => Self::Days(1),
            "hour" | "hours" | "hr" | "hrs" | "h" => Self::Micros(HOUR),
            "minute" | "minutes" | "min" | "mins" | "m" => Self::Micros(MINUTE),
            "second" | "seconds" | "sec" | "secs" | "s" => Self::Micros(SECOND),
            "millisecond" | "milliseconds" | "ms" | "msec" | "msecs" => Self::Micros(1000),
            "microsecond" | "microseconds" | "us" | "usec" | "usecs" => Self::Micros(1),
            _ => return None,
        })
    }
}

pub(crate) fn out_of_range() -> DataFusionError {
    refusal(
        "a date or an interval is out of range",
        "years go up to 9999, and an interval's hours to 292 years",
    )
}

pub(crate) fn civil(micros: i64) -> Result<DateTime> {
    EPOCH.checked_add(SignedDuration::from_micros(micros)).map_err(|_| out_of_range())
}

pub(crate) fn micros_of(time: impl Into<DateTime>) -> i64 {
    time.into().duration_since(EPOCH).as_micros() as i64
}

pub(crate) fn date(year: i64, month: i64, day: i64) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// Months from the start of the year 0.
pub(crate) fn month_number(time: DateTime) -> i64 {
    i64::from(time.year()) * 12 + i64::from(time.month()) - 1
}

pub(crate) fn month_start(number: i64) -> Result<i64> {
    date(number.div_euclid(12), number.rem_euclid(12) + 1, 1)
        .map(micros_of)
        .ok_or_else(out_of_range)
}

pub(crate) fn interval(months: i64, days: i64, micros: i64) -> Result<IntervalMonthDayNano> {
    let parts =
        || Some((months.try_into().ok()?, days.try_into().ok()?, micros.checked_mul(1000)?));
    let (months, days, nanos) = parts().ok_or_else(out_of_range)?;
    Ok(IntervalMonthDayNano::new(months, days, nanos))
}

/// In days and what is left of a day.
pub(crate) fn elapsed(micros: i64) -> Result<IntervalMonthDayNano> {
    interval(0, micros / DAY, micros % DAY)
}

/// In microseconds.
pub(crate) fn length(interval: IntervalMonthDayNano) -> Result<i64> {
    let days = i64::from(interval.months) * MONTH_DAYS + i64::from(interval.days);
    let micros = days.checked_mul(DAY).and_then(|it| it.checked_add(interval.nanoseconds / 1000));
    micros.ok_or_else(out_of_range)
}

/// A fraction of a month goes to the days, and a fraction of a day to the time.
pub(crate) fn scaled(by: IntervalMonthDayNano, factor: f64) -> Result<IntervalMonthDayNano> {
    let to_six_places = |number: f64| (number * 1e6).round() / 1e6;
    let months = f64::from(by.months) * factor;
    let days = f64::from(by.days) * factor;
    let month_days = to_six_places(months.fract() * MONTH_DAYS as f64);
    let seconds = to_six_places((days.fract() + month_days.fract()) * 86400.0);
    let whole_days = days.trunc() + month_days.trunc() + (seconds / 86400.0).trunc();
    let micros = (by.nanoseconds / 1000) as f64 * factor + seconds % 86400.0 * 1e6;
    if !micros.is_finite() {
        return Err(out_of_range());
    }
    interval(months as i64, whole_days as i64, micros.round_ties_even() as i64)
}

/// `Europe/Paris`, `UTC+2` or `+02:00`.
pub(crate) fn zone(name: &str) -> Option<TimeZone> {
    let offset = ["UTC", "GMT"].iter().find_map(|it| name.strip_prefix(it)).unwrap_or(name);
    if matches!(offset, "Z" | "z") {
        return Some(TimeZone::UTC);
    }
    let Some(digits) = offset.strip_prefix(['+', '-']) else { return TimeZone::get(name).ok() };
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() == 4 => digits.split_at_checked(2)?,
        None => (digits, "0"),
    };
    let minutes =
        i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
    let sign = if offset.starts_with('-') { -1 } else { 1 };
    Offset::from_seconds(sign * minutes * 60).ok().map(TimeZone::fixed)
}

/// The instant at which a zone's clocks show a time. Of two such instants, it is the later.
pub(crate) fn from_local(micros: i64, zone: &TimeZone) -> Result<i64> {
    let instant = zone.to_ambiguous_timestamp(civil(micros)?).later();
    Ok(instant.map_err(|_| out_of_range())?.as_microsecond())
}

pub(crate) fn to_local(micros: i64, zone: &TimeZone) -> Result<i64> {
    let instant = jiff::Timestamp::from_microsecond(micros).map_err(|_| out_of_range())?;
    Ok(micros_of(zone.to_datetime(instant)))
}
