//! A stretch of a file's rows, and where its bytes are.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use crisol_fusion::Blobs;
use crisol_messages::{BlobId, Error, Result};
use serde::{Deserialize, Serialize};

use super::limits::{garbled, unreadable};

const ZSTD_LEVEL: i32 = 1;
const SENT_BYTES_MAX: u64 = 512 << 20;
const SLOTS_MAX: u64 = 1 << 30;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    pub(super) content: Content,
    pub(super) first_line: u64,
    /// It has no more rows than this.
    pub(crate) slots: u64,
    pub(crate) bytes: u64,
    /// The places of its rows of totals, and of the notes below them.
    #[serde(default)]
    pub(super) left_out: Vec<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Content {
    /// Bytes of text, or rows of Parquet.
    Local(LocalFile, Range<u64>),
    Sent(BlobId),
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LocalFile {
    path: PathBuf,
    /// Its size, and when it last changed.
    stamp: (u64, i64, i64),
}

impl LocalFile {
    pub(super) fn new(path: &Path) -> Result<Self> {
        let file = path.metadata().map_err(unreadable)?;
        Ok(Self { path: path.to_owned(), stamp: (file.len(), file.mtime(), file.mtime_nsec()) })
    }

    pub(super) fn read<T>(&self, read: impl FnOnce(File) -> Result<T>) -> Result<T> {
        let read = read(File::open(&self.path).map_err(unreadable)?);
        if Self::new(&self.path)? != *self {
            return Err(Error::bad_input("it changed while it was being read")
                .hint("ingest it when it is complete, or ingest a copy"));
        }
        read
    }
}

impl Content {
    pub(super) fn send(bytes: &[u8], blobs: &dyn Blobs) -> Result<Self> {
        blobs
            .put(&zstd::bulk::compress(bytes, ZSTD_LEVEL).map_err(Error::internal)?)
            .map(Self::Sent)
    }

    pub(super) fn bytes(&self, blobs: &dyn Blobs) -> Result<Vec<u8>> {
        match self {
            Self::Local(file, range) => file.read(|file| {
                let mut bytes = vec![0; (range.end - range.start) as usize];
                file.read_exact_at(&mut bytes, range.start).map_err(unreadable).map(|()| bytes)
            }),
            Self::Sent(blob) => {
                let (packed, mut bytes) = (blobs.get(*blob)?, Vec::new());
                let unpacker = zstd::Decoder::new(&packed[..]).map_err(garbled)?;
                let length =
                    unpacker.take(SENT_BYTES_MAX).read_to_end(&mut bytes).map_err(garbled)?;
                (length < SENT_BYTES_MAX as usize)
                    .then_some(bytes)
                    .ok_or_else(|| garbled("a part is too long"))
            }
        }
    }
}

impl Part {
    pub(super) fn is_sent(&self) -> bool {
        matches!(self.content, Content::Sent(_)) && self.slots <= SLOTS_MAX
    }
}
