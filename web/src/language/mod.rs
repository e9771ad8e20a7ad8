//! Spanish and English, with their dates and numbers.

mod terms;
mod texts;

use std::fmt::Display;

use crisol_messages::{Period, Value};
use jiff::civil::Date;

pub(crate) use self::terms::value_shown_as;
pub(crate) use self::texts::Texts;
use self::texts::{ENGLISH, SPANISH};

const MONTHS: [&str; 2] = [
    "January February March April May June July August September October November December",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
];

pub(crate) fn named(tag: &str) -> Option<&'static Texts> {
    let language = tag.trim().split('-').next()?;
    [&ENGLISH, &SPANISH].into_iter().find(|texts| texts.code.eq_ignore_ascii_case(language))
}

/// From an `Accept-Language` header.
pub(crate) fn preferred(header: &str) -> &'static Texts {
    let choice = |part: &str| {
        let (tag, weight) = part.split_once(';').unwrap_or((part, "q=1"));
        Some((named(tag)?, weight.trim().strip_prefix("q=")?.parse::<f32>().ok()?))
    };
    let best = header.split(',').rev().filter_map(choice).max_by(|a, b| a.1.total_cmp(&b.1));
    best.filter(|(_, weight)| *weight > 0.0).map_or(&ENGLISH, |(texts, _)| texts)
}

/// Puts the values in place of each `{}`, in order.
pub(crate) fn fill(text: &str, values: &[&dyn Display]) -> String {
    let values = values.iter().map(ToString::to_string).chain([String::new()]);
    text.split("{}").zip(values).map(|(part, value)| format!("{part}{value}")).collect()
}

impl Texts {
    fn is_spanish(&self) -> bool {
        self.code == SPANISH.code
    }

    pub(crate) fn known_term(&self, name: &str) -> Option<&'static str> {
        terms::term(name).map(|both| both[usize::from(self.is_spanish())])
    }

    /// The name itself if it has no translation.
    pub(crate) fn term(&self, name: &str) -> String {
        self.known_term(name).unwrap_or(name).to_owned()
    }

    /// Takes a number as Rust writes it.
    pub(crate) fn number(&self, number: impl Display) -> String {
        let text = number.to_string();
        let (whole, decimals) = text
            .split_once('.')
            .map_or((&*text, None), |(whole, decimals)| (whole, Some(decimals)));
        let digits = whole.trim_start_matches('-');
        if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return text;
        }
        let (thousands, point) = if self.is_spanish() { ('.', ',') } else { (',', '.') };
        let mut written = whole[..whole.len() - digits.len()].to_owned();
        for (place, digit) in digits.char_indices() {
            written.extend(
                (place > 0 && (digits.len() - place).is_multiple_of(3)).then_some(thousands),
            );
            written.push(digit);
        }
        written.extend(decimals.map(|decimals| format!("{point}{decimals}")));
        written
    }

    pub(crate) fn counted(&self, count: u64, one: &str, many: &str) -> String {
        if count == 1 { one.to_owned() } else { fill(many, &[&self.number(count)]) }
    }

    pub(crate) fn bytes(&self, bytes: u64) -> String {
        let text = bytesize::ByteSize(bytes).display().si().to_string();
        if self.is_spanish() { text.replace('.', ",") } else { text }
    }

    fn month_name(&self, date: Date) -> &'static str {
        MONTHS[usize::from(self.is_spanish())]
            .split(' ')
            .nth(date.month() as usize - 1)
            .unwrap_or_default()
    }

    pub(crate) fn long_date(&self, date: Date) -> String {
        let of = if self.is_spanish() { " de" } else { "" };
        format!("{}{of} {}{of} {}", date.day(), self.month_name(date), date.year())
    }

    pub(crate) fn date(&self, date: Date) -> String {
        format!("{} {}", date.day(), self.month(date))
    }

    pub(crate) fn month(&self, date: Date) -> String {
        format!("{:.3} {}", self.month_name(date), date.year())
    }

    pub(crate) fn period(&self, Period { first, last }: Period) -> String {
        if first == last {
            self.date(first)
        } else {
            fill(self.from_to, &[&self.date(first), &self.date(last)])
        }
    }

    /// For a cell. A year or a code has no separator of thousands.
    pub(crate) fn value(&self, value: &Value, is_quantity: bool) -> String {
        match value {
            Value::Integer(_) if !is_quantity => value.to_string(),
            Value::Integer(_) | Value::Decimal(_) | Value::Float(_) => self.number(value),
            Value::Date(date) => self.date(*date),
            Value::Instant(at) => {
                let time = jiff::tz::TimeZone::UTC.to_datetime(*at);
                format!("{} {}", self.date(time.date()), time.time())
            }
            Value::Boolean(_) => self.term(&value.to_string()),
            _ => value.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_browser_chooses_and_each_language_writes_its_own_way() {
        for (header, code) in
            [("", "en"), ("es-MX,en", "es"), ("ca,en;q=0.5,es;q=0.9", "es"), ("es;q=0,fr", "en")]
        {
            assert_eq!(preferred(header).code, code, "{header}");
        }
        assert_eq!(
            [&ENGLISH, &SPANISH].map(|it| it.number("-1234567.5")),
            ["-1,234,567.5", "-1.234.567,5"]
        );
        let day = jiff::civil::date(2031, 3, 4);
        assert_eq!(
            [&ENGLISH, &SPANISH].map(|it| it.long_date(day)),
            ["4 March 2031", "4 de marzo de 2031"]
        );
        assert_eq!(fill("{} of {}", &[&"{}", &2]), "{} of 2");
    }
}
