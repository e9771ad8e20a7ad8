//! The options of `crisol cluster-rows`.

use clap::{Args, ValueEnum};
use crisol_messages::DatasetName;
use crisol_messages::layout::{ClusterRows, Method};

#[derive(Args)]
pub(crate) struct ClusterRowsArgs {
    dataset: DatasetName,
    /// How to tell which rows are similar
    #[arg(long, default_value = Method::default().name(), ignore_case = true)]
    method: MethodName,
    /// The columns that filters use most, the most used first [default: all]
    #[arg(long, value_name = "COLUMN,…")]
    columns: Vec<String>,
    /// The name of the new column [default: cluster]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
    /// Picks the sample, and the network's first weights
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Remove the clusters' column, and put the rows back in the order that an ingest gives them
    #[arg(long, conflicts_with_all = ["method", "columns", "name", "seed"])]
    undo: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    /// Along a space-filling curve through the columns
    Sort,
    /// By the code that a stacked sparse autoencoder learns for them
    Ssae,
}

impl From<ClusterRowsArgs> for ClusterRows {
    fn from(
        ClusterRowsArgs { dataset, method, columns, name, seed, undo }: ClusterRowsArgs,
    ) -> Self {
        let method = match method {
            MethodName::Sort => Method::Sort,
            MethodName::Ssae => Method::Ssae,
        };
        Self { dataset, method, columns, name, seed, undo }
    }
}
