//! Dates and times, as people and spreadsheets write them.

use crisol_messages::{Error, Reading, Result};
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Serialize};

const MONTHS: [[&str; 2]; 12] = [
    ["january", "enero"],
    ["february", "febrero"],
    ["march", "marzo"],
    ["april", "abril"],
    ["may", "mayo"],
    ["june", "junio"],
    ["july", "julio"],
    ["august", "agosto"],
    ["september", "septiembre"],
    ["october", "octubre"],
    ["november", "noviembre"],
    ["december", "diciembre"],
];
/// As in POSIX, a year of two digits is from 1969 to 2068.
const FIRST_SHORT_YEAR: i32 = 69;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Order {
    #[default]
    Dmy,
    Mdy,
    /// With two digits. Only the user can say so.
    Ymd,
}

impl Order {
    pub(super) const BOTH: [Self; 2] = [Self::Dmy, Self::Mdy];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Moment {
    pub(super) date: Date,
    pub(super) time: Option<Time>,
    pub(super) offset: Option<Offset>,
}

pub(super) struct Calendar {
    pub(super) order: Option<Order>,
    is_year_first: bool,
    format: Option<String>,
    zone: TimeZone,
}

impl Calendar {
    pub(super) fn new(reading: &Reading) -> Result<Self> {
        let given = reading.date_format.as_deref().unwrap_or("ymd");
        let format = given.contains('%').then(|| given.to_owned());
        let order = match given.trim_start_matches(['%', '-']).to_lowercase().chars().next() {
            Some('d') => Some(Order::Dmy),
            Some('m') => Some(Order::Mdy),
            Some('y') => None,
            _ if format.is_some() => None,
            _ => {
                return Err(Error::bad_request(format!("`{given}` is not a date format"))
                    .hint("give --date-format dmy, mdy, or one such as '%Y%m%d'"));
            }
        };
        let is_year_first = reading.date_format.is_some() && order.is_none() && format.is_none();
        Ok(Self { order, is_year_first, format, zone: reading.zone()?.unwrap_or(TimeZone::UTC) })
    }

    pub(super) fn has_format(&self) -> bool {
        self.format.is_some()
    }

    /// Only what fits the user's own format.
    pub(super) fn read_formatted(&self, cell: &str) -> Option<Moment> {
        let mut parsed = strtime::parse(self.format.as_ref()?, cell).ok()?;
        // The library would take `202011` for `%Y%m%d`, and with it many a plain number.
        if cell.bytes().all(|byte| byte.is_ascii_digit())
            && parsed.to_string(self.format.as_ref()?).ok()? != cell
        {
            return None;
        }
        if parsed.day().is_none() && parsed.month().is_some() {
            parsed.set_day(Some(1)).ok()?;
        }
        let time = parsed.hour().and_then(|_| parsed.to_time().ok());
        Some(Moment { date: parsed.to_date().ok()?, time, offset: parsed.offset() })
    }

    pub(super) fn read(&self, cell: &str, order: Order) -> Option<Moment> {
        let order = if self.is_year_first { Order::Ymd } else { order };
        let moment = self.read_formatted(cell).or_else(|| Cursor(cell.as_bytes()).moment(order))?;
        // The ends of the calendar have no instant, and stand for "never" more often than not.
        (moment.time.is_none() || moment.date.year() < 9999 || self.micros(moment).is_some())
            .then_some(moment)
    }

    pub(super) fn micros(&self, Moment { date, time, offset }: Moment) -> Option<i64> {
        let civil = date.to_datetime(time.unwrap_or_default());
        let instant =
            offset.map_or_else(|| self.zone.to_timestamp(civil), |it| it.to_timestamp(civil));
        Some(instant.ok()?.as_microsecond())
    }

