//! Reading the file of a side index.

use std::any::Any;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crisol_messages::{Error, ErrorCode, Result};

use crate::checked::{CHUNK_BYTES, Sums};
use crate::objects::{Part, Piece};
use crate::pages::PageCache;
use crate::remote::{PartialCopy, announce_wait};

/// The bytes that [`crate::SideIndex::build`] gave, checked as they are read.
pub struct SideFile {
    backing: Backing,
    parsed: OnceLock<Arc<dyn Any + Send + Sync>>,
}

/// The side files that a segment has open, by name.
#[derive(Default)]
pub(crate) struct OpenSides(Mutex<HashMap<&'static str, Arc<SideFile>>>);

impl OpenSides {
    pub(crate) fn files(&self) -> MutexGuard<'_, HashMap<&'static str, Arc<SideFile>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

enum Backing {
    Stored { file: StoredFile, bytes: u64, sums: Sums, cache: Option<Arc<PageCache>> },
    Built(Vec<u8>),
}

enum StoredFile {
    Whole(File),
    Partial(PartialCopy),
}

/// The checksums that end a side file, and the size of what they cover.
fn read_sums(file: &File, label: &str) -> io::Result<(Sums, u64)> {
    let file_bytes = file.metadata()?.len();
    let bytes = Sums::data_bytes(file_bytes);
    let mut table = vec![0; (file_bytes - bytes) as usize];
    file.read_exact_at(&mut table, bytes)?;
    Ok((Sums::from_table(label, table), bytes))
}

impl SideFile {
    /// On disk, the bytes are followed by their checksums.
    pub(crate) fn open(
        path: &Path,
        label: &str,
        cache: Option<Arc<PageCache>>,
    ) -> io::Result<Self> {
        let file = File::open(path)?;
        let (sums, bytes) = read_sums(&file, label)?;
        Ok(Self::new(Backing::Stored { file: StoredFile::Whole(file), bytes, sums, cache }))
    }

    /// `None` if the bucket has no such file.
    pub(crate) fn open_partial(
        copy: PartialCopy,
        head_bytes: u64,
        label: &str,
        cache: Option<Arc<PageCache>>,
    ) -> Result<Option<Self>> {
        let mut found = read_sums(&copy.file, label).ok();
        let is_sound = |(sums, bytes): &(Sums, u64)| {
            sums.read(&copy.file, *bytes, 0..1, &mut Vec::new()).is_ok()
        };
        if !found.as_ref().is_some_and(is_sound) {
            announce_wait();
            if !fetch_ends(&copy, head_bytes)? {
                return Ok(None);
            }
            found = read_sums(&copy.file, label).ok();
        }
        let file = StoredFile::Partial(copy);
        Ok(found.map(|(sums, bytes)| Self::new(Backing::Stored { file, bytes, sums, cache })))
    }

    /// Whether reading it may mean waiting for a bucket.
    pub fn is_partial(&self) -> bool {
        matches!(self.backing, Backing::Stored { file: StoredFile::Partial(_), .. })
    }

    /// Fetches at once what reading the ranges would fetch one after another.
    pub fn fetch_ahead(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<()> {
        let Backing::Stored { file: StoredFile::Partial(copy), bytes, sums, .. } = &self.backing
        else {
            return Ok(());
        };
        let parts = copy.parts_lacking(
            Some(sums),
            *bytes,
            ranges.into_iter().filter(|it| it.end <= *bytes),
        );
        if !parts.is_empty() {
            announce_wait();
        }
        copy.fetch(parts).map(|_| ())
    }

    pub(crate) fn built(bytes: Vec<u8>) -> Self {
        Self::new(Backing::Built(bytes))
    }

    /// Checks every byte.
    pub(crate) fn verify(&self) -> Result<()> {
        let Backing::Stored { bytes, .. } = self.backing else { return Ok(()) };
        self.read_uncached(0..bytes.max(1), &mut Vec::new()).map(|_| ())
    }

    fn new(backing: Backing) -> Self {
        Self { backing, parsed: OnceLock::new() }
    }

    /// What `parse` makes of the file, which is kept for as long as the segment stays open.
    pub fn parsed<T: Any + Send + Sync>(
        &self,
        parse: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        if let Some(known) = self.parsed.get().and_then(|known| known.clone().downcast().ok()) {
            return Ok(known);
        }
        let parsed = Arc::new(parse()?);
        let _ = self.parsed.set(parsed.clone());
        Ok(parsed)
    }

    /// Reads a range, using `buffer` as its home if it needs one.
    pub fn read<'a>(&'a self, range: Range<u64>, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        const CHUNK: u64 = CHUNK_BYTES as u64;
        let Backing::Stored { cache: Some(cache), bytes, sums, .. } = &self.backing else {
            return self.read_uncached(range, buffer);
        };
        if range.is_empty() || range.end > *bytes || range.end - range.start > CHUNK {
            return self.read_uncached(range, buffer);
        }
        buffer.clear();
        for index in range.start / CHUNK..range.end.div_ceil(CHUNK) {
            let (start, end) = (index * CHUNK, ((index + 1) * CHUNK).min(*bytes));
            let read = || Ok(self.read_uncached(start..end, &mut Vec::new())?.to_vec());
            let chunk = cache.piece((sums.seed(), index), read)?;
            let wanted =
                (range.start.max(start) - start) as usize..(range.end.min(end) - start) as usize;
            buffer.extend(chunk.get(wanted).ok_or_else(damaged)?);
        }
        Ok(buffer)
    }

    fn read_uncached<'a>(&'a self, range: Range<u64>, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let found = match &self.backing {
            Backing::Stored { file: StoredFile::Whole(file), bytes, sums, .. } => {
                sums.read(file, *bytes, range, buffer).ok().map(|place| &buffer[place])
            }
            Backing::Stored { file: StoredFile::Partial(copy), bytes, sums, .. } => {
                copy.read(sums, *bytes, range, buffer)?.map(|place| &buffer[place])
            }
            Backing::Built(bytes) => bytes.get(range.start as usize..range.end as usize),
        };
        found.ok_or_else(damaged)
    }
}

/// Fetches a side file's start and its checksums. False if the bucket has no such file.
fn fetch_ends(copy: &PartialCopy, head_bytes: u64) -> Result<bool> {
    /// The checksums of 8 MiB.
    const TAIL_BYTES: u64 = 8 << 10;
    let head = Part::Range(0..head_bytes.max(1).next_multiple_of(CHUNK_BYTES as u64));
    let parts = [Part::Tail(TAIL_BYTES), head].map(|part| (copy.key(), part));
    let pieces = copy.remote.get_parts(parts.into())?;
    let Some(Some(Piece { start, object_bytes, .. })) = pieces.first() else { return Ok(false) };
    let rest = Sums::data_bytes(*object_bytes)..*start;
    let rest = Vec::from_iter((!rest.is_empty()).then(|| (copy.key(), Part::Range(rest))));
    Ok(copy.fetch(rest)? && copy.keep(pieces)?)
}

fn damaged() -> Error {
    Error::new(ErrorCode::DamagedIndex, "a side index is damaged")
}
