//! The matches of all standing searches, in segments. Their columns are a stored format.

use std::ops::{Index, IndexMut};
use std::sync::LazyLock;

use crisol_ingest::compaction;
use crisol_messages::{Answer, Column, Highlight, Result, Row, Value};
use crisol_store::ColumnLayout::Plain;
use crisol_store::{Contents, Dataset, KeyRange, Keys, SegmentInfo, columns, encode_parquet};
use serde::{Deserialize, Serialize};

use crate::search::{MatchKind, SearchId};

crisol_messages::fields! {
    Search "_search" Integer,
    Run "_run" Integer,
    // A hash of the search and the document, by which an earlier match is found.
    Key "_key" Integer,
    Found "_found" List,
    MatchId "match_id" Text,
    FoundAt "found_at" Instant,
    Match "match" Text,
    Context "context" Text,
    Marks "_marks" Text,
    Name "name" Text,
    Quality "quality" Text,
    Id "id" Text,
    Date "date" Date,
    Title "title" Text,
    Section "section" Text,
    Department "department" Text,
    Url "url" Text,
    Page "page" Integer,
    Time "time" Instant,
    Rule "rule" Text,
    Level "level" Text,
    Computer "computer" Text,
    // The search has found an earlier version of the document.
    Corrected "_corrected" Boolean,
}

pub(crate) static COLUMNS: LazyLock<Vec<Column>> = LazyLock::new(|| Column::list(FIELDS));

impl Field {
    pub(crate) fn name(self) -> &'static str {
        FIELDS[self as usize].0
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Match(pub(crate) Row);

impl Index<Field> for Match {
    type Output = Value;

    fn index(&self, field: Field) -> &Value {
        &self.0[field as usize]
    }
}

impl IndexMut<Field> for Match {
    fn index_mut(&mut self, field: Field) -> &mut Value {
        &mut self.0[field as usize]
    }
}

impl AsRef<[Value]> for Match {
    fn as_ref(&self) -> &[Value] {
        &self.0
    }
}

impl Match {
    pub(crate) fn blank() -> Self {
        Self(vec![Value::Null; FIELDS.len()])
    }

    /// An invented one, to try a channel with. `marked` stands in the middle of its context.
    pub fn sample(
        kind: MatchKind,
        title: &str,
        [before, marked, after]: [&str; 3],
        at: jiff::Timestamp,
    ) -> Self {
        let mut sample = Self::blank();
        let date = jiff::tz::TimeZone::UTC.to_datetime(at).date();
        let mark = before.len()..before.len() + marked.len();
        [sample[Field::Id], sample[Field::MatchId]] = ["SAMPLE".into(), "sample".into()];
        [sample[Field::Title], sample[Field::Rule]] = [title.into(), title.into()];
        sample[Field::FoundAt] = at.into();
        sample[Field::Time] = (kind == MatchKind::Alerts).then_some(at).into();
        sample[Field::Date] = date.into();
        sample[Field::Context] = [before, marked, after].concat().into();
        sample[Field::Marks] = Highlight::write_marks([mark]);
        sample
    }

    pub fn row(&self) -> &Row {
        &self.0
    }

    /// Its context in pieces, each with whether it matched.
    pub fn pieces(&self) -> Vec<(&str, bool)> {
        highlight(0).pieces(&self.0)
    }

    pub(crate) fn number(&self, field: Field) -> u64 {
        self[field].as_integer().unwrap_or_default() as u64
    }

    /// Values that put the latest run first, and its newest document.
    pub(crate) fn order(&self) -> Row {
        let time = self[Field::Time].as_instant().map(|at| at.as_microsecond());
        let day = self[Field::Date].as_date().map(|day| columns::epoch_days(day).into());
        let latest_first =
            |number: Option<i64>| number.map_or(Value::Null, |it| Value::Integer(-it));
        vec![
            latest_first(self[Field::Run].as_integer()),
            latest_first(time.or(day)),
            self[Field::Id].clone(),
            self[Field::Name].clone(),
        ]
    }
}

fn highlight(first_slot: usize) -> Highlight {
    let [context, marks] = [Field::Context, Field::Marks].map(|it| first_slot + it as usize);
    Highlight { context, marks }
}

impl MatchKind {
    /// An answer without rows, for rows that have a whole match from `first_slot` on.
    pub fn layout(self, first_slot: usize) -> Answer {
        use Field::*;
        let own: &[Field] = match self {
            Self::Documents => &[Id, Date, Title, Section, Department, Context, Url, Page],
            Self::Names => {
                &[Name, Id, Date, Title, Section, Department, Match, Quality, Context, Url, Page]
            }
            Self::Alerts => &[Id, Time, Level, Rule, Computer, Context],
        };
        let shown = || own.iter().chain(&[FoundAt, MatchId]).map(|field| *field as usize);
        Answer {
            columns: shown().map(|slot| COLUMNS[slot].clone()).collect(),
            slots: shown().map(|slot| first_slot + slot).collect(),
            highlight: (self != Self::Alerts).then(|| highlight(first_slot)),
            ..Answer::default()
        }
    }

