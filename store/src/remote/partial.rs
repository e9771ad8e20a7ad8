//! A copy of some ranges of a file in a bucket.
//!
//! The copy is a sparse file. What has not been fetched reads as zeros, and so fails its checksum, just
//! as damage does. So there is no record of what it holds that a crash or another process could spoil.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crisol_messages::{DatasetName, Error, Result};

use super::{FETCH_TRIES, Remote, key_of};
use crate::checked::{CHUNK_BYTES, Sums};
use crate::folder::PARTIAL;
use crate::objects::{Part, Piece};

const CHUNK: u64 = CHUNK_BYTES as u64;
/// Fetching a shorter gap between two ranges costs less than a second request.
const GAP_BYTES_MAX: u64 = 16 << 10;
/// A longer range comes sooner over several connections.
const PART_BYTES_MAX: u64 = 4 << 20;
/// How many chunks of a range tell whether it is worth fetching ahead.
const PROBES: u64 = 8;

pub(crate) struct PartialCopy {
    pub(crate) remote: Arc<Remote>,
    name: DatasetName,
    /// Relative to its dataset's folder.
    original: String,
    pub(crate) file: File,
}

pub(crate) fn partial_path(folder: &Path, original: &str) -> PathBuf {
    folder.join(PARTIAL).join(Path::new(original).file_name().unwrap_or_default())
}

impl PartialCopy {
    /// An empty one if there is none.
    pub(crate) fn open(remote: &Arc<Remote>, name: &DatasetName, original: &str) -> Result<Self> {
        let path = partial_path(&remote.root.join(name.as_str()), original);
        let open =
            || File::options().read(true).write(true).create(true).truncate(false).open(&path);
        let file = open()
            .or_else(|_| path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| open()))
            .map_err(|cause| Error::io("write", &path, &cause))?;
        Ok(Self { remote: remote.clone(), name: name.clone(), original: original.to_owned(), file })
    }

    pub(crate) fn key(&self) -> String {
        key_of(&self.name, &self.original)
    }

    /// As [`Sums::read`], after fetching the range if need be. `None` if the bucket's bytes do not
    /// have those checksums.
    pub(crate) fn read(
        &self,
        sums: &Sums,
        file_bytes: u64,
        range: Range<u64>,
        buffer: &mut Vec<u8>,
    ) -> Result<Option<Range<usize>>> {
        for tries in 0..=FETCH_TRIES {
            if let Ok(place) = sums.read(&self.file, file_bytes, range.clone(), buffer) {
                return Ok(Some(place));
            }
            let parts = || self.parts(joined([range.clone()], file_bytes));
            if tries == FETCH_TRIES || range.end > file_bytes || !self.fetch(parts())? {
                break;
            }
        }
        Ok(None)
    }

    /// The requests for the ranges that the copy seems to lack, which with no `sums` are all. They only
    /// save time, since a read fetches whatever is still missing.
    pub(crate) fn parts_lacking(
        &self,
        sums: Option<&Sums>,
        file_bytes: u64,
        ranges: impl IntoIterator<Item = Range<u64>>,
    ) -> Vec<(String, Part)> {
        let mut buffer = Vec::new();
        let lacks = |range: &Range<u64>| {
            let step = ((range.end - range.start) / PROBES).max(CHUNK);
            let mut probes = range.clone().step_by(step as usize).chain([range.end - 1]);
            sums.is_none_or(|sums| {
                probes.any(|at| sums.read(&self.file, file_bytes, at..at + 1, &mut buffer).is_err())
            })
        };
        let ranges = ranges.into_iter().filter(|range| !range.is_empty());
        self.parts(joined(ranges.filter(lacks), file_bytes))
    }

    fn parts(&self, ranges: Vec<Range<u64>>) -> Vec<(String, Part)> {
        let cut = |range: Range<u64>| {
            let end = range.end;
            range.step_by(PART_BYTES_MAX as usize).map(move |at| at..end.min(at + PART_BYTES_MAX))
        };
        ranges.into_iter().flat_map(cut).map(|range| (self.key(), Part::Range(range))).collect()
    }

    /// False if the bucket has no such file.
    pub(crate) fn fetch(&self, parts: Vec<(String, Part)>) -> Result<bool> {
        if parts.is_empty() {
            return Ok(true);
        }
        self.keep(self.remote.get_parts(parts)?)
    }

    /// False if a piece is missing.
    pub(crate) fn keep(&self, pieces: Vec<Option<Piece>>) -> Result<bool> {
        for piece in pieces {
            let Some(piece) = piece else { return Ok(false) };
            self.write(piece.start, &piece.bytes)?;
        }
        Ok(true)
    }

    pub(crate) fn write(&self, start: u64, bytes: &[u8]) -> Result<()> {
        let failed = |cause| {
            let path = partial_path(&self.remote.root.join(self.name.as_str()), &self.original);
            Error::io("write", &path, &cause)
        };
        self.file.write_all_at(bytes, start).map_err(failed)?;
        self.remote.bound.add(bytes.len() as u64);
        Ok(())
    }
}

/// Whole chunks that cover the ranges, in order.
fn joined(ranges: impl IntoIterator<Item = Range<u64>>, file_bytes: u64) -> Vec<Range<u64>> {
    let widen = |range: Range<u64>| {
        range.start / CHUNK * CHUNK..range.end.next_multiple_of(CHUNK).min(file_bytes)
    };
    let mut ranges = Vec::from_iter(ranges.into_iter().map(widen));
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let is_near = next.start <= last.end + GAP_BYTES_MAX;
        if is_near {
            last.end = last.end.max(next.end);
        }
        is_near
    });
    ranges
}
