//! The first round: files become staged segments.

use std::sync::Arc;

use crisol_core::{Analysis, Context, Stop};
use crisol_fusion::Tally;
use crisol_gazettes::document::{Document, Field};
use crisol_ingest::compaction::SEGMENT_SOURCE_BYTES;
use crisol_inputs::FileBatch;
use crisol_messages::work::Outcome;
use crisol_messages::{Result, Value};

use super::step::{FilesRead, Incoming, IngestJob};
use super::{rewrite, settle, stored_copy, write};
use crate::batch;
use crate::read::{self, Lot, Place};

pub(super) struct ReadRound {
    pub(super) context: Context,
    pub(super) job: IngestJob,
    pub(super) earlier: Arc<FilesRead>,
}

impl ReadRound {
    /// Takes out the documents that are stored already, without parsing them. That is what makes an
    /// ingest that is run again go on from where it was.
    fn without_stored(&self, mut lot: Lot, files_read: &mut FilesRead) -> Result<Lot> {
        lot.sort_by_cached_key(|(place, document)| (read::likely_id(document).to_owned(), *place));
        let incoming = Vec::from_iter(lot.iter().map(|(place, document)| Incoming {
            id: read::likely_id(document).into(),
            place: *place,
            digest: document.digest(),
            staged_in: None,
            is_withheld: false,
        }));
        let stored = settle::find_stored(self.context.dataset()?, &incoming)?;
        let mut rest = Vec::new();
        for ((loaded, entry), stored) in lot.into_iter().zip(incoming).zip(stored) {
            // The same bytes have the same id, so the guess was right.
            if stored.is_some_and(|copy| copy.digest == entry.digest) {
                files_read.incoming.push(entry);
            } else if let Some(copy) = stored.filter(|_| !self.job.replaces)
                && let Some(refusal) =
                    stored_copy::namesake(self.context.dataset()?, &loaded.1, copy)?
            {
                files_read.tally.refused.insert(refusal);
            } else {
                rest.push(loaded);
            }
        }
        Ok(rest)
    }

    fn stage_new(&self, mut lot: Lot, files_read: &mut FilesRead) -> Result<()> {
        lot.sort_by(|(a_place, a), (b_place, b)| {
            (&a[Field::Id], a_place).cmp(&(&b[Field::Id], b_place))
        });
        let withheld = self.job.withheld(self.context.dataset()?)?;
        let entry = |(place, document): &(Place, Document)| Incoming {
            id: document.text(Field::Id).into(),
            place: *place,
            digest: document.digest(),
            staged_in: None,
            is_withheld: withheld.contains(document.text(Field::Id)),
        };
        let mut incoming: Vec<Incoming> = lot.iter().map(entry).collect();
        let mut is_new = vec![false; incoming.len()];
        let stored = settle::find_stored(self.context.dataset()?, &incoming)?;
        for (((_, document), entry), copy) in lot.iter_mut().zip(&mut incoming).zip(&stored) {
            if let Some(copy) = copy.filter(|copy| copy.digest != entry.digest) {
                stored_copy::inherit(self.context.dataset()?, document, copy)?;
                entry.digest = document.digest();
            }
        }
        for (index, entry) in incoming.iter().enumerate() {
            let is_last_of_id = incoming.get(index + 1).is_none_or(|next| next.id != entry.id);
            is_new[index] =
                is_last_of_id && stored[index].is_none_or(|copy| copy.digest != entry.digest);
        }

        let new = lot.into_iter().zip(&is_new).filter(|(_, is_new)| **is_new).map(
            |((_, mut document), _)| {
                document[Field::AddedAt] = Value::Instant(self.job.started_at);
                document
            },
        );
        if let Some(segment) = write::stage(&self.context, new.collect(), &withheld)? {
            for (entry, is_new) in incoming.iter_mut().zip(is_new) {
                entry.staged_in = is_new.then(|| segment.key());
            }
            files_read.staged.insert(segment.key(), segment);
        }
        files_read.incoming.append(&mut incoming);
        Ok(())
    }
}

impl Analysis for ReadRound {
    type Work = FileBatch;
    type Partial = FilesRead;

    fn scan(&self, files: FileBatch, stop: &Stop) -> Result<FilesRead> {
        let (mut files_read, mut tally) = (FilesRead::default(), Tally::default());
        // A batch is planned to make one segment, but gzipped files can hold far more.
        let bytes_max = SEGMENT_SOURCE_BYTES * 3 / 2;
        let blobs = self.context.blobs.as_ref();
        read::load_files((&files, None), blobs, bytes_max, &mut tally, |lot, tally| {
            stop.check()?;
            tally.count("bytes_ingested", lot.iter().map(|(_, it)| batch::source_bytes(it)).sum());
            let lot = self.without_stored(lot, &mut files_read)?;
            let lot = read::derive_lot(lot, tally, || stop.check())?;
            for (_, document) in &lot {
                files_read.scanned.note(document.text(Field::Id), &document[Field::ScannedPages]);
            }
            self.stage_new(lot, &mut files_read)
        })?;
        files_read.tally.fuse(tally);
        Ok(files_read)
    }

    fn items(&self, files_read: &FilesRead) -> u64 {
        files_read.incoming.len() as u64
    }

    fn empty(&self) -> FilesRead {
        FilesRead::default()
    }

    fn fuse(&self, left: &mut FilesRead, right: FilesRead) -> Result<()> {
        left.tally.fuse(right.tally);
        left.scanned.fuse(right.scanned);
        left.staged.extend(right.staged);
        left.incoming.extend(right.incoming);
        Ok(())
    }

    fn finish(&self, mut whole: FilesRead) -> Result<Outcome> {
        Analysis::fuse(self, &mut whole, FilesRead::clone(&self.earlier))?;
        whole.incoming.sort_unstable();
        let dataset = self.context.dataset()?;
        let mut settled = settle::settle(dataset, &whole)?;
        for segment in settle::wrongly_marked(dataset, &whole, &self.job)? {
            settled.leaving.entry(segment).or_default();
        }
        rewrite::plan_or_commit(&self.context, &self.job, whole, settled)
    }
}
