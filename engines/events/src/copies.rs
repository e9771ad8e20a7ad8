//! Which copy of an event is the fullest. Exports of one log differ in how much they keep.

use std::collections::HashMap;
use std::path::Path;

use arrow_array::{Array, RecordBatch};
use crisol_fusion::{Blobs, RowReader, SortedRows};
use crisol_messages::{Result, Row, Value};
use crisol_store::columns;

use crate::event::SYSTEM;

/// What PowerShell adds to every event. These say nothing that its XML does not.
const EXPORT_FIELDS: [&str; 29] = [
    "ActivityId",
    "Bookmark",
    "Category",
    "CategoryNumber",
    "Container",
    "ContainerLog",
    "InstanceId",
    "KeywordsDisplayNames",
    "LevelDisplayName",
    "MatchedQueryIds",
    "OpcodeDisplayName",
    "ProcessId",
    "Properties",
    "ProviderId",
    "PSComputerName",
    "PSShowComputerName",
    "Qualifiers",
    "RelatedActivityId",
    "ReplacementStrings",
    "RunspaceId",
    "Site",
    "TaskDisplayName",
    "ThreadId",
    "TimeWritten",
    "UserId",
    "UserId_AccountDomainSid",
    "UserId_BinaryLength",
    "UserId_Value",
    "Version",
];

/// The greater, the fuller. It goes by stored columns alone, so it holds for any stored event.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fullness(u64);

/// Those that [`Fullness::of`] reads.
pub(crate) fn columns() -> Vec<&'static str> {
    ["time", "text", "source"].into_iter().chain(SYSTEM.map(|(name, ..)| name)).collect()
}

impl Fullness {
    pub(crate) fn of(batch: &RecordBatch, rows: impl Iterator<Item = usize>) -> Result<Vec<Self>> {
        let texts = columns::texts(batch, "text")?;
        let sources = columns::texts(batch, "source")?;
        let times = columns::named(batch, "time")?;
        let system = SYSTEM.iter().map(|(name, ..)| columns::named(batch, name));
        let system = system.collect::<Result<Vec<_>>>()?;
        let of_row = |row: usize| {
            let [mut named, mut unnamed, mut messages, mut added] = [0; 4];
            for line in texts.value(row).split('\n').skip(1).filter(|it| !it.starts_with('\t')) {
                match line.split(':').next().unwrap_or_default() {
                    "Data" => unnamed += 1,
                    "Message" | "message" => messages += 1,
                    name if EXPORT_FIELDS.contains(&name) => added += 1,
                    _ => named += 1,
                }
            }
            // A sheet can have any number of columns that its exporter made up.
            let has_logged_fields =
                named + unnamed > 0 && Format::of(sources.value(row)) != Format::Sheet;
            let time = columns::value(times, row).as_instant().unwrap_or_default();
            // Each with its bits, and the weightiest first.
            let measures = [
                (usize::from(has_logged_fields), 1),
                (named, 16),
                (unnamed, 16),
                (messages, 1),
                (system.iter().filter(|column| column.is_valid(row)).count(), 5),
                (usize::from(time.subsec_microsecond() != 0), 1),
                (added, 16),
            ];
            let pack = |all: u64, (count, bits): (usize, u32)| {
                all << bits | (count as u64).min((1 << bits) - 1)
            };
            Self(measures.into_iter().fold(0, pack))
        };
        Ok(rows.map(of_row).collect())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Sheet,
    Json,
    /// The log itself, its XML, or a dataset's export.
    Whole,
}

impl Format {
    fn of(file: &str) -> Self {
        let has = |file: &Path, extensions: &[&str]| {
            file.extension()
                .is_some_and(|own| extensions.iter().any(|it| own.eq_ignore_ascii_case(it)))
        };
        let mut file = Path::new(file);
        if has(file, &["gz"]) {
            file = Path::new(file.file_stem().unwrap_or_default());
        }
        match () {
            () if has(file, &["csv", "tsv"]) => Self::Sheet,
            () if has(file, &["json", "jsonl", "ndjson"]) => Self::Json,
            () => Self::Whole,
        }
    }
}

/// Whether some of these logs may have fuller copies of the events of others.
pub(crate) fn may_differ(files: impl Iterator<Item = impl AsRef<str>>) -> bool {
    let formats = Vec::from_iter(files.map(|file| Format::of(file.as_ref())));
    let has = |format| formats.contains(&format);
    (has(Format::Sheet) && formats.len() > 1) || (has(Format::Json) && has(Format::Whole))
}

/// For events that are checked in place: notes each copy that has a record id, for [`Fullest`].
pub(crate) fn note(batch: &RecordBatch, copies: &mut SortedRows, blobs: &dyn Blobs) -> Result<()> {
    let ids = columns::texts(batch, "id")?;
    let sources = columns::texts(batch, "source")?;
    let record_ids = columns::named(batch, "record_id")?;
    let rows = || (0..batch.num_rows()).filter(|&row| record_ids.is_valid(row));
    for (row, Fullness(fullness)) in rows().zip(Fullness::of(batch, rows())?) {
        copies
            .push(vec![ids.value(row).into(), fullness.into(), sources.value(row).into()], blobs)?;
    }
    Ok(())
}

/// The file with the fullest copy of each event whose copies differ.
pub(crate) struct Fullest(HashMap<String, Value>);

impl Fullest {
    pub(crate) fn among(copies: SortedRows, blobs: &dyn Blobs) -> Result<Self> {
        let mut files = HashMap::new();
        let mut last = Row::new();
        for copy in RowReader::new(copies.finish(), blobs) {
            let copy = copy?;
            if let ([id, fullness, file], [last_id, last_fullness, _]) = (&copy[..], &last[..])
                && id == last_id
                && fullness > last_fullness
            {
                files.insert(id.to_string(), file.clone());
            }
            last = copy;
        }
        Ok(Self(files))
    }

    pub(crate) fn is_in(&self, event_id: &str, file: &Value) -> bool {
        self.0.get(event_id).is_none_or(|fullest| fullest == file)
    }
}
