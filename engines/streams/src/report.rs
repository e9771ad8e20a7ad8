//! From closed windows to what the query emits for each.

use std::sync::Arc;

use crisol_core::continuous::{Ask, Emit};
use crisol_messages::streams::{StreamCounts, WindowResult};
use crisol_messages::work::{Plan, Unit};
use crisol_messages::{
    Answer, Column, ColumnType, DatasetKind, Error, ErrorCode, Payload, Question, Result, Row,
    Value, Warning,
};
use rustc_hash::FxHashMap;

use crate::engine::{Evaluate, Source, Step};
use crate::query::{Operator, Program, WINDOW_COLUMNS};
use crate::window::instant;
use crate::windower::{Batch, Details, IDLE_WINDOWS_MAX};

/// The places in a row. In an emitted one, its place in the window takes that of the hash, so that
/// rows sort as they were emitted.
const END: usize = 0;
const HASH: usize = 1;
const START: usize = 2;
const VALUES: usize = 3;

pub(crate) struct Reporter {
    program: Arc<Program>,
    pub(crate) source: Option<Arc<Source>>,
    /// The last window's solutions, if the operator needs them. `None` if that window failed.
    previous: Option<Vec<Row>>,
}

impl Reporter {
    pub(crate) fn new(program: Arc<Program>) -> Self {
        Self { program, source: None, previous: Some(Vec::new()) }
    }

    pub(crate) fn run(&mut self, batch: &Batch, ask: Ask, emit: Emit) -> Result<()> {
        let is_lost = |&end: &i64| Some(self.program.schedule.start(end)) < batch.lost_before;
        let (lost, whole) = batch.ends.split_at(batch.ends.partition_point(is_lost));
        for &end in lost {
            let error = Error::new(ErrorCode::TooLarge, "the window outgrew its room")
                .hint("add the query again with more --memory or --buffer, or a shorter range");
            emit(self.result(end, Err(error)))?;
        }
        if whole.is_empty() { Ok(()) } else { self.evaluate(batch, whole, ask, emit) }
    }

    fn evaluate(&mut self, batch: &Batch, ends: &[i64], ask: Ask, emit: Emit) -> Result<()> {
        match (ask(self.question(batch, ends)), ends) {
            (Ok(answer), _) => {
                let mut rows = answer.rows.inline.into_iter().peekable();
                ends.iter().try_for_each(|&end| {
                    let own =
                        std::iter::from_fn(|| rows.next_if(|row| row[END] == instant(end).into()));
                    emit(self.result(end, Ok(own.collect())))
                })
            }
            (Err(error), _) if error.code == ErrorCode::Cancelled => Err(error),
            (Err(error), &[end]) => emit(self.result(end, Err(error))),
            (Err(_), _) => {
                let mut halves = ends.chunks(ends.len().div_ceil(2));
                halves.try_for_each(|half| self.evaluate(batch, half, ask, emit))
            }
        }
    }

    fn question(&self, batch: &Batch, ends: &[i64]) -> Question {
        let (program, source) = (Some(self.program.clone()), self.source.clone());
        let salt = source.as_ref().map_or(0, |source| source.hash);
        let units = batch.works.iter().map(|work| Unit {
            key: salt ^ u64::from(work.engine),
            bytes: 1 + work.parts.iter().map(|part| part.bytes()).sum::<u64>(),
            work: Payload::new(work.clone()),
        });
        let step = Step { program, source, engines: batch.works.len() as u32, ends: ends.to_vec() };
        let activity = "evaluating windows".to_owned();
        Evaluate(Plan { step: Payload::new(step), units: units.collect(), activity }).into()
    }

    fn result(&mut self, end: i64, solutions: Result<Vec<Row>>) -> WindowResult {
        let (start, end) = (instant(self.program.schedule.start(end)), instant(end));
        let (mut answer, previous) = (heading(&self.program), self.previous.take());
        let operator = self.program.operator;
        match solutions {
            Err(error) => answer.failure = Some(error),
            Ok(solutions) if operator == Operator::Rstream => answer.rows.inline = solutions,
            Ok(solutions) => {
                if previous.is_none() {
                    let message =
                        "the window before failed, so this one is compared with an empty one";
                    answer.warnings.push(Warning::new("previous_window_failed", message));
                }
                let previous = previous.unwrap_or_default();
                answer.rows.inline = match operator {
                    Operator::Istream => difference(&solutions, &previous),
                    _ => difference(&previous, &solutions),
                };
                self.previous = Some(solutions);
            }
        }
        let mut types = Types::default();
        for (place, row) in answer.rows.inline.iter_mut().enumerate() {
            (row[END], row[HASH], row[START]) = (end.into(), place.into(), start.into());
            types.add(row);
        }
        answer.total = answer.rows.inline.len() as u64;
        types.apply(&mut answer);
        WindowResult { start, end, answer }
    }
}

