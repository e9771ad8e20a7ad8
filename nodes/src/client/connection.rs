//! The service, as a cluster gives it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use crisol_actors::{Role, TICK};
use crisol_bucket::S3Bucket;
use crisol_core::Registry;
use crisol_fusion::Blobs;
use crisol_inputs::Uploader;
use crisol_messages::replies::JobState;
use crisol_messages::work::Progress;
use crisol_messages::{Error, Handler, JobId, JobOptions, Question, Result, Row, Value};
use crisol_service::requests::{AddQuery, Status};
use crisol_service::{
    Caller, Embedded, OnProgress, Reply, Service, Topology, Workload, stop_signal,
};
use crisol_store::{BucketVault, Mirror, Store};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::exchange::{follow, own_name};
use super::reply::request;
use crate::members::{BEAT_TICKS, Heartbeat};
use crate::node_info::NodeInfo;
use crate::peers::NatsPeers;
use crate::scratch::JobBlobs;
use crate::vault::NatsVault;
use crate::{Access, Link, objects};

const CLEAN_UP_MAX: Duration = Duration::from_secs(1);
/// Of a bucket's files, in the temporary folder.
const COPIES_BYTES_MAX: u64 = 1 << 30;

/// One connection, for any number of questions.
pub struct Client {
    pub(super) link: Link,
    registry: Arc<Registry>,
    /// For the jobs that write to this machine's disk, and so run here.
    topology: Topology,
    held: Arc<Mutex<Held>>,
    /// Held from a Ctrl-C until the process ends.
    leaving: Arc<tokio::sync::Mutex<()>>,
    /// It has a thread of its own, which answers the server's pings while this one waits on a pipe.
    runtime: Runtime,
}

/// What must be cancelled or deleted, however the process ends.
#[derive(Default)]
struct Held {
    jobs: HashMap<JobId, Arc<JobBlobs>>,
    copies: Vec<TempDir>,
}

fn lock(held: &Mutex<Held>) -> MutexGuard<'_, Held> {
    held.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Client {
    pub fn connect(access: &Access, registry: Arc<Registry>, topology: Topology) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(Error::internal)?;
        let link = runtime.block_on(Link::connect(access, "crisol"))?;
        Ok(Self {
            link,
            registry,
            topology,
            held: Arc::default(),
            leaving: Arc::default(),
            runtime,
        })
    }

    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// From now on, Ctrl-C and SIGTERM cancel its jobs before they end the process.
    pub fn cancel_when_stopped(&self, last_words: fn()) -> Result<()> {
        let stop = self.block_on(async { stop_signal() })?;
        let (client, held, leaving) =
            (self.link.client.clone(), self.held.clone(), self.leaving.clone());
        self.runtime.spawn(async move {
            let signal = stop.await;
            let _leaving = leaving.lock().await;
            let jobs = std::mem::take(&mut lock(&held).jobs);
            let clean_up = async {
                for (job, blobs) in jobs {
                    let Ok((subject, body)) = follow(job, true) else { continue };
                    let _ =
                        client.publish_with_reply(subject, client.new_inbox(), body.into()).await;
                    let _ = client.flush().await;
                    if blobs.is_used() {
                        // The job must hear that it is cancelled before it misses its files.
                        sleep(TICK).await;
                        blobs.purge().await;
                    }
                }
            };
            let _ = timeout(CLEAN_UP_MAX, clean_up).await;
            lock(&held).copies.clear();
            last_words();
            std::process::exit(128 + signal);
        });
        Ok(())
    }

    /// Of each worker. It fails if the cluster lacks a role, which is best known before any upload.
    pub fn worker_cores(&self) -> Result<Vec<u32>> {
        worker_cores(&self.link)
    }

    async fn ask_here(
        &self,
        question: Question,
        options: JobOptions,
        on_progress: OnProgress,
    ) -> Result<Reply> {
        let (registry, store, topology) =
            (self.registry.clone(), self.store().await?, self.topology);
        let ask = move || {
            let here = Embedded::start(registry, store, None, topology, Workload::SeveralJobs)?;
            here.block_on(here.service.ask(&Caller::owner(), question, options, on_progress))
        };
        spawn_blocking(ask).await.map_err(Error::internal)?
    }

    /// The cluster's datasets, for a job that runs in this process. Their files are fetched into a
    /// temporary folder as they are read.
    pub async fn store(&self) -> Result<Arc<Store>> {
        let vault = Arc::new(NatsVault::open(&self.link).await?);
        let folder =
            tempfile::tempdir().map_err(|cause| Error::io("use", &std::env::temp_dir(), &cause))?;
        let indexes = Vec::from_iter(self.registry.indexes.iter().map(|index| index.name()));
        let mirror = match objects::address(&self.link).await? {
            Some(address) => {
                let bucket = S3Bucket::open(&address).map_err(|error| Error {
                    message: format!("the cluster's data is in {address}, and {}", error.message),
                    ..error
                })?;
                let vault = Arc::new(BucketVault::new(Arc::new(bucket), Some(vault)));
                Mirror::of_bucket(vault, folder.path(), indexes, 0, COPIES_BYTES_MAX)
            }
            None => {
                let peers = NatsPeers { link: self.link.clone(), directory: None };
                peers.restore_entries().await;
                let mirror = Mirror::new(vault, folder.path(), indexes, 0);
                mirror.set_peers(Box::new(peers));
                mirror
            }
        };
        let store = Arc::new(Store::mirrored(Arc::new(mirror)));
        lock(&self.held).copies.push(folder);
        let (link, pinned) = (self.link.clone(), store.clone());
        let info = NodeInfo { id: rand::random(), ..NodeInfo::default() };
        self.runtime.spawn(async move {
            loop {
                Heartbeat { info: info.clone(), leases: pinned.leases() }.send(&link).await;
                sleep(BEAT_TICKS * TICK).await;
            }
        });
        Ok(store)
    }
}

