use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::crawl::Harvest;
use crate::events::{Alerts, Detect, Watch};
use crate::layout::ClusterRows;
use crate::points::Points;
use crate::tables::{Sql, TableOptions};
use crate::trial::{Trial, Wait};
use crate::work::Plan;
use crate::{BlobId, DatasetName, Error, Period, Result};

/// Anything that runs as a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    Search(Search),
    Report(Report),
    Ingest(Ingest),
    Compact {
        dataset: DatasetName,
    },
    Export {
        dataset: DatasetName,
        folder: PathBuf,
    },
    Datasets,
    Describe {
        dataset: DatasetName,
    },
    Verify {
        dataset: DatasetName,
        drop_damaged: bool,
    },
    Drop {
        dataset: DatasetName,
    },
    Days(Days),
    Trial(Trial),
    Wait(Wait),
    Detect(Detect),
    Alerts(Alerts),
    Watch(Watch),
    Sql(Sql),
    Points(Points),
    ClusterRows(ClusterRows),
    /// Some windows of a continuous query, which has laid them out itself.
    Windows(Plan),
}

impl Question {
    /// What a cluster's jobs are called in logs and metrics: the last words of their subjects.
    pub const KINDS: [&str; 17] = [
        "search",
        "report",
        "sql",
        "near",
        "within",
        "detect",
        "alerts",
        "datasets",
        "describe",
        "days",
        "ingest",
        "watch",
        "compact",
        "cluster_rows",
        "verify",
        "drop",
        "bench",
    ];

    pub fn dataset(&self) -> Option<&DatasetName> {
        match self {
            Self::Search(Search { source, .. })
            | Self::Report(Report { source, .. })
            | Self::Detect(Detect { source, .. }) => match source {
                Source::Dataset(dataset) => Some(dataset),
                Source::Path { .. } => None,
            },
            Self::Ingest(Ingest { dataset, .. })
            | Self::Days(Days { dataset, .. })
            | Self::Alerts(Alerts { dataset, .. })
            | Self::Watch(Watch { dataset, .. })
            | Self::Points(Points { dataset, .. })
            | Self::ClusterRows(ClusterRows { dataset, .. })
            | Self::Compact { dataset }
            | Self::Export { dataset, .. }
            | Self::Describe { dataset }
            | Self::Verify { dataset, .. }
            | Self::Drop { dataset } => Some(dataset),
            Self::Datasets | Self::Trial(_) | Self::Wait(_) | Self::Sql(_) | Self::Windows(_) => {
                None
            }
        }
    }
}

/// These names are in answers and in stored manifests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DatasetKind {
    #[default]
    Documents,
    Events,
    Alerts,
    Table,
}

impl DatasetKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Documents => "documents",
            Self::Events => "events",
            Self::Alerts => "alerts",
            Self::Table => "table",
        }
    }

    /// What it holds, in the plural.
    pub fn items(self) -> &'static str {
        if self == Self::Table { "rows" } else { self.name() }
    }
}

/// What the user says of files that do not say it themselves. Uploads hold it as JSON.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub encoding: Option<String>,
    pub delimiter: Option<u8>,
    pub date_format: Option<String>,
    pub time_zone: Option<String>,
    pub channel: Option<String>,
    pub decimal: Option<u8>,
    pub sheet: Option<String>,
    /// From 1, or 0 for none.
    pub header_row: Option<u32>,
    /// What stands for no value, in place of the usual markers.
    pub nulls: Option<Vec<String>>,
    /// Columns to keep as they are written.
    pub texts: Vec<String>,
    /// Whether quotes enclose cells, or are text like any other.
    pub quotes: Option<bool>,
    /// Rows of totals are stored as any other.
    pub keep_totals: bool,
}

impl Reading {
    pub fn zone(&self) -> Result<Option<TimeZone>> {
        let parse = |name: &str| {
            DateTimeParser::new().parse_time_zone(name).map_err(|_| {
                Error::bad_request(format!("`{name}` is not a time zone"))
                    .hint("give --time-zone a name such as Europe/Madrid, UTC or +02:00")
            })
        };
        self.time_zone.as_deref().map(parse).transpose()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Source {
    Dataset(DatasetName),
    /// A file or folder read in place.
    Path {
        path: PathBuf,
        reading: Reading,
    },
}

impl Source {
    /// For asking a cluster.
    pub fn into_dataset(self) -> Result<DatasetName> {
        match self {
            Self::Dataset(name) => Ok(name),
            Self::Path { path, .. } => Err(Error::bad_request(format!(
                "a cluster can be asked only about datasets, and `{}` is a path",
                path.display()
            ))
            .hint("ingest it first, or leave --server out")),
        }
    }
}

/// Which documents a question covers. Both ends are included.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    pub from: Option<Date>,
    pub to: Option<Date>,
    pub added_since: Option<Timestamp>,
}

impl Scope {
    pub fn has_period(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    /// The days asked about. An open end reaches as far as `span`, unless the period lies wholly
    /// beyond that.
    pub fn period_within(&self, span: Period) -> Period {
        let whole =
            Period { first: self.from.unwrap_or(Date::MIN), last: self.to.unwrap_or(Date::MAX) };
        let reach = whole.overlap(span).unwrap_or(whole);
        Period { first: self.from.unwrap_or(reach.first), last: self.to.unwrap_or(reach.last) }
    }
}

/// How the rows that a question finds are given back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Listing {
    /// Count by this column instead of listing.
    pub by: Option<String>,
    /// Stored columns to add to each row.
    pub with: Vec<String>,
    pub limit: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct MatchOptions {
    pub ignore_case: bool,
    pub fixed_strings: bool,
    pub word_regexp: bool,
    pub ignore_accents: bool,
}

impl Search {
    /// How many rows are shown unless the user says otherwise.
    pub const ROWS_DEFAULT: u64 = 100;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub source: Source,
    pub pattern: String,
    pub and: Vec<String>,
    pub not: Vec<String>,
    pub options: MatchOptions,
    pub column: Option<String>,
    pub only_matching: bool,
    /// Read everything, as if there were no index.
    pub no_index: bool,
    pub scope: Scope,
    pub listing: Listing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ReportKind {
    Pardons,
    Nationality,
    Signatures,
    Faults,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub source: Source,
    pub kind: ReportKind,
    pub minister: Option<String>,
    pub all_acts: bool,
    pub scope: Scope,
    pub listing: Listing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ingest {
    pub dataset: DatasetName,
    pub kind: DatasetKind,
    pub files: Files,
    pub table: TableOptions,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Files {
    Paths {
        paths: Vec<PathBuf>,
        reading: Reading,
    },
    Harvest(Harvest),
    /// The content that a client sent ahead, among its job's blobs.
    Uploaded(BlobId),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Days {
    pub dataset: DatasetName,
    /// Otherwise from the first recorded day to the last.
    pub period: Option<Period>,
    /// Add the ids of the stored documents that bear each date.
    pub ids: bool,
}
