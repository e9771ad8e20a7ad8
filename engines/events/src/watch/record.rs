//! The files that a watch has checked, which it keeps beside its alerts. The list is a stored format.

use std::collections::BTreeMap;

use crisol_messages::ColumnType::{Instant, Integer, Text};
use crisol_messages::{Answer, Column, Result, Row, Section, Value};
use crisol_store::{Dataset, Manifest, lists};

const LIST: &str = "checked";
/// Raised whenever the same rules would find more in the same file. A watch then checks its files
/// again, and stores the alerts that it had missed.
const VERSION: i64 = 2;
/// The section of `alerts --files` that names the files of an earlier [`VERSION`].
pub const OUTDATED_FILES: &str = "outdated";
/// How many of a file's columns say which file it was, and how it stood.
const STAMP_COLUMNS: usize = 3;
const ALERTS: usize = 4;

pub(super) fn file_columns() -> Vec<Column> {
    Column::list(&[
        ("file", Text),
        ("bytes", Integer),
        ("modified", Instant),
        ("events", Integer),
        ("alerts", Integer),
        ("checked_at", Instant),
    ])
}

fn stored_columns() -> Vec<Column> {
    [file_columns(), vec![Column::new("version", Integer)]].concat()
}

/// In order of name.
pub(crate) fn files(dataset: &Dataset) -> Result<Answer> {
    let mut rows = lists::read(dataset, LIST, &stored_columns())?;
    let mut outdated = Vec::new();
    for row in &mut rows {
        if row.pop().and_then(|version| version.as_integer()) < Some(VERSION) {
            outdated.push(vec![row[0].clone()]);
        }
    }
    let mut answer = Answer::table(file_columns(), rows);
    if !outdated.is_empty() {
        let columns = vec![Column::new("file", Text)];
        answer.sections.push(Section { name: OUTDATED_FILES.to_owned(), columns, rows: outdated });
    }
    Ok(answer)
}

pub(super) fn stage_files(
    dataset: &Dataset,
    manifest: &mut Manifest,
    checked: &[Row],
    gone: &[String],
) -> Result<()> {
    let known = lists::read(dataset, LIST, &stored_columns())?.into_iter();
    let mut by_name = BTreeMap::from_iter(known.map(|row| (row[0].clone(), row)));
    gone.iter().for_each(|file| _ = by_name.remove(&file.as_str().into()));
    for mut row in checked.iter().cloned() {
        // A file that is checked again as it was has the alerts of both times.
        let before = by_name.get(&row[0]).filter(|it| it[..STAMP_COLUMNS] == row[..STAMP_COLUMNS]);
        let alerts =
            before.into_iter().chain([&row]).filter_map(|it| it[ALERTS].as_integer()).sum();
        row[ALERTS] = Value::Integer(alerts);
        row.push(Value::Integer(VERSION));
        by_name.insert(row[0].clone(), row);
    }
    lists::stage(dataset, manifest, LIST, &stored_columns(), &Vec::from_iter(by_name.into_values()))
}
