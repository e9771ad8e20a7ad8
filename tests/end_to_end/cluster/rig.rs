//! Servers and nodes on loopback, which end with the test.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::harness::{BINARY, Ran, Workspace, cells, unconfigured};

/// Only stops a test from hanging.
const WAIT_MAX: Duration = Duration::from_secs(90);

pub fn nats_server() -> PathBuf {
    let system = || ["/usr/sbin/nats-server"].into_iter().find(|path| Path::new(path).exists());
    std::env::var("CRISOL_NATS_SERVER")
        .unwrap_or(system().unwrap_or("nats-server").to_owned())
        .into()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < WAIT_MAX, "waited in vain until {what}");
        sleep(Duration::from_millis(50));
    }
}

/// Below those that the system hands out, so that it stays free while its server restarts.
pub fn free_port() -> u16 {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next =
        || 12_000 + (std::process::id() * 211 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 18_000;
    let mut ports = std::iter::repeat_with(|| next() as u16);
    ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Killed when dropped.
pub struct Process(Option<Child>);

impl Process {
    pub fn logging_to(log: &Path, command: &mut Command) -> Self {
        let log = File::options().create(true).append(true).open(log).unwrap();
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        Self(Some(command.spawn().expect("the program is installed, as scripts/test sees to")))
    }

    /// A command of a workspace's, in the background and in JSON.
    pub fn of(workspace: &Workspace, arguments: &[&str]) -> Self {
        let mut command = workspace.command(&[arguments, &["--format", "json"]].concat());
        Self(Some(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()))
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.0.as_ref().unwrap()), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.0.as_mut().unwrap().try_wait().unwrap().is_none()
    }

    pub fn wait(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

pub struct Cluster {
    /// By name. The servers are `nats0` and so on.
    processes: BTreeMap<String, Process>,
    /// For clients, for other servers, and for monitoring.
    ports: Vec<[u16; 3]>,
    /// For the nodes that start from now on, such as `task=sleep(500)`.
    pub failpoints: &'static str,
    pub folder: TempDir,
}

impl Cluster {
    pub fn with_servers(servers: usize) -> Self {
        Self::on_store(servers, |_| ())
    }

    /// `prepare` may fill the first server's store.
    pub fn on_store(servers: usize, prepare: impl FnOnce(&Path)) -> Self {
        let ports = (0..servers).map(|_| std::array::from_fn(|_| free_port())).collect();
        let folder = tempfile::tempdir().unwrap();
        prepare(&folder.path().join("nats0"));
        let mut cluster = Self { processes: BTreeMap::new(), ports, failpoints: "", folder };
        (0..servers).for_each(|server| cluster.start_server(server));
        cluster
    }

    /// Nodes of every role and one core, which form their own groups.
    pub fn of(nodes: usize) -> Self {
        let mut cluster = Self::with_servers(1);
        cluster.start_nodes(&Vec::from_iter((0..nodes).map(|node| format!("n{node}"))));
        cluster
    }

    pub fn url(&self) -> String {
        let urls = self.ports.iter().map(|[port, ..]| format!("nats://127.0.0.1:{port}"));
        urls.collect::<Vec<_>>().join(",")
    }

    pub fn start_server(&mut self, server: usize) {
        let (name, [port, route, monitor]) = (format!("nats{server}"), self.ports[server]);
        let mut command = Command::new(nats_server());
        command.args(["-a", "127.0.0.1", "-p", &port.to_string(), "-n", &name, "-js", "-sd"]);
        command.arg(self.folder.path().join(&name));
        if self.ports.len() > 1 {
            let url = |port| format!("nats://127.0.0.1:{port}");
            let routes =
                Vec::from_iter(self.ports.iter().map(|[_, route, _]| url(*route))).join(",");
            command.args(["--cluster_name", "test", "--cluster", &url(route), "--routes", &routes]);
            command.args(["-m", &monitor.to_string()]);
        }
        self.start(&name, &mut command);
        wait_until("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    }

    /// Waits until a clustered server has caught up with the others. On NATS 2.9, and only there, a
    /// replica may never do so, however often its server is started again.
    pub fn catches_up(&self, server: usize) -> bool {
        const STUCK_AFTER: Duration = Duration::from_secs(45);
        let may_stick = self.log(&format!("nats{server}")).contains("Version:  2.9.");
        let (since, mut is_healthy) = (Instant::now(), false);
        wait_until("the server is healthy", || {
            let mut monitor = TcpStream::connect(("127.0.0.1", self.ports[server][2])).unwrap();
            monitor.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
            is_healthy = std::io::read_to_string(monitor).unwrap().starts_with("HTTP/1.0 200");
            is_healthy || (may_stick && since.elapsed() > STUCK_AFTER)
        });
        is_healthy
    }

    /// Each is a name and then any options. It returns once all know of each other.
    pub fn start_nodes(&mut self, nodes: &[impl AsRef<str>]) {
        let mut starts = Vec::new();
        for node in nodes {
            let mut words = node.as_ref().split(' ');
            let name = words.next().unwrap();
            starts.push((name, self.log(name).matches("node is ready").count()));
            let mut command = unconfigured(BINARY);
            command.args(["node", "--name", name, "--server", &self.url()]).args(words);
            command.env("CRISOL_DATA", self.folder.path().join(name)).env("CRISOL_CORES", "1");
            command.env("CRISOL_LOG", "debug").env("FAILPOINTS", self.failpoints);
            self.start(name, &mut command);
        }
        for (name, before) in starts {
            wait_until("a node is ready", || {
                self.log(name).matches("node is ready").count() > before
            });
        }
    }

    fn start(&mut self, name: &str, command: &mut Command) {
        let log = self.folder.path().join(format!("{name}.log"));
        self.processes.insert(name.to_owned(), Process::logging_to(&log, command));
    }

    /// Dropping it is `kill -9`.
    pub fn take(&mut self, name: &str) -> Process {
        self.processes.remove(name).unwrap()
    }

    pub fn kill(&mut self, names: &[&str]) {
        names.iter().for_each(|name| drop(self.take(name)));
    }

    pub fn signal(&self, name: &str, signal: Signal) {
        self.processes[name].signal(signal);
    }

    pub fn log(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(format!("{name}.log"))).unwrap_or_default()
    }

    /// The names of the live processes whose logs have some text.
    pub fn who_logged(&self, text: &str) -> Vec<&str> {
        self.processes
            .keys()
            .map(String::as_str)
            .filter(|name| self.log(name).contains(text))
            .collect()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for name in self.processes.keys().filter(|_| std::thread::panicking()) {
            let log = self.log(name);
            let lines = Vec::from_iter(log.lines().filter(|line| !line.contains("DEBUG")));
            eprintln!("--- {name}\n{}", lines[lines.len().saturating_sub(12)..].join("\n"));
        }
    }
}

impl Workspace {
    /// Writes documents that make eight tasks, and gives them as [`Workspace::contents`] will.
    pub fn write_bulk(&self, folder: &str) -> Vec<String> {
        let padding = format!("<!--{}-->", " ".repeat(2 << 20));
        let write = |number| {
            self.write_document(folder, number, "20300101", &format!("texto{padding}"));
            format!("BOE-A-2030-{number}|Acto {number}\ntexto")
        };
        (100..116).map(write).collect()
    }

    /// Gives their ids once so many are with the workers.
    pub fn wait_for_jobs(&self, count: usize) -> Vec<String> {
        let mut jobs = Vec::new();
        wait_until("the jobs run", || {
            jobs = cells(&self.ask(&["jobs"]), &["job", "activity"]);
            jobs.retain(|job| !job.ends_with("starting"));
            jobs.len() == count
        });
        jobs.iter().map(|job| job[..26].to_owned()).collect()
    }
}
