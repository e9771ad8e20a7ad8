//! Dates and instants as users type them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Where a typed `today` is, while no dataset is known.
const DEFAULT_TIME_ZONE: &str = "Europe/Madrid";

/// Some days, with both ends included. Users type a year, a month or a day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Period {
    pub first: Date,
    pub last: Date,
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::typed_in(text, DEFAULT_TIME_ZONE)
    }
}

/// As [`Period::range`] reads it.
impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { first, last } = self;
        if first == last { first.fmt(f) } else { write!(f, "{first}..{last}") }
    }
}

impl Period {
    pub fn of(day: Date) -> Self {
        Self { first: day, last: day }
    }

    pub fn first_day(text: &str) -> Result<Date> {
        text.parse().map(|period: Self| period.first)
    }

    pub fn last_day(text: &str) -> Result<Date> {
        text.parse().map(|period: Self| period.last)
    }

    /// A period, or `A..B` from the start of one to the end of another.
    pub fn range(text: &str) -> Result<Self> {
        Self::range_in(text, DEFAULT_TIME_ZONE)
    }

    /// As [`Self::range`], with the `today` of a time zone.
    pub fn range_in(text: &str, zone: &str) -> Result<Self> {
        let Some((from, to)) = text.split_once("..") else { return Self::typed_in(text, zone) };
        if from.trim().is_empty() || to.trim().is_empty() {
            return Err(Error::bad_request("a range needs both ends").hint("write 2015..today"));
        }
        let [from, to] = [from, to].map(|end| Self::typed_in(end.trim(), zone));
        let (first, last) = (from?.first, to?.last);
        if first > last {
            return Err(Error::bad_request(format!("{first} is after {last}")).hint("swap them"));
        }
        Ok(Self { first, last })
    }

    /// For a message: how many days some periods have, and the first few runs of them. The periods
    /// are in order. `None` if there are none.
    pub fn describe(periods: impl IntoIterator<Item = Self>) -> Option<String> {
        const NAMED_MAX: usize = 3;
        let mut runs: Vec<Self> = Vec::new();
        for period in periods {
            match runs.last_mut() {
                Some(run) if run.last.tomorrow().ok() == Some(period.first) => {
                    run.last = period.last
                }
                _ => runs.push(period),
            }
        }
        let days: usize = runs.iter().map(|run| run.length()).sum();
        let named = Vec::from_iter(runs.iter().take(NAMED_MAX).map(Self::to_string)).join(", ");
        let more = if runs.len() > NAMED_MAX { " and later" } else { "" };
        (days > 0).then(|| format!("{days} day(s): {named}{more}"))
    }

    pub fn days(self) -> impl Iterator<Item = Date> {
        self.first.series(1.day()).take_while(move |day| *day <= self.last)
    }

    /// In days.
    pub fn length(self) -> usize {
        (self.last.duration_since(self.first).as_hours() / 24 + 1).max(0) as usize
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let (first, last) = (self.first.max(other.first), self.last.min(other.last));
        (first <= last).then_some(Self { first, last })
    }

    /// What is left of it without some runs, which are in order of their first days.
    pub fn without(self, runs: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut left = Vec::new();
        let mut first = self.first;
        for run in runs.into_iter().filter_map(|run| run.overlap(self)) {
            if run.first > first {
                left.push(Self { first, last: run.first.saturating_sub(1.day()) });
            }
            let Ok(next) = run.last.tomorrow() else { return left };
            first = first.max(next);
        }
        left.extend(Self { first, ..self }.overlap(self));
        left
    }

    /// One day, written with its year first.
    pub fn day(text: &str) -> Option<Date> {
        Self::year_first(text).filter(|period| period.first == period.last).map(|day| day.first)
    }

    fn typed_in(text: &str, zone: &str) -> Result<Self> {
        if text.eq_ignore_ascii_case("today") {
            return Ok(Self::of(Timestamp::now().in_tz(zone).map_err(Error::internal)?.date()));
        }
        Self::year_first(text.trim()).ok_or_else(|| {
            Error::bad_request(format!("`{text}` is not a date")).hint(
                "write a real date with its year first: 2015, 2015-03 or 2015-03-14; or `today`",
            )
        })
    }

    fn year_first(text: &str) -> Option<Self> {
        let parts: Vec<&str> = text.split(['-', '/', '.']).collect();
        if !parts.iter().all(|part| part.bytes().all(|b| b.is_ascii_digit())) {
            return None;
        }
        let date = |year: &str, month: &str, day: &str| {
            let year = year.parse().ok().filter(|_| year.len() == 4)?;
            Date::new(year, month.parse().ok()?, day.parse().ok()?).ok()
        };
        match parts[..] {
            [all] if all.len() == 8 => date(&all[..4], &all[4..6], &all[6..]).map(Self::of),
            [year] => date(year, "1", "1").map(|first| Self { first, last: first.last_of_year() }),
            [year, month] => {
                date(year, month, "1").map(|first| Self { first, last: first.last_of_month() })
            }
            [year, month, of_month] => date(year, month, of_month).map(Self::of),
            _ => None,
        }
    }
}

