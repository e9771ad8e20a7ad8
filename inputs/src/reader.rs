//! Readers of files, and which of them some files are for.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use crisol_fusion::{Blobs, Tally};
use crisol_messages::{Column, Reading, Result};
use crisol_store::{DatasetKind, Segment};

use crate::{Cuts, FileBatch, InputFile, files_below};

/// Tables have no [`Reader`], since they are never read in place.
pub const TABLE_EXTENSIONS: &[&str] = &[
    "csv", "tsv", "tab", "psv", "txt", "xlsx", "xlsm", "xlsb", "xls", "ods", "jsonl", "ndjson",
    "json", "geojson", "parquet",
];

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

    /// The rows of a segment that an earlier version wrote, as this version reads them.
    fn derive_again(&self, segment: &Segment) -> Result<RecordBatch>;
}

/// The columns that users can name.
pub fn stored_columns(reader: &dyn Reader) -> Vec<Column> {
    reader.columns().into_iter().filter(|column| !column.is_hidden()).collect()
}

/// What some files hold.
#[derive(Clone, Copy, Default)]
pub struct Guess {
    pub kind: DatasetKind,
    /// A reader recognised one of them. Otherwise only an extension speaks for the kind.
    pub is_sure: bool,
}

impl Guess {
    /// The kind of the first file below the paths that a reader recognises. Failing that, it is the
    /// kind of the first reader that takes the extension of any of them.
    pub fn of(readers: &[Box<dyn Reader>], paths: &[PathBuf], reading: &Reading) -> Option<Self> {
        const FILES_TRIED_MAX: usize = 1000;
        let mut first_taker = usize::MAX;
        for file in files_below(paths).take(FILES_TRIED_MAX) {
            let (extension, mut start) = (file.extension(), None);
            let takes = |(_, reader): &(usize, &dyn Reader)| {
                reader.extensions().contains(&extension.as_str())
            };
            for (place, reader) in readers.iter().map(AsRef::as_ref).enumerate().filter(takes) {
                if reader.recognises(&file, start.get_or_insert_with(|| file.start(reading))) {
                    return Some(Self { kind: reader.kind(), is_sure: true });
                }
                first_taker = first_taker.min(place);
            }
        }
        readers.get(first_taker).map(|reader| Self { kind: reader.kind(), is_sure: false })
    }
}
