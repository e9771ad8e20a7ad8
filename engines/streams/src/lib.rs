//! Continuous queries on streams of RDF. `docs/streams.md` describes what users see of them.
//!
//! `input` reads events, `route` gives their triples to the engines that `query` says need them,
//! and `windower` holds them, but for those whose date `jump` finds wrong. Closed windows run as a
//! job of `engine`, and `report` emits them.
//! `replay` drives all that from files, and `running` from a cluster's messages.
//!
//! Internal to Crisol: it has no stable API.

mod background;
mod engine;
mod evaluate;
mod held;
mod input;
mod jump;
mod outbox;
mod query;
mod replay;
mod report;
mod route;
mod running;
mod term;
mod window;
mod windower;

pub use background::read_background;
pub use engine::WindowsEngine;
pub use outbox::post_file;
pub use replay::Replay;
pub use running::RdfQueries;

#[cfg(test)]
mod tests;
