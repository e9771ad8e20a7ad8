//! Where the benchmark's jobs run: in this process, on a cluster, or on an emulated one.

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use crisol_cli::{Global, LocalCluster, LocalSettings, Session, machine_cores};
use crisol_messages::schedule::ResourceLimit;
use crisol_messages::{Answer, Error, ErrorCode, Question, Result};
use crisol_nodes::Access;
use crisol_service::Topology;
use tempfile::TempDir;

use super::ScaleArgs;
use super::setup::Setup;
use crate::arrivals::{TimedQuestion, ask_on_time};
use crate::request::{Trial, Wait, Workload};

const NODES_IN_PROCESS: u32 = 8;
const EMULATED_CORES: u32 = 4;
/// The work for each emulated core, which makes 1,024 core-seconds on 64 nodes.
const EMULATED_TIME: Duration = Duration::from_secs(4);
/// Shorter tasks come only from a dataset too small to fill a segment.
const TASK_TIME_MIN: Duration = Duration::from_millis(25);

pub(super) struct Runner<'a> {
    global: &'a Global,
    /// `None` in one process.
    cluster: Option<(Session, Access)>,
    /// The most that a setup can have.
    pub(super) nodes: u32,
    pub(super) cores: u32,
    emulation: Option<Emulation>,
}

struct Emulation {
    task_time: Duration,
    measured_task_time: Duration,
    task_items: u32,
    cluster: LocalCluster,
    /// After the cluster, so that it goes last.
    _folder: TempDir,
}

/// Jobs that were asked at once.
pub(super) struct TimedRun {
    pub(super) wall: Duration,
    pub(super) answers: Vec<Answer>,
    /// In an emulation, the time that they were to wait. A wait that overruns is no useful work.
    pub(super) useful_seconds: f64,
}

impl<'a> Runner<'a> {
    pub(super) fn open(
        arguments: &ScaleArgs,
        search: &Workload,
        global: &'a Global,
    ) -> Result<Self> {
        let (session, asked_cores) = (Session::open(global)?, global.cores.iter().copied().max());
        // This also finds a bad pattern or dataset before anything is started.
        let one_core = ResourceLimit {
            nodes: NonZeroU32::new(1),
            cores: NonZeroU32::new(1),
            ..ResourceLimit::default()
        };
        let probe = || Trial { workload: search.clone(), allotment: one_core };
        if session.ask_for_rows(probe())?.0.searched == 0 {
            return Err(Error::bad_request(format!("`{}` has nothing to read", arguments.dataset)));
        }
        let access = global.access.access();
        let (nodes, cores) = match (arguments.emulate, &access) {
            (Some(nodes), _) => {
                let cores = asked_cores.unwrap_or(EMULATED_CORES);
                let emulation =
                    Emulation::start(arguments, nodes, cores, &session.ask_for_rows(probe())?.0)?;
                let access = emulation.cluster.access();
                let cluster = Some((Session::on_cluster(&access, global)?, access));
                return Ok(Self { global, cluster, nodes, cores, emulation: Some(emulation) });
            }
            (None, Some(_)) => {
                let cores = session.client()?.worker_cores()?;
                (cores.len() as u32, cores.into_iter().max().unwrap_or(1))
            }
            (None, None) => {
                let nodes = arguments.nodes.iter().copied().max().unwrap_or(NODES_IN_PROCESS);
                (nodes, asked_cores.unwrap_or_else(machine_cores))
            }
        };
        Ok(Self {
            global,
            cluster: access.map(|access| (session, access)),
            nodes,
            cores,
            emulation: None,
        })
    }

    pub(super) fn is_one_process(&self) -> bool {
        self.cluster.is_none()
    }

    /// As `crisol up` is: other machines cannot reach a server on loopback.
    fn is_one_machine(&self) -> bool {
        let Some((_, access)) = &self.cluster else { return true };
        ["127.", "localhost", "::1", "[::1]"].iter().any(|host| access.hosts().starts_with(host))
    }

    /// One node to a group, until the job's limit regroups them.
    fn in_process(&self, setup: Setup) -> Result<Session> {
        let count = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
        let topology =
            Topology { cores: count(setup.nodes * setup.cores), groups: count(setup.nodes) };
        Session::in_folder(
            &self.global.data_folder()?,
            (self.global.registry)(),
            topology,
            self.global,
        )
    }

