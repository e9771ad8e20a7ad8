//! Reading one segment. No byte leaves here unchecked.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use arrow_array::RecordBatch;
use bytes::{Buf, Bytes};
use crisol_messages::{DatasetName, Error, ErrorCode, Result, Warning};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{ChunkReader, Length};

use crate::checked::{SUMS, Sums, damaged_file, read_verified, side_file, sums_path};
use crate::objects::Part;
use crate::pages::PageCache;
use crate::remote::{PartialCopy, Remote, key_of};
use crate::side_file::OpenSides;
use crate::{ADDED_AT, DatasetKind, SOURCE, SegmentInfo, bounds, decode, durable, shared_lines};

const FOOTER_BYTES_USUAL: u64 = 64 << 10;

/// An open segment. Clones share the file.
#[derive(Clone)]
pub struct Segment(Arc<Shared>);

/// Whose segment it is.
pub(crate) struct Origin {
    pub(crate) dataset: DatasetName,
    pub(crate) kind: DatasetKind,
    pub(crate) folder: PathBuf,
    /// Whether the file is only a copy.
    pub(crate) is_copy: bool,
    /// Where to fetch what the folder lacks, if that is a bucket.
    pub(crate) remote: Option<Arc<Remote>>,
}

enum Backing {
    Whole(File),
    Partial(PartialCopy),
}

struct Shared {
    origin: Origin,
    info: SegmentInfo,
    backing: Backing,
    stored_sums: OnceLock<Sums>,
    /// Set when the stored checksums failed and the segment's hash was checked instead.
    fresh_sums: OnceLock<Sums>,
    hashing: Mutex<()>,
    /// Why it cannot be read. Parquet turns our errors into text, so the original is kept here.
    spoilt: OnceLock<Error>,
    footer: OnceLock<Result<ArrowReaderMetadata>>,
    statistics: OnceLock<Result<Arc<ParquetMetaData>>>,
    warnings: Mutex<Vec<Warning>>,
    sides: OpenSides,
    pages: Option<Arc<PageCache>>,
}

impl Segment {
    pub(crate) fn open(
        origin: Origin,
        info: &SegmentInfo,
        pages: Option<Arc<PageCache>>,
    ) -> Result<Self> {
        let (dataset, path) = (&origin.dataset, origin.folder.join(&info.file));
        let opened = File::open(&path).and_then(|file| Ok((file.metadata()?.len(), file)));
        if let Some(remote) = &origin.remote {
            // Copies are deleted in the order of their last use.
            let touch = |file: &File| _ = file.set_modified(SystemTime::now());
            match &opened {
                Ok((bytes, file)) if *bytes == info.bytes => touch(file),
                _ => {
                    let copy = PartialCopy::open(remote, dataset, &info.file)?;
                    touch(&copy.file);
                    return Ok(Self::new(origin, info, Backing::Partial(copy), pages));
                }
            }
        }
        let (bytes, file) = opened.map_err(|cause| read_error(dataset, &path, &cause))?;
        if bytes != info.bytes {
            let cause = format_args!("it has {bytes} bytes instead of {}", info.bytes);
            return Err(damaged_file(dataset, &path, &cause));
        }
        Ok(Self::from_file(origin, info, file, pages))
    }

    pub(crate) fn from_file(
        origin: Origin,
        info: &SegmentInfo,
        file: File,
        pages: Option<Arc<PageCache>>,
    ) -> Self {
        Self::new(origin, info, Backing::Whole(file), pages)
    }

    fn new(
        origin: Origin,
        info: &SegmentInfo,
        backing: Backing,
        pages: Option<Arc<PageCache>>,
    ) -> Self {
        Self(Arc::new(Shared {
            origin,
            info: info.clone(),
            backing,
            stored_sums: OnceLock::new(),
            fresh_sums: OnceLock::new(),
            hashing: Mutex::default(),
            spoilt: OnceLock::new(),
            footer: OnceLock::new(),
            statistics: OnceLock::new(),
            warnings: Mutex::default(),
            sides: OpenSides::default(),
            pages,
        }))
    }

    pub fn kind(&self) -> DatasetKind {
        self.0.origin.kind
    }

    pub fn info(&self) -> &SegmentInfo {
        &self.0.info
    }

    pub fn has_column(&self, name: &str) -> Result<bool> {
        Ok(self.footer()?.schema().index_of(name).is_ok())
    }

