//! The `crisol` command's side of a cluster. It asks on the public subjects, as any client does.

mod exchange;
mod producer;
mod streams;

use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::{Buf, Bytes};
use crisol_actors::{Role, TICK, deadline};
use crisol_core::Registry;
use crisol_core::inputs::Courier;
use crisol_fusion::Blobs;
use crisol_messages::api::{Request, Terms};
use crisol_messages::work::Progress;
use crisol_messages::{Answer, Error, JobId, Result, Row, Value};
use crisol_store::{Mirror, Store};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use self::exchange::exchange;
pub use self::producer::Producer;
pub use self::streams::Heard;
use crate::members::{BEAT_TICKS, Beat, Card};
use crate::peers::NatsPeers;
use crate::scratch::JobBlobs;
use crate::service::pages::Head;
use crate::vault::NatsVault;
use crate::{Access, Link, stop_signal};

const FAREWELL_MAX: Duration = Duration::from_secs(1);

/// A connection for one job.
pub struct Client {
    link: Link,
    job: JobId,
    blobs: Arc<JobBlobs>,
    /// Copies of segments, to delete however the process ends.
    copies: Arc<Mutex<Option<TempDir>>>,
    /// Held from a Ctrl-C until the process ends.
    leaving: Arc<tokio::sync::Mutex<()>>,
    /// It has a thread of its own, which answers the server's pings while this one waits on a pipe.
    runtime: Runtime,
}

pub struct RemoteReply<'a> {
    pub job: JobId,
    /// Without its rows.
    pub answer: Answer,
    pub shown: u64,
    pub rows: Box<dyn Iterator<Item = io::Result<Row>> + 'a>,
}

impl Client {
    pub fn connect(access: &Access) -> Result<Self> {
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(Error::internal)?;
        let (link, job) = (runtime.block_on(Link::connect(access, "crisol"))?, JobId::generate());
        let blobs = Arc::new(JobBlobs::new(&link, job));
        Ok(Self { link, job, blobs, copies: Arc::default(), leaving: Arc::default(), runtime })
    }

    /// From now on, Ctrl-C and SIGTERM cancel the job before they end the process.
    pub fn cancel_when_stopped(&self, last_words: fn()) -> Result<()> {
        let stop = self.link.block_on(async { stop_signal() })?;
        let (subject, body) =
            Request::Job { job: self.job, cancel: true }.encode(&Terms::default())?;
        let (link, blobs) = (self.link.clone(), self.blobs.clone());
        let (copies, leaving) = (self.copies.clone(), self.leaving.clone());
        self.runtime.spawn(async move {
            let signal = stop.await;
            let _leaving = leaving.lock().await;
            let farewell = async {
                let _ = link
                    .client
                    .publish_with_reply(subject, link.client.new_inbox(), body.into())
                    .await;
                let _ = link.client.flush().await;
                if blobs.is_used() {
                    // The job must hear that it is cancelled before it misses its files.
                    sleep(TICK).await;
                    blobs.purge().await;
                }
            };
            let _ = timeout(FAREWELL_MAX, farewell).await;
            drop(copies.lock().unwrap_or_else(PoisonError::into_inner).take());
            last_words();
            std::process::exit(128 + signal);
        });
        Ok(())
    }

    /// Sends the files that the request names, if any, and then asks it.
    pub fn ask(
        &self,
        registry: &Registry,
        request: Request,
        terms: Terms,
        on_progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<RemoteReply<'_>> {
        let asked = || {
            let request = match request {
                Request::Run(question) => Request::Run(
                    registry.send_files(question, &Sending { client: self, on_progress })?,
                ),
                other => other,
            };
            self.request(&request, Terms { job: Some(self.job), ..terms }, on_progress)
        };
        let reply = asked();
        drop(self.leaving.blocking_lock());
        if self.blobs.is_used() {
            let _ =
                self.link.block_on(async { timeout(3 * FAREWELL_MAX, self.blobs.purge()).await });
        }
        reply
    }

