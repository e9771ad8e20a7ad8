//! What a crawl hands to an ingest, and the words of its record.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::{Column, ColumnType, Error, Result, Section};

/// What a crawl has fetched since its last write.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CrawlBatch {
    pub site: String,
    pub documents: Vec<Download>,
    pub notes: CrawlNotes,
}

/// What a crawl has learnt beside its documents. A client sends it as JSON.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CrawlNotes {
    /// The name of the gazette that was crawled.
    pub gazette: Option<String>,
    pub visits: Vec<Visit>,
    /// The ids that the publisher's `robots.txt` names, if it has just been read.
    pub withheld: Option<BTreeSet<String>>,
    /// Those that an export says were withheld when it was made.
    pub exported_withheld: BTreeSet<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Download {
    pub url: String,
    pub xml: Arc<[u8]>,
}

/// A client sends these as JSON, perhaps to another version: add fields, never rename one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visit {
    pub date: Date,
    pub at: Timestamp,
    pub found: Found,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    /// The day is asked for, and the crawl has yet to reach it.
    Nothing,
    /// Why its summary could not be read.
    Failure(String),
    /// A day with no gazette has an empty one.
    Summary(Summary, Sections),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Summary {
    /// Their issue numbers.
    pub editions: Vec<String>,
    pub items: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    pub id: String,
    pub section: String,
    pub has_xml: bool,
}

/// The sections that a crawl wants, as summaries spell them. None means all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sections(pub BTreeSet<String>);

impl Sections {
    pub fn is_all(&self) -> bool {
        self.0.is_empty()
    }

    /// `2` includes `2A` and `2B`.
    pub fn includes(&self, section: &str) -> bool {
        self.is_all() || self.0.iter().any(|wanted| section.starts_with(wanted))
    }

    pub fn includes_all(&self, others: &Self) -> bool {
        self.is_all() || (!others.is_all() && others.0.iter().all(|other| self.includes(other)))
    }

    #[must_use]
    pub fn union(&self, others: &Self) -> Self {
        if self.is_all() || others.is_all() { Self::default() } else { Self(&self.0 | &others.0) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DayStatus {
    /// Every document that its summary lists is stored, or withheld.
    Complete,
    NoGazette,
    /// Every document of the sections that were asked for is stored, and there are others.
    Partial,
    /// A document that was asked for is missing, or its summary could not be read.
    Incomplete,
    NotCrawled,
    /// It is before the publisher's first day. It may well have had a gazette.
    BeforeArchive,
}

impl DayStatus {
    pub const ALL: [Self; 6] = [
        Self::Complete,
        Self::NoGazette,
        Self::Partial,
        Self::Incomplete,
        Self::NotCrawled,
        Self::BeforeArchive,
    ];

    /// These are in answers, and are stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::NoGazette => "no_gazette",
            Self::Partial => "partial",
            Self::Incomplete => "incomplete",
            Self::NotCrawled => "not_crawled",
            Self::BeforeArchive => "before_archive",
        }
    }

    /// Of a day that the record lacks.
    pub fn unrecorded(date: Date, first_day: Date) -> Self {
        if date < first_day { Self::BeforeArchive } else { Self::NotCrawled }
    }

    /// How many days have each status, for those that some day has.
    pub fn tally(days: impl Iterator<Item = Self>) -> Section {
        let mut counts: BTreeMap<Self, u64> = BTreeMap::new();
        days.for_each(|status| *counts.entry(status).or_default() += 1);
        let rows = counts.into_iter().map(|(status, days)| vec![status.name().into(), days.into()]);
        let columns = Column::list(&[("status", ColumnType::Text), ("count", ColumnType::Integer)]);
        Section { name: "days".to_owned(), columns, rows: rows.collect() }
    }
}

impl FromStr for DayStatus {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|status| status.name() == name);
        found.ok_or_else(|| Error::internal(format_args!("a day's status is `{name}`")))
    }
}
