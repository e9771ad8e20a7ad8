//! The options that say what a question covers, and how its rows are given back.

use clap::Args;
use jiff::Timestamp;
use jiff::civil::Date;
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
}

impl Bound {
    fn typed(text: &str, date: Result<Date>) -> Result<Self> {
        Ok(Self { date: date?, is_today: text.eq_ignore_ascii_case("today") })
    }

    pub fn first(text: &str) -> Result<Self> {
        Self::typed(text, Period::first_day(text))
    }

    pub fn last(text: &str) -> Result<Self> {
        Self::typed(text, Period::last_day(text))
    }
}

impl Serialize for Bound {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        if self.is_today { "today".serialize(json) } else { self.date.serialize(json) }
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
    /// Only what is dated in or after this year, month or day: 2015, 2015-03, 2015-03-14, today.
    #[arg(long, value_name = "DATE", value_parser = Bound::first)]
    #[serde(deserialize_with = "read_first")]
    #[schemars(with = "Option<Typed>")]
    pub from: Option<Bound>,
    /// Only what is dated in or before this year, month or day.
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
        self.with = self.with.iter().flat_map(|it| it.split(',')).map(str::to_owned).collect();
        self.limit = limit;
        Ok(())
    }
}
