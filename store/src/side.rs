//! Side indexes: derived from one segment, and rebuilt when missing, outdated or damaged.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crisol_messages::{ErrorCode, Result};

use crate::checked::{Sums, side_file};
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
        read(&SideFile::built(sealed))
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
