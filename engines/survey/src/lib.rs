//! Questions that pick documents and then list or count them, as `find`, `search` and the reports do.
//!
//! An engine brings a [`Finder`]. The rest is the same for all: reading a dataset or files in
//! place, `--from` and `--to`, `--filter`, `--by`, `--with`, `--limit`, order and fusion.

mod added_columns;
mod answer_columns;
pub mod event_fields;
mod facets;
mod filters;
mod headings;
pub mod many;
mod order;
mod plan;
mod row_budget;
pub mod scope;
mod sink;
mod table;
pub mod unseen;

use std::sync::OnceLock;

use crisol_core::{Analysis, Context, Stop};
use crisol_days as days;
use crisol_days::Coverage;
use crisol_fusion::{Counts, RowReader, SortedRows, Tally};
use crisol_gazettes::document::Field;
use crisol_inputs::{FileBatch, Prefilter};
use crisol_messages::schedule::Profile;
use crisol_messages::work::Outcome;
use crisol_messages::{
    Answer, Column, Error, Filters, Listing, Period, Result, Scope, Value, Warning,
};
use crisol_store::{DatasetKind, SegmentInfo, columns};
use fixedbitset::FixedBitSet;

use self::added_columns::AddedColumns;
pub use self::added_columns::PageStarts;
use self::answer_columns::AnswerColumns;
pub use self::answer_columns::{CountBy, RowLayout, find_column};
pub use self::filters::{ColumnFilters, FilterUse};
pub use self::headings::HeadingIndex;
pub use self::order::{HitKey, Order};
pub use self::plan::{
    IN_PLACE_BATCH_BYTES, Opening, Part, Step, cache_key, claim, plan, plan_with_paths,
};
use self::row_budget::RowBudget;
use self::scope::Overlap;
pub use self::sink::{Findings, Ranked, Sink};
pub use self::table::Table;

pub trait Finder: Send + Sync {
    fn layout(&self) -> RowLayout;

    /// Adds what bears on its time.
    fn describe(&self, _profile: &mut Profile) {}

    /// Whether it can miss a document that has no text.
    fn needs_text(&self) -> bool;

    /// What rules out a file in place before its text is made.
    fn prefilter(&self) -> Option<Box<Prefilter>> {
        None
    }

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

pub struct Survey<F> {
    context: Context,
    kind: DatasetKind,
    finder: F,
    prefilter: OnceLock<Option<Box<Prefilter>>>,
    /// For each dataset, or one for files in place.
    scopes: Vec<Scope>,
    own: Vec<Column>,
    added: AddedColumns,
    filters: ColumnFilters,
    output: AnswerColumns,
    budget: RowBudget,
    reader_version: u32,
    opening: Opening,
}

fn fields_among<'a>(
    kind: DatasetKind,
    typed: impl Iterator<Item = &'a str>,
    own: &[Column],
    stored: &[Column],
) -> Vec<Column> {
    match kind {
        DatasetKind::Documents => Vec::new(),
        _ => event_fields::columns(typed, &[own, stored].concat()),
    }
}

impl<F: Finder> Survey<F> {
    pub fn new(
        context: Context,
        kind: DatasetKind,
        finder: F,
        scope: Scope,
        listing: &Listing,
        opening: Opening,
    ) -> Result<Self> {
        if kind == DatasetKind::Documents && scope.instants() != [None; 2] {
            return Err(Error::bad_request("documents have a date, and no time of day")
                .hint("give --from and --to a year, a month or a day"));
        }
        let count = if opening.has_several { context.datasets.len() } else { 1 };
        let of = |place: usize| {
            let gazette =
                days::gazette_of(context.datasets.get(place).and_then(|it| it.manifest()))?;
            let own = if scope.has_period() {
                scope.on(gazette.date_at(opening.at)?)
            } else {
                scope.clone()
            };
            scope::check(&own, &context).map(|()| own)
        };
        let scopes = (0..count).map(of).collect::<Result<_>>()?;
        let mut layout = finder.layout();
        let added = AddedColumns::add_to(&mut layout, &opening);
        let own = layout.own.clone();
        let reader = context.registry.reader(kind)?;
        let mut stored = scope::columns(&scope, reader);
        let typed = listing.with.iter().chain(&listing.by).chain(&layout.shown).map(String::as_str);
        let fields = fields_among(kind, typed, &own, &stored);
        stored.extend(fields.iter().cloned());
        let mut output = AnswerColumns::new(layout, listing, &stored)?;
        output.fields = fields;
        let reader_version = reader.version();
        let budget = RowBudget::new(listing.limit, output.order.clone().unwrap_or_default());
        Ok(Self {
            context,
            kind,
            finder,
            prefilter: OnceLock::new(),
            scopes,
            own,
            added,
            filters: ColumnFilters::default(),
            output,
            budget,
            reader_version,
            opening,
        })
    }

