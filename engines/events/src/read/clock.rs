//! Times, as Windows and spreadsheets write them.

use std::sync::LazyLock;

use crisol_messages::{Error, Reading, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use regex::Regex;

static LOCAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let date = r"([0-9]{1,4})([-/.]) ?([0-9]{1,2})[-/.] ?([0-9]{1,4})\.?";
    let time = r"([0-9]{1,2})[:.]([0-9]{2})(?:[:.]([0-9]{2})(?:[.,]([0-9]{1,9}))?)?";
    Regex::new(&format!(r"^{date}[,\s]+{time}\s*(?:([aApP])\.?\s?[mM]\.?)?$")).ok()
});

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    DayFirst,
    MonthFirst,
}

pub(super) struct Clock {
    format: Option<String>,
    zone: Option<TimeZone>,
    order: Option<Order>,
    pub(super) has_assumed_utc: bool,
}

impl Clock {
    pub(super) fn new(reading: &Reading) -> Result<Self> {
        let (format, order) = match reading.date_format.as_deref() {
            None => (None, None),
            Some(format)
                if format.contains("%H") || format.contains("%I") || format.contains("%T") =>
            {
                (Some(format.to_owned()), None)
            }
            Some(format) => {
                match format.trim_start_matches(['%', '-']).to_lowercase().chars().next() {
                    Some('d') => (None, Some(Order::DayFirst)),
                    Some('m') => (None, Some(Order::MonthFirst)),
                    Some('y') => (None, None),
                    _ => {
                        return Err(Error::bad_request(format!("`{format}` is not a date format"))
                            .hint("give --date-format dmy, mdy, or one such as '%d %b %Y %H:%M'"));
                    }
                }
            }
        };
        Ok(Self { format, zone: reading.zone()?, order, has_assumed_utc: false })
    }

    /// Finds from all of a file's times whether the day or the month comes first.
    pub(super) fn settle(&mut self, times: impl Iterator<Item = String>) -> Result<()> {
        if self.format.is_some() || self.order.is_some() {
            return Ok(());
        }
        let (mut day_first, mut month_first, mut either) = (None, None, None);
        for time in times {
            match (local(&time, Order::DayFirst), local(&time, Order::MonthFirst)) {
                (Some(_), None) => day_first.get_or_insert(time),
                (None, Some(_)) => month_first.get_or_insert(time),
                (Some(one), Some(other)) if one != other => either.get_or_insert(time),
                _ => continue,
            };
        }
        let hint = "say which with --date-format dmy or --date-format mdy";
        self.order = match (day_first, month_first, either) {
            (Some(day), Some(month), _) => {
                let message = format!("`{day}` has the day first, and `{month}` the month");
                return Err(Error::bad_input(message).hint("export it again, with one date format"));
            }
            (None, None, Some(time)) => {
                let message =
                    format!("no date shows whether the day or the month is first in `{time}`");
                return Err(Error::bad_input(message).hint(hint));
            }
            (_, Some(_), _) => Some(Order::MonthFirst),
            _ => Some(Order::DayFirst),
        };
        Ok(())
    }

    pub(super) fn read(&mut self, text: &str) -> Result<Timestamp, String> {
        let found = text.parse().ok().or_else(|| powershell(text)).or_else(|| self.zoneless(text));
        // Ids sort by time only while a year has four digits.
        found.filter(|time| time.as_second() >= -30_610_224_000).ok_or_else(|| match text {
            "" => "it has no time".to_owned(),
            _ => format!(
                "`{text:.60}` is not a sure date and time; --date-format says how to read it"
            ),
        })
    }