    /// Of a time that counts from when the user's clocks showed the start of 1970.
    pub(super) fn micros_of_local(&self, micros: i64) -> Option<i64> {
        if self.zone == TimeZone::UTC {
            return Some(micros);
        }
        let civil = Offset::UTC.to_datetime(Timestamp::from_microsecond(micros).ok()?);
        Some(self.zone.to_timestamp(civil).ok()?.as_microsecond())
    }
}

pub(super) fn is_month(word: &str) -> bool {
    let mut cursor = Cursor(word.trim_end_matches('.').as_bytes());
    matches!(cursor.field(), Some(Field::Month(_))) && cursor.0.is_empty()
}

#[derive(Clone, Copy)]
enum Field {
    /// With its number of digits.
    Number(i32, usize),
    Month(i32),
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, is_taken: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| is_taken(byte)).count());
        taken
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.0.split_at_checked(word.len());
        let found = found.filter(|(start, _)| start.eq_ignore_ascii_case(word.as_bytes()));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    fn number(&mut self) -> Option<(i32, usize)> {
        let digits = self.take(u8::is_ascii_digit);
        let value = || digits.iter().fold(0, |sum, digit| sum * 10 + i32::from(digit - b'0'));
        (1..=9).contains(&digits.len()).then(|| (value(), digits.len()))
    }

    fn two_digits(&mut self) -> Option<i8> {
        self.number().filter(|(_, digits)| *digits <= 2).map(|(value, _)| value as i8)
    }

    fn field(&mut self) -> Option<Field> {
        let word = self.take(u8::is_ascii_alphabetic);
        if word.is_empty() {
            return self.number().map(|(value, digits)| Field::Number(value, digits));
        }
        let starts = |name: &&str| {
            name.as_bytes().get(..word.len().max(3)).is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        let place = MONTHS.iter().position(|names| names.iter().any(starts))?;
        Some(Field::Month(place as i32 + 1))
    }

    fn gap(&mut self) -> &'a [u8] {
        if self.eat(" de ") { b" " } else { self.take(|byte| b"-/., ".contains(byte)) }
    }

    fn date(&mut self, order: Order) -> Option<Date> {
        use Field::{Month, Number};
        let (first, gap, second) = (self.field()?, self.gap(), self.field()?);
        let (other_gap, third) = (self.gap(), self.field()?);
        let is_regular = gap == other_gap && matches!(gap, b"-" | b"/" | b"." | b". ");
        let (year, month, day) = match (first, second, third) {
            (Number(year, 4), Month(month), Number(day, ..=2)) => ((year, 4), month, day),
            (Number(day, ..=2), Month(month), Number(year, digits @ (2 | 4)))
            | (Month(month), Number(day, ..=2), Number(year, digits @ (2 | 4))) => {
                ((year, digits), month, day)
            }
            _ if !is_regular => return None,
            (Number(year, 4), Number(month, ..=2), Number(day, ..=2)) => ((year, 4), month, day),
            (Number(year, 2), Number(month, ..=2), Number(day, ..=2)) if order == Order::Ymd => {
                ((year, 2), month, day)
            }
            _ if order == Order::Ymd => return None,
            // `1.2.10` is a version.
            (Number(a, a_digits @ ..=2), Number(b, b_digits @ ..=2), Number(year, digits))
                if digits == 4 || digits == 2 && (gap == b"/" || a_digits + b_digits == 4) =>
            {
                if order == Order::Dmy {
                    ((year, digits), b, a)
                } else {
                    ((year, digits), a, b)
                }
            }
            _ => return None,
        };
        let year = match year {
            (year @ FIRST_SHORT_YEAR.., 2) => year + 1900,
            (year, 2) => year + 2000,
            (year, _) => year,
        };
        Date::new(year as i16, month as i8, day as i8).ok().filter(|_| year > 0)
    }

    fn time(&mut self) -> Option<Time> {
        let mut hour = self.two_digits()?;
        let mark = [":", "."].into_iter().find(|mark| self.eat(mark))?;
        let minute = self.two_digits()?;
        let second = if self.eat(mark) { self.two_digits()? } else { 0 };
        let (fraction, digits) =
            if self.eat(".") || self.eat(",") { self.number()? } else { (0, 0) };
        let _ = self.eat(" ") || self.eat("\u{202f}");
        for (words, hours) in [(["am", "a.m.", "a. m."], 0), (["pm", "p.m.", "p. m."], 12)] {
            if words.iter().any(|word| self.eat(word)) {
                hour = (1..=12).contains(&hour).then_some(hour % 12 + hours)?;
            }
        }
        Time::new(hour, minute, second, fraction * 10_i32.pow(9 - digits as u32)).ok()
    }

    fn offset(&mut self) -> Option<Offset> {
        if self.eat("Z") || self.eat("UTC") || self.eat("GMT") {
            return Some(Offset::UTC);
        }
        let sign = if self.eat("+") { 1 } else { self.eat("-").then_some(-1)? };
        let minutes = match self.number()? {
            (hours, 2) if self.eat(":") => hours * 60 + i32::from(self.two_digits()?),
            (hours, 2) => hours * 60,
            (both, 4) => both / 100 * 60 + both % 100,
            _ => return None,
        };
        Offset::from_seconds(sign * minutes * 60).ok()
    }

    fn moment(mut self, order: Order) -> Option<Moment> {
        let mut moment = Moment { date: self.date(order)?, time: None, offset: None };
        if self.eat("T") || !self.take(|byte| b", ".contains(byte)).is_empty() {
            moment.time = Some(self.time()?);
            moment.offset = if self.0.is_empty() { None } else { Some(self.offset()?) };
        }
        self.0.is_empty().then_some(moment)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(cell: &str) -> Option<String> {
        let calendar = Calendar::new(&Reading::default()).unwrap();
        let micros = calendar.micros(calendar.read(cell, Order::Dmy)?)?;
        Some(Timestamp::from_microsecond(micros).unwrap().to_string())
    }

    #[test]
    fn one_day_reads_the_same_however_it_is_spelt() {
        for day in [
            "2031-03-04",
            "2031/3/4",
            "4/3/31",
            "04.03.2031",
            "4-Mar-31",
            "March 4, 2031",
            "4 de marzo de 2031",
            "2031-03-04T01:30+01:30",
            "04/03/2031 12:00:00 AM",
        ] {
            assert_eq!(read(day).unwrap(), "2031-03-04T00:00:00Z", "{day}");
        }
        assert_eq!(read("2031-03-04 5:06:07,25 pm").unwrap(), "2031-03-04T17:06:07.25Z");
    }

    #[test]
    fn what_only_looks_like_a_date_is_none() {
        for text in
            ["18.00.00", "1.2.10", "2031-02-30", "4 3 2031", "2031-03-04 x", "50-59", "ma 4 2031"]
        {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
