//! Questions that pick documents and then list or count them, as search and the reports do.
//!
//! An engine brings a [`Finder`]. The rest is the same for all: reading a dataset or files in
//! place, `--from` and `--to`, `--by`, `--with`, `--limit`, order and fusion.

mod headings;
mod horizon;
pub mod scope;
mod shape;
mod sink;
mod table;

use crisol_fusion::{Counts, SortedRows, Tally};
use crisol_messages::events::BATCH_EVENTS;
use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{Answer, Column, Error, Listing, Payload, Result, Scope, Source, Warning};
use crisol_store::{DatasetKind, Intent, SegmentInfo};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

pub use self::headings::HeadingIndex;
use self::horizon::Horizon;
use self::scope::Overlap;
use self::shape::Shape;
pub use self::shape::{CountBy, Layout, find_column};
pub use self::sink::Sink;
pub use self::table::Table;
use crate::days::{self, Coverage};
use crate::inputs::{FileBatch, Inputs};
use crate::{Analysis, Claim, Context, Reader, Stop, segment_units};

/// About 50 ms of parsing.
pub const IN_PLACE_BATCH_BYTES: u64 = 8 << 20;

pub trait Finder: Send + Sync {
    fn layout(&self) -> Layout;

    /// Adds what bears on its time.
    fn describe(&self, _profile: &mut Profile) {}

    /// Gives the sink what it finds among `rows`, in ascending order of row.
    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()>;
}

/// The step of a survey's only round.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step<Q> {
    pub question: Q,
    pub kind: DatasetKind,
    /// What listing the files turned up.
    pub tally: Tally,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Part {
    Segment(SegmentInfo),
    Files(FileBatch),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Findings {
    tally: Tally,
    hits: u64,
    rows: SortedRows,
    counts: Counts,
}

pub fn claim(source: &Source) -> Claim {
    match source {
        Source::Dataset(name) => vec![(name.clone(), Intent::Use)],
        Source::Path { .. } => Vec::new(),
    }
}

/// Files in place can change, so only a question about a dataset has one.
pub fn cache_key(question: &impl Serialize, source: &Source) -> Option<Vec<u8>> {
    matches!(source, Source::Dataset(_)).then(|| days::cache_key(question))?
}

/// `kind` is that of files in place. A dataset has its own.
pub fn plan<Q: Serialize + Send + Sync + 'static>(
    question: Q,
    source: &Source,
    kind: DatasetKind,
    context: &Context,
) -> Result<Plan> {
    let kind = context.manifest().map_or(kind, |manifest| manifest.kind);
    let (units, tally) = match source {
        Source::Dataset(_) => (segment_units(context.dataset()?, Part::Segment), Tally::default()),
        Source::Path { path, reading } => {
            let (reader, paths) = (context.registry.reader(kind)?, std::slice::from_ref(path));
            let inputs = Inputs::for_reader(reader, paths, reading, BATCH_EVENTS.get())?;
            inputs.into_batches(IN_PLACE_BATCH_BYTES, context.cores).into_units(Part::Files)
        }
    };
    if let (true, Some(refusal)) = (units.is_empty(), tally.refused.first()) {
        return Err(Error::bad_input(format!("{}: {}", refusal.source, refusal.message)));
    }
    let step = Payload::new(Step { question, kind, tally });
    Ok(Plan { step, units, activity: "reading".to_owned() })
}

/// The columns that users can name.
pub fn stored_columns(reader: &dyn Reader) -> Vec<Column> {
    reader.columns().into_iter().filter(|column| !column.is_hidden()).collect()
}

pub struct Survey<F> {
    context: Context,
    kind: DatasetKind,
    finder: F,
    scope: Scope,
    shape: Shape,
    horizon: Horizon,
    reader_version: u32,
    opening_tally: Tally,
}

impl<F: Finder> Survey<F> {
    pub fn new(
        context: Context,
        kind: DatasetKind,
        finder: F,
        scope: Scope,
        listing: &Listing,
        tally: Tally,
    ) -> Result<Self> {
        scope::check(&scope, context.datasets.is_empty())?;
        let reader = context.registry.reader(kind)?;
        let shape = Shape::new(finder.layout(), listing, &stored_columns(reader))?;
        let reader_version = reader.version();
        let horizon = Horizon::new(listing.limit);
        Ok(Self {
            context,
            kind,
            finder,
            scope,
            shape,
            horizon,
            reader_version,
            opening_tally: tally,
        })
    }

