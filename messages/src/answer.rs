use std::collections::BTreeMap;
use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::effort::UsageFigures;
use crate::schedule::Forecast;
use crate::{BlobId, Column, DatasetKind, Error, Row, Value};

/// The outcome of a job that ran to its end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Answer {
    /// Documents that the question covered.
    pub searched: u64,
    /// What `searched` counts, if not documents.
    pub kind: DatasetKind,
    /// Rows in the whole answer, however many `rows` holds.
    pub total: u64,
    pub columns: Vec<Column>,
    /// Where each column's value is in a row. Rows also hold sort keys that are not shown.
    pub slots: Vec<usize>,
    pub rows: RowSet,
    /// Set when the rows are counts, with the count in the last column.
    pub counted: bool,
    pub highlight: Option<Highlight>,
    /// The slots of each row's latitude and longitude.
    pub point: Option<(usize, usize)>,
    /// Single values that describe the subject as a whole.
    pub facts: Vec<(String, Value)>,
    pub sections: Vec<Section>,
    /// Set when the job wrote to a dataset.
    pub changes: Option<Changes>,
    pub refused: Vec<Refusal>,
    pub warnings: Vec<Warning>,
    /// Damage that the job found and went past.
    pub failure: Option<Error>,
    pub stats: Stats,
}

impl Answer {
    /// A small answer whose rows are in order and hold exactly its columns.
    pub fn table(columns: Vec<Column>, rows: Vec<Row>) -> Self {
        Self {
            total: rows.len() as u64,
            slots: (0..columns.len()).collect(),
            columns,
            rows: RowSet { inline: rows, ..RowSet::default() },
            ..Self::default()
        }
    }

    /// Replaces its rows with the first of some that are in order and start with the columns' values.
    pub fn set_table(&mut self, columns: Vec<Column>, rows: Vec<Row>, limit: Option<u64>) {
        Self { total: self.total, slots: self.slots, columns: self.columns, rows: self.rows, .. } =
            Self::table(columns, rows);
        self.rows.inline.truncate(limit.map_or(usize::MAX, |limit| limit as usize));
        self.highlight = None;
    }

    /// Where a column's value is in a row.
    pub fn slot(&self, name: &str) -> Option<usize> {
        self.slots.get(self.columns.iter().position(|column| column.name == name)?).copied()
    }

    pub fn fact(&self, name: &str) -> Option<&Value> {
        self.facts.iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    /// How many rows reading `rows` gives.
    pub fn shown(&self) -> u64 {
        let RowSet { inline, chunks, limit } = &self.rows;
        let listed = if chunks.is_empty() { inline.len() as u64 } else { self.total };
        limit.map_or(listed, |limit| limit.min(listed))
    }
}

/// An answer's rows: the merge of `inline` and every chunk, each in order, cut at `limit`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RowSet {
    pub inline: Vec<Row>,
    pub chunks: Vec<Chunk>,
    pub limit: Option<u64>,
}

/// Sorted rows kept as a blob.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Chunk {
    /// Sorts no later than the chunk's first row, so that a merge opens it only when it must.
    pub floor: Row,
    pub blob: BlobId,
}

/// The slots that place the matches in their context.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Highlight {
    pub context: usize,
    /// Holds each match's range of bytes in the context, as in `0-4 12-19`.
    pub marks: usize,
}

impl Highlight {
    pub fn write_marks(marks: impl IntoIterator<Item = Range<usize>>) -> Value {
        let marks = marks.into_iter().map(|mark| format!("{}-{}", mark.start, mark.end));
        Vec::from_iter(marks).join(" ").into()
    }

    /// A row's context in pieces, each with whether it is a match.
    pub fn pieces(self, row: &Row) -> Vec<(&str, bool)> {
        let [context, marks] =
            [self.context, self.marks].map(|slot| row[slot].as_text().unwrap_or_default());
        let read = |mark: &str| {
            let (start, end) = mark.split_once('-')?;
            Some((start.parse().ok()?, end.parse().ok()?))
        };
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (start, end) in marks.split(' ').filter_map(read) {
            if let Some((before, matched)) = context.get(done..start).zip(context.get(start..end)) {
                pieces.extend([(before, false), (matched, true)]);
                done = end;
            }
        }
        pieces.push((&context[done..], false));
        pieces
    }
}

/// A small table beside the main one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Section {
    pub name: String,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

impl Section {
    /// Whether it only repeats, for a program that draws or links them, what a person is told otherwise.
    pub fn is_for_programs(&self) -> bool {
        ["by_month", "computers", "hints", "levels", "searched_by_dataset"]
            .contains(&self.name.as_str())
    }

    /// Null if there is no such column.
    pub fn cell<'a>(&self, row: &'a Row, name: &str) -> &'a Value {
        let place = self.columns.iter().position(|column| column.name == name);
        place.map_or(&Value::Null, |place| &row[place])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    pub added: u64,
    pub replaced: u64,
    pub unchanged: u64,
}

/// An input that could not be read, and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Refusal {
    pub source: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Warning {
    pub code: String,
    pub message: String,
}

impl Warning {
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into() }
    }

    /// Advice on how to ask, as opposed to something that the answer may lack.
    pub fn is_hint(&self) -> bool {
        self.code.starts_with("hint_")
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    pub elapsed_ms: f64,
    pub tasks: u64,
    pub groups: u64,
    pub cached: bool,
    /// How a query used memory.
    pub mode: Option<String>,
    pub forecast: Option<Forecast>,
    /// Its time without what it waited for other jobs, if it ran.
    pub run_ms: Option<f64>,
    /// Of all its groups. A job with no task has none.
    pub usage: Option<UsageFigures>,
    /// What the engine counted, so that a slow question explains itself.
    pub counters: BTreeMap<String, u64>,
}
