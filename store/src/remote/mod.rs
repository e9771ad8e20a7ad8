//! A bucket's files, as one machine reads them: by ranges, into copies of bounded size.

mod bound;
mod partial;
mod traffic;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use crisol_messages::{DatasetName, Error, ErrorCode, Result};

pub(crate) use self::bound::Bound;
pub(crate) use self::partial::{PartialCopy, partial_path};
pub use self::traffic::{Traffic, on_first_wait, time_spent_fetching};
pub(crate) use self::traffic::{announce_wait, count_fetching};
use crate::manifest::has_hash_of;
use crate::objects::{Bucket, Part, Piece};

/// The folder of the bucket that holds `DATASET/FILE`.
pub(crate) const OBJECTS: &str = "objects";
/// Bytes that are wrong this many times in a row are wrong in the bucket, and not on the way.
pub(crate) const FETCH_TRIES: usize = 3;

pub(crate) struct Remote {
    pub(crate) bucket: Arc<dyn Bucket>,
    pub(crate) bound: Bound,
    pub(crate) root: PathBuf,
    pub(crate) fetched_bytes: AtomicU64,
}

pub(crate) fn key_of(name: &DatasetName, file: &str) -> String {
    format!("{OBJECTS}/{name}/{file}")
}

impl Remote {
    pub(crate) fn new(bucket: Arc<dyn Bucket>, root: &Path, copies_bytes_max: u64) -> Self {
        Self {
            bucket,
            bound: Bound::new(root, copies_bytes_max),
            root: root.to_owned(),
            fetched_bytes: AtomicU64::new(0),
        }
    }

    pub(crate) fn get_parts(&self, parts: Vec<(String, Part)>) -> Result<Vec<Option<Piece>>> {
        let pieces = count_fetching(|| self.bucket.get_parts(parts))?;
        let bytes = pieces.iter().flatten().map(|piece| piece.bytes.len() as u64).sum();
        self.fetched_bytes.fetch_add(bytes, Ordering::Relaxed);
        Ok(pieces)
    }

    /// A segment or a list, if it has the hash in its name.
    pub(crate) fn get_verified(&self, name: &DatasetName, file: &str) -> Result<Bytes> {
        for _ in 0..FETCH_TRIES {
            let whole = self.get_parts(vec![(key_of(name, file), Part::Whole)])?.pop().flatten();
            let Some(Piece { bytes, .. }) = whole else { break };
            if has_hash_of(file, &bytes) {
                return Ok(bytes);
            }
        }
        Err(self.lost(name, file))
    }

    pub(crate) fn lost(&self, name: &DatasetName, file: &str) -> Error {
        let address = self.bucket.address();
        let message = format!("dataset `{name}` is damaged: {address} has no sound {file}");
        Error::new(ErrorCode::Damaged, message).hint(format!(
            "if this machine slept while the command ran, run it again; if not, use `crisol restore`, \
             or run `crisol verify {name} --drop-damaged` and ingest or crawl what it held again"
        ))
    }
}
