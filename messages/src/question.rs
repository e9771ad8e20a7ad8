use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::DatasetName;

/// Anything that runs as a job.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Question {
    Search(Search),
    Report(Report),
    Ingest(Ingest),
    Compact { dataset: DatasetName },
    Export { dataset: DatasetName, folder: PathBuf },
    Datasets,
    Describe { dataset: DatasetName },
    Verify { dataset: DatasetName, drop_damaged: bool },
    Drop { dataset: DatasetName },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Source {
    Dataset(DatasetName),
    /// A file or folder read in place.
    Path {
        path: PathBuf,
        encoding: Option<String>,
    },
}

/// Which documents a question covers. Both ends are included.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    pub from: Option<Date>,
    pub to: Option<Date>,
    pub added_since: Option<Timestamp>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    pub paths: Vec<PathBuf>,
    pub encoding: Option<String>,
}
