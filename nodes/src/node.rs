//! A node's life: joining, serving and draining.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crisol_actors::{AnswerCache, DiskFaults, Host, Role, TICK, start_actors};
use crisol_bucket::S3Bucket;
use crisol_core::Registry;
use crisol_messages::{Error, ErrorCode, NodeId, Result};
use crisol_service::{RunningJobs, stop_signal};
use crisol_store::{Mirror, Store};
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};
use twox_hash::XxHash3_64;

use crate::door::Door;
use crate::housekeeping::Housekeeping;
use crate::members::Directory;
use crate::monitor::Monitor;
use crate::node_info::{NodeInfo, State};
use crate::objects::{self, ClusterBucket};
use crate::parts::NodeParts;
use crate::peers::{self, NatsPeers};
use crate::seats::{Seat, SeatBooking, SeatHolder};
use crate::streams::SEAT_LIFETIME;
use crate::vault::NatsVault;
use crate::{Access, Link, NatsBus, Streams, broadcast, disk, stale_answers};

/// What is left after this long goes to other nodes, as if this one had crashed.
const DRAIN_MAX: Duration = Duration::from_secs(30);
const CONNECT_PAUSE: Duration = Duration::from_millis(500);

pub struct NodeSettings {
    pub access: Access,
    pub name: Option<String>,
    pub group: Option<String>,
    pub group_size: u32,
    pub roles: BTreeSet<Role>,
    pub cores: u32,
    pub data: PathBuf,
    /// Where the datasets are, if not on NATS.
    pub objects: Option<Arc<S3Bucket>>,
    /// Of the copies of a bucket's files.
    pub copies_bytes_max: u64,
    pub page_cache_bytes: u64,
    pub no_cache: bool,
    pub jobs_max: usize,
    pub streams: Streams,
    pub metrics: Option<SocketAddr>,
    pub metrics_token: Option<crisol_messages::Secret>,
    pub protocol: u32,
    pub rollout: Option<u32>,
}

/// Runs until SIGTERM or SIGINT. The process must then end.
pub fn run_node(settings: &NodeSettings, registry: Registry) -> Result<()> {
    let (folder, _lock) = claim_folder(&settings.data)?;
    let system = actix::System::new();
    let ended = system.block_on(async {
        let mut stop = pin!(stop_signal()?);
        let node = tokio::select! {
            node = Node::join(settings, registry, &folder) => node?,
            _ = &mut stop => return Ok(()),
        };
        node.serve(stop).await
    });
    // Dropping it would wait for tasks that nobody needs any longer.
    std::mem::forget(system);
    ended.inspect(|()| tracing::info!("node has stopped"))
}

/// The first folder for copies that no running node has, so that several can share `--data`.
fn claim_folder(data: &Path) -> Result<(PathBuf, File)> {
    for slot in 0.. {
        let folder = data.join("copies").join(format!("{slot}"));
        let failed = |cause| Error::io("use", &folder, &cause);
        fs::create_dir_all(&folder).map_err(failed)?;
        let lock = File::open(&folder).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => return Ok((folder.canonicalize().map_err(failed)?, lock)),
            Err(fs::TryLockError::WouldBlock) => {}
            Err(fs::TryLockError::Error(cause)) => return Err(failed(cause)),
        }
    }
    Err(Error::internal("every folder is taken"))
}

struct Node {
    link: Link,
    host: Arc<Host>,
    directory: Arc<Directory>,
    door: Option<Arc<Door>>,
    streams: Streams,
    seats: SeatBooking,
    seat: Seat,
    bucket: Option<Arc<ClusterBucket>>,
}

impl Node {
    async fn join(settings: &NodeSettings, registry: Registry, folder: &Path) -> Result<Self> {
        let NodeSettings { streams, protocol, group_size, .. } = *settings;
        let machine = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let identity =
            XxHash3_64::oneshot(format!("{machine} {folder:?} {:?}", settings.name).as_bytes());
        let name = settings.name.clone().unwrap_or(format!("{machine}-{:04x}", identity as u16));
        let monitor = Monitor::new()?;
        if let Some(address) = settings.metrics {
            monitor.serve(address, settings.metrics_token.clone()).await?;
        }
        let link = connect(settings, &name).await?;
        let vault = Arc::new(NatsVault::open(&link).await?);
        let (mirror, bucket) = open_datasets(settings, &registry, &link, &vault, folder).await?;
        let holder = SeatHolder { identity, protocol };
        let seats =
            SeatBooking { link: link.clone(), holder, group: settings.group.clone(), group_size };
        let seat = seats.claim().await?;

        let id = NodeId(rand::random());
        peers::join(&link, id, mirror.clone()).await?;
        let bus = Arc::new(NatsBus::start(&link, id, protocol).await?);
        let store = Arc::new(Store::mirrored(mirror.clone()));
        let answers = Some(AnswerCache::new(&settings.data, !settings.no_cache));
        let host = Host::new(bus, Arc::new(registry), store, answers);
        let host = Arc::new(host.with_disk(DiskFaults::new(&name, folder)));
        let info = NodeInfo {
            id: id.0,
            name,
            group: seat.group.clone(),
            roles: settings.roles.clone(),
            cores: settings.cores,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            protocol,
            state: State::Ready,
            rollout: settings.rollout,
            disk_fault: disk::probe(folder, false),
        };
        start_actors(&host, &info.member());
        let directory = Directory::start(&link, &host, info.clone()).await?;
        mirror.set_peers(Box::new(NatsPeers {
            link: link.clone(),
            directory: Some(directory.clone()),
        }));
        let joined = NodeParts {
            link: link.clone(),
            host: host.clone(),
            directory: directory.clone(),
            vault,
            bucket: bucket.clone(),
            mirror,
            jobs: Arc::new(RunningJobs::new(info.name.clone())),
        };
        host.disk.iter().for_each(|faults| disk::watch(faults, directory.clone()));
        broadcast::answer_all(&joined).await?;
        let door = match joined.is_coordinator() {
            true => Some(Door::open(&joined, monitor.clone(), settings.jobs_max).await?),
            false => None,
        };
        if settings.metrics.is_some() {
            monitor.watch(joined.clone())?;
        }
        Housekeeping { node: joined.clone() }.start();
        stale_answers::keep_forgetting(joined).await;
        tracing::info!(name = info.name, %id, group = info.group, cores = info.cores, "node is ready");
        Ok(Self { link, host, directory, door, streams, seats, seat, bucket })
    }

