//! The options of `crisol bench scale`.

use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use clap::Args;
use crisol_cli::NODES_MAX;
use crisol_messages::DatasetName;

use super::setup::Grouping;

#[derive(Args)]
pub(crate) struct ScaleArgs {
    pub(super) dataset: DatasetName,
    /// The folder for scale.csv and scale.html, which are overwritten
    #[arg(long, value_name = "DIR")]
    pub(super) out: PathBuf,
    /// How many nodes [default: up to the cluster's, or to 8 in this process]
    #[arg(long, value_name = "N,…", value_delimiter = ',')]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(NODES_MAX)))]
    pub(super) nodes: Vec<u32>,
    /// Nodes to a group, or `flat` for one group of all
    #[arg(long, value_name = "N,…", value_delimiter = ',', default_value = "4,flat")]
    pub(super) group_size: Vec<Grouping>,
    /// How many times over the data is read [default: 1,10, and none with --emulate]
    #[arg(long, value_name = "N,…", value_delimiter = ',', conflicts_with = "emulate")]
    pub(super) copies: Vec<NonZeroU16>,
    /// How many jobs at once
    #[arg(long, value_name = "N,…", value_delimiter = ',', default_value = "1,4,8")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=64))]
    pub(super) jobs: Vec<u32>,
    /// Timed runs of each point, of which the median counts
    #[arg(long, value_name = "N", default_value = "3")]
    pub(super) runs: NonZeroU32,
    /// The search; no index can help the default, so it is a full scan
    #[arg(long, default_value = "[A-Z]{20}", allow_hyphen_values = true)]
    pub(super) pattern: String,
    /// Start NATS and so many nodes here, whose workers only wait out the search's task time
    #[arg(long, value_name = "NODES")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(NODES_MAX)))]
    pub(super) emulate: Option<u32>,
    /// With --emulate, how long a task takes [default: as measured, and 25 at least]
    #[arg(long, value_name = "MS", requires = "emulate")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=4000))]
    pub(super) task_ms: Option<u64>,
    /// With --emulate, the server program [default: nats-server, on PATH or in /usr/sbin]
    #[arg(long, env = "CRISOL_NATS_SERVER", value_name = "FILE")]
    pub(super) nats_server: Option<PathBuf>,
}
