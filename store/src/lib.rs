//! Datasets on disk: immutable Parquet segments, one manifest that lists them, and derived side
//! files. `docs/storage.md` describes the format.
//!
//! Internal to Crisol: it has no stable API.

mod catalog;
mod checked;
mod dataset;
mod durable;
mod manifest;
mod pages;
mod parquet_io;
mod segment;
mod side;

pub use catalog::{Intent, Store};
pub use dataset::{Dataset, Published};
pub use manifest::{DatasetKind, FileInfo, KeyRange, Keys, Manifest, SegmentInfo};
pub use pages::PlainPage;
pub use parquet_io::{ColumnLayout, ParquetWriter};
pub use segment::Segment;
pub use side::{SideFile, SideIndex};

#[cfg(test)]
mod tests;
