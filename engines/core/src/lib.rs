//! The contract between the actors and the engines, and what engines share.
//!
//! Internal to Crisol: it has no stable API.

pub mod columns;
pub mod commit;
pub mod compaction;
mod contract;
pub mod days;
pub mod export;
mod filter;
pub mod ingest;
pub mod inputs;
pub mod learning;
pub mod letters;
pub mod lists;
pub mod memory;
pub mod patterns;
pub mod points;
mod reader;
mod registry;
pub mod sources;
mod spill;
pub mod standing;
pub mod survey;
mod units;

pub use contract::{Analysis, Claim, Context, Engine, Round, Stop};
pub use filter::{RowFilter, RowFilters};
pub use reader::{Guess, Reader};
pub use registry::Registry;
pub use spill::SpillFile;
pub use units::{segment_units, unit_over};
