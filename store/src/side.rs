//! Side indexes: derived from one segment, and rebuilt when missing, outdated or damaged.

use std::any::Any;
use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use crisol_messages::{Error, ErrorCode, Result};

use crate::checked::{CHUNK_BYTES, Sums, side_file};
use crate::pages::PageCache;
use crate::{DatasetKind, Segment, SegmentInfo, durable};

pub trait SideIndex: Send + Sync {
    /// The extension of its files.
    fn name(&self) -> &'static str;
    /// Raising it makes every stored file outdated.
    fn version(&self) -> u32;
    fn serves(&self, kind: DatasetKind) -> bool;
    /// Whether a segment of such a dataset has it.
    fn covers(&self, _segment: &SegmentInfo) -> bool {
        true
    }
    fn build(&self, segment: &Segment) -> Result<Vec<u8>>;
}

/// The bytes that [`SideIndex::build`] gave, checked as they are read.
pub struct SideFile {
    backing: Backing,
    parsed: OnceLock<Arc<dyn Any + Send + Sync>>,
}

/// The side files that a segment has open, by name.
#[derive(Default)]
pub(crate) struct OpenSides(Mutex<HashMap<&'static str, Arc<SideFile>>>);

impl OpenSides {
    fn files(&self) -> MutexGuard<'_, HashMap<&'static str, Arc<SideFile>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

enum Backing {
    Stored { file: File, bytes: u64, sums: Sums, cache: Option<Arc<PageCache>> },
    Built(Vec<u8>),
}

impl SideFile {
    /// On disk, the bytes are followed by their checksums.
    fn open(path: &Path, label: &str, cache: Option<Arc<PageCache>>) -> io::Result<Self> {
        let file = File::open(path)?;
        let file_bytes = file.metadata()?.len();
        let bytes = Sums::data_bytes(file_bytes);
        let mut table = vec![0; (file_bytes - bytes) as usize];
        file.read_exact_at(&mut table, bytes)?;
        Ok(Self::new(Backing::Stored { file, bytes, sums: Sums::from_table(label, table), cache }))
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

impl Segment {
    /// Builds and stores a side index of a new segment.
    pub(crate) fn build_side(&self, index: &dyn SideIndex) -> Result<()> {
        durable::write_derived(&self.side_path(index), &self.sealed(index, index.build(self)?))
    }

    /// Runs `read` on a side index. If that meets damage, rebuilds the index and runs it again.
    pub fn with_side<T>(
        &self,
        index: &dyn SideIndex,
        read: impl Fn(&SideFile) -> Result<T>,
    ) -> Result<T> {
        let path = self.side_path(index);
        if let Ok(stored) = self.open_side(index, &path) {
            match read(&stored) {
                Err(error) if error.code == ErrorCode::DamagedIndex => {
                    self.sides().files().remove(index.name());
                }
                result => return result,
            }
        }
        let sealed = self.sealed(index, index.build(self)?);
        self.save_rebuilt(&path, &sealed);
        read(&SideFile::new(Backing::Built(sealed)))
    }

    fn open_side(&self, index: &dyn SideIndex, path: &Path) -> io::Result<Arc<SideFile>> {
        let mut files = self.sides().files();
        if let Some(open) = files.get(index.name()) {
            return Ok(open.clone());
        }
        let file = Arc::new(SideFile::open(path, &self.side_label(index), self.pages().cloned())?);
        files.insert(index.name(), file.clone());
        Ok(file)
    }

    /// Checks every byte of a side index, and rebuilds it if need be.
    pub fn verify_side(&self, index: &dyn SideIndex) -> Result<()> {
        self.with_side(index, |side| match side.backing {
            Backing::Stored { bytes, .. } => {
                side.read_uncached(0..bytes.max(1), &mut Vec::new()).map(|_| ())
            }
            Backing::Built(_) => Ok(()),
        })
    }

    fn sealed(&self, index: &dyn SideIndex, mut bytes: Vec<u8>) -> Vec<u8> {
        let sums = Sums::compute(&self.side_label(index), &bytes);
        bytes.reserve_exact(sums.table().len());
        bytes.extend(sums.table());
        bytes
    }

    fn side_path(&self, index: &dyn SideIndex) -> PathBuf {
        self.dataset_folder().join(side_file(&self.info().file, index.name()))
    }

    /// Goes into every checksum, so that another segment's or version's file never passes.
    fn side_label(&self, index: &dyn SideIndex) -> String {
        format!("{} {} {}", self.info().file, index.name(), index.version())
    }
}
