//! Mergeable partial results, and the ledger that counts each of them once. No I/O of its own.
//!
//! Internal to Crisol: it has no stable API.

mod blobs;
mod counts;
mod ledger;
mod merge;
mod rows;
mod tally;

pub use blobs::{Blobs, MemoryBlobs};
pub use counts::{CountOrder, Counts};
pub use ledger::Ledger;
pub use merge::RowReader;
pub use rows::SortedRows;
pub use tally::Tally;

#[cfg(test)]
mod tests;