    pub fn filtered(mut self, filters: &Filters) -> Result<Self> {
        if !filters.filter.is_empty() {
            let reader = self.context.registry.reader(self.kind)?;
            let mut stored = scope::columns(&self.scopes[0], reader);
            let typed = filters.filter.iter().filter_map(|it| Some(it.split_once('=')?.0));
            stored.extend(fields_among(self.kind, typed, &self.own, &stored));
            self.filters = ColumnFilters::new(filters, &self.own, &stored)?;
        }
        Ok(self)
    }

    fn scan_segment(
        &self,
        place: u8,
        info: &SegmentInfo,
        findings: &mut Findings,
        stop: &Stop,
    ) -> Result<()> {
        let dataset = &self.context.datasets[usize::from(place)];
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
            self.scan_table(place, &table, findings, stop)?;
        } else {
            self.scan_table(place, &Table::Stored(segment.clone()), findings, stop)?;
        }
        findings.tally.count("segments_opened", 1);
        findings.tally.warnings.extend(segment.take_warnings());
        Ok(())
    }

    fn scan_files(&self, files: &FileBatch, findings: &mut Findings, stop: &Stop) -> Result<()> {
        let (reader, blobs) = (self.context.registry.reader(self.kind)?, &*self.context.blobs);
        let mut tally = Tally::default();
        let visit = &mut |batch| self.scan_table(0, &Table::Read(batch), findings, stop);
        // Otherwise its columns decide whether a document counts as searched.
        let searches_all = !self.scopes[0].has_period() && self.filters.is_empty();
        let prefilter = self.prefilter.get_or_init(|| self.finder.prefilter());
        match prefilter.as_deref().filter(|_| searches_all) {
            Some(may_match) => {
                let passed = reader.read_possible((files, may_match), blobs, &mut tally, visit)?;
                tally.searched += passed;
                tally.count("files_passed_over", passed);
            }
            None => reader.read(files, blobs, &mut tally, visit)?,
        }
        findings.tally.fuse(tally);
        Ok(())
    }

    fn scan_table(
        &self,
        place: u8,
        table: &Table,
        findings: &mut Findings,
        stop: &Stop,
    ) -> Result<()> {
        let name =
            self.context.datasets.get(usize::from(place)).map_or("", |it| it.name().as_str());
        let mut rows = scope::rows_within(&self.scopes[usize::from(place)], table)?;
        if !rows.is_clear() {
            findings.searched.entry(place).or_default();
            self.filters.narrow(table, &mut rows, &mut findings.filter_use)?;
        }
        let searched = rows.count_ones(..) as u64;
        findings.tally.searched += searched;
        findings.searched.entry(place).and_modify(|count| *count += searched);
        if self.kind == DatasetKind::Documents {
            self.note_unseen(place, table, &rows, findings)?;
        }
        let room = self.budget.room(table);
        let (blobs, added) = (self.context.blobs.as_ref(), self.added.of(table, (place, name))?);
        let mut sink =
            Sink::new((table, &added), &self.output, &self.filters, room, findings, blobs, stop);
        self.finder.find(table, &rows, &mut sink)?;
        let (listed, last_place) = sink.close()?;
        self.budget.record(table, listed, last_place);
        Ok(())
    }

    /// A segment's keys spare nearly every question from reading anything for this.
    fn note_unseen(
        &self,
        place: u8,
        table: &Table,
        rows: &FixedBitSet,
        findings: &mut Findings,
    ) -> Result<()> {
        let keys = match table {
            Table::Stored(segment) => Some(&segment.info().keys),
            Table::Read(_) => None,
        };
        let scope = &self.scopes[usize::from(place)];
        let may_have_scans = keys.map_or(self.opening.has_pdfs, |keys| keys.scanned_rows > 0);
        if self.finder.needs_text() && may_have_scans {
            let rows = Vec::from_iter(rows.ones().map(|row| row as u32));
            for row in table.rows(&[Field::Id, Field::ScannedPages].map(Field::name), &rows)? {
                findings.scanned.note(&row[0].to_string(), &row[1]);
            }
        }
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
        if !scope.has_period() {
            return Ok(());
        }
        if keys.is_none_or(|keys| keys.undated_rows > 0) {
            let of_any_date = scope::rows_within(&scope::without_period(scope), table)?;
            count(unseen::UNDATED, &of_any_date, "date", Value::Null)?;
        }
        if let Table::Read(batch) = table {
            let dates = columns::named(batch, "date")?;
            let dates = (0..dates.len()).filter_map(|row| columns::value(dates, row).as_date());
            findings
                .date_runs
                .entry(place)
                .or_default()
                .extend(unseen::date_runs(dates.map(Period::of)));
        }
        Ok(())
    }

    /// The days that the answer may lack.
    fn gaps(&self, place: u8, whole: &Findings) -> Result<Vec<Warning>> {
        let (scope, dataset) =
            (&self.scopes[usize::from(place)], self.context.datasets.get(usize::from(place)));
        let mut runs = whole.date_runs.get(&place).cloned().unwrap_or_default();
        let mut source = "the source".to_owned();
        if let Some(dataset) = dataset {
            let coverage = Coverage::read(dataset)?;
            if coverage.span().is_some() {
                return coverage.warnings(scope, dataset.name().as_str());
            }
            let current = dataset.segments().iter().filter(|it| it.reader >= self.reader_version);
            runs.extend(current.flat_map(|segment| unseen::runs_in(&segment.keys)));
            source = format!("`{}`", dataset.name());
        }
        if self.kind != DatasetKind::Documents || !scope.has_period() {
            return Ok(Vec::new());
        }
        let is_empty = !whole.searched.contains_key(&place)
            && scope.added_since.is_none()
            && scope.after_commit.is_none();
        let runs = unseen::date_runs(runs);
        let gazette = days::gazette_of(dataset.and_then(|it| it.manifest()))?;
        let warning = unseen::period_not_covered(scope, &runs, &source, is_empty, gazette)?;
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
            Part::Segment(place, info) if info.reader >= self.reader_version => {
                let scope = &self.scopes[usize::from(*place)];
                // Undated documents are counted where a period leaves them out.
                let any_date = scope::without_period(scope);
                let scope = if info.keys.undated_rows > 0 { &any_date } else { scope };
                scope::overlap(scope, &info.keys) != Overlap::None
            }
            _ => true,
        }
    }

    fn scan(&self, part: Part, stop: &Stop) -> Result<Findings> {
        let mut findings = self.empty();
        match part {
            Part::Segment(place, info) => self.scan_segment(place, &info, &mut findings, stop)?,
            Part::Files(files) => self.scan_files(&files, &mut findings, stop)?,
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
        whole.tally.fuse(self.opening.tally.clone());
        event_fields::warn(&mut whole.tally);
        let mut warnings = unseen::counted(&whole.tally);
        warnings.extend(whole.scanned.warning());
        for place in 0..self.scopes.len() as u8 {
            warnings.extend(self.gaps(place, &whole)?);
        }
        whole.tally.warnings.extend(warnings);
        if !whole.searched.is_empty() {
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
        if self.opening.has_several {
            let searched = |place| whole.searched.get(&place).copied().unwrap_or(0);
            let names = self.context.datasets.iter().map(|it| it.name().as_str());
            answer
                .sections
                .push(facets::by_dataset("searched_by_dataset", names.zip((0..).map(searched))));
        }
        let found = Found { answer, notes: whole.notes, skipped: whole.skipped };
        self.finder.conclude(found, &self.context)
    }
}
