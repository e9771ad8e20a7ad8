//! Tables: reading them as people save them, storing them, and laying out their rows.
//!
//! Internal to Crisol: it has no stable API.

mod cells;
mod export;
mod files;
mod ingest;
mod model;
mod request;
mod schema;
mod segments;
mod stretches;
mod tiles;

pub use export::{EXPORT_ENGINE, RESTORE_ENGINE};
pub use ingest::IngestEngine;
