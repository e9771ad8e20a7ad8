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
mod object_folder;
mod objects;
mod open_segments;
mod page_reader;
mod pages;
mod parallel;
#[cfg(feature = "tables")]
pub mod points;
mod publish;
mod remote;
mod seekable;
mod segment;
pub mod shared_lines;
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
    has_hash_of,
};
pub use mirror::{
    BucketVault, ClusterId, Confirmed, Identity, Lease, Mirror, Peers, Receipt, Swapped, Sweep,
    Upload, Vault, Written, vault_is_full,
};
pub use object_folder::ObjectFolder;
pub use objects::{Bucket, Listed, Objects, Part, Piece, Tag, change_object};
pub use page_reader::PageReader;
pub use parallel::in_parallel;
pub use remote::{Traffic, on_first_wait, time_spent_fetching};
pub use seekable::{Run, RunReader};
pub use segment::Segment;
pub use shared_lines::SOURCE;
pub use side::SideIndex;
pub use side_file::SideFile;
pub use spill::SpillFile;

#[cfg(test)]
mod tests;
