//! Questions about event logs.

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::str::FromStr;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ColumnType::Text;
use crate::{Column, DatasetName, Error, Files, Listing, Result, Scope, Source};

/// Where a watch stores its alerts, unless it is told otherwise.
pub const ALERTS_DATASET: &str = "alerts";
/// The events of one task, unless a watch is told otherwise.
pub const BATCH_EVENTS: NonZeroU32 = NonZeroU32::new(20_000).unwrap();

/// How the name of a list starts if it holds alerts that are stored and yet to be published. The
/// names sort oldest first. A turn's answer has a fact of this name, with how its own lists' start.
pub const UNPUBLISHED: &str = "unpublished";

/// Of those lists, which are a stored format. `message` is the JSON that listeners get.
pub fn unpublished_columns() -> Vec<Column> {
    Column::list(&[("id", Text), ("level", Text), ("message", Text)])
}

/// Sigma's levels, lowest first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    #[default]
    Informational,
    Low,
    Medium,
    High,
    Critical,
}

impl Level {
    const ALL: [Self; 5] =
        [Self::Informational, Self::Low, Self::Medium, Self::High, Self::Critical];

    pub fn name(self) -> &'static str {
        ["informational", "low", "medium", "high", "critical"][self as usize]
    }
}

impl FromStr for Level {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(text));
        found.ok_or_else(|| {
            Error::bad_request(format!("`{text}` is not a level"))
                .hint(format!("write one of: {}", Self::ALL.map(Self::name).join(", ")))
        })
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Packed rules hold a list of these as JSON: add fields, never rename one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleFile {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Rules {
    Paths(Vec<PathBuf>),
    Given(Vec<RuleFile>),
    /// JSON, then zstd, then base64, so that thousands fit in one request.
    Packed(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Detect {
    pub source: Source,
    pub rules: Rules,
    pub level: Level,
    pub scope: Scope,
    pub listing: Listing,
}

/// One turn of a watch: some files to check, and to record as checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watch {
    pub dataset: DatasetName,
    pub rules: Rules,
    pub files: Files,
    pub turn: Turn,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Turn {
    pub level: Level,
    pub batch_events: NonZeroU32,
    /// One for each file, oldest first.
    pub stamps: Vec<Stamp>,
    /// Files of the record that are no longer there.
    pub gone: Vec<String>,
    /// The names of the rule files that are named after a log.
    pub paired: Vec<String>,
    /// Whether the cluster is to publish the new alerts.
    #[serde(default)]
    pub publish: bool,
}

/// A file as it was when it was checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stamp {
    pub file: String,
    pub bytes: u64,
    #[schemars(with = "String")]
    pub modified: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alerts {
    pub dataset: DatasetName,
    pub level: Level,
    /// List the files that were checked instead.
    pub files: bool,
    pub scope: Scope,
    pub listing: Listing,
}
