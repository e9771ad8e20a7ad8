//! The four actors, and the bus that they talk over. They know engines only by their contract.
//!
//! Each actor is a state machine, event in and actions out, in a thin actix shell. The tests drive
//! the same machines with no shell and no bus.
//!
//! Nothing is ever sent again. Whoever holds a piece of work says so on every tick to whoever gave
//! it out, and work that nobody speaks for is given out anew. That one rule covers a lost message, a
//! dead node and a frozen one.
//!
//! Internal to Crisol: it has no stable API.

mod answers;
mod bus;
mod busy;
mod client;
mod coordinator;
mod disk;
mod fusioner;
mod host;
mod machine;
mod meters;
mod placement;
mod roster;
mod shell;
mod splitter;
mod start;
mod threads;
mod worker;

pub use answers::AnswerCache;
pub use bus::{Bus, InProcessBus};
pub use busy::BusyJob;
pub use client::{JobReply, ask, deadline, too_late};
pub use disk::DiskFaults;
pub use host::Host;
pub use machine::{SILENT_TICKS, TICK};
pub use placement::place;
pub use roster::{Member, Role, Roster};
pub use start::start_actors;

// It drives the machines, which are private.
#[cfg(test)]
#[path = "../tests/simulation/mod.rs"]
mod simulation;