    /// The named columns of the given rows, which must ascend, or of all rows.
    pub fn read(&self, columns: &[&str], rows: Option<&[u32]>) -> Result<RecordBatch> {
        if !self.lacks_lines_in(columns) {
            return self.read_stored(columns, rows);
        }
        let stored = self.read_stored(&[columns, &[shared_lines::TEXT]].concat(), rows)?;
        let mut batch = shared_lines::restored(&stored)?;
        if !columns.contains(&shared_lines::TEXT) {
            batch.remove_column(
                batch.schema().index_of(shared_lines::TEXT).map_err(Error::internal)?,
            );
        }
        Ok(batch)
    }

    fn lacks_lines_in(&self, columns: &[&str]) -> bool {
        self.info().keys.has_shared_lines && columns.contains(&SOURCE)
    }

    fn read_stored(&self, columns: &[&str], rows: Option<&[u32]>) -> Result<RecordBatch> {
        if self.is_partial() {
            self.fetch_ahead(decode::ranges_to_read(self.footer()?, columns, rows))?;
        }
        let batch = decode::read(self.clone(), self.footer()?, columns, rows)
            .map_err(|cause| self.failure(&cause))?;
        match self.info().keys.commit {
            Some(time) => time.apply(batch).map_err(Error::internal),
            None => Ok(batch),
        }
    }

    /// Every row of the named columns, if this is a node and they are small enough for its cache.
    pub fn read_cached(&self, columns: &[&str]) -> Result<Option<RecordBatch>> {
        // `added_at` depends on the manifest too, and the cache goes by the file alone.
        let is_as_stored = !columns.contains(&ADDED_AT) && !self.lacks_lines_in(columns);
        let Some(cache) = self.pages().filter(|_| is_as_stored) else { return Ok(None) };
        let footer = self.footer()?;
        let place_if_small = |name: &&str| {
            let place = footer.schema().index_of(name).ok()?;
            let groups = footer.metadata().row_groups().iter();
            let bytes: i64 = groups.map(|group| group.column(place).uncompressed_size()).sum();
            cache.admits_column(bytes as u64).then_some(place as u64)
        };
        let Some(places) = columns.iter().map(place_if_small).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let mut arrays = Vec::new();
        for (name, place) in columns.iter().zip(places) {
            let read = || Ok(self.read(&[name], None)?.column(0).clone());
            arrays.push((name, cache.column((self.info().key(), place), read)?));
        }
        Ok(RecordBatch::try_from_iter(arrays).ok())
    }

    /// Checks the hash of the whole file, and mends the stored checksums if they disagree with it.
    pub fn verify(&self) -> Result<()> {
        self.fresh_sums().map(|_| ())
    }

    /// The whole file.
    pub fn bytes(&self) -> Result<Bytes> {
        self.range(0..self.info().bytes)
    }

    pub fn range(&self, range: Range<u64>) -> Result<Bytes> {
        let mut buffer = Vec::new();
        let place = self.read_checked(range, &mut buffer)?;
        Ok(Bytes::from(buffer).slice(place))
    }

    /// Whether reading it may mean waiting for a bucket.
    pub fn is_partial(&self) -> bool {
        matches!(self.0.backing, Backing::Partial(_))
    }

    /// Fetches at once what reading the ranges would fetch one after another.
    pub fn fetch_ahead(&self, ranges: impl IntoIterator<Item = Range<u64>>) -> Result<()> {
        let Backing::Partial(copy) = &self.0.backing else { return Ok(()) };
        let (dataset, SegmentInfo { file, bytes, .. }) = (&self.0.origin.dataset, self.info());
        let path = sums_path(self.dataset_folder(), file);
        if self.0.stored_sums.get().is_some() || path.exists() {
            let sums = self.0.fresh_sums.get().unwrap_or_else(|| self.stored_sums());
            return copy.fetch(copy.parts_lacking(Some(sums), *bytes, ranges)).map(|_| ());
        }
        let mut parts = copy.parts_lacking(None, *bytes, ranges);
        if parts.is_empty() {
            return Ok(());
        }
        parts.push((key_of(dataset, &side_file(file, SUMS)), Part::Whole));
        let mut pieces = copy.remote.get_parts(parts)?;
        let table = pieces.pop().flatten().map(|piece| piece.bytes).unwrap_or_default();
        let _ = self.0.stored_sums.set(Sums::from_table(file, table.to_vec()));
        durable::write_derived(&path, &table)?;
        copy.keep(pieces).map(|_| ())
    }

    /// As [`Self::range`], and a node keeps it in memory for the next question.
    pub fn hot_range(&self, range: Range<u64>) -> Result<Bytes> {
        let Some(cache) = self.pages() else { return self.range(range) };
        cache.range((self.info().key(), range.start << 32 ^ range.end), || self.range(range))
    }