    fn zoneless(&mut self, text: &str) -> Option<Timestamp> {
        let given = self.format.as_ref().and_then(|format| strtime::parse(format, text).ok());
        if let Some(time) = given.as_ref().and_then(|given| given.to_timestamp().ok()) {
            return Some(time);
        }
        let civil = match (given, self.order) {
            (Some(given), _) => given.to_datetime().ok(),
            (None, Some(order)) => local(text, order),
            (None, None) => match (local(text, Order::DayFirst), local(text, Order::MonthFirst)) {
                (Some(one), Some(other)) if one != other => None,
                (one, other) => one.or(other),
            },
        };
        let civil = civil.or_else(|| text.parse().ok())?;
        self.has_assumed_utc |= self.zone.is_none();
        self.zone.as_ref().unwrap_or(&TimeZone::UTC).to_timestamp(civil).ok()
    }
}

/// Windows PowerShell's JSON has `/Date(1720198276000)/`.
fn powershell(text: &str) -> Option<Timestamp> {
    Timestamp::from_millisecond(text.strip_prefix("/Date(")?.strip_suffix(")/")?.parse().ok()?).ok()
}

fn local(text: &str, order: Order) -> Option<DateTime> {
    let found = LOCAL.as_ref()?.captures(text)?;
    let number =
        |group: usize| found.get(group).map_or(Some(0), |it| it.as_str().parse::<i16>().ok());
    let (first, second, third) = (number(1)?, number(3)?, number(4)?);
    let (year, month, day) = match order {
        _ if found[1].len() == 4 => (first, second, third),
        // No locale that writes dots puts the month first.
        Order::MonthFirst if &found[2] != "." => (third, first, second),
        _ => (third, second, first),
    };
    let hour = match found.get(9).map(|half| half.as_str()) {
        Some(_) if number(5)? > 12 => return None,
        Some("p" | "P") => number(5)? % 12 + 12,
        Some(_) => number(5)? % 12,
        None => number(5)?,
    };
    let nanos = format!("{:0<9}", found.get(8).map_or("", |it| it.as_str())).parse().ok()?;
    let small = |number: i16| i8::try_from(number).ok();
    let year = if year < 100 { 2000 + year } else { year };
    let (minute, second) = (small(number(6)?)?, small(number(7)?)?);
    DateTime::new(year, small(month)?, small(day)?, small(hour)?, minute, second, nanos).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(times: &[&str], reading: &Reading) -> Result<String> {
        let mut clock = Clock::new(reading)?;
        clock.settle(times.iter().map(|time| time.to_string()))?;
        Ok(clock.read(times[0]).map_err(Error::bad_input)?.to_string())
    }

    #[test]
    fn every_spelling_gives_the_same_time() {
        let spellings: [&[&str]; 9] = [
            &["2030-07-05T16:51:00.0000000Z"],
            &["2030-07-05T18:51:00+02:00"],
            &["2030-07-05 16:51:00"],
            &["2030/07/05 16:51"],
            &["/Date(1909500660000)/"],
            &["05.07.2030 16:51:00"],
            &["7/5/2030 4:51:00\u{202f}PM", "7/13/2030 1:00:00 AM"],
            &["05/07/2030 4:51:00 p. m.", "13/07/2030 1:00:00 a. m."],
            &["5-7-30 16:51", "31-7-30 0:00"],
        ];
        for times in spellings {
            assert_eq!(
                read(times, &Reading::default()).unwrap(),
                "2030-07-05T16:51:00Z",
                "{times:?}"
            );
        }
    }

    #[test]
    fn an_open_order_is_refused_until_it_is_given() {
        let times = ["05-07-2030 12:10:00 AM"];
        assert!(
            read(&times, &Reading::default()).unwrap_err().to_string().contains("--date-format")
        );
        for (format, expected) in [
            ("dmy", "2030-07-04T22:10:00Z"),
            ("%m-%d-%Y", "2030-05-06T22:10:00Z"),
            ("%d-%m-%Y %I:%M:%S %p", "2030-07-04T22:10:00Z"),
        ] {
            let (date_format, time_zone) = (Some(format.into()), Some("Europe/Madrid".into()));
            let reading = Reading { date_format, time_zone, ..Reading::default() };
            assert_eq!(read(&times, &reading).unwrap(), expected);
        }
    }
}
