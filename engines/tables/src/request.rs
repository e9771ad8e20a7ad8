//! The request of `crisol cluster-rows`.

use clap::{Args, ValueEnum};
use crisol_messages::spelling::{self, Several};
use crisol_messages::{DatasetName, Request, RequestType, RowKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The column that holds each row's cluster, unless the user names another.
pub const CLUSTER_COLUMN: &str = "cluster";

// These names are in stored manifests.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Along a space-filling curve through the columns
    #[default]
    Sort,
    /// By the code that a stacked sparse autoencoder learns for them
    Ssae,
}

impl Method {
    pub fn name(self) -> &'static str {
        ["sort", "ssae"][self as usize]
    }
}

/// Lay a table's similar rows side by side, so that filters read less of it.
#[derive(Clone, Debug, Args, Serialize, Deserialize, JsonSchema)]
#[command(after_help = "\
Examples:
  crisol cluster-rows flights --columns carrier,dest,dep_delay
  crisol cluster-rows flights --method ssae

Each row gets one of eight clusters, in a new last column. Rows that are added later get theirs too.")]
pub struct ClusterRows {
    pub dataset: DatasetName,
    /// How to tell which rows are similar.
    #[arg(long, default_value = Method::default().name(), ignore_case = true)]
    #[serde(default)]
    pub method: Method,
    /// The columns that filters use most, the most used first [default: all].
    #[arg(long, value_name = "COLUMN,…")]
    #[serde(default, deserialize_with = "spelling::several")]
    #[schemars(with = "Option<Several>")]
    pub columns: Vec<String>,
    /// The name of the new column [default: cluster].
    #[arg(long = "as", value_name = "NAME")]
    #[serde(rename = "as")]
    pub name: Option<String>,
    /// Picks the sample, and the network's first weights.
    #[arg(long, value_name = "N", default_value = "0")]
    #[serde(default)]
    pub seed: u64,
    /// Remove the clusters' column, and put the rows back in the order that an ingest gives them.
    #[arg(long, conflicts_with_all = ["method", "columns", "name", "seed"])]
    #[serde(default)]
    pub undo: bool,
}

impl Request for ClusterRows {
    const TYPE: RequestType = RequestType::for_admins("cluster_rows");

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }

    fn row_kind(&self) -> RowKind {
        RowKind::Clusters
    }
}
