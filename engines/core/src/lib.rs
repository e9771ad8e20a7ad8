//! The contract between the actors and the engines, and what engines share.
//!
//! Internal to Crisol: it has no stable API.

pub mod columns;
pub mod compaction;
mod contract;
pub mod days;
pub mod export;
pub mod inputs;
pub mod learning;
pub mod letters;
pub mod lists;
pub mod memory;
pub mod points;
mod registry;
pub mod sources;
mod spill;
pub mod standing;
pub mod survey;

pub use contract::{Analysis, Claim, Context, Engine, Round, Stop, segment_units};
pub use registry::{Reader, Registry, RowFilter, RowFilters};
pub use spill::SpillFile;
