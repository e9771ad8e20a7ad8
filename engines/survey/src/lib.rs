//! Questions that pick documents and then list or count them, as `find`, `search` and the reports do.
//!
//! An engine brings a [`Finder`]. The rest is the same for all: reading a dataset or files in
//! place, `--from` and `--to`, `--filter`, `--by`, `--with`, `--limit`, order and fusion.

mod answer_columns;
mod facets;
mod filters;
mod headings;
pub mod many;
mod order;
mod row_budget;
pub mod scope;
mod sink;
mod table;
pub mod unseen;

use crisol_core::{Analysis, Claim, Context, Stop, segment_units};
use crisol_days as days;
use crisol_days::Coverage;
use crisol_fusion::{Counts, RowReader, SortedRows, Tally};
use crisol_inputs::{FileBatch, Inputs};
use crisol_messages::codec::AsJson;
use crisol_messages::events::BATCH_EVENTS;
use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Plan};
use crisol_messages::{
    Answer, Error, Filters, Listing, Payload, Period, Result, Scope, Source, Value, Warning,
};
use crisol_store::{DatasetKind, Intent, SegmentInfo, columns};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use self::answer_columns::AnswerColumns;
pub use self::answer_columns::{CountBy, RowLayout, find_column};
pub use self::filters::{ColumnFilters, FilterUse};
pub use self::headings::HeadingIndex;
pub use self::order::{HitKey, Order};
use self::row_budget::RowBudget;
use self::scope::Overlap;
pub use self::sink::{Findings, Ranked, Sink};
pub use self::table::Table;

/// About 50 ms of parsing.
pub const IN_PLACE_BATCH_BYTES: u64 = 8 << 20;

pub trait Finder: Send + Sync {
    fn layout(&self) -> RowLayout;

    /// Adds what bears on its time.
    fn describe(&self, _profile: &mut Profile) {}

    /// Whether it can miss a document that has no text.
    fn needs_text(&self) -> bool;

    /// Turns the counts of `--by` one of its own columns into those that the answer shows.
    fn regroup(&self, _column: &str, counts: Counts) -> Result<Counts> {
        Ok(counts)
    }

    /// Gives the sink what it finds among `rows`, in ascending order of row.
    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()>;

    /// Adds to the answer, or starts another round.
    fn conclude(&self, found: Found, _context: &Context) -> Result<Outcome> {
        Ok(found.answer.into())
    }
}

/// What all the tasks of a survey have found.
pub struct Found {
    pub answer: Answer,
    /// See [`Sink::note`].
    pub notes: Counts,
    /// How many hits come before the listed ones.
    pub skipped: u64,
}

impl Found {
    /// For a list with an [`Order`]: its last listed hit, if others follow.
    pub fn last_key(&self, context: &Context) -> Result<Option<HitKey>> {
        let answer = &self.answer;
        if answer.counted || self.skipped + answer.shown() >= answer.total {
            return Ok(None);
        }
        let last = match answer.rows.chunks.is_empty() {
            true => answer.rows.inline.last().cloned(),
            false => RowReader::new(answer.rows.clone(), context.blobs.as_ref())
                .try_fold(None, |_, row| row.map(Some))?,
        };
        Ok(last.as_ref().map(HitKey::of))
    }
}

/// The step of a survey's only round.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(deserialize = "Q: serde::de::DeserializeOwned"))]
pub struct Step<Q> {
    pub question: AsJson<Q>,
    pub kind: DatasetKind,
    /// What listing the files turned up.
    pub tally: Tally,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Part {
    Segment(SegmentInfo),
    Files(FileBatch),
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
    let step = Payload::new(Step { question: AsJson(question), kind, tally });
    Ok(Plan { step, units, activity: "reading".to_owned() })
}

pub struct Survey<F> {
    context: Context,
    kind: DatasetKind,
    finder: F,
    scope: Scope,
    filters: ColumnFilters,
    output: AnswerColumns,
    budget: RowBudget,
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
        scope::check(&scope, &context)?;
        let reader = context.registry.reader(kind)?;
        let output = AnswerColumns::new(finder.layout(), listing, &scope::columns(&scope, reader))?;
        let reader_version = reader.version();
        let budget = RowBudget::new(listing.limit, output.order.clone().unwrap_or_default());
        Ok(Self {
            context,
            kind,
            finder,
            scope,
            filters: ColumnFilters::default(),
            output,
            budget,
            reader_version,
            opening_tally: tally,
        })
    }

    pub fn filtered(mut self, filters: &Filters) -> Result<Self> {
        if !filters.filter.is_empty() {
            let stored = scope::columns(&self.scope, self.context.registry.reader(self.kind)?);
            self.filters = ColumnFilters::new(filters, &self.finder.layout().own, &stored)?;
        }
        Ok(self)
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
        let mut rows = scope::rows_within(&self.scope, table)?;
        if !rows.is_clear() {
            findings.has_any_in_scope = true;
            self.filters.narrow(table, &mut rows, &mut findings.filter_use)?;
        }
        findings.tally.searched += rows.count_ones(..) as u64;
        if self.kind == DatasetKind::Documents {
            self.note_unseen(table, &rows, findings)?;
        }
        let room = self.budget.room(table);
        let blobs = self.context.blobs.as_ref();
        let mut sink = Sink::new(table, &self.output, &self.filters, room, findings, blobs, stop);
        self.finder.find(table, &rows, &mut sink)?;
        let (listed, last_place) = sink.close()?;
        self.budget.record(table, listed, last_place);
        Ok(())
    }

