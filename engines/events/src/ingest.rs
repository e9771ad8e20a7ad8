//! `ingest` and `compact` for events, in two rounds.
//!
//! 1. **Intake.** Workers read the files, and stage the events that are not stored yet.
//! 2. **Sifting.** Workers take out of each staged segment what an earlier one has too, and merge
//!    small stored ones. No actor ever holds the ids of a whole ingest.

use std::collections::BTreeMap;

use crisol_core::compaction::{self, SEGMENT_SOURCE_BYTES};
use crisol_core::inputs::{Batches, Courier, FileBatch, Inputs};
use crisol_core::{
    Analysis, Claim, Context, Engine, Round, Stop, commit, ingest, sources, unit_over,
};
use crisol_fusion::{Blobs, Tally};
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    Answer, Changes, DatasetKind, Error, Files, Ingest, Payload, Question, Result,
};
use crisol_store::SegmentInfo;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::read::{self, EventReader, Lots};
use crate::segments;

const SEGMENT_EVENTS: u32 = 40_000;
const SEGMENT_FILE_BYTES: u64 = 24 << 20;

pub struct IngestEngine;

#[derive(Clone, Serialize, Deserialize)]
struct Request {
    started_at: Timestamp,
    sources: Vec<String>,
    /// `compact`: merge every small segment now.
    merge_all: bool,
    tally: Tally,
}

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    Intake(Request),
    Sifting(Request),
}

impl Engine for IngestEngine {
    fn name(&self) -> &'static str {
        "ingest_events"
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        ingest::claim(question, DatasetKind::Events)
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Events
    }

    fn send_files(&self, mut question: Question, courier: &dyn Courier) -> Result<Question> {
        if let Some(files) = ingest::files(&mut question, DatasetKind::Events) {
            let batches = batches(files, SEGMENT_EVENTS, courier.cores()?, courier.blobs())?;
            *files = Files::Uploaded(batches.upload(courier)?);
        }
        Ok(question)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let (sources, (units, tally)) = match question {
            Question::Ingest(Ingest { files, .. }) => {
                let batches =
                    batches(files, SEGMENT_EVENTS, context.cores, context.blobs.as_ref())?;
                (batches.sources.clone(), batches.into_units(|files| files))
            }
            _ => Default::default(),
        };
        let merge_all = matches!(question, Question::Compact { .. });
        let step =
            Step::Intake(Request { started_at: Timestamp::now(), sources, merge_all, tally });
        Ok(Plan { step: Payload::new(step), units, activity: "ingesting".to_owned() })
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        Ok(match step.take()? {
            Step::Intake(request) => Box::new(IntakeRound { context, request }),
            Step::Sifting(request) => Box::new(SiftingRound { context, request }),
        })
    }
}

/// Tasks of about so many events.
pub(crate) fn batches(
    files: &Files,
    events: u32,
    cores: usize,
    blobs: &dyn Blobs,
) -> Result<Batches> {
    match files {
        Files::Paths { paths, reading } => {
            read::check(reading)?;
            let bytes = SEGMENT_FILE_BYTES * u64::from(events) / u64::from(SEGMENT_EVENTS);
            Ok(Inputs::for_reader(&EventReader, paths, reading, events)?.into_batches(bytes, cores))
        }
        Files::Uploaded(blob) => Batches::uploaded(*blob, blobs),
        Files::Harvest(_) => Err(Error::internal("a crawl brings no events")),
    }
}

struct IntakeRound {
    context: Context,
    request: Request,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Intake {
    tally: Tally,
    /// In the order of their files.
    staged: BTreeMap<(u64, usize), SegmentInfo>,
}

impl Analysis for IntakeRound {
    type Work = FileBatch;
    type Partial = Intake;

    fn scan(&self, files: FileBatch, stop: &Stop) -> Result<Intake> {
        let (Intake { mut tally, mut staged }, dataset) =
            (Intake::default(), self.context.dataset()?);
        let lots = Lots {
            bytes_max: SEGMENT_SOURCE_BYTES as usize,
            added_at: Some(self.request.started_at),
        };
        let mut events = 0;
        read::read_files(&files, self.context.blobs.as_ref(), lots, &mut tally, &mut |batch| {
            stop.check()?;
            events += batch.num_rows() as u64;
            let batch = segments::distinct(&{ batch })?;
            let is_new = segments::are_new(&batch, dataset, dataset.segments())?;
            let segment = segments::stage(&self.context, &segments::filter(&batch, &is_new)?)?;
            staged.extend(segment.map(|segment| ((files.first_place, staged.len()), segment)));
            Ok(())
        })?;
        tally.searched += events;
        tally.count("bytes_ingested", tally.counter("bytes_read"));
        Ok(Intake { tally, staged })
    }

