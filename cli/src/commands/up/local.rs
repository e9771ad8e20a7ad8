//! A NATS server and its nodes, as children of this process.

use std::fs::{self, File};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crisol_messages::{Error, ErrorCode, Result};
use crisol_nodes::{Access, Client, LocalLogin};
use crisol_service::requests::Status;
use crisol_service::{Caller, Service, Topology};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::children::{Children, LOOK_EVERY};
use super::login::{PortLink, keep_others_out, write_private};
use super::server;

const START_MAX: Duration = Duration::from_secs(120);
const LOCK_TRIES: usize = 5;

pub struct LocalSettings<'a> {
    pub folder: &'a Path,
    pub nats_server: Option<&'a Path>,
    pub port: u16,
    pub group_size: u32,
    /// The options of each node.
    pub nodes: Vec<Vec<String>>,
}

/// Dropping it stops the nodes, and then the server.
pub struct LocalCluster {
    /// It goes first, while the port is still this cluster's.
    _link: Option<PortLink>,
    pub(super) nodes: Children,
    pub(super) server: Children,
    pub(crate) url: String,
    folder: PathBuf,
    stop: Arc<AtomicBool>,
}

impl LocalCluster {
    /// Returns once every node is live, or at a signal. From then on signals only show in
    /// [`Self::is_stopping`].
    pub fn start(settings: &LocalSettings) -> Result<Self> {
        let LocalSettings { folder, group_size, .. } = *settings;
        let program = server::find(settings.nats_server)?;
        let (lock, address) = (lock(folder)?, server::address(settings.port)?);
        keep_others_out(folder)?;
        let login = LocalLogin::for_server(folder, format!("nats://{address}"));
        write_private(&LocalLogin::path(folder), &login.text())?;
        let mut cluster = Self {
            _link: PortLink::create(address.port(), folder),
            nodes: Children::default(),
            server: Children::default(),
            url: login.url.clone(),
            folder: folder.to_owned(),
            stop: Arc::default(),
        };
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, cluster.stop.clone()).map_err(Error::internal)?;
        }

        // The server holds the lock, so that no second one opens its store even if this process is killed.
        let mut server = server::command(&program, address, &login, folder)?;
        cluster.server.start("nats-server", server.stdin(lock), folder)?;
        for (index, options) in (0..).zip(&settings.nodes) {
            let (name, mut node) = (format!("node{index}"), node_command(&cluster.url)?);
            // A node stays in its group across restarts, so its copies stay useful.
            node.args(["--name", &name, "--group", &format!("g{}", index / group_size)]);
            node.arg("--up-folder").arg(folder);
            node.args(options).arg("--data").arg(folder.join(&name));
            cluster.nodes.start(&name, &mut node, folder)?;
        }
        let pids = cluster.server.pids().chain(cluster.nodes.pids());
        fs::write(folder.join("pids"), String::from_iter(pids.map(|pid| format!("{pid}\n"))))
            .map_err(|cause| Error::io("write to", folder, &cause))?;

        let started = Instant::now();
        while cluster.live_nodes() != Some(settings.nodes.len() as u64) {
            let all_live = cluster.server.check().and(cluster.nodes.check());
            if cluster.is_stopping() {
                break;
            }
            all_live?;
            // Moving the datasets to a bucket takes as long as they are large.
            let may_move =
                settings.nodes.iter().flatten().any(|option| option.starts_with("--objects"));
            if started.elapsed() > START_MAX && !may_move {
                return Err(Error::unavailable("the cluster did not start")
                    .hint(format!("see the logs in {}", folder.display())));
            }
            sleep(LOOK_EVERY);
        }
        Ok(cluster)
    }

    /// Ctrl-C reaches the children too, and their end is then no news.
    pub fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn access(&self) -> Access {
        Access { local_folders: vec![self.folder.clone()], ..Access::to(&self.url) }
    }

    fn live_nodes(&self) -> Option<u64> {
        let topology = Topology { cores: NonZeroU32::MIN, groups: NonZeroU32::MIN };
        let client = Client::connect(&self.access(), Default::default(), topology).ok()?;
        let asked = client.block_on(client.ask_for_rows(
            &Caller::owner(),
            Status {}.into(),
            Default::default(),
        ));
        Some(asked.ok()?.0.total)
    }
}

fn lock(folder: &Path) -> Result<File> {
    let opened = fs::create_dir_all(folder).and_then(|()| File::open(folder));
    let lock = opened.map_err(|cause| Error::io("use", folder, &cause))?;
    // A client that looks for a login holds the lock for a moment.
    let mut tries = (0..LOCK_TRIES).map(|_| lock.try_lock().inspect_err(|_| sleep(LOOK_EVERY)));
    tries.find_map(std::result::Result::ok).ok_or_else(|| {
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
        if name.starts_with("NATS_")
            || (name.starts_with("CRISOL_") && !name.starts_with("CRISOL_LOG"))
        {
            node.env_remove(&variable);
        }
    }
    Ok(node)
}
