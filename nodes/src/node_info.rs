//! What a node says of itself.

use std::collections::BTreeSet;

use crisol_actors::{Member, Role};
use crisol_messages::{GroupId, NodeId};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

/// Other versions read this JSON: add keys, never rename one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct NodeInfo {
    pub(crate) id: u64,
    pub(crate) name: String,
    pub(crate) group: String,
    /// None for a client that only holds leases.
    pub(crate) roles: BTreeSet<Role>,
    pub(crate) cores: u32,
    pub(crate) version: String,
    pub(crate) protocol: u32,
    pub(crate) state: State,
    /// Which rollout installed it. A node without one is never outdated, and outdates none.
    pub(crate) rollout: Option<u32>,
    /// Why its disk is taken to be full or failing. Earlier versions could not read another `state`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) disk_fault: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    #[default]
    Ready,
    Draining,
    Gone,
}

impl NodeInfo {
    pub(crate) fn group_id(&self) -> GroupId {
        GroupId(XxHash3_64::oneshot(self.group.as_bytes()))
    }

    pub(crate) fn member(&self) -> Member {
        Member {
            id: NodeId(self.id),
            group: self.group_id(),
            roles: self.roles.clone(),
            cores: self.cores.clamp(1, u16::MAX.into()),
            is_last_resort: self.state == State::Draining,
        }
    }
}
