//! A node, and all that knows NATS: the bus and the store of a cluster, membership, the NATS door
//! of the service, metrics, and the client. `docs/cluster.md` describes what users see of them.
//!
//! Internal to Crisol: it has no stable API.

mod access;
mod alerts;
mod broadcast;
mod bus;
mod client;
mod disk;
mod door;
mod environment;
mod housekeeping;
mod link;
mod local_login;
mod members;
mod monitor;
mod node;
mod node_info;
mod objects;
mod overview;
mod parts;
mod peers;
mod queries;
mod rollouts;
mod room;
mod scratch;
mod seats;
mod stale_answers;
mod streams;
mod vault;

pub use access::Access;
pub use bus::NatsBus;
pub use client::{Client, Heard, Producer};
pub use link::Link;
pub use local_login::LocalLogin;
pub use node::{NodeSettings, run_node};
pub use room::DiskRoom;
pub use streams::Streams;
