//! The list of the files whose rows a table has.

use std::collections::BTreeSet;
use std::ops::Range;

use arrow_array::RecordBatch;
use crisol_ingest::Revision;
use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::{Column, Error, Reading, Result, Row, Value};
use crisol_store::{Dataset, Manifest, columns, lists};
use serde::{Deserialize, Serialize};

use crate::files::TableFile;

pub(crate) const LIST: &str = "files";
/// Raise it when a file can give other rows or types than before. Such a file is then read again.
pub(super) const READER: u32 = 2;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) name: String,
    pub(super) digest: String,
    /// The options that it was read with, as JSON.
    pub(super) reading: String,
    /// Its rows have their `_row` in here.
    pub(super) slots: Range<i64>,
    pub(super) rows: u64,
    /// The version of the rules that read it.
    pub(super) reader: u32,
}

impl Entry {
    /// Stands for all the rows of a table whose list of files was damaged and dropped.
    fn of_unlisted_rows(manifest: &Manifest) -> Self {
        let slots = 0..manifest.table.as_ref().map_or(0, |table| table.next_row);
        let [name, digest, reading] = Default::default();
        Self { name, digest, reading, slots, rows: manifest.rows(), reader: READER }
    }
}

/// A name for each file that a table has read, given its list of them.
pub(crate) fn stored_files(
    manifest: &Manifest,
    list: Option<RecordBatch>,
) -> Result<BTreeSet<String>> {
    let Some(list) = list else { return Ok([format!("{} unlisted rows", manifest.rows())].into()) };
    let rows = columns::rows(&list, &["digest", "name"], None)?;
    Ok(rows.iter().map(|row| format!("{} {}", row[0], row[1])).collect())
}

pub(super) struct FileList {
    pub(super) entries: Vec<Entry>,
    /// Damaged segments were dropped, so no entry is known to have all its rows.
    has_lost_rows: bool,
}

pub(super) enum FileStatus<'a> {
    /// With the entries that it replaces.
    Read(Vec<Entry>),
    /// Earlier rules read this very file, with the same options.
    Outdated(&'a Entry),
    Unchanged(&'a Entry),
    Refused(Error),
}

fn columns() -> Vec<Column> {
    let texts = ["name", "digest", "reading"].map(|name| (name, Text));
    let integers = ["first_row", "end_row", "rows", "reader"].map(|name| (name, Integer));
    Column::list(&[&texts[..], &integers].concat())
}

impl FileList {
    pub(super) fn read(dataset: &Dataset) -> Result<Self> {
        let entry = |row: Row| {
            let [first, end, rows] = [3, 4, 5].map(|at| row[at].as_integer().unwrap_or(0));
            let [name, digest, reading] = [0, 1, 2].map(|at| row[at].to_string());
            let reader = row.get(6).and_then(Value::as_integer).unwrap_or(1) as u32;
            // Options that did not exist then are at their defaults.
            let options = serde_json::from_str::<Reading>(&reading);
            let reading = options.and_then(|it| serde_json::to_string(&it)).unwrap_or(reading);
            Entry { name, digest, reading, slots: first..end, rows: rows as u64, reader }
        };
        let mut entries = Vec::new();
        if let Some(list) = dataset.read_list(LIST)? {
            let columns = columns();
            let names = columns.iter().map(|column| column.name.as_str());
            let is_there = |name: &&str| *name != "reader" || list.column_by_name(name).is_some();
            let names = Vec::from_iter(names.filter(is_there));
            entries.extend(columns::rows(&list, &names, None)?.into_iter().map(entry));
        }
        if let Some(manifest) = dataset.manifest().filter(|it| entries.is_empty() && it.rows() > 0)
        {
            entries.push(Entry::of_unlisted_rows(manifest));
        }
        let has_lost_rows = entries.iter().map(|it| it.rows).sum::<u64>()
            > dataset.manifest().map_or(0, Manifest::rows);
        Ok(Self { entries, has_lost_rows })
    }

    pub(super) fn status(
        &self,
        file: &TableFile,
        reading: &str,
        revision: Revision,
    ) -> FileStatus<'_> {
        let namesakes =
            Vec::from_iter(self.entries.iter().filter(|entry| entry.name == file.name).cloned());
        let twins = self.entries.iter().filter(|entry| entry.digest == file.digest);
        let same = twins.clone().find(|entry| entry.name == file.name);
        match (same.or(twins.clone().find(|_| revision != Revision::Append)), revision) {
            (Some(same), Revision::Replace)
                if same.reading != reading || namesakes.iter().any(|it| it != same) =>
            {
                FileStatus::Read(
                    namesakes.into_iter().filter(|it| it != same).chain([same.clone()]).collect(),
                )
            }
            (Some(same), _) if self.has_lost_rows => FileStatus::Read(vec![same.clone()]),
            (Some(same), _)
                if same.reader < READER && same.name == file.name && same.reading == reading =>
            {
                FileStatus::Outdated(same)
            }
            (Some(same), _) => FileStatus::Unchanged(same),
            (None, Revision::Refuse | Revision::Replace)
                if namesakes.is_empty() && self.entries.iter().any(|it| it.digest.is_empty()) =>
            {
                FileStatus::Refused(
                    Error::bad_input("the table lost its list of files, so it may have this one already")
                        .hint("add --append if the file is new; or drop the table, and ingest all of its files again"),
                )
            }
            (None, Revision::Refuse) if !namesakes.is_empty() => FileStatus::Refused(
                Error::bad_input("the table has a file of this name, with other content")
                    .hint("add --replace to swap its rows for these, or --append to keep both"),
            ),
            (None, Revision::Replace) => FileStatus::Read(namesakes),
            (None, _) => FileStatus::Read(Vec::new()),
        }
    }
}

pub(super) fn stage(dataset: &Dataset, manifest: &mut Manifest, entries: Vec<Entry>) -> Result<()> {
    let row = |Entry { name, digest, reading, slots, rows, reader }| {
        vec![
            name.into(),
            digest.into(),
            reading.into(),
            Value::Integer(slots.start),
            Value::Integer(slots.end),
            rows.into(),
            u64::from(reader).into(),
        ]
    };
    lists::stage(dataset, manifest, LIST, &columns(), &Vec::from_iter(entries.into_iter().map(row)))
}
