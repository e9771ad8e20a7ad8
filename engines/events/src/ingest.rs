//! `ingest` and `compact` for events, in two rounds.
//!
//! 1. **Reading.** Workers read the files, and stage the events that are not stored yet, or are
//!    fuller than the stored copy.
//! 2. **Deduplicating.** Workers take out of each segment what another has a better copy of, and merge
//!    small stored ones. No actor ever holds the ids of a whole ingest.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use crisol_core::{Analysis, Claim, Context, Engine, Round, Stop, unit_over};
use crisol_fusion::{Blobs, Tally};
use crisol_ingest as ingest;
use crisol_ingest::compaction::SEGMENT_SOURCE_BYTES;
use crisol_ingest::{Compact, Files, Ingest, commit, compaction, sources};
use crisol_inputs::{Batches, FileBatch, Inputs, Uploader};
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{Answer, Changes, DatasetKind, Error, Payload, Question, Result};
use crisol_store::SegmentInfo;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::copies::Fullness;
use crate::duplicates::{self, Unnumbered};
use crate::read::{self, Batching, EventReader};
use crate::segments;

const SEGMENT_EVENTS: u32 = 40_000;
const SEGMENT_FILE_BYTES: u64 = 24 << 20;

pub struct IngestEngine;

#[derive(Clone, Serialize, Deserialize)]
struct IngestState {
    started_at: Timestamp,
    sources: Vec<String>,
    /// `compact`: merge every small segment now.
    merge_all: bool,
    /// How many stored events give way to a fuller copy.
    replaced: u64,
    tally: Tally,
}

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    Read(IngestState),
    Deduplicate(IngestState),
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

    fn send_files(&self, question: Question, uploader: &dyn Uploader) -> Result<Question> {
        ingest::send_files(question, DatasetKind::Events, |files| {
            batches(files, SEGMENT_EVENTS, uploader.cores()?, uploader.blobs())?.upload(uploader)
        })
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let (sources, (units, tally)) = match question.get() {
            Some(Ingest { files, .. }) => {
                let batches =
                    batches(files, SEGMENT_EVENTS, context.cores, context.blobs.as_ref())?;
                (batches.sources.clone(), batches.into_units(|files| files))
            }
            _ => Default::default(),
        };
        let merge_all = question.is::<Compact>();
        let started_at = Timestamp::now();
        let step = Step::Read(IngestState { started_at, sources, merge_all, replaced: 0, tally });
        Ok(Plan { step: Payload::new(step), units, activity: "ingesting".to_owned() })
    }

    fn in_parts(&self, plan: Plan, cores: usize) -> Result<Vec<Plan>> {
        Ok(ingest::in_parts(plan, cores))
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        Ok(match step.take()? {
            Step::Read(state) => Box::new(ReadRound { context, state }),
            Step::Deduplicate(state) => Box::new(DedupRound { context, state }),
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
        Files::Crawled(_) => Err(Error::internal("a crawl brings no events")),
    }
}

struct ReadRound {
    context: Context,
    state: IngestState,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct StagedEvents {
    tally: Tally,
    /// In the order of their files.
    staged: BTreeMap<(u64, usize), SegmentInfo>,
    /// By the file of a stored segment, its rows that a staged one replaces.
    replaced: Replaced,
}

type Replaced = BTreeMap<String, Vec<u32>>;

impl ReadRound {
    /// The events of a batch that are to be stored, in order.
    fn new_events(&self, batch: RecordBatch, replaced: &mut Replaced) -> Result<RecordBatch> {
        let dataset = self.context.dataset()?;
        let batch = duplicates::distinct(&{ batch })?;
        let ids = segments::ids(&batch)?;
        let stored = dataset.segments().iter().filter(|it| segments::may_share_seconds(&ids, it));
        let stored = Vec::from_iter(stored);
        if stored.is_empty() {
            return Ok(batch);
        }
        let mut replace = |segment: &SegmentInfo, row| {
            replaced.entry(segment.file.clone()).or_default().push(row);
        };
        let mut is_kept = vec![true; ids.len()];
        for info in &stored {
            let own = |rows: &[u32]| Fullness::of(&batch, rows.iter().map(|&row| row as usize));
            for pair in duplicates::shared(&ids, own, &dataset.open_segment(info)?)? {
                match pair.own > pair.rival {
                    true => replace(info, pair.rival_row),
                    false => is_kept[pair.own_row] = false,
                }
            }
        }
        let mut unnumbered = Unnumbered::of(&batch)?;
        for info in stored {
            let misread = unnumbered.misread_in(&dataset.open_segment(info)?)?;
            misread.into_iter().for_each(|row| replace(info, row));
        }
        segments::filter(&batch, &is_kept)
    }
}

impl Analysis for ReadRound {
    type Work = FileBatch;
    type Partial = StagedEvents;

    fn scan(&self, files: FileBatch, stop: &Stop) -> Result<StagedEvents> {
        let StagedEvents { mut tally, mut staged, mut replaced } = StagedEvents::default();
        let batching = Batching {
            bytes_max: SEGMENT_SOURCE_BYTES as usize,
            added_at: Some(self.state.started_at),
        };
        let mut events = 0;
        read::read_files(
            &files,
            self.context.blobs.as_ref(),
            batching,
            &mut tally,
            &mut |batch| {
                stop.check()?;
                events += batch.num_rows() as u64;
                let segment =
                    segments::stage(&self.context, &self.new_events(batch, &mut replaced)?)?;
                staged.extend(segment.map(|segment| ((files.first_place, staged.len()), segment)));
                Ok(())
            },
        )?;
        tally.searched += events;
        tally.count("bytes_ingested", tally.counter("bytes_read"));
        Ok(StagedEvents { tally, staged, replaced })
    }

    fn items(&self, staged: &StagedEvents) -> u64 {
        staged.tally.searched
    }

    fn empty(&self) -> StagedEvents {
        StagedEvents::default()
    }

    fn fuse(&self, left: &mut StagedEvents, right: StagedEvents) -> Result<()> {
        left.tally.fuse(right.tally);
        left.staged.extend(right.staged);
        for (segment, rows) in right.replaced {
            left.replaced.entry(segment).or_default().extend(rows);
        }
        Ok(())
    }

    fn finish(&self, mut whole: StagedEvents) -> Result<Outcome> {
        let (mut state, staged) = (self.state.clone(), Vec::from_iter(whole.staged.into_values()));
        state.tally.fuse(whole.tally);
        let staged_tasks = staged.iter().enumerate().map(|(place, segment)| {
            let [earlier, later] = [&staged[..place], &staged[place + 1..]].map(|others| {
                let rivals =
                    others.iter().filter(|it| segments::may_share_ids(&it.keys, &segment.keys));
                rivals.cloned().collect()
            });
            unit_over(
                [segment],
                DedupTask::Staged { segment: Box::new(segment.clone()), earlier, later },
            )
        });
        let mut untouched = Vec::new();
        let mut replacements = Vec::new();
        for segment in self.context.dataset()?.segments() {
            let Some(mut rows) = whole.replaced.remove(&segment.file) else {
                untouched.push(segment);
                continue;
            };
            rows.sort_unstable();
            rows.dedup();
            state.replaced += rows.len() as u64;
            replacements
                .push(unit_over([segment], DedupTask::Replace(Box::new(segment.clone()), rows)));
        }
        let merges = compaction::merges(untouched.into_iter(), state.merge_all);
        let merges = merges.into_iter().map(|small| {
            unit_over(
                small.iter().copied(),
                DedupTask::Merge(small.iter().copied().cloned().collect()),
            )
        });
        let units = staged_tasks.chain(replacements).chain(merges).collect();
        Ok(Outcome::Next(Plan {
            step: Payload::new(Step::Deduplicate(state)),
            units,
            activity: "compacting".to_owned(),
        }))
    }
}

struct DedupRound {
    context: Context,
    state: IngestState,
}

#[derive(Clone, Serialize, Deserialize)]
enum DedupTask {
    /// With the other staged ones that may have some of its events.
    Staged {
        segment: Box<SegmentInfo>,
        earlier: Vec<SegmentInfo>,
        later: Vec<SegmentInfo>,
    },
    /// A stored segment, and the rows to take out of it.
    Replace(Box<SegmentInfo>, Vec<u32>),
    Merge(Vec<SegmentInfo>),
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct SegmentChanges {
    leaving: Vec<SegmentInfo>,
    coming: Vec<SegmentInfo>,
}

impl DedupRound {
    /// The rows of a staged segment that another has a fuller copy of, or an equal and earlier one.
    fn outdone(
        &self,
        info: &SegmentInfo,
        earlier: &[SegmentInfo],
        later: &[SegmentInfo],
    ) -> Result<Vec<u32>> {
        if earlier.is_empty() && later.is_empty() {
            return Ok(Vec::new());
        }
        let dataset = self.context.dataset()?;
        let segment = dataset.open_segment(info)?;
        let batch = segment.read(&["id"], None)?;
        let ids = segments::ids(&batch)?;
        let mut outdone = Vec::new();
        for (place, rival) in earlier.iter().chain(later).enumerate() {
            let own = |rows: &[u32]| duplicates::stored_fullness(&segment, rows);
            for pair in duplicates::shared(&ids, own, &dataset.open_segment(rival)?)? {
                if pair.rival > pair.own || (pair.rival == pair.own && place < earlier.len()) {
                    outdone.push(pair.own_row as u32);
                }
            }
        }
        Ok(outdone)
    }
}

impl Analysis for DedupRound {
    type Work = DedupTask;
    type Partial = SegmentChanges;

    fn scan(&self, task: DedupTask, _: &Stop) -> Result<SegmentChanges> {
        let without = |segment: &SegmentInfo, rows: &[u32]| {
            segments::without(&self.context, DatasetKind::Events, segment, rows)
        };
        let (leaving, coming) = match task {
            DedupTask::Merge(small) => {
                let merged = segments::merge(&self.context, DatasetKind::Events, &small)?;
                (small, merged)
            }
            DedupTask::Replace(segment, rows) => {
                let rest = without(&segment, &rows)?;
                (vec![*segment], rest)
            }
            DedupTask::Staged { segment, earlier, later } => {
                match &self.outdone(&segment, &earlier, &later)?[..] {
                    [] => (Vec::new(), Some(*segment)),
                    rows => (Vec::new(), without(&segment, rows)?),
                }
            }
        };
        Ok(SegmentChanges { leaving, coming: coming.into_iter().collect() })
    }

    fn empty(&self) -> SegmentChanges {
        SegmentChanges::default()
    }

    fn fuse(&self, left: &mut SegmentChanges, right: SegmentChanges) -> Result<()> {
        left.leaving.extend(right.leaving);
        left.coming.extend(right.coming);
        Ok(())
    }

    fn finish(&self, SegmentChanges { leaving, coming }: SegmentChanges) -> Result<Outcome> {
        let IngestState { started_at, sources, merge_all, replaced, tally } = &self.state;
        let dataset = self.context.dataset()?;
        let mut manifest =
            segments::manifest(&self.context, DatasetKind::Events, &leaving, coming)?;
        let added = manifest.rows().saturating_sub(dataset.manifest().map_or(0, |it| it.rows()));
        let unchanged = tally.searched.saturating_sub(added + replaced);
        let changes = Changes { added, replaced: *replaced, unchanged };
        let answer = match merge_all {
            true => compaction::answer(dataset.segments(), &manifest),
            false => tally.clone().finish(Answer { changes: Some(changes), ..Answer::default() }),
        };
        if manifest.segments == dataset.segments() {
            return Ok(Outcome::Answer(Box::new(answer)));
        }
        if added + replaced > 0 {
            manifest.add_rows_of(*started_at);
            sources::record(dataset, &mut manifest, sources, *started_at)?;
        }
        Ok(commit::of(dataset, &manifest, answer)?.into())
    }
}
