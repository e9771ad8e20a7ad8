//! All that knows NATS: the bus and the store of a cluster, its nodes, its public service, and the
//! client. `docs/cluster.md` describes what users see of them.
//!
//! Internal to Crisol: it has no stable API.

mod access;
mod bus;
mod client;
mod disk;
mod keeper;
mod link;
mod local_login;
mod members;
mod monitor;
mod node;
mod peers;
mod rollouts;
mod room;
mod scratch;
mod seats;
mod service;
mod stale_answers;
mod standing;
mod streams;
mod vault;

pub use access::{Access, Secret};
pub use bus::NatsBus;
pub use client::{Client, Heard, Producer, RemoteReply};
pub use link::Link;
pub use local_login::LocalLogin;
pub use node::{NodeSettings, run_node, stop_signal};
pub use room::DiskRoom;
pub use streams::Streams;
