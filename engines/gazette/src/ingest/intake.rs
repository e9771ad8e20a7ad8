//! The first round: files become staged segments.

use std::collections::BTreeMap;
use std::sync::Arc;

use crisol_core::{Analysis, Context, Stop};
use crisol_fusion::Tally;
use crisol_inputs::FileBatch;
use crisol_messages::work::Outcome;
use crisol_messages::{Result, Value};
use crisol_store::SegmentInfo;
use serde::{Deserialize, Serialize};

use super::{Request, SEGMENT_SOURCE_BYTES, rewrite, settle, write};
use crate::document::{Digest, Document, Field};
use crate::read;

/// Everything that a job has read.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Intake {
    pub(super) tally: Tally,
    /// By key.
    pub(super) staged: BTreeMap<u64, SegmentInfo>,
    pub(super) arrivals: Vec<Arrival>,
}

/// One file's document. They sort by id, and then in the order of the files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Arrival {
    pub(super) id: Box<str>,
    pub(super) place: u64,
    pub(super) digest: Digest,
    /// The key of its segment. It has none if it was stored already, or a later file has its id.
    pub(super) staged_in: Option<u64>,
    /// As it was staged.
    pub(super) is_withheld: bool,
}

pub(super) struct IntakeRound {
    pub(super) context: Context,
    pub(super) request: Request,
    pub(super) earlier: Arc<Intake>,
}

impl IntakeRound {
    /// Takes out the documents that are stored already, without parsing them. That is what makes an
    /// ingest that is run again go on from where it was.
    fn without_stored(
        &self,
        mut lot: Vec<(u64, Document)>,
        intake: &mut Intake,
    ) -> Result<Vec<(u64, Document)>> {
        lot.sort_by_cached_key(|(place, document)| (read::likely_id(document).to_owned(), *place));
        let arrivals = Vec::from_iter(lot.iter().map(|(place, document)| Arrival {
            id: read::likely_id(document).into(),
            place: *place,
            digest: document.digest(),
            staged_in: None,
            is_withheld: false,
        }));
        let stored = settle::find_stored(self.context.dataset()?, &arrivals)?;
        let mut rest = Vec::new();
        for ((loaded, arrival), stored) in lot.into_iter().zip(arrivals).zip(stored) {
            // The same bytes have the same id, so the guess was right.
            if stored.is_some_and(|copy| copy.digest == arrival.digest) {
                intake.arrivals.push(arrival);
            } else {
                rest.push(loaded);
            }
        }
        Ok(rest)
    }

    fn take_in(&self, mut lot: Vec<(u64, Document)>, intake: &mut Intake) -> Result<()> {
        lot.sort_by(|(a_place, a), (b_place, b)| {
            (&a[Field::Id], a_place).cmp(&(&b[Field::Id], b_place))
        });
        let withheld = self.request.withheld(self.context.dataset()?)?;
        let arrival = |(place, document): &(u64, Document)| Arrival {
            id: document.text(Field::Id).into(),
            place: *place,
            digest: document.digest(),
            staged_in: None,
            is_withheld: withheld.contains(document.text(Field::Id)),
        };
        let mut arrivals: Vec<Arrival> = lot.iter().map(arrival).collect();
        let mut is_new = vec![false; arrivals.len()];
        let stored = settle::find_stored(self.context.dataset()?, &arrivals)?;
        for (index, arrival) in arrivals.iter().enumerate() {
            let is_last_of_id = arrivals.get(index + 1).is_none_or(|next| next.id != arrival.id);
            is_new[index] =
                is_last_of_id && stored[index].is_none_or(|copy| copy.digest != arrival.digest);
        }

        let new = lot.into_iter().zip(&is_new).filter(|(_, is_new)| **is_new).map(
            |((_, mut document), _)| {
                document[Field::AddedAt] = Value::Instant(self.request.started_at);
                document
            },
        );
        if let Some(segment) = write::stage(&self.context, new.collect(), &withheld)? {
            for (arrival, is_new) in arrivals.iter_mut().zip(is_new) {
                arrival.staged_in = is_new.then(|| segment.key());
            }
            intake.staged.insert(segment.key(), segment);
        }
        intake.arrivals.append(&mut arrivals);
        Ok(())
    }
}

impl Analysis for IntakeRound {
    type Work = FileBatch;
    type Partial = Intake;

    fn scan(&self, files: FileBatch, stop: &Stop) -> Result<Intake> {
        let (mut intake, mut tally) = (Intake::default(), Tally::default());
        // A batch is planned to make one segment, but gzipped files can hold far more.
        let bytes_max = SEGMENT_SOURCE_BYTES * 3 / 2;
        let blobs = self.context.blobs.as_ref();
        read::load_files(&files, blobs, bytes_max, &mut tally, |lot, tally| {
            stop.check()?;
            tally.count("bytes_ingested", lot.iter().map(|(_, it)| it.source_bytes()).sum());
            let lot = read::derive_lot(self.without_stored(lot, &mut intake)?, tally);
            stop.check()?;
            self.take_in(lot, &mut intake)
        })?;
        intake.tally.fuse(tally);
        Ok(intake)
    }

    fn items(&self, intake: &Intake) -> u64 {
        intake.arrivals.len() as u64
    }

    fn empty(&self) -> Intake {
        Intake::default()
    }

    fn fuse(&self, left: &mut Intake, right: Intake) -> Result<()> {
        left.tally.fuse(right.tally);
        left.staged.extend(right.staged);
        left.arrivals.extend(right.arrivals);
        Ok(())
    }

    fn finish(&self, mut whole: Intake) -> Result<Outcome> {
        Analysis::fuse(self, &mut whole, Intake::clone(&self.earlier))?;
        whole.arrivals.sort_unstable();
        let dataset = self.context.dataset()?;
        let mut settled = settle::settle(dataset, &whole)?;
        for segment in settle::wrongly_marked(dataset, &whole, &self.request)? {
            settled.leaving.entry(segment).or_default();
        }
        rewrite::plan_or_commit(&self.context, &self.request, whole, settled)
    }
}