    /// A segment's keys spare nearly every question from reading anything for this.
    fn note_unseen(
        &self,
        table: &Table,
        rows: &FixedBitSet,
        findings: &mut Findings,
    ) -> Result<()> {
        let keys = match table {
            Table::Stored(segment) => Some(&segment.info().keys),
            Table::Read(_) => None,
        };
        let mut count = |counter, rows: &FixedBitSet, column, value: Value| {
            let count = table.count(rows, column, |found| *found == value)?;
            if count > 0 {
                findings.tally.count(counter, count);
            }
            Ok::<_, Error>(())
        };
        if self.finder.needs_text() && keys.is_none_or(|keys| keys.textless_rows > 0) {
            count(unseen::WITHOUT_TEXT, rows, unseen::NO_TEXT, Value::Boolean(true))?;
        }
        if !self.scope.has_period() {
            return Ok(());
        }
        if keys.is_none_or(|keys| keys.undated_rows > 0) {
            let of_any_date = scope::rows_within(&scope::without_period(&self.scope), table)?;
            count(unseen::UNDATED, &of_any_date, "date", Value::Null)?;
        }
        if let Table::Read(batch) = table {
            let dates = columns::named(batch, "date")?;
            let dates = (0..dates.len()).filter_map(|row| columns::value(dates, row).as_date());
            findings.date_runs.extend(unseen::date_runs(dates.map(Period::of)));
        }
        Ok(())
    }

    /// The days that the answer may lack.
    fn gaps(&self, whole: &Findings) -> Result<Vec<Warning>> {
        let mut runs = whole.date_runs.clone();
        let mut source = "the source".to_owned();
        if let Some(dataset) = self.context.datasets.first() {
            let coverage = Coverage::read(dataset)?;
            if coverage.span().is_some() {
                return coverage.warnings(&self.scope, dataset.name().as_str());
            }
            let current = dataset.segments().iter().filter(|it| it.reader >= self.reader_version);
            runs.extend(current.flat_map(|segment| unseen::runs_in(&segment.keys)));
            source = format!("`{}`", dataset.name());
        }
        if self.kind != DatasetKind::Documents || !self.scope.has_period() {
            return Ok(Vec::new());
        }
        let is_empty = !whole.has_any_in_scope
            && self.scope.added_since.is_none()
            && self.scope.after_commit.is_none();
        let runs = unseen::date_runs(runs);
        let gazette = days::gazette_of(self.context.manifest().ok())?;
        let warning = unseen::period_not_covered(&self.scope, &runs, &source, is_empty, gazette)?;
        Ok(Vec::from_iter(warning))
    }
}

impl<F: Finder> Analysis for Survey<F> {
    type Work = Part;
    type Partial = Findings;

    fn describe(&self, profile: &mut Profile) {
        profile.columns = self.output.stored.len() as u64 + 1;
        profile.count("by", self.output.by.is_some());
        profile.count("unlimited", self.output.limit.is_none());
        self.finder.describe(profile);
    }

    fn is_needed(&self, part: &Part) -> bool {
        match part {
            // An earlier reader may have misread the dates.
            Part::Segment(info) if info.reader >= self.reader_version => {
                // Undated documents are counted where a period leaves them out.
                let any_date = scope::without_period(&self.scope);
                let scope = if info.keys.undated_rows > 0 { &any_date } else { &self.scope };
                scope::overlap(scope, &info.keys) != Overlap::None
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
        Findings { rows: SortedRows::new(self.output.limit), ..Findings::default() }
    }

    fn fuse(&self, left: &mut Findings, right: Findings) -> Result<()> {
        left.fuse(right, self.context.blobs.as_ref())
    }

    fn finish(&self, mut whole: Findings) -> Result<Outcome> {
        whole.tally.fuse(self.opening_tally.clone());
        let warnings = [self.gaps(&whole)?, unseen::counted(&whole.tally)].concat();
        whole.tally.warnings.extend(warnings);
        if whole.has_any_in_scope {
            whole.tally.warnings.extend(self.filters.warnings(&whole.filter_use));
        }
        if let Some(column) = self.output.own_counted_column() {
            whole.counts = self.finder.regroup(column, whole.counts)?;
        }
        whole.tally.count("hits", whole.hits);
        let answer =
            Answer { kind: self.kind, ..self.output.answer(whole.hits, whole.rows, whole.counts) };
        let mut answer = whole.tally.finish(answer);
        self.context.note_commit(&mut answer);
        if whole.skipped > 0 {
            let following = whole.hits - whole.skipped;
            answer.rows.limit = Some(answer.rows.limit.map_or(following, |it| it.min(following)));
        }
        if self.output.has_facets {
            answer.sections = whole.facets.into_sections()?;
        }
        let found = Found { answer, notes: whole.notes, skipped: whole.skipped };
        self.finder.conclude(found, &self.context)
    }
}
