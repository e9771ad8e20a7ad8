//! The texts that a cast takes for a value of another type.

use std::borrow::Cow;

use datafusion::arrow::compute::kernels::cast_utils::parse_decimal;
use datafusion::arrow::datatypes::{Decimal128Type, IntervalMonthDayNano};
use jiff::tz::TimeZone;

use super::calendar::{self, HOUR, MINUTE, SECOND, Unit};

pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

/// Without spaces around it, or `_` between its digits.
fn bare(number: &str) -> Cow<'_, str> {
    let number = number.trim_ascii();
    let is_digit = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_digit);
    let is_between_digits = |(at, _): (usize, &str)| {
        is_digit(number.as_bytes()[..at].last()) && is_digit(number.as_bytes().get(at + 1))
    };
    match number.contains('_') && number.match_indices('_').all(is_between_digits) {
        true => number.replace('_', "").into(),
        false => number.into(),
    }
}

pub(crate) fn float(text: &str) -> Option<f64> {
    bare(text).parse().ok()
}

pub(crate) fn integer(text: &str) -> Option<i64> {
    let text = bare(text);
    if let Some(digits) = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        return i64::from_str_radix(digits, 16).ok();
    }
    text.parse().ok().or_else(|| decimal(&text, 38, 0)?.try_into().ok())
}

/// Without its point. A half is rounded away from zero.
pub(crate) fn decimal(text: &str, precision: u8, scale: i8) -> Option<i128> {
    let text = bare(text);
    parse_decimal::<Decimal128Type>(&text, precision, scale).ok()
}

/// Takes so many digits from the start of a text.
fn number(rest: &mut &str, digits: std::ops::RangeInclusive<usize>) -> Option<i64> {
    let (taken, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    digits.contains(&taken.len()).then(|| taken.parse().ok())?
}

/// `H:MM`, with seconds and their fraction if it has them.
fn clock(rest: &mut &str) -> Option<i64> {
    let mut micros = number(rest, 1..=9)? * HOUR;
    *rest = rest.strip_prefix(':')?;
    micros += number(rest, 1..=2).filter(|&minutes| minutes < 60)? * MINUTE;
    let Some(seconds) = rest.strip_prefix(':') else { return Some(micros) };
    *rest = seconds;
    micros += number(rest, 1..=2).filter(|&seconds| seconds < 60)? * SECOND;
    let Some(fraction) = rest.strip_prefix('.') else { return Some(micros) };
    *rest = fraction.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &fraction[..fraction.len() - rest.len()];
    Some(micros + format!("{digits:0<6.6}").parse::<i64>().ok()?)
}

/// A date and its time of day as they are written, and the zone that follows them.
pub(crate) struct Written {
    pub(crate) midnight: i64,
    pub(crate) time: i64,
    pub(crate) zone: Option<TimeZone>,
}

/// The year comes first, and is written in full: `31-01-05` could be any of three days.
pub(crate) fn timestamp(text: &str) -> Option<Written> {
    let mut rest = text.trim_ascii();
    let year = number(&mut rest, 4..=4)?;
    let separator = rest.chars().next().filter(|c| "-/ ".contains(*c))?;
    rest = &rest[1..];
    let month = number(&mut rest, 1..=2)?;
    rest = rest.strip_prefix(separator)?;
    let midnight = calendar::micros_of(calendar::date(year, month, number(&mut rest, 1..=2)?)?);
    if rest.is_empty() {
        return Some(Written { midnight, time: 0, zone: None });
    }
    rest = rest.strip_prefix(['T', ' '])?.trim_ascii_start();
    let time = clock(&mut rest).filter(|&time| time <= 24 * HOUR)?;
    let zone = if rest.is_empty() { None } else { Some(calendar::zone(rest.trim_ascii())?) };
    Some(Written { midnight, time, zone })
}

pub(crate) fn time(text: &str) -> Option<i64> {
    let mut rest = text.trim_ascii();
    let alone = clock(&mut rest).filter(|&time| rest.is_empty() && time < 24 * HOUR);
    alone.or_else(|| Some(timestamp(text)?.time))
}

/// `1 year 2 months`, `1.5 days`, `1h 30m`, `01:30:00` or `3 days ago`. A bare number is seconds.
pub(crate) fn interval(text: &str) -> Option<IntervalMonthDayNano> {
    let text = text.trim_ascii();
    let (mut rest, direction) = text.strip_suffix("ago").map_or((text, 1.0), |rest| (rest, -1.0));
    let mut sum = None;
    while !rest.is_empty() {
        let sign = if rest.starts_with('-') { -direction } else { direction };
        rest = rest.strip_prefix(['-', '+']).unwrap_or(rest);
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let (count, unit) = if after.starts_with(':') {
            (1.0, Unit::Micros(clock(&mut rest)?))
        } else {
            let count: f64 = rest[..rest.len() - after.len()].parse().ok()?;
            let word = after.trim_ascii_start();
            rest = word.trim_start_matches(|c: char| c.is_ascii_alphabetic());
            let is_bare = word.is_empty() && sum.is_none();
            (count, Unit::named(if is_bare { "s" } else { &word[..word.len() - rest.len()] })?)
        };
        let (count, unit) = match unit {
            // A fraction of a year is whole months.
            Unit::Months(months @ 12..) => ((count * months as f64).round(), Unit::Months(1)),
            _ => (count, unit),
        };
        let part = calendar::scaled(one(unit)?, sign * count).ok()?;
        sum = Some(sum.unwrap_or(IntervalMonthDayNano::ZERO).checked_add(part)?);
        rest = rest.trim_ascii_start();
    }
    sum
}

pub(crate) fn one(unit: Unit) -> Option<IntervalMonthDayNano> {
    match unit {
        Unit::Months(months) => calendar::interval(months, 0, 0),
        Unit::Days(days) => calendar::interval(0, days, 0),
        Unit::Micros(micros) => calendar::interval(0, 0, micros),
    }
    .ok()
}
