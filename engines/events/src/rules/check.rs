//! What a rule can ask of one field.

use std::cmp::Ordering;
use std::net::IpAddr;
use std::sync::OnceLock;

use ipnet::IpNet;
use jiff::Timestamp;
use jiff::tz::Offset;
use regex_automata::meta::Regex;
use rsigma_parser::Modifier::{self, Day, Hour, Minute, Month, Week};

pub(crate) struct Test {
    /// `None` for a keyword, which any of the event's own values can match.
    pub(crate) field: Option<String>,
    pub(crate) check: Check,
}

/// But for `Exists`, and for `Blank`, one of the field's values must pass.
pub(crate) enum Check {
    /// Any of these, which are folded and not empty.
    Literals(Vec<(Place, String)>),
    /// On the folded value, unless it is `cased`. Few are ever needed, so they compile late.
    Wildcards {
        pattern: String,
        is_cased: bool,
        regex: OnceLock<Option<Regex>>,
    },
    Regex(Regex),
    /// How the value may compare with the number.
    Number {
        number: Number,
        orders: &'static [Ordering],
        time_part: Option<Modifier>,
    },
    Network(IpNet),
    Field(Place, String),
    Exists,
    /// Missing, or empty.
    Blank,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// Windows pads some values, so spaces around it do not count.
    Whole,
    Start,
    End,
    Anywhere,
}

impl Place {
    pub(crate) fn admits(self, before: &[u8], after: &[u8]) -> bool {
        match self {
            Self::Whole => before.trim_ascii().is_empty() && after.trim_ascii().is_empty(),
            Self::Start => before.is_empty(),
            Self::End => after.is_empty(),
            Self::Anywhere => true,
        }
    }

    pub(crate) fn has(self, value: &str, part: &str) -> bool {
        match self {
            Self::Whole => value.trim_ascii() == part.trim_ascii(),
            _ if part.is_empty() => false,
            Self::Start => value.starts_with(part),
            Self::End => value.ends_with(part),
            Self::Anywhere => value.contains(part),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Whole(i128),
    Real(f64),
}

impl Number {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        match text.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok().map(Self::Whole),
            None => (text.parse().ok().map(Self::Whole)).or_else(|| {
                text.parse().ok().filter(|real: &f64| real.is_finite()).map(Self::Real)
            }),
        }
    }

    fn compare(self, other: Self) -> Option<Ordering> {
        let real = |number| match number {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        };
        match (self, other) {
            (Self::Whole(a), Self::Whole(b)) => Some(a.cmp(&b)),
            _ => real(self).partial_cmp(&real(other)),
        }
    }
}

impl Check {
    /// For the checks that look at one value alone.
    pub(crate) fn passes(&self, raw: &str, folded: &str) -> bool {
        match self {
            Self::Literals(literals) => {
                literals.iter().any(|(place, part)| place.has(folded, part))
            }
            Self::Wildcards { pattern, is_cased, regex } => {
                let regex = regex.get_or_init(|| Regex::new(pattern).ok());
                regex
                    .as_ref()
                    .is_some_and(|regex| regex.is_match(if *is_cased { raw } else { folded }))
            }
            Self::Regex(regex) => regex.is_match(raw),
            Self::Number { number, orders, time_part } => {
                let value =
                    time_part.map_or_else(|| Number::parse(folded), |part| part_of_time(raw, part));
                value
                    .and_then(|value| value.compare(*number))
                    .is_some_and(|it| orders.contains(&it))
            }
            Self::Network(network) => {
                let without_zone = raw.trim_ascii().split('%').next().unwrap_or_default();
                without_zone.parse::<IpAddr>().is_ok_and(|address| {
                    network.contains(&address) || network.contains(&address.to_canonical())
                })
            }
            Self::Exists => true,
            Self::Blank => raw.trim_ascii().is_empty(),
            Self::Field(..) => false,
        }
    }

    /// The only event ids that can pass, if it is such a check.
    pub(crate) fn event_ids(&self) -> Option<Vec<i64>> {
        match self {
            Self::Number {
                number: Number::Whole(id),
                orders: [Ordering::Equal],
                time_part: None,
            } => Some(i64::try_from(*id).into_iter().collect()),
            Self::Literals(literals) => (literals.iter().all(|(place, _)| *place == Place::Whole))
                .then(|| literals.iter().filter_map(|(_, id)| id.parse().ok()).collect()),
            _ => None,
        }
    }
}

fn part_of_time(text: &str, part: Modifier) -> Option<Number> {
    let time = text
        .parse()
        .map(|at: Timestamp| Offset::UTC.to_datetime(at))
        .or_else(|_| text.parse())
        .ok()?;
    Some(Number::Whole(match part {
        Minute => time.minute().into(),
        Hour => time.hour().into(),
        Day => time.day().into(),
        Week => time.iso_week_date().week().into(),
        Month => time.month().into(),
        _ => time.year().into(),
    }))
}