    pub fn request(
        &self,
        request: &Request,
        terms: Terms,
        on_progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<RemoteReply<'_>> {
        // Each coordinator counts the time anew, and the first to have the job reports its end.
        let too_late = async {
            sleep(FAREWELL_MAX).await;
            deadline(terms.timeout).await.hint("allow more with --timeout, or see `crisol status`")
        };
        let first = self.link.block_on(async {
            tokio::select! {
                page = exchange(&self.link, request, &terms, on_progress) => page,
                error = too_late => Err(error),
            }
        })?;
        let mut lines = BufReader::new(Pages::new(&self.link, first)).split(b'\n');
        let mut next_line =
            move || lines.next().unwrap_or(Err(io::ErrorKind::UnexpectedEof.into()));
        let head = next_line().and_then(|line| Ok(serde_json::from_slice(&line)?));
        let Head { job, shown, answer } = head.map_err(|cause| {
            let garbled = |cause| Error::unavailable(format!("the reply cannot be read: {cause}"));
            cause.downcast().unwrap_or_else(garbled)
        })?;
        let rows = (0..shown).map(move |_| Ok(serde_json::from_slice(&next_line()?)?));
        Ok(RemoteReply { job, answer, shown, rows: Box::new(rows) })
    }

    /// Of each worker. It fails if the cluster lacks a role, which is best known before any upload.
    pub fn worker_cores(&self) -> Result<Vec<u32>> {
        let RemoteReply { answer, rows, .. } =
            self.request(&Request::Status, Terms::default(), &|_| ())?;
        if let Some(missing) = answer.warnings.iter().find(|warning| warning.code == "missing_role")
        {
            return Err(Error::unavailable(&missing.message).hint("start one with `crisol node`"));
        }
        let worker = Some(Role::Worker.to_string());
        let cores =
            |row: Row| match (row.get(answer.slot("roles")?)?, row.get(answer.slot("cores")?)?) {
                (Value::List(roles), cores) if roles.contains(&worker) => cores.as_integer(),
                _ => None,
            };
        Ok(rows.map_while(Result::ok).filter_map(cores).map(|cores| cores as u32).collect())
    }

    /// The cluster's datasets, for a job that runs in this process. Their files are fetched into a
    /// temporary folder as they are read.
    pub fn store(&self) -> Result<Arc<Store>> {
        let vault = Arc::new(self.link.block_on(NatsVault::open(&self.link))?);
        let folder =
            tempfile::tempdir().map_err(|cause| Error::io("use", &std::env::temp_dir(), &cause))?;
        let peers = NatsPeers { link: self.link.clone(), directory: None };
        self.link.block_on(peers.restore_entries());
        let mirror = Mirror::new(vault, folder.path(), [], 0);
        mirror.set_peers(Box::new(peers));
        let store = Arc::new(Store::mirrored(Arc::new(mirror)));
        *self.copies.lock().unwrap_or_else(PoisonError::into_inner) = Some(folder);
        let (link, pinned) = (self.link.clone(), store.clone());
        let card = Card { id: rand::random(), ..Card::default() };
        self.runtime.spawn(async move {
            loop {
                Beat { card: card.clone(), leases: pinned.leases() }.send(&link).await;
                sleep(BEAT_TICKS * TICK).await;
            }
        });
        Ok(store)
    }
}

async fn until<T>(deadline: Option<Instant>, future: impl Future<Output = T>) -> Option<T> {
    match deadline {
        Some(deadline) => timeout_at(deadline, future).await.ok(),
        None => Some(future.await),
    }
}

/// The bytes of an answer's pages, each fetched when the one before is used up.
struct Pages<'a> {
    link: &'a Link,
    next: String,
    left: Bytes,
}

impl<'a> Pages<'a> {
    fn new(link: &'a Link, page: Bytes) -> Self {
        let end = page.iter().position(|&byte| byte == b'\n').unwrap_or(page.len());
        let next = String::from_utf8_lossy(&page[..end]).into_owned();
        Self { link, next, left: page.slice(page.len().min(end + 1)..) }
    }
}

impl Read for Pages<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.left.is_empty() && !self.next.is_empty() {
            let (request, terms) = (Request::Page(self.next.clone()), Terms::default());
            let page = self.link.block_on(exchange(self.link, &request, &terms, &|_| ()));
            *self = Self::new(self.link, page.map_err(io::Error::other)?);
        }
        (&mut self.left).reader().read(out)
    }
}

struct Sending<'a> {
    client: &'a Client,
    on_progress: &'a (dyn Fn(Progress) + Sync),
}

impl Courier for Sending<'_> {
    fn cores(&self) -> Result<usize> {
        Ok(self.client.worker_cores()?.iter().sum::<u32>() as usize)
    }

    fn blobs(&self) -> &dyn Blobs {
        self.client.blobs.as_ref()
    }

    fn report(&self, progress: Progress) {
        (self.on_progress)(progress);
    }
}
