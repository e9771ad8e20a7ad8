//! Files that travel from a client to a cluster as content.
//!
//! A client may be of another version than the nodes, so none of this is bincode. One blob of JSON
//! lists the batches. Each batch is a blob of zstd, with for each file a tag, a length, and either
//! its bytes or why it could not be read.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::sync::{Mutex, PoisonError};
use std::thread;

use crisol_days::Day;
use crisol_fusion::{Blobs, Tally};
use crisol_messages::crawl::CrawlNotes;
use crisol_messages::work::Progress;
use crisol_messages::{BlobId, Error, Reading, Result};
use serde::{Deserialize, Serialize};

use super::{Batches, FILE_BYTES_MAX, FileBatch, InputFile};

const CONTENT: u8 = 0;
const REFUSAL: u8 = 1;
const ZSTD_LEVEL: i32 = 1;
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
                    forecast: None,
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

fn pack(files: &[InputFile]) -> io::Result<Vec<u8>> {
    let mut packed = zstd::Encoder::new(Vec::new(), ZSTD_LEVEL)?;
    for file in files {
        let (tag, bytes) = match file.read() {
            Ok(bytes) => (CONTENT, bytes),
            Err(error) => (REFUSAL, error.to_string().into_bytes()),
        };
        packed.write_all(&[tag])?;
        packed.write_all(&(bytes.len() as u64).to_le_bytes())?;
        packed.write_all(&bytes)?;
    }
    packed.finish()
}

pub(super) struct Unpacker(zstd::Decoder<'static, BufReader<Cursor<Vec<u8>>>>);

impl Unpacker {
    pub(super) fn new(packed: Vec<u8>) -> Result<Self> {
        zstd::Decoder::new(Cursor::new(packed)).map(Self).map_err(garbled)
    }

    /// The outer error is the upload's, and the inner one the file's.
    pub(super) fn next_file(&mut self) -> Result<Result<Vec<u8>>> {
        let mut head = [0; 9];
        self.0.read_exact(&mut head).map_err(garbled)?;
        let [tag, length @ ..] = head;
        let length = u64::from_le_bytes(length);
        if length > FILE_BYTES_MAX {
            return Err(garbled("a file is too long"));
        }
        let mut bytes = vec![0; length as usize];
        self.0.read_exact(&mut bytes).map_err(garbled)?;
        Ok(match tag {
            CONTENT => Ok(bytes),
            _ => Err(Error::bad_input(String::from_utf8_lossy(&bytes))),
        })
    }
}

fn garbled(cause: impl std::fmt::Display) -> Error {
    Error::bad_input(format!("the upload cannot be read: {cause}"))
        .hint("send it with `crisol ingest`")
}
