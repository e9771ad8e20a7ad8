//! The command line: a client of the service like any other.

// A build that leaves commands out also leaves some of what they use unused.
#![cfg_attr(not(feature = "cluster"), allow(dead_code, unused_imports))]

mod access;
mod command;
mod commands;
mod exit;
mod global;
mod left_out;
mod manuals;
pub mod output;
mod place;
mod program;
mod progress;
mod scratch;
mod session;
mod source;

pub use command::Command;
#[cfg(feature = "cluster")]
pub use commands::up::{LocalCluster, LocalSettings, NODES_MAX};
pub use exit::Exit;
pub use global::{Global, machine_cores};
pub use program::Program;
pub use progress::ProgressBar;
pub use scratch::temporary_folder;
pub use session::Session;
