//! The four actors, and the bus that they talk over. They know engines only by their contract.
//!
//! Each actor is a state machine, event in and actions out, in a thin actix shell. The tests drive
//! the same machines with no shell and no bus.
//!
//! Internal to Crisol: it has no stable API.

mod bus;
mod client;
mod coordinator;
mod embedded;
mod fusioner;
mod host;
mod machine;
mod placement;
mod shell;
mod splitter;
mod worker;

pub use client::Reply;
pub use embedded::{Embedded, Topology};

#[cfg(test)]
mod simulation;