    /// What a point's figures are worth.
    pub(super) fn mode(&self, setup: Setup) -> &'static str {
        match self.emulation {
            Some(_) => "emulated",
            None if self.is_one_machine() && setup.nodes * setup.cores > machine_cores() => {
                "oversubscribed"
            }
            None => "measured",
        }
    }

    pub(super) fn is_emulated(&self) -> bool {
        self.emulation.is_some()
    }

    pub(super) fn method(&self) -> String {
        let (nodes, cores, machine) = (self.nodes, self.cores, machine_cores());
        match &self.emulation {
            Some(Emulation { task_time, measured_task_time, .. }) => format!(
                "Emulated: {nodes} real nodes of {cores} cores and a real NATS server ran on one \
                 machine of {machine} cores. Each worker waited out {task_time:.1?} in place of a \
                 task of the search, which took {measured_task_time:.1?} when measured. The work \
                 grew with the cluster, at {EMULATED_TIME:?} for each core, and was shared among \
                 the jobs that ran at once. This shows whether coordination keeps up, and nothing \
                 of disks or networks."
            ),
            None if self.is_one_process() => format!(
                "Measured in one process, on a machine of {machine} cores. Its nodes share those, so \
                 a point that claims more cores is oversubscribed: it shows what coordination \
                 costs, and not what more machines would gain."
            ),
            None => format!(
                "Measured on a cluster of {nodes} workers, by limiting each job to some of them and \
                 their cores. Nodes keep pages in their caches between runs."
            ),
        }
    }

    pub(super) fn run(&self, workload: &Workload, setup: Setup) -> Result<TimedRun> {
        let wait = self.emulation.as_ref().map(|emulation| emulation.wait(setup));
        let workload = wait.map_or(workload.clone(), Workload::Wait);
        let trial = Question::from(Trial { workload, allotment: setup.limit() });
        let arrivals = (0..setup.jobs).map(|_| TimedQuestion::at_once(trial.clone()));
        let session = match &self.cluster {
            Some((session, _)) => session,
            None => &self.in_process(setup)?,
        };
        let started = Instant::now();
        let answers = ask_on_time(session, arrivals);
        let wall = started.elapsed();
        if self.emulation.as_ref().is_some_and(|emulation| emulation.cluster.is_stopping()) {
            return Err(Error::new(ErrorCode::Cancelled, "the benchmark was interrupted"));
        }
        let answers = answers?;
        let useful_seconds = |answer: &Answer| match wait {
            Some(wait) => answer.stats.tasks as f64 * f64::from(wait.task_micros) / 1e6,
            None => answer.stats.usage.clone().unwrap_or_default().task_seconds(),
        };
        Ok(TimedRun { wall, useful_seconds: answers.iter().map(useful_seconds).sum(), answers })
    }
}

impl Emulation {
    /// `probe` is the search's answer on one core.
    fn start(arguments: &ScaleArgs, nodes: u32, cores: u32, probe: &Answer) -> Result<Self> {
        let tasks = probe.stats.tasks.max(1);
        let task_seconds =
            probe.stats.usage.clone().unwrap_or_default().task_seconds() / tasks as f64;
        let measured_task_time = Duration::from_secs_f64(task_seconds);
        let asked = arguments.task_ms.map(Duration::from_millis);
        let task_time = asked.unwrap_or(measured_task_time.clamp(TASK_TIME_MIN, EMULATED_TIME));
        let task_items =
            (probe.searched / tasks) as f64 * task_time.div_duration_f64(measured_task_time);

        let folder =
            tempfile::tempdir().map_err(|cause| Error::io("use", &std::env::temp_dir(), &cause))?;
        let options = vec![format!("--cores={cores}"), "--page-cache=0".to_owned()];
        let cluster = LocalCluster::start(&LocalSettings {
            folder: folder.path(),
            nats_server: arguments.nats_server.as_deref(),
            port: 0,
            group_size: 4,
            nodes: vec![options; nodes as usize],
        })?;
        let task_items = (task_items as u32).max(1);
        Ok(Self { task_time, measured_task_time, task_items, cluster, _folder: folder })
    }

    fn wait(&self, setup: Setup) -> Wait {
        let work = EMULATED_TIME * setup.nodes * setup.cores / setup.jobs;
        let tasks = work.div_duration_f64(self.task_time).ceil() as u32;
        Wait { tasks, task_micros: self.task_time.as_micros() as u32, task_items: self.task_items }
    }
}
