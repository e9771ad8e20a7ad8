//! The requests about tables alone.

use clap::{Args, ValueEnum};
use crisol_messages::spelling::{self, Several};
use crisol_messages::{DatasetName, Error, Request, RequestType, Result, RowKind};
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

/// Add rows to a table, which is created if need be.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Insert {
    pub dataset: DatasetName,
    /// An object for each row. They are read as a file of JSON lines is.
    pub rows: Vec<serde_json::Map<String, serde_json::Value>>,
    /// Any name for these rows. Sending the same rows again under the same name changes nothing.
    pub batch: Option<String>,
}

impl Insert {
    pub(crate) fn lines(&self) -> Result<Vec<u8>> {
        let mut lines = Vec::new();
        for row in &self.rows {
            serde_json::to_writer(&mut lines, row).map_err(Error::internal)?;
            lines.push(b'\n');
        }
        Ok(lines)
    }
}

impl Request for Insert {
    const TYPE: RequestType = RequestType::for_admins("insert").sent_ahead();

    fn dataset(&self) -> Option<&DatasetName> {
        Some(&self.dataset)
    }

    fn complete(&mut self, _: Option<u64>) -> Result<()> {
        const BATCH_BYTES_MAX: usize = 200;
        if self.rows.is_empty() || self.rows.iter().any(serde_json::Map::is_empty) {
            return Err(Error::bad_request("`rows` is empty, or has an empty object")
                .hint("give an object for each row, with its columns as keys"));
        }
        if self.batch.as_ref().is_some_and(|name| name.len() > BATCH_BYTES_MAX) {
            return Err(Error::bad_request(format!("`batch` is over {BATCH_BYTES_MAX} bytes")));
        }
        Ok(())
    }
}