#[async_trait]
impl Service for Client {
    /// Sends the files that the question names, if any, and then asks it.
    async fn ask(
        &self,
        caller: &Caller,
        question: Question,
        mut options: JobOptions,
        on_progress: OnProgress,
    ) -> Result<Reply> {
        // The cluster knows only the connection's login, which may allow more than the caller has.
        let warning = caller.authorize(&question, &mut options)?;
        if question.of.handler == Handler::LocalEngine {
            return self.ask_here(question, options, on_progress).await;
        }
        let job = *options.job.get_or_insert_with(JobId::generate);
        let blobs = Arc::new(JobBlobs::new(&self.link, job));
        lock(&self.held).jobs.insert(job, blobs.clone());
        let uploads = Uploads {
            link: self.link.clone(),
            blobs: blobs.clone(),
            on_progress: on_progress.clone(),
        };
        let registry = self.registry.clone();
        let name =
            if caller.name == Caller::owner().name { own_name() } else { caller.name.clone() };
        let asked = async {
            let sent = spawn_blocking(move || uploads.send(&registry, question));
            let question = sent.await.map_err(Error::internal)??;
            request(&self.link, &name, &question, options, on_progress.as_ref()).await
        };
        let reply = asked.await;
        drop(self.leaving.lock().await);
        lock(&self.held).jobs.remove(&job);
        if blobs.is_used() {
            let _ = timeout(3 * CLEAN_UP_MAX, blobs.purge()).await;
        }
        let mut reply = reply?;
        reply.answer.warnings.extend(warning);
        Ok(reply)
    }

    async fn follow(&self, job: JobId, cancel: bool) -> Option<JobState> {
        let (subject, body) = follow(job, cancel).ok()?;
        let client = &self.link.client;
        let request = async_nats::Request::new().payload(body.into()).inbox(client.new_inbox());
        let reply =
            timeout(CLEAN_UP_MAX, client.send_request(subject, request)).await.ok()?.ok()?;
        serde_json::from_slice(&reply.payload).ok()
    }
}

fn worker_cores(link: &Link) -> Result<Vec<u32>> {
    let Reply { answer, rows, .. } =
        link.block_on(request(link, "", &Status {}.into(), JobOptions::default(), &|_| ()))?;
    if let Some(missing) = answer.warnings.iter().find(|warning| warning.code == "missing_role") {
        return Err(Error::unavailable(&missing.message).hint("start one with `crisol node`"));
    }
    let worker = Some(Role::Worker.to_string());
    let cores = |row: Row| match (row.get(answer.slot("roles")?)?, row.get(answer.slot("cores")?)?)
    {
        (Value::List(roles), cores) if roles.contains(&worker) => cores.as_integer(),
        _ => None,
    };
    Ok(rows.map_while(Result::ok).filter_map(cores).map(|cores| cores as u32).collect())
}

pub(super) async fn until<T>(
    deadline: Option<Instant>,
    future: impl Future<Output = T>,
) -> Option<T> {
    match deadline {
        Some(deadline) => timeout_at(deadline, future).await.ok(),
        None => Some(future.await),
    }
}

struct Uploads {
    link: Link,
    blobs: Arc<JobBlobs>,
    on_progress: OnProgress,
}

impl Uploads {
    fn send(&self, registry: &Registry, question: Question) -> Result<Question> {
        let Some(AddQuery { background: Some(text), .. }) = question.get() else {
            return registry.send_files(question, self);
        };
        // The static data can be of any size.
        let upload = Some(self.blobs.put(text.as_bytes())?);
        Ok(AddQuery { background: None, upload, ..question.claimed::<AddQuery>()?.clone() }.into())
    }
}

impl Uploader for Uploads {
    fn cores(&self) -> Result<usize> {
        Ok(worker_cores(&self.link)?.iter().sum::<u32>() as usize)
    }

    fn blobs(&self) -> &dyn Blobs {
        self.blobs.as_ref()
    }

    fn report(&self, progress: Progress) {
        (self.on_progress)(progress);
    }
}