    fn items(&self, intake: &Intake) -> u64 {
        intake.tally.searched
    }

    fn empty(&self) -> Intake {
        Intake::default()
    }

    fn fuse(&self, left: &mut Intake, right: Intake) -> Result<()> {
        left.tally.fuse(right.tally);
        left.staged.extend(right.staged);
        Ok(())
    }

    fn finish(&self, whole: Intake) -> Result<Outcome> {
        let (mut request, staged) =
            (self.request.clone(), Vec::from_iter(whole.staged.into_values()));
        request.tally.fuse(whole.tally);
        let siftings = staged.iter().enumerate().map(|(place, segment)| {
            let earlier = staged[..place]
                .iter()
                .filter(|it| segments::may_share_ids(&it.keys, &segment.keys));
            unit_over(
                [segment],
                Sifting::Staged(Box::new(segment.clone()), earlier.cloned().collect()),
            )
        });
        let merges =
            compaction::merges(self.context.dataset()?.segments().iter(), request.merge_all);
        let merges = merges.into_iter().map(|small| {
            unit_over(
                small.iter().copied(),
                Sifting::Merge(small.iter().copied().cloned().collect()),
            )
        });
        let units = siftings.chain(merges).collect();
        Ok(Outcome::Next(Plan {
            step: Payload::new(Step::Sifting(request)),
            units,
            activity: "compacting".to_owned(),
        }))
    }
}

struct SiftingRound {
    context: Context,
    request: Request,
}

#[derive(Clone, Serialize, Deserialize)]
enum Sifting {
    /// A segment, and the earlier ones that may have some of its events.
    Staged(Box<SegmentInfo>, Vec<SegmentInfo>),
    Merge(Vec<SegmentInfo>),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Sifted {
    leaving: Vec<SegmentInfo>,
    coming: Vec<SegmentInfo>,
}

impl Analysis for SiftingRound {
    type Work = Sifting;
    type Partial = Sifted;

    fn scan(&self, sifting: Sifting, _: &Stop) -> Result<Sifted> {
        let (context, dataset) = (&self.context, self.context.dataset()?);
        let (leaving, coming) = match sifting {
            Sifting::Merge(small) => {
                let merged = segments::merge(context, DatasetKind::Events, &small)?;
                (small, merged)
            }
            Sifting::Staged(segment, earlier) if earlier.is_empty() => (Vec::new(), Some(*segment)),
            Sifting::Staged(segment, earlier) => {
                let ids = dataset.open_segment(&segment)?.read(&["id"], None)?;
                let is_new = segments::are_new(&ids, dataset, &earlier)?;
                if is_new.false_count() == 0 {
                    (Vec::new(), Some(*segment))
                } else {
                    let whole = segments::read_whole(context, DatasetKind::Events, &segment)?;
                    (Vec::new(), segments::stage(context, &segments::filter(&whole, &is_new)?)?)
                }
            }
        };
        Ok(Sifted { leaving, coming: coming.into_iter().collect() })
    }

    fn empty(&self) -> Sifted {
        Sifted::default()
    }

    fn fuse(&self, left: &mut Sifted, right: Sifted) -> Result<()> {
        left.leaving.extend(right.leaving);
        left.coming.extend(right.coming);
        Ok(())
    }

    fn finish(&self, Sifted { leaving, coming }: Sifted) -> Result<Outcome> {
        let (Request { started_at, sources, merge_all, tally }, dataset) =
            (&self.request, self.context.dataset()?);
        let mut manifest =
            segments::manifest(&self.context, DatasetKind::Events, &leaving, coming)?;
        let added = manifest.rows() - dataset.manifest().map_or(0, |before| before.rows());
        let changes = Changes { added, replaced: 0, unchanged: tally.searched - added };
        let answer = match merge_all {
            true => compaction::answer(dataset.segments(), &manifest),
            false => tally.clone().finish(Answer { changes: Some(changes), ..Answer::default() }),
        };
        if manifest.segments == dataset.segments() {
            return Ok(Outcome::Answer(Box::new(answer)));
        }
        if added > 0 {
            sources::record(dataset, &mut manifest, sources, *started_at)?;
        }
        Ok(commit::of(dataset, &manifest, answer)?.into())
    }
}
