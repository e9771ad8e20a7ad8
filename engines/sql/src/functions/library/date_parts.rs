//! The parts of a date, a time or an interval: `extract(year from day)` and `year(day)`.

use datafusion::arrow::datatypes::{DataType, IntervalMonthDayNano};
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, cast, lit};
use jiff::civil::DateTime;

use crate::errors::refusal;
use crate::functions::binding::call::{As, Call, Function, function, native};
use crate::functions::kernel::Kernel;
use crate::functions::values::calendar::{self, DAY, HOUR, MINUTE, SECOND, Unit};
use crate::functions::values::kinds::{self, Kind, TIME};

macro_rules! parts {
    ($($names:literal)* ; $($other:expr,)*) => {
        &[$(function($names, 1..=1, |call| part(call, call.name, 0)),)* $($other,)*]
    };
}

pub(super) const FUNCTIONS: &[Function] = parts![
    "millennium" "century" "decade" "year" "quarter" "month" "week weekofyear" "day dayofmonth"
    "hour" "minute" "second" "millisecond" "microsecond" "dayofweek weekday" "isodow" "dayofyear"
    "isoyear" "yearweek" "epoch" "julian";
    function("date_part datepart", 2..=2, |call| part(call, call.constant_text(0)?, 1)),
];

const YEAR_SECONDS: f64 = 365.25 * 86400.0;
const JULIAN_DAY_OF_1970: f64 = 2_440_588.0;

fn part(call: &Call, name: &str, place: usize) -> Result<Expr> {
    let name = name.to_lowercase();
    let unit = Unit::named(&name);
    let unknown = || {
        let of = kinds::name(&call.arguments[place].data_type);
        refusal(
            format!("{of} has no part `{name}`"),
            "the parts are year, quarter, month, week, day, dow, doy, hour, minute, second, epoch and the like",
        )
    };
    if call.kind(place) == Kind::Interval {
        let interval = [call.get(place, As::Interval)?];
        if name == "epoch" {
            return Ok(Kernel::of_rows(name, |row| Ok(seconds(row.interval(0)))).call(interval));
        }
        let unit = unit.filter(|&unit| unit != Unit::Days(7)).ok_or_else(unknown)?;
        let kernel = Kernel::of_rows(&name, move |row| Ok(of_interval(row.interval(0), unit)));
        return Ok(kernel.call(interval));
    }
    let micros = match (call.kind(place), unit) {
        (Kind::Time, Some(Unit::Micros(_))) => call.arguments[place].to(&TIME)?,
        (Kind::Time, _) if name == "epoch" => call.arguments[place].to(&TIME)?,
        (Kind::Time, _) => return Err(unknown()),
        (kind, Some(Unit::Months(12))) if kind.is_on_calendar() => {
            // The optimiser turns a test of DataFusion's own into a range, which skips segments.
            return Ok(cast(
                native("date_part", [lit("year"), call.expr(place)])?,
                DataType::Int64,
            ));
        }
        _ => call.get(place, As::Timestamp)?,
    };
    let kernel =
        match (name.as_str(), unit) {
            ("epoch", _) => Kernel::of_rows(&name, |row| Ok(row.integer(0) as f64 / SECOND as f64)),
            ("julian", _) => Kernel::of_rows(&name, |row| {
                Ok(row.integer(0) as f64 / DAY as f64 + JULIAN_DAY_OF_1970)
            }),
            (_, Some(Unit::Micros(unit))) => Kernel::of_rows(&name, move |row| {
                Ok(of_clock(row.integer(0).rem_euclid(DAY), unit))
            }),
            _ => {
                let read = of_date(&name, unit).ok_or_else(unknown)?;
                Kernel::of_rows(&name, move |row| calendar::civil(row.integer(0)).map(read))
            }
        };
    Ok(kernel.call([micros]))
}

/// Milliseconds and microseconds count from the start of the minute.
fn of_clock(micros: i64, unit: i64) -> i64 {
    match unit {
        HOUR => micros / HOUR,
        MINUTE => micros % HOUR / MINUTE,
        _ => micros % MINUTE / unit,
    }
}

fn of_date(name: &str, unit: Option<Unit>) -> Option<fn(DateTime) -> i64> {
    Some(match (name, unit) {
        (_, Some(Unit::Months(12000))) => |day| (i64::from(day.year()) - 1) / 1000 + 1,
        (_, Some(Unit::Months(1200))) => |day| (i64::from(day.year()) - 1) / 100 + 1,
        (_, Some(Unit::Months(120))) => |day| i64::from(day.year()) / 10,
        (_, Some(Unit::Months(12))) => |day| day.year().into(),
        (_, Some(Unit::Months(3))) => |day| (i64::from(day.month()) + 2) / 3,
        (_, Some(Unit::Months(1))) => |day| day.month().into(),
        (_, Some(Unit::Days(7))) => |day| day.iso_week_date().week().into(),
        (_, Some(Unit::Days(1))) => |day| day.day().into(),
        ("dow" | "dayofweek" | "weekday", _) => |day| day.weekday().to_sunday_zero_offset().into(),
        ("isodow", _) => |day| day.weekday().to_monday_one_offset().into(),
        ("doy" | "dayofyear", _) => |day| day.day_of_year().into(),
        ("isoyear", _) => |day| day.iso_week_date().year().into(),
        ("yearweek", _) => |day| {
            let week = day.iso_week_date();
            i64::from(week.year()) * 100 + i64::from(week.week())
        },
        _ => return None,
    })
}

fn of_interval(interval: IntervalMonthDayNano, unit: Unit) -> i64 {
    let months = i64::from(interval.months);
    match unit {
        Unit::Months(1) => months % 12,
        Unit::Months(3) => months % 12 / 3 + 1,
        Unit::Months(unit) => months / unit,
        Unit::Days(_) => interval.days.into(),
        Unit::Micros(unit) => of_clock(interval.nanoseconds / 1000, unit),
    }
}

fn seconds(interval: IntervalMonthDayNano) -> f64 {
    let days =
        f64::from(interval.months % 12) * calendar::MONTH_DAYS as f64 + f64::from(interval.days);
    f64::from(interval.months / 12) * YEAR_SECONDS
        + days * 86400.0
        + interval.nanoseconds as f64 / 1e9
}
