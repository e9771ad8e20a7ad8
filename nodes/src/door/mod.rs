//! The NATS door: a subject for each of the service's requests.

pub(crate) mod incoming;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Instant;

use async_nats::service::{self, ServiceExt};
use crisol_actors::{Role, TICK};
use crisol_messages::{
    CallerRole, Endpoint, Error, ErrorCode, Fault, JobId, JobOptions, NodeId, Question, Request,
    Result,
};
use crisol_service::requests::{FollowJob, endpoints};
use crisol_service::{Limits, LocalService};
use futures_util::StreamExt;
use tokio::sync::watch;

use self::incoming::Incoming;
use crate::broadcast::is_safe_reply;
use crate::environment::InCluster;
use crate::monitor::Monitor;
use crate::parts::NodeParts;
use crate::scratch::PAGES;
use crate::scratch::{JobBlobs, Scratch};

const PASSING_ON_TICKS: u32 = 8;

pub(crate) struct Door {
    node: NodeParts,
    service: LocalService,
    monitor: Arc<Monitor>,
    /// Those that any one coordinator answers.
    shared_endpoints: Vec<Endpoint>,
    takes_requests: AtomicBool,
    unanswered: AtomicUsize,
}

impl Door {
    pub(crate) async fn open(
        node: &NodeParts,
        monitor: Arc<Monitor>,
        jobs_max: usize,
    ) -> Result<Arc<Self>> {
        let own = node.directory.own();
        let environment = Box::new(InCluster::start(node, monitor.clone()));
        let (host, jobs) = (node.host.clone(), node.jobs.clone());
        let public = endpoints(&host.registry).into_iter().filter(Endpoint::is_public);
        // Only the coordinator that has a job knows of it, so every one hears of these.
        let (for_all, shared_endpoints) = public.partition(|it| it.of.name == FollowJob::TYPE.name);
        let door = Arc::new(Self {
            node: node.clone(),
            service: LocalService::new(
                host,
                NodeId(own.id),
                jobs,
                Limits::shared(jobs_max),
                environment,
            ),
            monitor,
            shared_endpoints,
            takes_requests: AtomicBool::new(true),
            unanswered: AtomicUsize::new(0),
        });
        let nats = (node.link.client.service_builder())
            .description("Searches and reports on official gazettes")
            .metadata([("node".to_owned(), own.name), ("group".to_owned(), own.group)].into())
            .start("crisol", own.version);
        let nats = nats.await.map_err(Error::internal)?;
        for endpoint in for_all {
            door.listen(nats.endpoint_builder().queue_group(NodeId(own.id)), endpoint, None)
                .await?;
        }
        let open = door.subscribe_if_wanted(&nats).await?;
        tokio::spawn(door.clone().follow_membership(nats, open));
        Ok(door)
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.unanswered.load(Relaxed) == 0
    }

    /// Not while it stands aside, nor while only nodes of another protocol have all that a job needs,
    /// nor while its disk fails and another coordinator's does not.
    fn is_wanted(&self) -> bool {
        let can_work = |protocol: u32| self.node.directory.roster_of(protocol).check().is_ok();
        let others_can = || {
            let infos = self.node.directory.infos();
            let coordinators = infos.iter().filter(|info| info.roles.contains(&Role::Coordinator));
            BTreeSet::from_iter(coordinators.map(|info| info.protocol)).into_iter().any(can_work)
        };
        let is_replaced =
            self.node.directory.has_disk_fault() && self.node.directory.has_sound_coordinator();
        !self.node.directory.stands_aside()
            && !is_replaced
            && (self.node.host.roster().check().is_ok() || !others_can())
    }

    async fn follow_membership(
        self: Arc<Self>,
        nats: service::Service,
        mut open: Option<watch::Sender<()>>,
    ) {
        loop {
            tokio::time::sleep(TICK).await;
            if self.is_wanted() != open.is_some() {
                open = self.subscribe_if_wanted(&nats).await.unwrap_or_default();
            }
            self.takes_requests.store(open.is_some(), Relaxed);
        }
    }

