//! The options that say what a question covers, and how its rows are given back.

use clap::Args;
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::spelling::{self, Several, Typed};
use crate::{Error, ErrorCode, Period, Result, parse_instant};

/// An end of a period.
#[derive(Clone, Copy, Debug)]
pub struct Bound {
    date: Date,
    /// It was typed as `today`, which is each gazette's own.
    is_today: bool,
    /// Set if it was typed with a time of day. `date` is then in UTC.
    instant: Option<Timestamp>,
}

impl Bound {
    fn typed(text: &str, date: Result<Date>) -> Result<Self> {
        Ok(Self { date: date?, is_today: text.eq_ignore_ascii_case("today"), instant: None })
    }

    pub fn at(instant: Timestamp) -> Self {
        let date = Offset::UTC.to_datetime(instant).date();
        Self { date, is_today: false, instant: Some(instant) }
    }

    pub fn first(text: &str) -> Result<Self> {
        match time_of_day(text) {
            Some(span) => Ok(Self::at(span?[0])),
            None => Self::typed(text, Period::first_day(text)),
        }
    }

    pub fn last(text: &str) -> Result<Self> {
        match time_of_day(text) {
            Some(span) => Ok(Self::at(span?[1])),
            None => Self::typed(text, Period::last_day(text)),
        }
    }
}

/// The first and last instants of the minute or second that was typed after a date. `None` if there
/// is no time. One with no zone is in UTC, as events are shown.
pub fn time_of_day(text: &str) -> Option<Result<[Timestamp; 2]>> {
    let (date, time) = text.trim().split_once(['T', 't', ' ']).filter(|it| it.1.contains(':'))?;
    let span = || {
        let time = time.trim().trim_end_matches(" UTC").replace(' ', "");
        let time = if time.find(':') == Some(1) { format!("0{time}") } else { time };
        let iso = format!("{}T{time}", Period::day(date)?);
        let first =
            iso.parse().ok().or_else(|| Offset::UTC.to_timestamp(iso.parse().ok()?).ok())?;
        let digits = time.split(['+', '-', 'Z', 'z']).next()?;
        let length = match digits.matches(':').count() {
            _ if digits.contains(['.', ',']) => return Some([first; 2]),
            1 => SignedDuration::from_mins(1),
            _ => SignedDuration::from_secs(1),
        };
        Some([first, first.checked_add(length - SignedDuration::from_micros(1)).ok()?])
    };
    Some(span().ok_or_else(|| {
        Error::bad_request(format!("`{text:.80}` is not a date with a time of day"))
            .hint("write 2015-03-14T08:30, which is in UTC, or 2015-03-14T08:30:15+01:00")
    }))
}

impl Serialize for Bound {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match self.instant {
            Some(instant) => json.collect_str(&format_args!("{instant:.9}")),
            None if self.is_today => "today".serialize(json),
            None => self.date.serialize(json),
        }
    }
}

fn read_first<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Bound>, D::Error> {
    spelling::typed(json, Bound::first)
}

fn read_last<'de, D: Deserializer<'de>>(json: D) -> Result<Option<Bound>, D::Error> {
    spelling::typed(json, Bound::last)
}

/// Which documents a question covers. Both ends are included.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Scope {
    /// Only what is dated in or after this year, month or day: 2015, 2015-03, 2015-03-14, today; for events, also 2015-03-14T08:30 in UTC.
    #[arg(long, value_name = "DATE", value_parser = Bound::first)]
    #[serde(deserialize_with = "read_first")]
    #[schemars(with = "Option<Typed>")]
    pub from: Option<Bound>,
    /// Only what is dated in or before this year, month or day; for events, also this minute or second.
    #[arg(long, value_name = "DATE", value_parser = Bound::last)]
    #[serde(deserialize_with = "read_last")]
    #[schemars(with = "Option<Typed>")]
    pub to: Option<Bound>,
    /// Only what was stored since then: 2015-03-14T08:00Z, 2015-03-14, today, 24h.
    #[arg(long, value_name = "INSTANT", value_parser = parse_instant)]
    #[serde(deserialize_with = "spelling::instant")]
    #[schemars(with = "Option<Typed>")]
    pub added_since: Option<Timestamp>,
    /// For documents: only those that a later commit added or changed; `crisol describe` shows the latest.
    #[arg(long, value_name = "N")]
    pub after_commit: Option<u64>,
    /// For documents: only what can be published, without withheld documents or this machine's paths.
    #[arg(long)]
    pub publishable: bool,
}

impl Scope {
    /// Whether a column may be shown, searched or counted.
    pub fn allows(&self, column: &str) -> bool {
        !(self.publishable && column == "source")
    }

    pub fn first_day(&self) -> Option<Date> {
        self.from.map(|bound| bound.date)
    }

    pub fn last_day(&self) -> Option<Date> {
        self.to.map(|bound| bound.date)
    }

    /// Those of its ends that have a time of day.
    pub fn instants(&self) -> [Option<Timestamp>; 2] {
        [self.from, self.to].map(|bound| bound?.instant)
    }

    /// The same, for a gazette whose today is that.
    #[must_use]
    pub fn on(&self, today: Date) -> Self {
        let own =
            |bound: Bound| if bound.is_today { Bound { date: today, ..bound } } else { bound };
        Self { from: self.from.map(own), to: self.to.map(own), ..self.clone() }
    }

    pub fn has_period(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// The days asked about. An open end reaches as far as `span`, unless the period lies wholly
    /// beyond that.
    pub fn period_within(&self, span: Period) -> Period {
        let whole = Period {
            first: self.first_day().unwrap_or(Date::MIN),
            last: self.last_day().unwrap_or(Date::MAX),
        };
        let reach = whole.overlap(span).unwrap_or(whole);
        Period {
            first: self.first_day().unwrap_or(reach.first),
            last: self.last_day().unwrap_or(reach.last),
        }
    }
}

/// Which values the rows must have.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Filters {
    /// Keep the rows with this whole value, in any case and with or without accents; two on one column mean either.
    #[arg(long, value_name = "COLUMN=VALUE")]
    #[serde(deserialize_with = "spelling::several", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Option<Several>")]
    pub filter: Vec<String>,
}

/// How the rows that a question finds are given back.
#[derive(Clone, Debug, Default, Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Listing {
    /// Count by a column, or by year or month.
    #[arg(long, value_name = "COLUMN")]
    pub by: Option<String>,
    /// Add columns to each row; `crisol describe` lists them.
    #[arg(long, value_name = "COLUMN,…", conflicts_with = "by")]
    #[serde(deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub with: Vec<String>,
    #[arg(skip)]
    #[schemars(skip)]
    pub limit: Option<u64>,
}

impl Listing {
    /// Whole texts make an answer as large as the dataset, so the public reads them one at a time.
    pub fn check_for_public(&self) -> Result<()> {
        let is_whole = |name: &&String| {
            ["text", "xml", "original"].iter().any(|it| name.trim().eq_ignore_ascii_case(it))
        };
        self.with.iter().chain(&self.by).find(is_whole).map_or(Ok(()), |name| {
            Err(Error::new(
                ErrorCode::Denied,
                format!("the public cannot list the column `{name}`"),
            )
            .hint("ask `show` for a document"))
        })
    }

    /// See [`crate::Request::complete`].
    pub fn complete(&mut self, limit: Option<u64>) -> Result<()> {
        if self.by.is_some() && !self.with.is_empty() {
            return Err(Error::bad_request("`by` and `with` cannot both be given"));
        }
        self.with = spelling::names(&self.with);
        self.limit = limit;
        Ok(())
    }
}