/// An RFC 3339 instant, a date or time in UTC, `today` (since midnight), or an age
/// such as `24h`.
pub fn parse_instant(text: &str) -> Result<Timestamp> {
    if text.eq_ignore_ascii_case("today") {
        let midnight = Timestamp::now().in_tz(DEFAULT_TIME_ZONE).and_then(|now| now.start_of_day());
        return Ok(midnight.map_err(Error::internal)?.timestamp());
    }
    let in_utc = |time: DateTime| TimeZone::UTC.to_timestamp(time).ok();
    let age = || Timestamp::now().checked_sub(length_of(text)?).ok();
    text.parse()
        .ok()
        .or_else(|| in_utc(Period::year_first(text)?.first.into()))
        .or_else(|| in_utc(text.parse().ok()?))
        .or_else(age)
        .ok_or_else(|| {
            Error::bad_request(format!("`{text}` is not an instant"))
                .hint("write 2015-03-14T08:00:00Z, 2015-03-14, `today`, or an age such as 24h")
        })
}

/// A length of time such as `30s`, `1h 30m` or `0.5`, which is in seconds.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    seconds().or_else(|| length_of(text)).filter(|length| !length.is_zero()).ok_or_else(|| {
        Error::bad_request(format!("`{text}` is not a length of time"))
            .hint("write 500ms, 30s or 2h")
    })
}

/// As [`parse_duration`], but it can be zero.
pub fn parse_delay_ms(text: &str) -> Result<u64> {
    if text.parse() == Ok(0.0) || length_of(text) == Some(Duration::ZERO) {
        return Ok(0);
    }
    Ok(parse_duration(text)?.as_millis().try_into().unwrap_or(u64::MAX))
}

fn length_of(text: &str) -> Option<Duration> {
    let length = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours());
    Some(length.ok()?.unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_includes_both_ends() {
        for (text, first, last) in [
            ("2015", "2015-01-01", "2015-12-31"),
            ("2016-02", "2016-02-01", "2016-02-29"),
            ("2015-03-14", "2015-03-14", "2015-03-14"),
            ("2015/3/4", "2015-03-04", "2015-03-04"),
            ("20150314", "2015-03-14", "2015-03-14"),
        ] {
            let period: Period = text.parse().unwrap();
            assert_eq!([period.first.to_string(), period.last.to_string()], [first, last]);
        }
    }

    #[test]
    fn a_range_runs_from_the_start_of_one_period_to_the_end_of_another() {
        let range = Period::range("2015-12 .. 2016").unwrap();
        assert_eq!(range.to_string(), "2015-12-01..2016-12-31");
        assert_eq!([range.length(), range.days().count()], [397; 2]);
        for text in ["2016..2015", "2015..", "..2015", "2015...2016", "2015..2016..2017"] {
            assert!(Period::range(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_description_joins_neighbours_and_names_the_first_runs() {
        let of = |texts: &[&str]| Period::describe(texts.iter().map(|text| text.parse().unwrap()));
        assert_eq!(of(&[]), None);
        assert_eq!(
            of(&["2015-12-31", "2016-01", "2017-01-01", "2018-01-01", "2019-01-01"]).unwrap(),
            "35 day(s): 2015-12-31..2016-01-31, 2017-01-01, 2018-01-01 and later"
        );
    }

    #[test]
    fn impossible_and_ambiguous_dates_are_refused() {
        for text in ["", "2015-02-30", "2015-13", "01/02/2015", "15-03-14", "201503", "añoñó", "-"]
        {
            assert!(text.parse::<Period>().is_err(), "{text}");
        }
    }

    #[test]
    fn instants_are_utc_unless_they_say_otherwise() {
        for (text, expected) in [
            ("2015-03-14T09:00:00+01:00", "2015-03-14T08:00:00Z"),
            ("2015-03-14 08:00", "2015-03-14T08:00:00Z"),
            ("2015-03", "2015-03-01T00:00:00Z"),
        ] {
            assert_eq!(parse_instant(text).unwrap().to_string(), expected);
        }
        let age = Timestamp::now().duration_since(parse_instant("2d 1m").unwrap());
        assert_eq!(age.as_hours(), 48);
        assert!(parse_instant("soon").is_err());
    }
}
