//! The kinds of dataset.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// These names are in answers and in stored manifests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DatasetKind {
    #[default]
    Documents,
    Events,
    Alerts,
    Table,
    /// Standing searches, and their matches.
    #[schemars(skip)]
    Matches,
}

impl DatasetKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Documents => "documents",
            Self::Events => "events",
            Self::Alerts => "alerts",
            Self::Table => "table",
            Self::Matches => "matches",
        }
    }

    /// What it holds, in the plural.
    pub fn items(self) -> &'static str {
        if self == Self::Table { "rows" } else { self.name() }
    }
}
