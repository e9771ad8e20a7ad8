//! What the tasks of a running node share.

use std::sync::Arc;

use crisol_actors::{Host, Role};
use crisol_service::RunningJobs;
use crisol_store::Mirror;

use crate::link::Link;
use crate::members::Directory;
use crate::objects::ClusterBucket;
use crate::vault::NatsVault;

/// The parts of a node that has joined its cluster.
#[derive(Clone)]
pub(crate) struct NodeParts {
    pub(crate) link: Link,
    pub(crate) host: Arc<Host>,
    pub(crate) directory: Arc<Directory>,
    pub(crate) vault: Arc<NatsVault>,
    pub(crate) bucket: Option<Arc<ClusterBucket>>,
    pub(crate) mirror: Arc<Mirror>,
    pub(crate) jobs: Arc<RunningJobs>,
}

impl NodeParts {
    pub(crate) fn is_coordinator(&self) -> bool {
        self.directory.own().roles.contains(&Role::Coordinator)
    }
}
