//! Reads that notice damage without hashing the whole file: one checksum for each 4 KiB.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crisol_messages::{DatasetName, Error, ErrorCode, Result};
use twox_hash::XxHash3_64;

use crate::durable;
use crate::folder::INDEXES;
use crate::manifest::{has_hash_of, hash_in};

pub(crate) const SUMS: &str = "sums";
pub(crate) const CHUNK_BYTES: usize = 4096;
const SUM_BYTES: usize = 4;

/// The checksums of a file's chunks. Each depends on the chunk's place and on a label, so that
/// moved bytes and another file's checksums are noticed too. A damaged checksum only ever raises
/// a false alarm, so they need no checksum of their own.
pub(crate) struct Sums {
    seed: u64,
    table: Vec<u8>,
}

impl Sums {
    pub(crate) fn compute(label: &str, bytes: &[u8]) -> Self {
        let mut sums = Self::from_table(label, Vec::new());
        let chunks = bytes.chunks(CHUNK_BYTES).enumerate();
        sums.table = chunks.flat_map(|(index, chunk)| sums.of(index, chunk)).collect();
        sums
    }

    pub(crate) fn from_table(label: &str, table: Vec<u8>) -> Self {
        Self { seed: XxHash3_64::oneshot(label.as_bytes()), table }
    }

    /// The hash of its label.
    pub(crate) fn seed(&self) -> u64 {
        self.seed
    }

    pub(crate) fn table(&self) -> &[u8] {
        &self.table
    }

    /// How much of a file is data, when its table of checksums follows.
    pub(crate) fn data_bytes(file_bytes: u64) -> u64 {
        let chunks = file_bytes.div_ceil((CHUNK_BYTES + SUM_BYTES) as u64);
        file_bytes.saturating_sub(chunks * SUM_BYTES as u64)
    }

    fn of(&self, index: usize, chunk: &[u8]) -> [u8; SUM_BYTES] {
        ((XxHash3_64::oneshot(chunk) ^ self.seed).wrapping_add(index as u64) as u32).to_le_bytes()
    }

    /// Reads the chunks around `range` into `buffer`, and returns where the range is in it.
    /// `buffer` only grows, so that reusing it costs no clearing.
    pub(crate) fn read(
        &self,
        file: &File,
        file_bytes: u64,
        range: Range<u64>,
        buffer: &mut Vec<u8>,
    ) -> io::Result<Range<usize>> {
        if range.start > range.end || range.end > file_bytes {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        let first_chunk = range.start / CHUNK_BYTES as u64;
        let start = first_chunk * CHUNK_BYTES as u64;
        let length =
            (range.end.next_multiple_of(CHUNK_BYTES as u64).min(file_bytes) - start) as usize;
        if buffer.len() < length {
            buffer.resize(length, 0);
        }
        file.read_exact_at(&mut buffer[..length], start)?;

        let (expected, _) = self.table.as_chunks::<SUM_BYTES>();
        for (index, chunk) in (first_chunk as usize..).zip(buffer[..length].chunks(CHUNK_BYTES)) {
            if expected.get(index) != Some(&self.of(index, chunk)) {
                return Err(io::Error::new(ErrorKind::InvalidData, "a checksum does not match"));
            }
        }
        Ok((range.start - start) as usize..(range.end - start) as usize)
    }
}

/// Relative to the dataset's folder.
pub(crate) fn side_file(segment_file: &str, extension: &str) -> String {
    format!("{INDEXES}/{}.{extension}", hash_in(segment_file).unwrap_or_default())
}

pub(crate) fn sums_path(dataset: &Path, segment_file: &str) -> PathBuf {
    dataset.join(side_file(segment_file, SUMS))
}

pub(crate) fn save_sums(dataset: &Path, segment_file: &str, segment: &[u8]) -> Result<()> {
    let sums = Sums::compute(segment_file, segment);
    durable::write_derived(&sums_path(dataset, segment_file), sums.table())
}

pub(crate) fn damaged_file(
    name: &DatasetName,
    path: &Path,
    cause: &dyn std::fmt::Display,
) -> Error {
    let message = format!("dataset `{name}` is damaged: {}: {cause}", path.display());
    Error::new(ErrorCode::Damaged, message).hint(format!(
        "run `crisol restore BACKUP {name}`, or `crisol verify {name} --drop-damaged` and \
         ingest or crawl what it held again"
    ))
}

/// A whole file, if it still has the hash in its name.
pub(crate) fn read_verified(path: &Path, file: &str) -> io::Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    if !has_hash_of(file, &bytes) {
        return Err(io::Error::new(ErrorKind::InvalidData, "its content does not match its hash"));
    }
    Ok(bytes)
}
