//! The nodes that are alive, and which of them does what in a round.

use std::collections::BTreeSet;
use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::sync::Arc;

use crisol_messages::schedule::ResourceLimit;
use crisol_messages::{Error, GroupId, NodeId, Result};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Coordinator,
    Splitter,
    Worker,
    Fusioner,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Coordinator, Self::Splitter, Self::Worker, Self::Fusioner];
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Coordinator => "coordinator",
            Self::Splitter => "splitter",
            Self::Worker => "worker",
            Self::Fusioner => "fusioner",
        })
    }
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let is_named = |role: &Self| role.to_string().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            Error::bad_request(format!("`{name}` is not a role"))
                .hint("the roles are coordinator, splitter, worker and fusioner")
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    pub id: NodeId,
    pub group: GroupId,
    pub roles: BTreeSet<Role>,
    pub cores: u32,
    /// It gets new work only if nobody else can take it.
    pub is_last_resort: bool,
}

/// One node's view. Two views may differ for a moment, which can cost time but never exactness.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roster {
    members: Vec<Member>,
    /// For a benchmark, the top fusioner does every group's fusing too.
    has_one_fusioner: bool,
}

/// Who takes a group's share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GroupNodes {
    pub(crate) group: GroupId,
    pub(crate) splitter: NodeId,
    pub(crate) fusioner: NodeId,
}

impl Roster {
    pub fn new(mut members: Vec<Member>) -> Self {
        members.sort_by_key(|member| (member.group, member.id));
        Self { members, has_one_fusioner: false }
    }

    /// The cluster as a job sees it that may use only a part.
    pub(crate) fn limited_to(self: &Arc<Self>, resource_limit: ResourceLimit) -> Arc<Self> {
        if resource_limit == ResourceLimit::default() {
            return self.clone();
        }
        let at_most = |limit: Option<NonZeroU32>| limit.map_or(u32::MAX, NonZeroU32::get);
        let (mut members, mut groups) = (self.members.clone(), Vec::new());
        let workers = members.iter_mut().filter(|member| member.roles.contains(&Role::Worker));
        for (index, worker) in (0..).zip(workers) {
            if index >= at_most(resource_limit.nodes) {
                worker.roles.remove(&Role::Worker);
                continue;
            }
            worker.cores = worker.cores.min(at_most(resource_limit.cores));
            let Some(size) = resource_limit.group_size else { continue };
            if index % size == 0 {
                // A group that stays as it is keeps its id, and so its segments.
                let is_taken = groups.contains(&worker.group);
                groups.push(if is_taken { GroupId(worker.id.0) } else { worker.group });
            }
            worker.group = groups[groups.len() - 1];
        }
        Arc::new(Self { has_one_fusioner: resource_limit.no_group_fusioners, ..Self::new(members) })
    }

    /// The cluster as a job sees it that has found these nodes' disks failing. Their own word of it
    /// may come later, or never.
    pub(crate) fn avoiding(self: Arc<Self>, nodes: &BTreeSet<NodeId>) -> Arc<Self> {
        if nodes.is_empty() {
            return self;
        }
        let mut roster = Arc::unwrap_or_clone(self);
        for member in &mut roster.members {
            member.is_last_resort |= nodes.contains(&member.id);
        }
        Arc::new(roster)
    }

    pub(crate) fn has_other_than(&self, nodes: &BTreeSet<NodeId>) -> bool {
        self.members.iter().any(|member| !nodes.contains(&member.id))
    }

    pub(crate) fn has(&self, node: NodeId) -> bool {
        self.members.iter().any(|member| member.id == node)
    }

    /// Each group that has workers, with their cores.
    pub fn groups(&self) -> Vec<(GroupId, u32)> {
        let workers = self.able(Role::Worker, |_| true);
        let groups = workers.chunk_by(|a, b| a.group == b.group);
        groups
            .map(|group| (group[0].group, group.iter().map(|worker| worker.cores).sum()))
            .collect()
    }

    pub fn cores(&self) -> usize {
        self.groups().iter().map(|&(_, cores)| cores as usize).sum()
    }

    /// Fails with the roles that a job with tasks would miss.
    pub fn check(&self) -> Result<()> {
        let roles = [Role::Worker, Role::Splitter, Role::Fusioner];
        let is_missing = |role: &Role| self.able(*role, |_| true).is_empty();
        let lacking: Vec<_> =
            roles.into_iter().filter(is_missing).map(|role| role.to_string()).collect();
        if lacking.is_empty() { Ok(()) } else { Err(missing(lacking.join(", no "))) }
    }

    pub(crate) fn workers(&self, group: GroupId) -> Vec<&Member> {
        self.able(Role::Worker, |member| member.group == group)
    }

    /// The coordinator's own node if it can be, which saves a hop and a way to fail.
    pub(crate) fn top_fusioner(&self, coordinator: NodeId) -> Result<NodeId> {
        let fusioners = self.able(Role::Fusioner, |_| true);
        let best = fusioners.into_iter().max_by_key(|member| member.id == coordinator);
        best.map(|member| member.id).ok_or_else(|| missing(Role::Fusioner))
    }

