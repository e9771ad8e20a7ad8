//! Which nodes an upgrade has left behind, and when they stop taking work.

use std::collections::BTreeSet;

use crisol_actors::Role;

use crate::node_info::{NodeInfo, State};

pub(crate) struct Rollouts {
    latest: Option<u32>,
    /// Until then an upgrade is under way, and the old nodes are needed.
    has_taken_over: bool,
}

impl Rollouts {
    pub(crate) fn of(infos: &[NodeInfo]) -> Self {
        let latest = infos.iter().filter_map(|info| info.rollout).max();
        let is_ready = |info: &NodeInfo| info.state == State::Ready && info.disk_fault.is_none();
        let ready = infos.iter().filter(|info| is_ready(info) && info.rollout.is_some());
        let (new, old): (Vec<_>, Vec<_>) = ready.partition(|info| info.rollout == latest);
        let roles = BTreeSet::from_iter(new.iter().flat_map(|info| &info.roles));
        Self { latest, has_taken_over: new.len() >= old.len() && roles.len() == Role::ALL.len() }
    }

    pub(crate) fn is_outdated(&self, info: &NodeInfo) -> bool {
        info.rollout.is_some() && info.rollout < self.latest
    }

    /// It takes no requests, and no work that another node can take.
    pub(crate) fn stands_aside(&self, info: &NodeInfo) -> bool {
        info.state != State::Ready || (self.has_taken_over && self.is_outdated(info))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn info(rollout: Option<u32>) -> NodeInfo {
        NodeInfo { rollout, roles: Role::ALL.into(), ..NodeInfo::default() }
    }

    fn aside(infos: &[NodeInfo]) -> Vec<bool> {
        infos.iter().map(|info| Rollouts::of(infos).stands_aside(info)).collect()
    }

    #[test]
    fn old_nodes_work_until_the_new_are_as_many() {
        assert_eq!(aside(&[Some(1), Some(1), Some(2)].map(info)), [false; 3]);
        assert_eq!(aside(&[Some(1), Some(2), None].map(info)), [true, false, false]);
    }

    #[test]
    fn old_nodes_work_while_the_new_cannot_do_a_whole_job() {
        let worker = NodeInfo { roles: [Role::Worker].into(), ..info(Some(2)) };
        assert_eq!(aside(&[info(Some(1)), worker]), [false, false]);
        let leaving = NodeInfo { state: State::Draining, ..info(Some(2)) };
        assert_eq!(aside(&[info(Some(1)), leaving]), [false, true]);
    }

    #[test]
    fn a_heartbeat_of_an_earlier_version_has_no_rollout() {
        let json = r#"{"id":1,"name":"a","group":"g0","roles":[],"cores":1,"version":"0.1.0",
            "protocol":1,"state":"ready"}"#;
        assert_eq!(serde_json::from_str::<NodeInfo>(json).unwrap().rollout, None);
    }
}
