//! A coordinator's front desk: the public API, as a NATS service.

mod alerts;
mod caller;
mod jobs;
mod overview;
pub(crate) mod pages;
mod roll_call;

use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use async_nats::service::{self, Service, ServiceExt};
use crisol_actors::{Host, Reply, Role, TICK};
use crisol_messages::api::{ENDPOINTS, Endpoint, JOB_SUBJECT, Request, Terms};
use crisol_messages::{Answer, Error, ErrorCode, JobId, NodeId, Result};
use futures_util::StreamExt;
use tokio::sync::{Semaphore, watch};

use self::alerts::AlertPublisher;
use self::caller::Caller;
use self::jobs::Running;
use self::pages::Form;
pub(crate) use self::roll_call::answer_node_roll_calls;
use crate::link::Link;
use crate::members::Directory;
use crate::monitor::Monitor;
use crate::node::Joined;
use crate::standing::Standings;

/// Requests that are no jobs, such as for a page.
const ERRANDS_MAX: usize = 256;
/// How many long answers are cut into pages at once.
const PAGINGS_MAX: usize = 8;

pub(crate) struct Desk {
    link: Link,
    host: Arc<Host>,
    directory: Arc<Directory>,
    monitor: Arc<Monitor>,
    standings: Arc<Standings>,
    alerts: Arc<AlertPublisher>,
    node: NodeId,
    jobs: Mutex<HashMap<JobId, Running>>,
    jobs_max: usize,
    errands: Arc<Semaphore>,
    pagings: Semaphore,
    takes_requests: AtomicBool,
}

impl Desk {
    pub(crate) async fn open(
        node: &Joined,
        monitor: Arc<Monitor>,
        jobs_max: usize,
    ) -> Result<Arc<Self>> {
        let Joined { link, host, directory, .. } = node;
        let own = directory.own();
        let desk = Arc::new(Self {
            link: link.clone(),
            host: host.clone(),
            directory: directory.clone(),
            standings: Standings::start(node, monitor.clone()),
            alerts: AlertPublisher::start(node),
            monitor,
            node: NodeId(own.id),
            jobs: Mutex::default(),
            jobs_max,
            errands: Arc::new(Semaphore::new(ERRANDS_MAX)),
            pagings: Semaphore::new(PAGINGS_MAX),
            takes_requests: AtomicBool::new(true),
        });
        let service = (link.client.service_builder())
            .description("Searches and reports on Spain's official gazette")
            .metadata([("node".to_owned(), own.name), ("group".to_owned(), own.group)].into())
            .start("crisol", own.version);
        let service = service.await.map_err(Error::internal)?;
        // Only the coordinator that has a job knows of it, so every one hears these.
        for endpoint in ENDPOINTS.iter().filter(|endpoint| endpoint.subject == JOB_SUBJECT) {
            let builder = service.endpoint_builder().queue_group(desk.node);
            desk.listen(builder, endpoint, None).await?;
        }
        desk.answer_roll_calls().await?;
        let open = desk.open_counters(&service).await?;
        tokio::spawn(desk.clone().keep_hours(service, open));
        Ok(desk)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.jobs().is_empty() && self.errands.available_permits() == ERRANDS_MAX
    }

    /// Not while it stands aside, nor while only nodes of another protocol have all that a job needs,
    /// nor while its disk fails and another coordinator's does not.
    fn is_wanted(&self) -> bool {
        let can_work = |protocol: u32| self.directory.roster_of(protocol).check().is_ok();
        let others_can = || {
            let cards = self.directory.cards();
            let coordinators = cards.iter().filter(|card| card.roles.contains(&Role::Coordinator));
            BTreeSet::from_iter(coordinators.map(|card| card.protocol)).into_iter().any(can_work)
        };
        let is_replaced = self.directory.has_disk_fault() && self.directory.has_sound_coordinator();
        !self.directory.stands_aside()
            && !is_replaced
            && (self.host.roster().check().is_ok() || !others_can())
    }

