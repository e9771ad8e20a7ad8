//! Mergeable partial results, the ledger that counts each of them once, and the arithmetic of
//! efficiency. No I/O of its own.
//!
//! Internal to Crisol: it has no stable API.

mod blobs;
mod counts;
mod ledger;
mod merge;
mod parcel;
mod rows;
mod tally;
mod usage;

pub use blobs::Blobs;
pub use counts::{CountOrder, Counts};
pub use ledger::Ledger;
pub use merge::RowReader;
pub use parcel::Parcel;
pub use rows::SortedRows;
pub use tally::Tally;
pub use usage::{scaling_inefficiency, total_usage, usage_by_group};

#[cfg(test)]
mod tests;
