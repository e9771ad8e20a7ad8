//! Readers of files.

use arrow_array::RecordBatch;
use crisol_fusion::{Blobs, Tally};
use crisol_messages::{Column, Result};
use crisol_store::{DatasetKind, Segment};

use crate::{Cuts, FileBatch, InputFile};

/// Tables have no [`Reader`], since they are never read in place.
pub const TABLE_EXTENSIONS: &[&str] = &[
    "csv", "tsv", "tab", "psv", "txt", "xlsx", "xlsm", "xlsb", "xls", "ods", "jsonl", "ndjson",
    "json", "geojson", "parquet",
];

/// Given characters that have every run of letters and digits of a document's `text`, says whether
/// that text may match.
pub type Prefilter = dyn Fn(&str) -> bool + Send + Sync;

/// Turns files into the rows of one kind of dataset. It lets an engine work on files in place
/// without knowing their format.
pub trait Reader: Send + Sync {
    fn kind(&self) -> DatasetKind;

    /// Raised whenever the same file would give other rows.
    fn version(&self) -> u32;

    fn columns(&self) -> Vec<Column>;

    /// The columns that say where a match was found, beside its id, date and title.
    fn whereabouts(&self) -> &'static [&'static str];

    /// Whether a column's text has gone through `letters::normalize`, with every run of
    /// spaces made one plain space.
    fn normalizes(&self, _column: &str) -> bool {
        false
    }

    /// Lowercase, without the dot.
    fn extensions(&self) -> &'static [&'static str];

    /// Whether a file with one of its extensions, which starts so, is surely of its kind.
    fn recognises(&self, file: &InputFile, start: &str) -> bool;

    /// Where a file can be cut into parts of about so many rows, each of which reads by itself.
    fn cuts(&self, _file: &InputFile, _rows: u32) -> Option<Cuts> {
        None
    }

    /// Gives batches in order of date and id. A file that it cannot read goes into the tally.
    fn read(
        &self,
        files: &FileBatch,
        blobs: &dyn Blobs,
        tally: &mut Tally,
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()>;

    /// As [`Self::read`], but it may pass over documents that have a text, would not be refused, and
    /// cannot match. Gives how many it passed over.
    fn read_possible(
        &self,
        (files, _may_match): (&FileBatch, &Prefilter),
        blobs: &dyn Blobs,
        tally: &mut Tally,
        visit: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<u64> {
        self.read(files, blobs, tally, visit).map(|()| 0)
    }

    /// The rows of a segment that an earlier version wrote, as this version reads them.
    fn derive_again(&self, segment: &Segment) -> Result<RecordBatch>;
}

/// The columns that users can name.
pub fn stored_columns(reader: &dyn Reader) -> Vec<Column> {
    reader.columns().into_iter().filter(|column| !column.is_hidden()).collect()
}
