//! All four actors in this process.

use std::cell::Cell;
use std::future::pending;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use actix::{System, SystemRunner};
use crisol_core::Registry;
use crisol_messages::schedule::Handling;
use crisol_messages::work::Progress;
use crisol_messages::{Error, ErrorCode, GroupId, JobId, NodeId, Question, Result};
use crisol_store::Store;
use futures_util::future::join_all;

use crate::{AnswerCache, Bus, Host, InProcessBus, Member, Reply, Role, Roster, TICK, client};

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

/// Dropping it waits for any task that is still running, and releases the datasets. After a timeout
/// it waits only for a moment.
pub struct Embedded {
    host: Arc<Host>,
    system: Rc<SystemRunner>,
    has_stuck_task: Cell<bool>,
}

impl Embedded {
    pub fn start(
        registry: Registry,
        store: Arc<Store>,
        answers: Option<AnswerCache>,
        topology: Topology,
    ) -> Self {
        Self::start_in(System::new(), registry, store, answers, topology)
    }

    /// With no other job to make way for, a thread for each core is enough. Any more would each
    /// take some tasks, and so megabytes of fresh memory.
    pub fn for_one_job(
        registry: Registry,
        store: Arc<Store>,
        answers: Option<AnswerCache>,
        topology: Topology,
    ) -> Result<Self> {
        let threads = topology.cores.max(topology.groups).get() as usize;
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().max_blocking_threads(threads).build();
        let runtime = runtime.map_err(Error::internal)?;
        Ok(Self::start_in(System::with_tokio_rt(|| runtime), registry, store, answers, topology))
    }

    fn start_in(
        system: SystemRunner,
        registry: Registry,
        store: Arc<Store>,
        answers: Option<AnswerCache>,
        topology: Topology,
    ) -> Self {
        let bus: Arc<dyn Bus> = Arc::new(InProcessBus::default());
        let host = Arc::new(Host::new(bus, Arc::new(registry), store, answers));
        let members = topology.members();
        host.set_roster(Roster::new(members.clone()));
        system.block_on(async { members.iter().for_each(|member| host.start(member)) });
        Self { host, system: Rc::new(system), has_stuck_task: Cell::new(false) }
    }

    pub fn ask(
        &self,
        question: Question,
        timeout: Option<Duration>,
        on_progress: impl FnMut(Progress),
    ) -> Result<Reply> {
        let (bus, stop) = (self.host.bus.as_ref(), client::deadline(timeout));
        let reply = self.system.block_on(client::ask(
            bus,
            HEAD,
            JobId::generate(),
            question,
            Handling::default(),
            stop,
            on_progress,
        ));
        if reply.as_ref().is_err_and(|error| error.code == ErrorCode::Timeout) {
            self.has_stuck_task.set(!self.system.block_on(self.chores_end_soon()));
        }
        reply
    }

    /// The actors run meanwhile, and tell the tasks to stop. A write then removes what it staged.
    async fn chores_end_soon(&self) -> bool {
        let started = Instant::now();
        while started.elapsed() < TICK {
            tokio::time::sleep(Duration::from_millis(2)).await;
            if self.host.chores.load(Relaxed) == 0 {
                return true;
            }
        }
        false
    }

    /// Asks each when its time comes, whether or not the earlier ones have ended.
    pub fn ask_on_time(&self, arrivals: Vec<Arrival>) -> Result<Vec<Reply>> {
        let ask = async |Arrival { after, question, priority }| {
            if !after.is_zero() {
                tokio::time::sleep(after).await;
            }
            let (job, handling) = (JobId::generate(), Handling { priority, no_cache: true });
            client::ask(self.host.bus.as_ref(), HEAD, job, question, handling, pending(), |_| ())
                .await
        };
        self.system.block_on(join_all(arrivals.into_iter().map(ask))).into_iter().collect()
    }
}

impl Drop for Embedded {
    fn drop(&mut self) {
        if self.has_stuck_task.get() {
            // The last owner of the runtime would wait for its threads.
            std::mem::forget(self.system.clone());
        }
    }
}

/// One job of a benchmark.
#[derive(Clone)]
pub struct Arrival {
    pub after: Duration,
    pub question: Question,
    pub priority: i32,
}