    async fn serve(mut self, stop: impl Future) -> Result<()> {
        let ended = tokio::select! {
            error = self.keep_seat() => Err(error),
            _ = stop => Ok(()),
        };
        tracing::info!("draining");
        // `crisol up` passes a Ctrl-C on as SIGTERM, so only another Ctrl-C cuts this short.
        let mut interrupt = signal(SignalKind::interrupt()).map_err(Error::internal)?;
        tokio::select! {
            () = self.drain() => {}
            _ = interrupt.recv() => {}
        }
        let leave = async {
            self.directory.change(|info| info.state = State::Gone).await;
            let _ = self.seats.release(&self.seat).await;
        };
        if self.link.is_connected() {
            let _ = timeout(4 * TICK, leave).await;
        }
        ended
    }

    /// Until the cluster's datasets move to a bucket that this node has not been given.
    async fn keep_seat(&mut self) -> Error {
        loop {
            sleep(SEAT_LIFETIME / 4).await;
            match self.seats.renew(&self.seat).await {
                Ok(seat) if seat.group == self.seat.group => self.seat = seat,
                Ok(seat) => {
                    tracing::info!(group = seat.group, "its seat was taken, so the node has moved");
                    self.directory.change(|info| info.group.clone_from(&seat.group)).await;
                    self.seat = seat;
                }
                // Seats are kept in the server's memory, so a restart takes their bucket.
                Err(_) if self.link.is_connected() => {
                    if let Err(cause) = self.streams.ensure(&self.link).await {
                        tracing::warn!(%cause, "jetstream is not ready");
                    }
                }
                Err(_) => {}
            }
            let own = self.bucket.as_ref().map(|bucket| bucket.address.as_str());
            if let Ok(Err(error)) = timeout(4 * TICK, objects::agree(&self.link, own)).await
                && error.code == ErrorCode::BadRequest
            {
                return error;
            }
        }
    }

    async fn drain(&self) {
        self.directory.change(|info| info.state = State::Draining).await;
        let (started, mut idle_ticks) = (Instant::now(), 0);
        // Work may be on its way from a node that had not yet heard.
        while idle_ticks < 2 && started.elapsed() < DRAIN_MAX {
            sleep(TICK).await;
            let is_idle =
                self.host.is_idle() && self.door.as_ref().is_none_or(|door| door.is_idle());
            idle_ticks = if is_idle || !self.link.is_connected() { idle_ticks + 1 } else { 0 };
        }
    }
}

async fn open_datasets(
    settings: &NodeSettings,
    registry: &Registry,
    link: &Link,
    vault: &Arc<NatsVault>,
    folder: &Path,
) -> Result<(Arc<Mirror>, Option<Arc<ClusterBucket>>)> {
    let NodeSettings { page_cache_bytes, copies_bytes_max, .. } = *settings;
    let indexes = || registry.indexes.iter().map(|index| index.name());
    let servers = settings.access.hosts().split(", ").map(str::to_owned).collect();
    let on_nats =
        Mirror::new(vault.clone(), folder, indexes(), page_cache_bytes).keeping_entries(servers);
    let Some(bucket) = settings.objects.clone() else {
        return objects::agree(link, None).await.map(|()| (Arc::new(on_nats), None));
    };
    on_nats.set_peers(Box::new(NatsPeers { link: link.clone(), directory: None }));
    let bucket = ClusterBucket::join(link, bucket, vault.clone(), on_nats).await?;
    let mirror = Mirror::of_bucket(
        bucket.vault.clone(),
        folder,
        indexes(),
        page_cache_bytes,
        copies_bytes_max,
    );
    Ok((Arc::new(mirror), Some(bucket)))
}

/// Waits for a server that is not up yet, as after a power cut.
async fn connect(settings: &NodeSettings, name: &str) -> Result<Link> {
    let mut last_cause = None;
    loop {
        let connected = async {
            let link = Link::connect(&settings.access, &format!("crisol node {name}")).await?;
            settings.streams.ensure(&link).await.map(|()| link)
        };
        match connected.await {
            Ok(link) => {
                if !link.client.is_server_compatible(2, 10, 0) {
                    tracing::warn!(
                        "nats before 2.10 does not sync each write: a power cut can lose the last two minutes of continuous queries"
                    );
                }
                return Ok(link);
            }
            Err(cause) if cause.code == ErrorCode::Unavailable => {
                if last_cause.replace(cause.clone()).as_ref() != Some(&cause) {
                    tracing::warn!(%cause, "waiting for nats");
                }
                sleep(CONNECT_PAUSE).await;
            }
            Err(error) => return Err(error),
        }
    }
}