    fn scan_segment(&self, info: &SegmentInfo, findings: &mut Findings, stop: &Stop) -> Result<()> {
        let dataset = self.context.dataset()?;
        let segment = dataset.open_segment(info)?;
        if info.reader < self.reader_version {
            let name = dataset.name();
            let message = format!(
                "`{name}` was stored by an earlier version, so it is read again for each question; \
                 `crisol compact {name}` makes it fast again"
            );
            findings.tally.warnings.insert(Warning::new("reader_outdated", message));
            let table =
                Table::Read(self.context.registry.reader(self.kind)?.derive_again(&segment)?);
            self.scan_table(&table, findings, stop)?;
        } else {
            self.scan_table(&Table::Stored(segment.clone()), findings, stop)?;
        }
        findings.tally.count("segments_opened", 1);
        findings.tally.warnings.extend(segment.take_warnings());
        Ok(())
    }

    fn scan_table(&self, table: &Table, findings: &mut Findings, stop: &Stop) -> Result<()> {
        let rows = scope::rows_within(&self.scope, table)?;
        findings.tally.searched += rows.count_ones(..) as u64;
        let room = self.horizon.room(table);
        let mut sink =
            Sink::new(table, &self.shape, room, findings, self.context.blobs.as_ref(), stop);
        self.finder.find(table, &rows, &mut sink)?;
        let (listed, last_date) = sink.close()?;
        self.horizon.record(table, listed, last_date);
        Ok(())
    }
}

impl<F: Finder> Analysis for Survey<F> {
    type Work = Part;
    type Partial = Findings;

    fn describe(&self, profile: &mut Profile) {
        profile.columns = self.shape.stored.len() as u64 + 1;
        profile.count("by", self.shape.by.is_some());
        profile.count("unlimited", self.shape.limit.is_none());
        self.finder.describe(profile);
    }

    fn is_needed(&self, part: &Part) -> bool {
        match part {
            // An earlier reader may have misread the dates.
            Part::Segment(info) if info.reader >= self.reader_version => {
                scope::overlap(&self.scope, &info.keys) != Overlap::None
            }
            _ => true,
        }
    }

    fn scan(&self, part: Part, stop: &Stop) -> Result<Findings> {
        let mut findings = self.empty();
        match part {
            Part::Segment(info) => self.scan_segment(&info, &mut findings, stop)?,
            Part::Files(files) => {
                let mut tally = Tally::default();
                self.context.registry.reader(self.kind)?.read(
                    &files,
                    self.context.blobs.as_ref(),
                    &mut tally,
                    &mut |batch| self.scan_table(&Table::Read(batch), &mut findings, stop),
                )?;
                findings.tally.fuse(tally);
            }
        }
        Ok(findings)
    }

    fn items(&self, findings: &Findings) -> u64 {
        findings.tally.searched
    }

    fn empty(&self) -> Findings {
        let rows = SortedRows::new(self.shape.limit);
        Findings { tally: Tally::default(), hits: 0, rows, counts: Counts::default() }
    }

    fn fuse(&self, left: &mut Findings, right: Findings) -> Result<()> {
        left.tally.fuse(right.tally);
        left.hits += right.hits;
        left.counts.fuse(right.counts)?;
        left.rows.fuse(right.rows, self.context.blobs.as_ref())
    }

    fn finish(&self, mut whole: Findings) -> Result<Outcome> {
        whole.tally.fuse(self.opening_tally.clone());
        if let Some(dataset) = self.context.datasets.first() {
            let gaps = Coverage::read(dataset)?.warnings(&self.scope, dataset.name().as_str())?;
            whole.tally.warnings.extend(gaps);
        }
        whole.tally.count("hits", whole.hits);
        let answer =
            Answer { kind: self.kind, ..self.shape.answer(whole.hits, whole.rows, whole.counts) };
        Ok(Outcome::Answer(Box::new(whole.tally.finish(answer))))
    }
}
