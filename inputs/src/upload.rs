//! Files that travel from a client to a cluster as content.
//!
//! A client may be of another version than the nodes, so none of this is bincode. One blob of JSON
//! lists the batches. Each batch is a [packed](crate::packed) blob.

use std::sync::{Mutex, PoisonError};
use std::thread;

use crisol_days::Day;
use crisol_fusion::{Blobs, Tally};
use crisol_messages::crawl::CrawlNotes;
use crisol_messages::work::Progress;
use crisol_messages::{BlobId, Error, Reading, Result};
use serde::{Deserialize, Serialize};

use crate::packed::{garbled, pack};
use crate::{Batches, FileBatch, InputFile};

/// Enough to fill a gigabit link.
const SENDERS_MAX: usize = 4;

/// A client's way to a cluster.
pub trait Uploader: Sync {
    /// Of all the cluster's workers.
    fn cores(&self) -> Result<usize>;
    fn blobs(&self) -> &dyn Blobs;
    fn report(&self, progress: Progress);
}

#[derive(Serialize, Deserialize)]
struct Upload {
    batches: Vec<SentBatch>,
    sources: Vec<String>,
    #[serde(flatten)]
    notes: CrawlNotes,
    #[serde(default)]
    exported_days: Vec<Day>,
    tally: Tally,
}

/// It must name its content, so that no upload can have a node read a path.
#[derive(Serialize, Deserialize)]
struct SentBatch {
    first_place: u64,
    files: Vec<InputFile>,
    #[serde(flatten)]
    reading: Reading,
    content: BlobId,
}

impl Batches {
    pub fn upload(self, uploader: &dyn Uploader) -> Result<BlobId> {
        let total_bytes = self.batches.iter().map(FileBatch::weight_bytes).sum();
        let state = Mutex::new((self.batches.into_iter(), 0));
        let state = || state.lock().unwrap_or_else(PoisonError::into_inner);
        let take = || state().0.next();
        let send = || {
            let mut sent = Vec::new();
            while let Some(batch) = take() {
                let bytes = batch.weight_bytes();
                let stop_the_others = |_: &Error| state().0 = Default::default();
                sent.push(batch.send(uploader.blobs()).inspect_err(stop_the_others)?);
                let (_, done_bytes) = &mut *state();
                *done_bytes += bytes;
                let activity = "sending".to_owned();
                uploader.report(Progress {
                    activity,
                    done_bytes: *done_bytes,
                    total_bytes,
                    ..Progress::default()
                });
            }
            Ok(sent)
        };
        let sent: Result<Vec<Vec<SentBatch>>> = thread::scope(|scope| {
            let senders: Vec<_> = (0..SENDERS_MAX).map(|_| scope.spawn(send)).collect();
            let panicked = |_| Err(Error::internal("a sender panicked"));
            senders.into_iter().map(|sender| sender.join().unwrap_or_else(panicked)).collect()
        });
        let mut batches: Vec<SentBatch> = sent?.into_iter().flatten().collect();
        batches.sort_by_key(|batch| batch.first_place);
        let upload = Upload {
            batches,
            sources: self.sources,
            notes: self.notes,
            exported_days: self.exported_days,
            tally: self.tally,
        };
        uploader.blobs().put(&serde_json::to_vec(&upload).map_err(Error::internal)?)
    }

    pub fn uploaded(blob: BlobId, blobs: &dyn Blobs) -> Result<Self> {
        let Upload { batches, sources, notes, exported_days, tally } =
            serde_json::from_slice(&blobs.get(blob)?).map_err(garbled)?;
        let received = |SentBatch { first_place, files, reading, content }| FileBatch {
            first_place,
            files,
            reading,
            content: Some(content),
        };
        Ok(Self {
            batches: batches.into_iter().map(received).collect(),
            sources,
            notes,
            exported_days,
            tally,
        })
    }
}

impl FileBatch {
    fn send(self, blobs: &dyn Blobs) -> Result<SentBatch> {
        let content = blobs.put(&pack(&self.files).map_err(Error::internal)?)?;
        let files = self.files.into_iter().map(InputFile::in_unicode).collect();
        Ok(SentBatch { first_place: self.first_place, files, reading: self.reading, content })
    }
}
