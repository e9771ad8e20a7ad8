//! Starting a node's actors.

use std::sync::Arc;

use crisol_messages::work::Address;

use crate::coordinator::Coordinator;
use crate::fusioner::Fusioner;
use crate::shell::Shell;
use crate::splitter::Splitter;
use crate::worker::Worker;
use crate::{Host, Member, Role};

/// Starts an actor for each of a member's roles, in the current actix system.
pub fn start_actors(host: &Arc<Host>, member: &Member) {
    let Member { id, cores, .. } = *member;
    for role in &member.roles {
        match role {
            Role::Coordinator => Shell::spawn(Coordinator::new(id), host, Address::Coordinator(id)),
            Role::Splitter => {
                Shell::spawn(Splitter::new(host.registry.queue), host, Address::Splitter(id))
            }
            Role::Worker => Shell::spawn(
                Worker::new(id, cores, host.store.is_in_bucket()),
                host,
                Address::Worker(id),
            ),
            Role::Fusioner => Shell::spawn(Fusioner::new(id), host, Address::Fusioner(id)),
        }
    }
}
