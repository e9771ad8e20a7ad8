//! The files of a job, as its tasks read them.

use std::path::PathBuf;

use crisol_days::Day;
use crisol_fusion::{Blobs, Tally};
use crisol_messages::crawl::CrawlNotes;
use crisol_messages::work::Unit;
use crisol_messages::{BlobId, Payload, Reading, Result};
use serde::{Deserialize, Serialize};

use crate::InputFile;
use crate::packed::Unpacker;

/// The files of one task.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileBatch {
    /// The place of its first file among all the job's files.
    pub first_place: u64,
    pub(crate) files: Vec<InputFile>,
    pub reading: Reading,
    /// Set if a client has sent the files' content. Their paths are then only names.
    pub(crate) content: Option<BlobId>,
}

impl FileBatch {
    /// Visits each file with its place in the job, and its bytes or why it has none.
    pub fn each_file(
        &self,
        blobs: &dyn Blobs,
        mut visit: impl FnMut(u64, &InputFile, Result<Vec<u8>>) -> Result<()>,
    ) -> Result<()> {
        let mut sent = self.content.map(|blob| Unpacker::new(blobs.get(blob)?)).transpose()?;
        for (place, file) in (self.first_place..).zip(&self.files) {
            let bytes = match &mut sent {
                Some(sent) => sent.next_file()?,
                None => file.read(),
            };
            visit(place, file, bytes)?;
        }
        Ok(())
    }

    pub fn names(&self) -> impl Iterator<Item = PathBuf> {
        self.files.iter().map(InputFile::name)
    }

    pub(crate) fn weight_bytes(&self) -> u64 {
        self.files.iter().map(InputFile::weight_bytes).sum()
    }
}

/// A job's files, cut into tasks.
pub struct Batches {
    pub(crate) batches: Vec<FileBatch>,
    /// The paths that the user named, in full.
    pub sources: Vec<String>,
    /// Of the crawl that fetched the files.
    pub notes: CrawlNotes,
    /// The record of crawled days that came with an export.
    pub exported_days: Vec<Day>,
    pub(crate) tally: Tally,
}

impl Batches {
    pub fn into_units<W: Serialize + Send + Sync + 'static>(
        self,
        work: impl Fn(FileBatch) -> W,
    ) -> (Vec<Unit>, Tally) {
        let unit = |batch: FileBatch| Unit {
            key: batch.first_place,
            bytes: batch.weight_bytes(),
            work: Payload::new(work(batch)),
        };
        (self.batches.into_iter().map(unit).collect(), self.tally)
    }
}
