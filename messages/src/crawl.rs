//! What a crawl hands to an ingest, and the words of its record.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::{Date, date};
use serde::{Deserialize, Serialize};

use crate::period::in_madrid;
use crate::{Column, ColumnType, Error, Result, Section};

/// The publisher has no summary of an earlier day.
pub const FIRST_DAY: Date = date(1960, 9, 1);
/// An edition can come late, so a summary is final only if it was read this long after its day.
const SETTLING_DAYS: i64 = 3;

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
    /// One section as a user types it, or as the gazette heads it: `2a`, `II.A`.
    pub fn code(typed: &str) -> Result<String> {
        // Old summaries have the regions in 5, and the notices in 6.
        const CODES: [&str; 15] =
            ["1", "2", "2A", "2B", "3", "4", "5", "5A", "5B", "5C", "6", "6A", "6B", "6C", "T"];
        const ROMAN: [(&str, &str); 7] = [
            ("III", "3"),
            ("II", "2"),
            ("IV", "4"),
            ("I", "1"),
            ("VI", "6"),
            ("V", "5"),
            ("TC", "T"),
        ];
        let bare = typed.replace(['.', '-', ' '], "").to_uppercase();
        let in_digits = |(roman, digit)| Some(format!("{digit}{}", bare.strip_prefix(roman)?));
        let code = ROMAN.into_iter().find_map(in_digits).unwrap_or(bare.clone());
        CODES.contains(&code.as_str()).then_some(code).ok_or_else(|| {
            Error::bad_request(format!("`{typed}` is not a section of the gazette"))
                .hint(format!("choose among {}", CODES.join(", ")))
        })
    }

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
    /// It is before [`FIRST_DAY`]. It may well have had a gazette.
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
    pub fn unrecorded(date: Date) -> Self {
        if date < FIRST_DAY { Self::BeforeArchive } else { Self::NotCrawled }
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

/// Whether a summary that was read at some instant can no longer grow.
pub fn is_settled(day: Date, read_at: Timestamp) -> Result<bool> {
    Ok(in_madrid(read_at)?.date().duration_since(day).as_hours() >= SETTLING_DAYS * 24)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_section_can_be_typed_as_the_gazette_heads_it() {
        for (typed, code) in
            [("2a", "2A"), ("II. B", "2B"), ("iii", "3"), ("V", "5"), ("T.C.", "T"), ("VI.b", "6B")]
        {
            assert_eq!(Sections::code(typed).unwrap(), code);
        }
        for typed in ["", "7", "VII", "3A", "todas"] {
            assert!(Sections::code(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_summary_settles_at_midnight_in_madrid() {
        let settled_at = |at: &str| is_settled(date(2015, 7, 1), at.parse().unwrap()).unwrap();
        assert!(!settled_at("2015-07-03T21:59:59Z"));
        assert!(settled_at("2015-07-03T22:00:00Z"));
    }
}