/// Each row of `right` takes away one equal row of `left`.
fn difference(left: &[Row], right: &[Row]) -> Vec<Row> {
    fn identity(row: &Row) -> (&Value, &[Value]) {
        (&row[HASH], &row[VALUES..])
    }
    let mut counts = FxHashMap::<_, usize>::default();
    right.iter().for_each(|row| *counts.entry(identity(row)).or_default() += 1);
    let mut rest = Vec::new();
    for row in left {
        match counts.get_mut(&identity(row)) {
            Some(count) if *count > 0 => *count -= 1,
            _ => rest.push(row.clone()),
        }
    }
    rest
}

/// An answer with the query's columns, and no rows.
pub(crate) fn heading(program: &Program) -> Answer {
    let own = program.columns();
    let columns = WINDOW_COLUMNS.map(|name| Column::new(name, ColumnType::Instant)).into_iter();
    Answer {
        kind: DatasetKind::Events,
        slots: [START, END].into_iter().chain(VALUES..VALUES + own.len()).collect(),
        columns: columns
            .chain(own.into_iter().map(|name| Column::new(name, ColumnType::Text)))
            .collect(),
        ..Answer::default()
    }
}

/// A variable has no type of its own, so its column takes that of its values, or else is text.
#[derive(Default)]
pub(crate) struct Types(Vec<Option<ColumnType>>);

impl Types {
    pub(crate) fn add(&mut self, row: &Row) {
        self.0.resize(row.len(), None);
        for (known, value) in self.0.iter_mut().zip(row) {
            let kind = match value {
                Value::Null => continue,
                Value::Boolean(_) => ColumnType::Boolean,
                Value::Integer(_) => ColumnType::Integer,
                Value::Decimal(_) => ColumnType::Decimal,
                Value::Float(_) => ColumnType::Float,
                Value::Date(_) => ColumnType::Date,
                Value::Instant(_) => ColumnType::Instant,
                Value::Text(_) | Value::List(_) | Value::Bytes(_) | Value::Object(_) => {
                    ColumnType::Text
                }
            };
            *known = Some(match known.unwrap_or(kind) {
                same if same == kind => kind,
                other if !other.is_number() || !kind.is_number() => ColumnType::Text,
                other if [other, kind].contains(&ColumnType::Float) => ColumnType::Float,
                _ => ColumnType::Decimal,
            });
        }
    }

    pub(crate) fn apply(&self, answer: &mut Answer) {
        for (column, &slot) in answer.columns.iter_mut().zip(&answer.slots) {
            column.kind = self.0.get(slot).copied().flatten().unwrap_or(column.kind);
        }
    }
}

/// Of all that was counted between two moments.
pub(crate) fn warnings(before: StreamCounts, now: StreamCounts, details: Details) -> Vec<Warning> {
    let remedy = match (details.lateness_needed + 999) / 1000 {
        seconds @ 1..=86_400 => format!("; --lateness {seconds}s would wait for them"),
        _ => String::new(),
    };
    let late =
        format!("event(s) came after a window of theirs had closed, and are not in it{remedy}");
    let gaps = format!(
        "time(s), over {IDLE_WINDOWS_MAX} windows in a row were empty, and the rest of those were skipped"
    );
    let date = details.last_set_aside.map(|time| format!("; the last is dated {}", instant(time)));
    let future = format!(
        "event(s) were dated far ahead of their stream, and were set aside{}",
        date.unwrap_or_default()
    );
    let kinds = [
        ("future_events", now.future - before.future, future.as_str()),
        (
            "input_full",
            now.overflows - before.overflows,
            "time(s), an input was full, and anything then published to it without JetStream was lost",
        ),
        ("late_events", now.late - before.late, late.as_str()),
        (
            "malformed_messages",
            now.malformed - before.malformed,
            "malformed message(s) were skipped; `crisol stream list` shows the last cause",
        ),
        (
            "unstamped_triples",
            now.unstamped - before.unstamped,
            "triple(s) belong to no named graph, and so to no event",
        ),
        (
            "missing_messages",
            now.missing - before.missing,
            "message(s) were deleted from the input before they were read",
        ),
        ("windows_skipped", now.gaps - before.gaps, gaps.as_str()),
    ];
    let found = kinds.into_iter().filter(|(_, count, _)| *count > 0);
    found.map(|(code, count, what)| Warning::new(code, format!("{count} {what}"))).collect()
}
