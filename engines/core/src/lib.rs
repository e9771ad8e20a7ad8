//! The contract between the actors and the engines.

pub mod continuous;
mod engine;
mod filter;
pub mod learning;
pub mod memory;
mod round;
mod units;

pub use engine::{Claim, Context, Engine, Registry};
pub use filter::{RowFilter, RowFilters};
pub use round::{Analysis, Round, Stop, Unscattered};
pub use units::{segment_units, unit_over};