    /// What a match copies from its row of the dataset, where these have the same names.
    pub(crate) fn copied(self) -> &'static [Field] {
        use Field::*;
        match self {
            Self::Alerts => &[Id, Date, Time, Level, Rule, Computer],
            _ => &[Id, Date, Title, Section, Department, Url],
        }
    }
}

/// `None` if there are none. A segment's `row` is its range of runs.
pub(crate) fn stage(dataset: &Dataset, mut matches: Vec<Match>) -> Result<Option<SegmentInfo>> {
    if matches.is_empty() {
        return Ok(None);
    }
    // One search's matches are then on few pages.
    matches.sort_by_key(|found| found.number(Field::Search));
    let keys = Keys {
        id: KeyRange::of(matches.iter().map(|found| found[Field::Id].to_string())),
        row: KeyRange::of(matches.iter().filter_map(|found| found[Field::Run].as_integer())),
        ..Keys::default()
    };
    let bytes: usize = matches.iter().flat_map(Match::row).map(Value::weight_bytes).sum();
    let contents =
        Contents { rows: matches.len() as u64, source_bytes: bytes as u64, reader: 1, keys };
    let schema = columns::schema(&COLUMNS, &[]);
    let layouts = [Field::Key, Field::MatchId, Field::Context].map(|it| (it.name(), Plain));
    let parquet = encode_parquet(&schema, &layouts, [columns::batch(&schema, &COLUMNS, &matches)])?;
    dataset.stage_segment(parquet, contents, std::iter::empty()).map(Some)
}

/// The matches of a segment whose two numbers in some columns pass a test.
pub(crate) fn read_where(
    dataset: &Dataset,
    segment: &SegmentInfo,
    fields: [Field; 2],
    mut is_wanted: impl FnMut([u64; 2]) -> bool,
) -> Result<Vec<Match>> {
    let segment = dataset.open_segment(segment)?;
    let names = fields.map(Field::name);
    let batch = segment.read(&names, None)?;
    let arrays = [columns::named(&batch, names[0])?, columns::named(&batch, names[1])?];
    let numbers = |row: u32| {
        arrays.map(|it| columns::value(it, row as usize).as_integer().unwrap_or_default() as u64)
    };
    let rows = Vec::from_iter((0..batch.num_rows() as u32).filter(|&row| is_wanted(numbers(row))));
    if rows.is_empty() {
        return Ok(Vec::new());
    }
    let names = Vec::from_iter(FIELDS.iter().map(|(name, _)| *name));
    let rows = columns::rows(&segment.read(&names, Some(&rows))?, &names, None)?;
    Ok(rows.into_iter().map(Match).collect())
}

/// The same, by their search and their run.
pub(crate) fn read_of(
    dataset: &Dataset,
    segment: &SegmentInfo,
    mut is_wanted: impl FnMut(SearchId, u64) -> bool,
) -> Result<Vec<Match>> {
    read_where(dataset, segment, [Field::Search, Field::Run], |[id, run]| is_wanted(id, run))
}

/// The dataset's segments, with the small ones merged.
pub(crate) fn merged(dataset: &Dataset) -> Result<Vec<SegmentInfo>> {
    let mut segments = dataset.segments().to_vec();
    for small in compaction::merges(dataset.segments().iter(), false) {
        let mut matches = Vec::new();
        for segment in &small {
            matches.extend(read_of(dataset, segment, |_, _| true)?);
        }
        segments.retain(|segment| !small.contains(&segment));
        segments.extend(stage(dataset, matches)?);
    }
    Ok(segments)
}

/// The dataset's segments, without the matches of some searches.
pub(crate) fn without(dataset: &Dataset, gone: &[SearchId]) -> Result<Vec<SegmentInfo>> {
    let mut segments = Vec::new();
    for segment in dataset.segments() {
        let mut has_any = false;
        read_of(dataset, segment, |search, _| {
            has_any |= gone.contains(&search);
            false
        })?;
        segments.extend(match has_any {
            true => {
                stage(dataset, read_of(dataset, segment, |search, _| !gone.contains(&search))?)?
            }
            false => Some(segment.clone()),
        });
    }
    Ok(segments)
}