    /// Every coordinator picks the same splitter for a group, so that one actor knows how busy its
    /// cores are. The fusioner is on the splitter's node if it can be: one of a task's three
    /// messages then stays off the network. A group that lacks a role borrows it.
    pub(crate) fn group_nodes(&self, group: GroupId, top_fusioner: NodeId) -> Result<GroupNodes> {
        let splitters = self.able(Role::Splitter, |_| true).into_iter();
        let splitter = splitters.min_by_key(|member| member.group != group);
        let splitter = splitter.ok_or_else(|| missing(Role::Splitter))?.id;
        let may_fuse = |member: &Member| !self.has_one_fusioner || member.id == top_fusioner;
        let fusioners = self.able(Role::Fusioner, may_fuse).into_iter();
        let fusioner = fusioners.max_by_key(|member| {
            (member.id != top_fusioner, member.group == group, member.id == splitter)
        });
        Ok(GroupNodes {
            group,
            splitter,
            fusioner: fusioner.ok_or_else(|| missing(Role::Fusioner))?.id,
        })
    }

    fn able(&self, role: Role, is_wanted: impl Fn(&Member) -> bool) -> Vec<&Member> {
        let mut able: Vec<_> = self
            .members
            .iter()
            .filter(|member| member.roles.contains(&role) && is_wanted(member))
            .collect();
        if able.iter().any(|member| !member.is_last_resort) {
            able.retain(|member| !member.is_last_resort);
        }
        able
    }
}

fn missing(role: impl fmt::Display) -> Error {
    Error::unavailable(format!("the cluster has no live {role}"))
        .hint("start one with `crisol node`, or see `crisol status`")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn member(id: u64, roles: &[Role]) -> Member {
        let (group, roles) = (GroupId(id / 4), roles.iter().copied().collect());
        Member { id: NodeId(id), group, roles, cores: 2, is_last_resort: false }
    }

    #[test]
    fn the_fusion_levels_are_on_different_nodes_and_a_group_has_one_splitter() {
        for nodes in 2..=9 {
            let roster = Roster::new((0..nodes).map(|id| member(id, &Role::ALL)).collect());
            for coordinator in 0..nodes {
                let top = roster.top_fusioner(NodeId(coordinator)).unwrap();
                for (group, _) in roster.groups() {
                    let group_nodes = roster.group_nodes(group, top).unwrap();
                    assert_ne!(group_nodes.fusioner, top);
                    assert_eq!(group_nodes.splitter, NodeId(group.0 * 4));
                    assert!(
                        group_nodes.fusioner == group_nodes.splitter || group_nodes.splitter == top
                    );
                    assert!(
                        group_nodes.fusioner.0 / 4 == group.0 || roster.workers(group).len() == 1
                    );
                }
            }
        }
    }

    #[test]
    fn an_allotment_limits_and_regroups_the_workers() {
        let roster = Arc::new(Roster::new(
            (0..9)
                .map(|id| member(id * 10, &Role::ALL))
                .map(|member| Member { group: GroupId(1000 + member.id.0 / 40), ..member })
                .collect(),
        ));
        let cores = |nodes, cores, group_size| {
            let [nodes, cores, group_size] = [nodes, cores, group_size].map(NonZeroU32::new);
            let allotted = roster.limited_to(ResourceLimit {
                nodes,
                cores,
                group_size,
                ..ResourceLimit::default()
            });
            let mut cores = Vec::from_iter(allotted.groups().into_iter().map(|(_, cores)| cores));
            cores.sort_unstable();
            cores
        };
        assert_eq!(cores(1, 1, 0), [1]);
        assert_eq!(cores(6, 0, 0), [4, 8]);
        assert_eq!(cores(0, 1, 9), [9]);
        assert_eq!(cores(7, 5, 2), [2, 4, 4, 4]);
        let one_fusioner = roster
            .limited_to(ResourceLimit { no_group_fusioners: true, ..ResourceLimit::default() });
        assert_eq!(
            one_fusioner.group_nodes(GroupId(1001), NodeId(10)).unwrap().fusioner,
            NodeId(10)
        );
    }

    #[test]
    fn a_draining_node_is_the_last_resort_and_a_missing_role_is_named() {
        let draining = Member { is_last_resort: true, ..member(0, &Role::ALL) };
        let roster = Roster::new(vec![draining.clone(), member(4, &[Role::Worker])]);
        assert_eq!(roster.groups(), [(GroupId(1), 2)]);
        assert_eq!(roster.group_nodes(GroupId(1), NodeId(0)).unwrap().splitter, draining.id);
        let error = Roster::new(vec![member(4, &[Role::Worker])]).check().unwrap_err();
        assert_eq!(error.message, "the cluster has no live splitter, no fusioner");
    }
}
