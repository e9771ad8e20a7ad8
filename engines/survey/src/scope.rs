//! `--from`, `--to`, `--added-since` and `--after-commit`.

use arrow_array::cast::AsArray;
use crisol_core::Context;
use crisol_gazettes::document::Field;
use crisol_inputs::{Reader, stored_columns};
use crisol_messages::{Column, DatasetKind, Error, Result, Scope, Value};
use crisol_store::{ADDED_AT, COMMIT, KeyRange, Keys, columns};
use fixedbitset::FixedBitSet;

use super::Table;

const WITHHELD: &str = Field::Withheld.name();

/// How many of a segment's rows are within a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Overlap {
    None,
    Some,
    All,
}

pub fn check(scope: &Scope, context: &Context) -> Result<()> {
    if let (Some(from), Some(to)) = (scope.first_day(), scope.last_day())
        && from > to
    {
        return Err(
            Error::bad_request(format!("--from {from} is after --to {to}")).hint("swap them")
        );
    }
    if let [Some(from), Some(to)] = scope.instants()
        && from > to
    {
        return Err(Error::bad_request(format!("--from {from} is after --to")).hint("swap them"));
    }
    if context.datasets.is_empty() && scope.added_since.is_some() {
        return Err(Error::bad_request(
            "--added-since needs a dataset: files in place are never added",
        )
        .hint("ingest them first, or use --from for the date of publication"));
    }
    if scope.publishable && context.manifest().is_ok_and(|it| it.kind != DatasetKind::Documents) {
        return Err(Error::bad_request("--publishable is for documents").hint("leave it out"));
    }
    if scope.after_commit.is_some() && context.datasets.len() > 1 {
        return Err(Error::bad_request("each dataset numbers its own commits")
            .hint("give --after-commit one dataset, or use --added-since"));
    }
    scope.after_commit.map_or(Ok(()), |after| check_commit(after, context))
}

/// The stored columns that a question may name.
pub fn columns(scope: &Scope, reader: &dyn Reader) -> Vec<Column> {
    stored_columns(reader).into_iter().filter(|column| scope.allows(&column.name)).collect()
}

fn check_commit(after: u64, context: &Context) -> Result<()> {
    if !context.manifest().is_ok_and(|manifest| manifest.kind == DatasetKind::Documents) {
        return Err(Error::bad_request("--after-commit needs a dataset of documents")
            .hint("ingest files first; for events and alerts, use --added-since"));
    }
    context.dataset()?.check_commit(after)
}

pub fn overlap(scope: &Scope, keys: &Keys) -> Overlap {
    let dates = range_overlap(
        scope.first_day(),
        scope.last_day(),
        keys.date.as_ref(),
        keys.undated_rows > 0,
    );
    let added = range_overlap(scope.added_since, None, keys.added_range().as_ref(), false);
    let times = if scope.instants() == [None; 2] { Overlap::All } else { Overlap::Some };
    dates.min(times).min(added).min(commit_overlap(scope, keys))
}

fn first_commit(scope: &Scope) -> Option<u64> {
    scope.after_commit.map(|after| after.saturating_add(1))
}

fn commit_overlap(scope: &Scope, keys: &Keys) -> Overlap {
    range_overlap(first_commit(scope), None, Some(&keys.commit_range()), false)
}

/// The same scope, whatever the date.
pub(super) fn without_period(scope: &Scope) -> Scope {
    Scope { from: None, to: None, ..scope.clone() }
}

fn range_overlap<T: Ord + Copy>(
    from: Option<T>,
    to: Option<T>,
    range: Option<&KeyRange<T>>,
    has_nulls: bool,
) -> Overlap {
    if from.is_none() && to.is_none() {
        return Overlap::All;
    }
    let Some(&KeyRange { min, max }) = range else { return Overlap::None };
    if from.is_some_and(|from| max < from) || to.is_some_and(|to| min > to) {
        Overlap::None
    } else if has_nulls || from.is_some_and(|from| min < from) || to.is_some_and(|to| max > to) {
        Overlap::Some
    } else {
        Overlap::All
    }
}

pub fn rows_within(scope: &Scope, table: &Table) -> Result<FixedBitSet> {
    let mut rows = FixedBitSet::with_capacity(table.row_count());
    rows.insert_range(..);
    if scope.publishable {
        let batch = table.columns(&[WITHHELD])?;
        let withheld = columns::named(&batch, WITHHELD)?.as_boolean_opt().into_iter().flatten();
        withheld
            .enumerate()
            .filter(|(_, it)| *it == Some(true))
            .for_each(|(row, _)| rows.remove(row));
    }
    if matches!(table, Table::Stored(segment) if overlap(scope, &segment.info().keys) == Overlap::All)
    {
        return Ok(rows);
    }
    let mut first_commit = first_commit(scope);
    // Only a segment of several commits has their numbers in its rows.
    if let Table::Stored(segment) = table {
        match commit_overlap(scope, &segment.info().keys) {
            Overlap::None => return Ok(FixedBitSet::with_capacity(rows.len())),
            Overlap::Some => {}
            Overlap::All => first_commit = None,
        }
    }
    let [earliest, latest] = scope.instants().map(|end| end.map(Value::Instant));
    let bounds = [
        ("time", earliest, latest),
        (COMMIT, first_commit.map(Value::from), None),
        ("date", scope.first_day().map(Value::Date), scope.last_day().map(Value::Date)),
        (ADDED_AT, scope.added_since.map(Value::Instant), None),
    ];
    for (name, from, to) in bounds.iter().filter(|(_, from, to)| from.is_some() || to.is_some()) {
        let batch = table.columns(&[name])?;
        let array = columns::named(&batch, name)?;
        for row in 0..array.len() {
            let value = columns::value(array, row);
            let is_within = value != Value::Null
                && from.as_ref().is_none_or(|from| value >= *from)
                && to.as_ref().is_none_or(|to| value <= *to);
            if !is_within {
                rows.remove(row);
            }
        }
    }
    Ok(rows)
}
