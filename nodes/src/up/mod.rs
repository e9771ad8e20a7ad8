//! `crisol up`: a whole cluster on this machine.

mod children;
mod server;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use clap::Args;
use crisol_cluster::{Access, Client};
use crisol_messages::api::{Request, Terms};
use crisol_messages::{Error, ErrorCode, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::children::{Children, LOOK_EVERY};
use crate::cli::Global;
use crate::node::{GROUP_SIZES, within};
use crate::output::{Format, print_bytes, print_warning};

const START_MAX: Duration = Duration::from_secs(120);

#[derive(Args)]
pub(crate) struct UpArgs {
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
    /// The server program [default: nats-server, on PATH or in /usr/sbin]
    #[arg(long, env = "CRISOL_NATS_SERVER", value_name = "FILE")]
    nats_server: Option<PathBuf>,
}

pub(crate) fn run(arguments: &UpArgs, global: &Global) -> Result<()> {
    within("--nodes", Some(arguments.nodes), 1..=256)?;
    within("--group-size", Some(arguments.group_size), GROUP_SIZES)?;
    let program = server::find(arguments.nats_server.as_deref())?;
    let folder = global.data_folder()?.join("cluster");
    let lock = lock(&folder)?;
    let address = server::address(arguments.port)?;
    let url = format!("nats://{address}");
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, stop.clone()).map_err(Error::internal)?;
    }

    // Locals are dropped last first, so the nodes stop before the server.
    let mut server = Children::default();
    // The server holds the lock, so that no second one opens its store even if this process is killed.
    server.start(
        "nats-server",
        server::command(&program, address, &folder)?.stdin(lock),
        &folder,
    )?;
    let mut nodes = Children::default();
    for index in 0..arguments.nodes {
        let (name, cores) = (format!("node{index}"), global.topology().cores.get());
        let cores = cores / arguments.nodes + u32::from(index < cores % arguments.nodes);
        let mut node = node_command(&url)?;
        node.args(["--name", &name, "--cores", &cores.max(1).to_string()]);
        // A node stays in its group across restarts, so its copies stay useful.
        node.args(["--group", &format!("g{}", index / arguments.group_size)]);
        node.args(arguments.page_cache.map(|size| format!("--page-cache={}", size.as_u64())));
        nodes.start(&name, node.arg("--data").arg(folder.join(&name)), &folder)?;
    }

    let pids: String = server.pids().chain(nodes.pids()).map(|pid| format!("{pid}\n")).collect();
    fs::write(folder.join("pids"), pids).map_err(|cause| Error::io("write to", &folder, &cause))?;

    let (started, mut is_ready) = (Instant::now(), false);
    loop {
        let (server_lives, nodes_live) = (server.check(), nodes.check());
        // Ctrl-C reaches the children too, and their end is then no news.
        if stop.load(Ordering::Relaxed) {
            return Ok(());
        }
        server_lives?;
        match nodes_live {
            Err(error) if is_ready => print_warning(&error.to_string()),
            other => other?,
        }
        if !is_ready && live_nodes(&url) == Some(arguments.nodes.into()) {
            is_ready = true;
            announce(&url, arguments, &folder, global.format)?;
        } else if !is_ready && started.elapsed() > START_MAX {
            return Err(Error::unavailable("the cluster did not start")
                .hint(format!("see the logs in {}", folder.display())));
        }
        sleep(LOOK_EVERY);
    }
}

fn lock(folder: &Path) -> Result<File> {
    let opened = fs::create_dir_all(folder).and_then(|()| File::open(folder));
    let lock = opened.map_err(|cause| Error::io("use", folder, &cause))?;
    lock.try_lock().map_err(|_| {
        Error::new(ErrorCode::Busy, format!("a cluster is running on {} already", folder.display()))
            .hint("use that one, or give this one another --data; if its `crisol up` was killed, end the processes in that folder's `pids`")
    })?;
    Ok(lock)
}

fn node_command(url: &str) -> Result<Command> {
    let mut node = Command::new(std::env::current_exe().map_err(Error::internal)?);
    node.args(["node", "--server", url]).stdin(Stdio::null());
    // These may be set for another cluster.
    for (variable, _) in std::env::vars_os() {
        let name = variable.to_string_lossy();
        if name.starts_with("NATS_") || (name.starts_with("CRISOL_") && name != "CRISOL_LOG") {
            node.env_remove(&variable);
        }
    }
    Ok(node)
}

fn live_nodes(url: &str) -> Option<u64> {
    let client = Client::connect(&Access::to(url)).ok()?;
    Some(client.request(&Request::Status, Terms::default(), &|_| ()).ok()?.answer.total)
}

fn announce(url: &str, arguments: &UpArgs, folder: &Path, format: Format) -> Result<()> {
    let (nodes, groups) = (arguments.nodes, arguments.nodes.div_ceil(arguments.group_size));
    let folder = folder.display().to_string();
    let text = match format {
        Format::Json | Format::Jsonl => {
            format!(
                "{}\n",
                serde_json::json!({"server": url, "nodes": nodes, "groups": groups, "folder": folder})
            )
        }
        Format::Table | Format::Csv => format!(
            "{url} is ready, with {nodes} node(s) in {groups} group(s); Ctrl-C stops them\n\
             data and logs are in {folder}\n\
             to use it: export CRISOL_SERVER={url}\n"
        ),
    };
    print_bytes(text.as_bytes())
}
