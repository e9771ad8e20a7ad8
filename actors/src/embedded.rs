//! All four actors in this process.

use std::num::NonZeroU32;
use std::sync::Arc;

use actix::{System, SystemRunner};
use crisol_core::Registry;
use crisol_messages::work::{Address, Progress};
use crisol_messages::{GroupId, NodeId, Question, Result};
use crisol_store::Store;

use crate::bus::{Bus, InProcessBus};
use crate::client::{self, Reply};
use crate::coordinator::Coordinator;
use crate::fusioner::Fusioner;
use crate::host::Host;
use crate::placement::Group;
use crate::shell::Shell;
use crate::splitter::Splitter;
use crate::worker::Worker;

/// Hosts the coordinator and the top fusioner.
pub(crate) const HEAD: NodeId = NodeId(u64::MAX);

#[derive(Clone, Copy, Debug)]
pub struct Topology {
    pub cores: NonZeroU32,
    /// One is fastest in a single process, where any core can take any task.
    pub groups: NonZeroU32,
}

impl Topology {
    /// Every group gets a core, even if that makes more than there are.
    pub(crate) fn groups(self) -> Vec<Group> {
        let (cores, groups) = (self.cores.get(), self.groups.get());
        let group = |index: u32| {
            let node = NodeId(index.into());
            let cores = (cores / groups + u32::from(index < cores % groups)).max(1);
            Group { id: GroupId(index), cores, splitter: node, fusioner: node }
        };
        (0..groups).map(group).collect()
    }
}

/// Dropping it waits for any task that is still running, and releases the datasets.
pub struct Embedded {
    bus: Arc<dyn Bus>,
    system: SystemRunner,
}

impl Embedded {
    pub fn start(registry: Registry, store: Arc<Store>, topology: Topology) -> Self {
        let bus: Arc<dyn Bus> = Arc::new(InProcessBus::default());
        let host = Arc::new(Host::new(
            bus.clone(),
            Arc::new(registry),
            store,
            topology.cores.get() as usize,
        ));
        let system = System::new();
        system.block_on(async {
            let groups = topology.groups();
            for &Group { id, cores, splitter, fusioner } in &groups {
                Shell::spawn(Splitter::default(), &host, Some(Address::Splitter(splitter)));
                Shell::spawn(Worker { group: id, cores }, &host, None);
                Shell::spawn(Fusioner::default(), &host, Some(Address::Fusioner(fusioner)));
            }
            Shell::spawn(Fusioner::default(), &host, Some(Address::Fusioner(HEAD)));
            Shell::spawn(
                Coordinator::new(HEAD, HEAD, groups),
                &host,
                Some(Address::Coordinator(HEAD)),
            );
        });
        Self { bus, system }
    }

    pub fn ask(&self, question: Question, on_progress: impl FnMut(Progress)) -> Result<Reply> {
        self.system.block_on(client::ask(self.bus.as_ref(), HEAD, question, on_progress))
    }
}
