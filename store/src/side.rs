//! Side indexes: derived from one segment, and rebuilt when missing, outdated or damaged.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crisol_messages::{ErrorCode, Result};

use crate::checked::{Sums, side_file};
use crate::remote::{FETCH_TRIES, PartialCopy, partial_path};
use crate::segment::Origin;
use crate::{DatasetKind, Segment, SegmentInfo, SideFile, durable};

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
    /// About how much of its start every use reads. From a bucket, that comes in the first request.
    fn head_bytes(&self, _segment: &SegmentInfo) -> u64 {
        16 << 10
    }
    fn build(&self, segment: &Segment) -> Result<Vec<u8>>;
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
        // What is damaged may be only this machine's copy, or what came over the network.
        let tries = if self.origin().remote.is_some() { FETCH_TRIES } else { 1 };
        for _ in 0..tries {
            let Some(stored) = self.open_side(index, &path)? else { break };
            match read(&stored) {
                Err(error) if error.code == ErrorCode::DamagedIndex => {
                    self.forget_side(index, &path)
                }
                result => return result,
            }
        }
        let sealed = self.sealed(index, index.build(self)?);
        self.save_rebuilt(&path, &sealed);
        read(&SideFile::built(sealed))
    }

    /// `None` if there is none that can be read.
    fn open_side(&self, index: &dyn SideIndex, path: &Path) -> Result<Option<Arc<SideFile>>> {
        let mut files = self.sides().files();
        if let Some(open) = files.get(index.name()) {
            return Ok(Some(open.clone()));
        }
        let (label, cache) = (self.side_label(index), self.pages());
        let Origin { dataset, remote, .. } = self.origin();
        let file = match (SideFile::open(path, &label, cache.cloned()), remote) {
            (Err(_), Some(remote)) => {
                let copy = PartialCopy::open(
                    remote,
                    dataset,
                    &side_file(&self.info().file, index.name()),
                )?;
                SideFile::open_partial(copy, index.head_bytes(self.info()), &label, cache.cloned())?
            }
            (opened, _) => opened.ok(),
        };
        Ok(file.map(|file| files.entry(index.name()).or_insert(Arc::new(file)).clone()))
    }

    fn forget_side(&self, index: &dyn SideIndex, path: &Path) {
        self.sides().files().remove(index.name());
        if self.origin().remote.is_some() {
            let _ = fs::remove_file(path);
            let _ = fs::remove_file(partial_path(self.dataset_folder(), &path.to_string_lossy()));
        }
    }

    /// Checks every byte of a side index, and rebuilds it if need be.
    pub fn verify_side(&self, index: &dyn SideIndex) -> Result<()> {
        self.with_side(index, SideFile::verify)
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
