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
use crate::pages::PageCache;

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
    Stored { file: File, bytes: u64, sums: Sums, cache: Option<Arc<PageCache>> },
    Built(Vec<u8>),
}

impl SideFile {
    /// On disk, the bytes are followed by their checksums.
    pub(crate) fn open(
        path: &Path,
        label: &str,
        cache: Option<Arc<PageCache>>,
    ) -> io::Result<Self> {
        let file = File::open(path)?;
        let file_bytes = file.metadata()?.len();
        let bytes = Sums::data_bytes(file_bytes);
        let mut table = vec![0; (file_bytes - bytes) as usize];
        file.read_exact_at(&mut table, bytes)?;
        Ok(Self::new(Backing::Stored { file, bytes, sums: Sums::from_table(label, table), cache }))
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
            Backing::Stored { file, bytes, sums, .. } => {
                sums.read(file, *bytes, range, buffer).ok().map(|place| &buffer[place])
            }
            Backing::Built(bytes) => bytes.get(range.start as usize..range.end as usize),
        };
        found.ok_or_else(damaged)
    }
}

fn damaged() -> Error {
    Error::new(ErrorCode::DamagedIndex, "a side index is damaged")
}