    async fn keep_hours(self: Arc<Self>, service: Service, mut open: Option<watch::Sender<()>>) {
        loop {
            tokio::time::sleep(TICK).await;
            if self.is_wanted() != open.is_some() {
                open = self.open_counters(&service).await.unwrap_or_default();
            }
            self.takes_requests.store(open.is_some(), Relaxed);
        }
    }

    /// Takes requests, if it is wanted, until what it gives is dropped.
    async fn open_counters(
        self: &Arc<Self>,
        service: &Service,
    ) -> Result<Option<watch::Sender<()>>> {
        if !self.is_wanted() {
            return Ok(None);
        }
        let open = watch::Sender::new(());
        for endpoint in ENDPOINTS.iter().filter(|endpoint| endpoint.subject != JOB_SUBJECT) {
            self.listen(service.endpoint_builder(), endpoint, Some(open.subscribe())).await?;
        }
        Ok(Some(open))
    }

    async fn listen(
        self: &Arc<Self>,
        builder: service::EndpointBuilder,
        endpoint: &'static Endpoint,
        mut open: Option<watch::Receiver<()>>,
    ) -> Result<()> {
        let requests = builder.name(endpoint.name()).add(endpoint.subject).await;
        let (mut requests, desk) = (requests.map_err(Error::internal)?, self.clone());
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    request = requests.next() => match request {
                        Some(request) => desk.receive(Caller { request, endpoint, link: desk.link.clone() }).await,
                        None => break,
                    },
                    // What has come already is still served.
                    Some(_) = async { Some(open.as_mut()?.changed().await) } => {
                        let _ = requests.stop().await;
                        open = None;
                    }
                }
            }
        });
        Ok(())
    }

    async fn receive(self: &Arc<Self>, caller: Caller) {
        if !is_safe_reply(&caller.request.message) {
            return;
        }
        match caller.endpoint.parse(&caller.request.message.payload) {
            Err(error) => caller.respond(Err(error)).await,
            Ok((Request::Run(question), terms)) => self.admit(caller, question, terms).await,
            Ok((Request::Job { job, cancel }, _)) => {
                if let Some(state) = self.follow(job, cancel) {
                    caller.respond(serde_json::to_vec(&state).map_err(Error::internal)).await;
                }
            }
            Ok((errand, terms)) => {
                let Ok(permit) = self.errands.clone().try_acquire_owned() else {
                    return caller.respond(Err(busy(ERRANDS_MAX, "requests"))).await;
                };
                let desk = self.clone();
                tokio::spawn(async move {
                    let result = desk.run_errand(errand, terms, caller.form()).await;
                    caller.respond(result).await;
                    drop(permit);
                });
            }
        }
    }

    async fn run_errand(&self, errand: Request, terms: Terms, form: Form) -> Result<Vec<u8>> {
        let job = terms.job.unwrap_or_else(JobId::generate);
        let answer: Answer = match errand {
            Request::Page(token) => return pages::fetch(&self.link, &token).await,
            Request::Jobs => self.list_jobs().await?,
            Request::Cancel(job) => self.cancel(job).await?,
            Request::Purge(days) => self.purge(days).await?,
            Request::Stream(request) => self.standings.serve(request, job).await?,
            Request::Status => self.status(),
            Request::Run(_) | Request::Job { .. } => return Err(Error::internal("not an errand")),
        };
        let reply = Reply { job, answer, blobs: self.host.bus.blobs(job), usage: [].into() };
        self.first_page(reply, terms.limit, form, None).await
    }
}

/// NATS checks no permission on a reply's subject, so a caller could aim our answer at the catalog
/// or at another node.
fn is_safe_reply(message: &async_nats::Message) -> bool {
    message
        .reply
        .as_ref()
        .is_some_and(|reply| !reply.starts_with('$') && !reply.starts_with("crisol."))
}

fn busy(limit: usize, what: &str) -> Error {
    Error::new(ErrorCode::Busy, format!("this coordinator has its limit of {limit} {what} at once"))
        .hint("ask again in a moment")
}
