//! The options of `crisol node`.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;
use crisol_actors::Role;
use crisol_messages::schedule::Policy;
use crisol_messages::work::PROTOCOL;
use tracing::Level;

use super::log::LogFormat;

/// Run one node of a cluster, until SIGTERM or Ctrl-C
#[derive(Args)]
#[command(after_help = "\
Examples:
  crisol node --server nats://lab1:4222
  crisol node --config /etc/crisol/node.toml --check

An option goes before its variable, and that before the config file.")]
pub(crate) struct NodeArgs {
    /// A TOML file whose keys are these options, with underscores
    #[arg(long, env = "CRISOL_CONFIG", value_name = "FILE")]
    pub(super) config: Option<PathBuf>,
    /// Check the settings and print them, without connecting
    #[arg(long)]
    pub(super) check: bool,
    /// What `crisol status` calls it [default: after this machine]
    #[arg(long, env = "CRISOL_NAME")]
    pub(super) name: Option<String>,
    /// The group to join [default: the first with a free seat]
    #[arg(long, env = "CRISOL_GROUP", value_name = "G")]
    pub(super) group: Option<String>,
    /// The seats in a group that forms by itself [default: 4]
    #[arg(long, env = "CRISOL_GROUP_SIZE", value_name = "N")]
    pub(super) group_size: Option<u32>,
    /// Some of coordinator, splitter, worker and fusioner [default: all]
    #[arg(long, env = "CRISOL_ROLES", value_name = "ROLE,…", value_delimiter = ',')]
    pub(super) roles: Option<Vec<Role>>,
    /// Memory for decoded text and index pages; 0 for none [default: 256MiB]
    #[arg(long, env = "CRISOL_PAGE_CACHE", value_name = "SIZE")]
    pub(super) page_cache: Option<ByteSize>,
    /// Keep the datasets in s3://BUCKET/PREFIX; any that are on NATS are moved there first
    #[arg(long, env = "CRISOL_OBJECTS", value_name = "URL")]
    pub(super) objects: Option<PathBuf>,
    /// How many NATS servers keep each segment [default: 3 if they are clustered, else 1]
    #[arg(long, env = "CRISOL_REPLICAS", value_name = "N")]
    pub(super) replicas: Option<u32>,
    /// How many jobs its coordinator takes; then callers who have their share are refused as busy [default: 256]
    #[arg(long, env = "CRISOL_JOBS_MAX", value_name = "N")]
    pub(super) jobs_max: Option<u32>,
    /// The order in which its splitter serves jobs: fifo, msheft or predicted [default: predicted]
    #[arg(long, env = "CRISOL_QUEUE", value_name = "POLICY")]
    pub(super) queue: Option<Policy>,
    /// What to log on stderr: error, warn, info or debug [default: info]
    #[arg(long, env = "CRISOL_LOG", value_name = "LEVEL")]
    pub(super) log: Option<Level>,
    /// How to write the log [default: text]
    #[arg(long, env = "CRISOL_LOG_FORMAT", value_name = "FORMAT", ignore_case = true)]
    pub(super) log_format: Option<LogFormat>,
    /// Serve /metrics and /health on HOST:PORT; a port alone is on 127.0.0.1
    #[arg(long, env = "CRISOL_METRICS", value_name = "ADDR")]
    pub(super) metrics: Option<String>,
    /// Serve /metrics only to the bearer of this token
    #[arg(long, env = "CRISOL_METRICS_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    pub(super) metrics_token: Option<crisol_messages::Secret>,
    /// A number that rises with each upgrade. Nodes with a lower one are outdated
    #[arg(long, env = "CRISOL_ROLLOUT", value_name = "N")]
    pub(super) rollout: Option<u32>,
    /// Pose as another version. For testing upgrades
    #[arg(long, hide = true, default_value_t = PROTOCOL)]
    pub(super) protocol: u32,
}
