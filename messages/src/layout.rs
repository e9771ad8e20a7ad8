//! Laying a table's similar rows side by side.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::DatasetName;

/// The column that holds each row's cluster, unless the user names another.
pub const CLUSTER_COLUMN: &str = "cluster";

/// These names are in stored manifests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// By the code of a stacked sparse autoencoder.
    Ssae,
    /// Along a space-filling curve through the columns.
    #[default]
    Sort,
}

impl Method {
    pub fn name(self) -> &'static str {
        ["ssae", "sort"][self as usize]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterRows {
    pub dataset: DatasetName,
    pub method: Method,
    /// With none, all that can be ordered.
    pub columns: Vec<String>,
    /// Of the new column.
    pub name: Option<String>,
    pub seed: u64,
    /// Take the clusters away instead.
    pub undo: bool,
}