    /// The footer with its statistics and page index, which only filters in SQL need.
    pub fn statistics(&self) -> Result<Arc<ParquetMetaData>> {
        let load = || {
            self.fetch_footer()?;
            bounds::read(self).map_err(|cause| self.failure(&cause))
        };
        self.0.statistics.get_or_init(|| load().map(Arc::new)).clone()
    }

    /// The footer without them, which takes a fraction of the time to read.
    pub fn layout(&self) -> Result<Arc<ParquetMetaData>> {
        Ok(self.footer()?.metadata().clone())
    }

    /// Parquet would ask for its length, for itself and for its page index in turn.
    fn fetch_footer(&self) -> Result<()> {
        let bytes = self.info().bytes;
        self.fetch_ahead(std::iter::once(bytes.saturating_sub(FOOTER_BYTES_USUAL)..bytes))
    }

    /// What was mended while reading.
    pub fn take_warnings(&self) -> Vec<Warning> {
        std::mem::take(&mut self.0.warnings.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn damaged(&self, cause: &dyn Display) -> Error {
        damaged_file(&self.0.origin.dataset, &self.path(), cause)
    }

    pub(crate) fn failure(&self, cause: &dyn Display) -> Error {
        self.0.spoilt.get().cloned().unwrap_or_else(|| self.damaged(cause))
    }

    /// Whether reading it has failed, so that it must be opened anew.
    pub(crate) fn is_spoilt(&self) -> bool {
        self.0.spoilt.get().is_some()
            || matches!(self.0.footer.get(), Some(Err(_)))
            || matches!(self.0.statistics.get(), Some(Err(_)))
    }

    /// Whether it keeps the room of a file that has been deleted.
    pub(crate) fn is_deleted(&self) -> bool {
        self.file().metadata().is_ok_and(|file| file.nlink() == 0)
    }

    fn file(&self) -> &File {
        let (Backing::Whole(file) | Backing::Partial(PartialCopy { file, .. })) = &self.0.backing;
        file
    }

    fn spoil_with(&self, error: Error) -> Error {
        self.0.spoilt.get_or_init(|| error).clone()
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// Records that the file's bytes cannot be had.
    fn spoil(&self, cause: &io::Error) -> Error {
        let error = || match self.0.origin.is_copy {
            true => {
                let message =
                    format!("a local copy of {} is unreadable: {cause}", self.info().file);
                Error::new(ErrorCode::DamagedCopy, message).hint("check that machine's disk")
            }
            false => read_error(&self.0.origin.dataset, &self.path(), cause),
        };
        self.0.spoilt.get_or_init(error).clone()
    }

    pub(crate) fn pages(&self) -> Option<&Arc<PageCache>> {
        self.0.pages.as_ref()
    }

    pub(crate) fn sides(&self) -> &OpenSides {
        &self.0.sides
    }

    pub(crate) fn dataset_folder(&self) -> &Path {
        &self.0.origin.folder
    }

    pub(crate) fn footer(&self) -> Result<&ArrowReaderMetadata> {
        let load = || {
            self.fetch_footer()?;
            let footer = decode::read_footer(self).map_err(|cause| self.failure(&cause))?;
            let rows = footer.metadata().file_metadata().num_rows();
            if u64::try_from(rows) != Ok(self.info().rows) {
                return Err(self.damaged(&format_args!("it has {rows} rows, unlike its manifest")));
            }
            Ok(footer)
        };
        self.0.footer.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    /// Stores a side file that had to be derived again. The question goes on if that fails, as it
    /// does on a read-only disk.
    pub(crate) fn save_rebuilt(&self, path: &Path, bytes: &[u8]) {
        let Origin { dataset, folder, remote, .. } = &self.0.origin;
        if let Some((remote, file)) = remote.as_ref().zip(path.strip_prefix(folder).ok()) {
            // It spares other machines the work, unless these keys can only read.
            let _ =
                remote.bucket.put(&key_of(dataset, &file.to_string_lossy()), bytes.to_vec().into());
            remote.bound.add(bytes.len() as u64);
        }
        let warning = match durable::write_derived(path, bytes) {
            Ok(()) => Warning::new(
                "index_rebuilt",
                format!("rebuilt {}, which was missing, outdated or damaged", path.display()),
            ),
            Err(error) => Warning::new(
                "index_not_saved",
                format!("questions on `{dataset}` are slow until its index can be saved: {error}"),
            ),
        };
        self.0.warnings.lock().unwrap_or_else(PoisonError::into_inner).push(warning);
    }

    fn path(&self) -> PathBuf {
        self.0.origin.folder.join(&self.info().file)
    }

    /// Reads a range into `buffer`, and gives its place there.
    pub(crate) fn read_checked(
        &self,
        range: Range<u64>,
        buffer: &mut Vec<u8>,
    ) -> Result<Range<usize>> {
        if let Backing::Partial(copy) = &self.0.backing {
            return self.read_partial(copy, range, buffer).map_err(|error| self.spoil_with(error));
        }
        let mut read =
            |sums: &Sums| sums.read(self.file(), self.info().bytes, range.clone(), buffer);
        if self.0.fresh_sums.get().is_none()
            && let Ok(place) = read(self.stored_sums())
        {
            return Ok(place);
        }
        // Either the segment or its checksums are damaged, and only its hash can tell which.
        read(self.fresh_sums()?).map_err(|cause| self.spoil(&cause))
    }

    fn read_partial(
        &self,
        copy: &PartialCopy,
        range: Range<u64>,
        buffer: &mut Vec<u8>,
    ) -> Result<Range<usize>> {
        let SegmentInfo { file, bytes, .. } = self.info();
        if self.0.fresh_sums.get().is_none() {
            if self.0.stored_sums.get().is_none() {
                self.fetch_ahead([range.clone()])?;
            }
            if let Some(place) = copy.read(self.stored_sums(), *bytes, range.clone(), buffer)? {
                return Ok(place);
            }
        }
        let place = copy.read(self.fresh_sums()?, *bytes, range, buffer)?;
        place.ok_or_else(|| copy.remote.lost(&self.0.origin.dataset, file))
    }

    fn stored_sums(&self) -> &Sums {
        self.0.stored_sums.get_or_init(|| {
            let table = fs::read(sums_path(self.dataset_folder(), &self.info().file));
            Sums::from_table(&self.info().file, table.unwrap_or_default())
        })
    }

    fn fresh_sums(&self) -> Result<&Sums> {
        let _turn = self.0.hashing.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(sums) = self.0.fresh_sums.get() {
            return Ok(sums);
        }
        self.0.spoilt.get().cloned().map_or(Ok(()), Err)?;
        let file = &self.info().file;
        let sums = Sums::compute(file, &self.verified_bytes()?);
        if sums.table() != self.stored_sums().table() {
            self.save_rebuilt(&sums_path(self.dataset_folder(), file), sums.table());
        }
        Ok(self.0.fresh_sums.get_or_init(|| sums))
    }

    fn verified_bytes(&self) -> Result<Bytes> {
        let (path, file) = (self.path(), &self.info().file);
        if let Backing::Partial(copy) = &self.0.backing {
            // That also fetches the stored checksums.
            let whole = self
                .fetch_footer()
                .and_then(|()| copy.remote.get_verified(&self.0.origin.dataset, file))
                .and_then(|whole| copy.write(0, &whole).map(|()| whole));
            return whole.map_err(|error| self.spoil_with(error));
        }
        read_verified(&path, file).map(Bytes::from).map_err(|cause| {
            if self.0.origin.is_copy {
                let _ = fs::remove_file(&path);
            }
            self.spoil(&cause)
        })
    }
}

/// A file that cannot be read for now, such as for its permissions, is not damaged.
pub(crate) fn read_error(dataset: &DatasetName, path: &Path, cause: &io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::NotFound => damaged_file(dataset, path, &"the file is missing"),
        io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => {
            damaged_file(dataset, path, cause)
        }
        _ => Error::io("read", path, cause),
    }
}

impl Length for Segment {
    fn len(&self) -> u64 {
        self.info().bytes
    }
}

impl ChunkReader for Segment {
    type T = SegmentCursor;

    fn get_read(&self, start: u64) -> Result<SegmentCursor, ParquetError> {
        Ok(SegmentCursor { segment: self.clone(), position: start, ahead: Bytes::new() })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.range(start..start.saturating_add(length as u64))
            .map_err(|error| ParquetError::External(Box::new(error)))
    }
}

/// Parquet reads only the file's tail and page headers this way, a few bytes at a time.
pub struct SegmentCursor {
    segment: Segment,
    position: u64,
    ahead: Bytes,
}

impl Read for SegmentCursor {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        const READ_AHEAD_BYTES: u64 = 512;
        if self.ahead.is_empty() {
            let length = self.segment.len().saturating_sub(self.position).min(READ_AHEAD_BYTES);
            self.ahead = self.segment.get_bytes(self.position, length as usize)?;
            self.position += length;
        }
        (&mut self.ahead).reader().read(out)
    }
}