    /// Takes requests, if it is wanted, until what it gives is dropped.
    async fn subscribe_if_wanted(
        self: &Arc<Self>,
        nats: &service::Service,
    ) -> Result<Option<watch::Sender<()>>> {
        if !self.is_wanted() {
            return Ok(None);
        }
        let open = watch::Sender::new(());
        for &endpoint in &self.shared_endpoints {
            self.listen(nats.endpoint_builder(), endpoint, Some(open.subscribe())).await?;
        }
        Ok(Some(open))
    }

    async fn listen(
        self: &Arc<Self>,
        builder: service::EndpointBuilder,
        endpoint: Endpoint,
        mut open: Option<watch::Receiver<()>>,
    ) -> Result<()> {
        let requests = builder.name(endpoint.of.name).add(endpoint.of.subject()).await;
        let (mut requests, door) = (requests.map_err(Error::internal)?, self.clone());
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    request = requests.next() => match request {
                        Some(request) => door.receive(Incoming { request, endpoint, link: door.node.link.clone() }),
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

    fn receive(self: &Arc<Self>, incoming: Incoming) {
        if !is_safe_reply(&incoming.request.message) {
            return;
        }
        let door = self.clone();
        door.unanswered.fetch_add(1, Relaxed);
        tokio::spawn(async move {
            match incoming.endpoint.parse(&incoming.request.message.payload) {
                Ok((question, options)) => door.answer(incoming, question, options).await,
                Err(error) => incoming.respond(Err(error)).await,
            }
            door.unanswered.fetch_sub(1, Relaxed);
        });
    }

    async fn answer(&self, incoming: Incoming, question: Question, mut options: JobOptions) {
        if question.is::<FollowJob>() && incoming.asks_who_lives() {
            if self.takes_requests.load(Relaxed) {
                incoming.respond(Ok(b"{}".into())).await;
            }
            return;
        }
        let (of, started) = (question.of, Instant::now());
        let job = *options.job.get_or_insert_with(JobId::generate);
        let pages = Arc::new(Scratch { link: self.node.link.clone(), place: PAGES });
        let (caller, format) = (incoming.caller(), incoming.format());
        let Some(page) = self.service.ask_in_pages(&caller, question, options, pages, format).await
        else {
            return;
        };
        if !of.is_job() {
            return incoming.respond(page).await;
        }
        let kind = of.name;
        if let Err(error) = &page
            && self.passes_on_after(error).await
        {
            tracing::warn!(%job, kind, cause = ?error.message, "job goes to another coordinator");
            return incoming.pass_on().await;
        }
        let outcome = self.monitor.jobs.count_end(kind, page.as_ref().err());
        let elapsed_ms = started.elapsed().as_millis() as u64;
        let is_refused = page.as_ref().is_err_and(|error| error.code == ErrorCode::Busy);
        match &page {
            _ if is_refused => self.monitor.callers.count_refusal(&caller.name),
            Err(error) if error.code.fault() == Fault::System => {
                tracing::warn!(%job, kind, outcome, elapsed_ms, cause = ?error.message, "job failed")
            }
            _ => tracing::info!(%job, kind, outcome, elapsed_ms, "job has ended"),
        }
        incoming.respond(page).await;
        // A write's blobs are its client's to delete, since it may have to ask again. A request that
        // was refused for its id must leave those of the job that has the id.
        if of.role == CallerRole::Reader
            && !is_refused
            && self.node.jobs.follow(job, false).is_none()
        {
            JobBlobs::new(&self.node.link, job).purge_if_any().await;
        }
    }

    /// Whether this node's own disk failed the job, and the node has left requests to other
    /// coordinators. It must have, or a request that it passed on could come back.
    async fn passes_on_after(&self, error: &Error) -> bool {
        let is_own = self.node.host.disk.as_ref().is_some_and(|disk| disk.has_caused(error));
        for _ in 0..PASSING_ON_TICKS {
            if !is_own || !self.node.directory.has_sound_coordinator() {
                return false;
            }
            if !self.takes_requests.load(Relaxed) {
                return true;
            }
            tokio::time::sleep(TICK).await;
        }
        false
    }
}
