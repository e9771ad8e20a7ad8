//! Datasets on disk: immutable Parquet segments, one manifest that lists them, and derived side
//! files. `ARCHITECTURE.md` describes the format.
//!
//! Internal to Crisol: it has no stable API.

mod access;
mod bounds;
#[cfg(feature = "tables")]
mod cast;
mod catalog;
mod checked;
pub mod columns;
mod commit_time;
mod commits;
mod dataset;
mod decode;
mod durable;
mod encode;
mod folder;
pub mod lists;
mod lz4;
mod manifest;
mod mirror;
mod open_segments;
mod pages;
#[cfg(feature = "tables")]
pub mod points;
mod seekable;
mod segment;
mod side;
mod side_file;
mod spill;

pub use access::{Intent, Published};
#[cfg(feature = "tables")]
pub use cast::cast;
pub use catalog::Store;
pub use commit_time::{ADDED_AT, CommitTime, in_microseconds};
pub use commits::{COMMIT, UNCOMMITTED};
pub use crisol_messages::DatasetKind;
pub use dataset::Dataset;
pub use decode::{decode_parquet, parquet_columns};
pub use durable::fault_point;
pub use encode::{ColumnLayout, encode_parquet, encode_table};
pub use manifest::{
    ColumnFacts, Contents, FileInfo, KeyRange, Keys, Manifest, PointKeys, SegmentInfo, TableFacts,
};
pub use mirror::{
    ClusterId, Confirmed, Identity, Lease, Mirror, Peers, Receipt, Swapped, Sweep, Traffic, Upload,
    Vault, Written, time_spent_fetching, vault_is_full,
};
pub use seekable::{Run, RunReader};
pub use segment::Segment;
pub use side::SideIndex;
pub use side_file::SideFile;
pub use spill::SpillFile;

#[cfg(test)]
mod tests;
