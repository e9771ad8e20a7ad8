//! Mergeable partial results, the record of which have arrived, and the arithmetic of
//! efficiency. No I/O of its own.
//!
//! Internal to Crisol: it has no stable API.

mod blobs;
mod counts;
mod merge;
mod parcel;
mod received;
mod rows;
mod tally;
mod usage;

pub use blobs::Blobs;
pub use counts::{CountOrder, Counts};
pub use merge::RowReader;
pub use parcel::Parcel;
pub use received::ReceivedParts;
pub use rows::SortedRows;
pub use tally::Tally;
pub use usage::{scaling_inefficiency, total_usage, usage_by_group};

#[cfg(test)]
mod tests;
