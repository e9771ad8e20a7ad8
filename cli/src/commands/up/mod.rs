//! `crisol up`: a whole cluster on this machine.

mod children;
mod local;
mod login;
mod server;

use std::path::{Path, PathBuf};
use std::thread::sleep;

use bytesize::ByteSize;
use clap::Args;
use crisol_messages::Result;
use crisol_messages::schedule::Policy;
use crisol_nodes::LocalLogin;
use crisol_store::Objects;

use self::children::LOOK_EVERY;
pub use self::local::{LocalCluster, LocalSettings};
use crate::access::UP_FOLDER;
use crate::commands::node::{GROUP_SIZES, bucket, within};
use crate::output::{Format, print_bytes, print_warning};
use crate::{Exit, Global};

pub const NODES_MAX: u32 = 256;

/// Start a NATS server and some nodes on this machine, until Ctrl-C
#[derive(Args)]
#[command(after_help = "\
Example:
  crisol up --nodes 8
  crisol --server nats://127.0.0.1:4222 ingest boe ~/Downloads/boe    # in another terminal")]
pub(super) struct UpArgs {
    /// How many node processes; they share the cores
    #[arg(long, value_name = "N", default_value = "4")]
    nodes: u32,
    /// How many nodes make a group
    #[arg(long, value_name = "N", default_value = "4")]
    group_size: u32,
    /// The server's port on 127.0.0.1; 0 for any that is free
    #[arg(long, value_name = "P", default_value = "4222")]
    port: u16,
    /// Each node's memory for decoded text and index pages [default: 256MiB]
    #[arg(long, env = "CRISOL_PAGE_CACHE", value_name = "SIZE")]
    page_cache: Option<ByteSize>,
    /// Keep the datasets in s3://BUCKET/PREFIX; any that are on NATS are moved there first
    #[arg(long, env = "CRISOL_OBJECTS", value_name = "URL")]
    objects: Option<PathBuf>,
    /// The order in which jobs are served: fifo, msheft or predicted [default: predicted]
    #[arg(long, env = "CRISOL_QUEUE", value_name = "POLICY")]
    queue: Option<Policy>,
    /// Have the nodes serve /metrics and /health on 127.0.0.1, from this port up
    #[arg(long, value_name = "PORT")]
    metrics: Option<u32>,
    /// The server program [default: nats-server, on PATH or in /usr/sbin]
    #[arg(long, env = "CRISOL_NATS_SERVER", value_name = "FILE")]
    nats_server: Option<PathBuf>,
}

pub(super) fn run(arguments: UpArgs, global: Global) -> Result<Exit> {
    let UpArgs { nodes, group_size, port, page_cache, queue, metrics, .. } = arguments;
    within("--nodes", Some(nodes), 1..=NODES_MAX)?;
    within("--group-size", Some(group_size), GROUP_SIZES)?;
    within("--metrics", metrics, 1..=(1 << 16) - nodes)?;
    let (folder, cores) = (&global.data_folder()?.join(UP_FOLDER), global.topology().cores.get());
    let bucket = bucket(arguments.objects.as_deref(), &global)?;
    bucket.iter().try_for_each(|bucket| bucket.check_writes())?;
    let options = |index: u32| {
        let cores = (cores / nodes + u32::from(index < cores % nodes)).max(1);
        let page_cache = page_cache.map(|size| format!("--page-cache={}", size.as_u64()));
        let metrics = metrics.map(|first| format!("--metrics={}", first + index));
        let queue = queue.map(|policy| format!("--queue={policy}"));
        let copies = format!("--local-copies={}", global.copies_bytes_max() / u64::from(nodes));
        [format!("--cores={cores}"), copies]
            .into_iter()
            .chain(bucket.as_ref().map(|bucket| format!("--objects={}", bucket.address())))
            .chain(page_cache)
            .chain(queue)
            .chain(metrics)
            .collect()
    };
    let (nats_server, nodes) =
        (arguments.nats_server.as_deref(), (0..nodes).map(options).collect());
    let mut cluster =
        LocalCluster::start(&LocalSettings { folder, nats_server, port, group_size, nodes })?;
    if !cluster.is_stopping() {
        announce(&cluster.url, &arguments, folder, global.format)?;
    }
    loop {
        let (server_lives, nodes_live) = (cluster.server.check(), cluster.nodes.check());
        if cluster.is_stopping() {
            return Ok(Exit::Done);
        }
        server_lives?;
        nodes_live.unwrap_or_else(|error| print_warning(&error.to_string()));
        sleep(LOOK_EVERY);
    }
}

fn announce(url: &str, arguments: &UpArgs, folder: &Path, format: Format) -> Result<()> {
    let (nodes, groups) = (arguments.nodes, arguments.nodes.div_ceil(arguments.group_size));
    let login = LocalLogin::path(folder).display().to_string();
    let folder = folder.display().to_string();
    let text = match format {
        Format::Json | Format::Jsonl | Format::Geojson => {
            format!(
                "{}\n",
                serde_json::json!({"server": url, "nodes": nodes, "groups": groups, "folder": folder, "login": login})
            )
        }
        Format::Table | Format::Csv | Format::Xlsx => format!(
            "{url} is ready, with {nodes} node(s) in {groups} group(s); Ctrl-C stops them\n\
             data and logs are in {folder}\n\
             to use it: export CRISOL_SERVER={url}\n\
             your own crisol commands log in by themselves; other clients need the user and password in {login}\n"
        ),
    };
    print_bytes(text.as_bytes())
}
