//! All four actors in this process, and their service.

use std::num::NonZeroU32;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use actix::{System, SystemRunner};
use async_trait::async_trait;
use crisol_actors::{AnswerCache, Host, InProcessBus, Member, Role, Roster, TICK, start_actors};
use crisol_core::Registry;
use crisol_messages::{Answer, Error, GroupId, JobId, NodeId, Question, Result};
use crisol_store::Store;

use crate::requests::{CancelJob, ListJobs, PurgeCache};
use crate::{Environment, Limits, LocalService, RunningJobs, cancelled, job_table};

/// Hosts the coordinator and the top fusioner.
const HEAD: NodeId = NodeId(u64::MAX);

#[derive(Clone, Copy, Debug)]
pub struct Topology {
    pub cores: NonZeroU32,
    /// One is fastest in a single process, where any core can take any task.
    pub groups: NonZeroU32,
}

impl Topology {
    /// Every group gets a core, even if that makes more than there are.
    fn members(self) -> Vec<Member> {
        let (cores, groups) = (self.cores.get(), self.groups.get());
        let member = |id: NodeId, cores, roles: &[Role]| {
            let roles = roles.iter().copied().collect();
            Member { id, group: GroupId(id.0), roles, cores, is_last_resort: false }
        };
        let group = |index: u32| {
            let cores = (cores / groups + u32::from(index < cores % groups)).max(1);
            member(NodeId(index.into()), cores, &[Role::Splitter, Role::Worker, Role::Fusioner])
        };
        let head = member(HEAD, 0, &[Role::Coordinator, Role::Fusioner]);
        (0..groups).map(group).chain([head]).collect()
    }
}

/// The actors run only during [`Self::block_on`]. Dropping it waits for any task that is still
/// running, and releases the datasets. After a timeout it waits only for a moment.
pub struct Embedded {
    pub service: Arc<LocalService>,
    system: Rc<SystemRunner>,
}

/// What a process asks of its actors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Workload {
    /// There is then a thread for each core. Any more would each take some tasks, and so megabytes of
    /// fresh memory, with no other job to make way for.
    OneJob,
    /// The jobs of one user, and other work on the same runtime.
    SeveralJobs,
    /// It then has a node's limits, and lists and cancels jobs.
    ManyUsers,
}

const SHARED_JOBS_MAX: usize = 256;

impl Embedded {
    pub fn start(
        registry: Arc<Registry>,
        store: Arc<Store>,
        answers: Option<AnswerCache>,
        topology: Topology,
        workload: Workload,
    ) -> Result<Self> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        // Tasks that wait for a bucket need threads of their own.
        match workload == Workload::OneJob && !store.is_in_bucket() {
            true => runtime
                .enable_time()
                .max_blocking_threads(topology.cores.max(topology.groups).get() as usize),
            false => runtime.enable_all(),
        };
        let runtime = runtime.build().map_err(Error::internal)?;
        let system = System::with_tokio_rt(|| runtime);
        let host = Arc::new(Host::new(Arc::new(InProcessBus::default()), registry, store, answers));
        let members = topology.members();
        host.set_roster(Roster::new(members.clone()));
        system.block_on(async { members.iter().for_each(|member| start_actors(&host, member)) });
        let jobs = Arc::new(RunningJobs::new("this process".to_owned()));
        let is_shared = workload == Workload::ManyUsers;
        let limits = if is_shared { Limits::shared(SHARED_JOBS_MAX) } else { Limits::NONE };
        let alone = Alone { host: host.clone(), jobs: is_shared.then(|| jobs.clone()) };
        let service = LocalService::new(host, HEAD, jobs, limits, Box::new(alone));
        Ok(Self { service: Arc::new(service), system: Rc::new(system) })
    }

    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.system.block_on(future)
    }

    /// Runs the actors for a moment, until they have let go of the jobs that have ended. Their
    /// datasets are then free for other writers to collect. False if something is still at work.
    pub fn settle(&self) -> bool {
        let host = &self.service.host;
        self.block_on(async {
            let started = Instant::now();
            while host.is_computing() || !host.is_idle() {
                if started.elapsed() > TICK {
                    return !host.is_computing();
                }
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
            true
        })
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        // The actors tell the tasks to stop meanwhile, and a write then removes what it staged.
        if self.service.has_timed_out.load(Relaxed) && !self.settle() {
            // The last owner of the runtime would wait for its threads.
            std::mem::forget(self.system.clone());
        }
    }
}

/// A process that is in no cluster.
struct Alone {
    host: Arc<Host>,
    /// Set if others than its one user can have started them.
    jobs: Option<Arc<RunningJobs>>,
}

#[async_trait]
impl Environment for Alone {
    async fn answer(&self, question: &Question, _: JobId) -> Result<Answer> {
        if let Some(jobs) = &self.jobs {
            if let Some(&CancelJob { job }) = question.get() {
                return cancelled(job, jobs.follow(job, true));
            }
            if question.is::<ListJobs>() {
                return Ok(job_table(jobs.list()));
            }
        }
        let (PurgeCache { days }, answers) =
            question.get().zip(self.host.answers.as_ref()).ok_or_else(no_cluster)?;
        answers.purge(*days).map(AnswerCache::purged)
    }
}

pub fn no_cluster() -> Error {
    Error::bad_request("this command is about a cluster, and none is named")
        .hint("add --server, such as the address that `crisol up` prints, or set CRISOL_SERVER")
}
