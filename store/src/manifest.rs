//! The one small file that says what a dataset holds. Its JSON is a stored format.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use crisol_messages::tables::PointColumns;
use crisol_messages::{Column, DatasetKind, Error, ErrorCode, Result};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::CommitTime;

/// A dataset has the lowest format that can hold it, which earlier versions may still read.
const FORMAT: u64 = 5;
const FORMAT_OF_SHARED_LINES: u64 = 5;
const CHECKSUM: &str = "checksum";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub(crate) format: u64,
    /// How many writes the dataset has had. Publishing sets it.
    #[serde(default)]
    pub(crate) commit: u64,
    /// When its first commit was made, which tells it from an earlier dataset of the same name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) restored: Option<Restored>,
    pub kind: DatasetKind,
    /// Of a dataset of documents. Without it, the dataset is the default gazette's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gazette: Option<String>,
    pub columns: Vec<Column>,
    pub segments: Vec<SegmentInfo>,
    /// Lists too long for a file that every question parses, by name.
    pub lists: BTreeMap<String, FileInfo>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub table: Option<TableFacts>,
}

/// What a table has that other kinds do not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableFacts {
    /// The `_row` that the next file starts at.
    pub next_row: i64,
    /// False while some of its files were last read by the rules of the first release.
    #[serde(default)]
    pub is_read_anew: bool,
    /// By name.
    pub columns: BTreeMap<String, ColumnFacts>,
    pub point: Option<PointColumns>,
    /// The name of the last column, if that holds each row's cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// By column: the unit that its numbers were written with, such as `€` or `m`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub units: BTreeMap<String, String>,
    /// By column of numbers or dates: the text column that holds its cells that are neither.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub strays: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnFacts {
    /// A decimal's precision and scale.
    pub digits: Option<(u8, i8)>,
    /// Until it has, a later file decides its type.
    pub has_values: bool,
    /// No integer, date, instant or unscaled decimal lies outside it. It guides the order of joins.
    pub range: Option<KeyRange<i64>>,
    /// For each value in memory, roughly.
    pub width_bytes: u64,
    /// Whether its instants were written with a zone, if that is known and all its files agree.
    #[serde(default)]
    pub has_zone: Option<bool>,
}

/// An immutable Parquet file, named by the BLAKE3 hash of its bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileInfo {
    /// Relative to the dataset's folder.
    pub file: String,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SegmentInfo {
    /// Relative to the dataset's folder.
    pub file: String,
    pub bytes: u64,
    pub rows: u64,
    /// The size of the input that it was made from.
    pub source_bytes: u64,
    /// The version of the reader that derived its columns.
    pub reader: u32,
    pub keys: Keys,
}

/// What the writer of a segment knows about it.
pub struct Contents {
    pub rows: u64,
    pub source_bytes: u64,
    pub reader: u32,
    pub keys: Keys,
}

/// What lets a question leave a segment unopened.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keys {
    pub id: Option<KeyRange<String>>,
    pub date: Option<KeyRange<Date>>,
    pub undated_rows: u64,
    /// The runs of `date` that whole calendar months without a row separate, if there are several.
    #[serde(default)]
    pub date_runs: Vec<KeyRange<Date>>,
    /// Documents that have nothing but a title.
    #[serde(default)]
    pub textless_rows: u64,
    #[serde(default)]
    pub pdf_rows: u64,
    /// PDFs that have a scanned page.
    #[serde(default)]
    pub scanned_rows: u64,
    /// Whether some sources are stored as [`crate::shared_lines`] says.
    #[serde(default)]
    pub has_shared_lines: bool,
    /// Where its documents are from, such as `boe` or `text files`. With none, they are the default gazette's.
    #[serde(default)]
    pub gazettes: Vec<String>,
    /// As the rows were written. [`Self::added_range`] has it as they are read.
    pub added_at: Option<KeyRange<Timestamp>>,
    pub commit: Option<CommitTime>,
    /// Of documents. [`Self::commit_range`] has it as it is read.
    #[serde(default)]
    pub commits: Option<KeyRange<u64>>,
    /// A table's `_row`.
    pub row: Option<KeyRange<i64>>,
    pub points: Option<PointKeys>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PointKeys {
    /// The table's, so that a segment alone is enough to build its index.
    pub columns: PointColumns,
    /// The rows that have one.
    pub count: u64,
    /// The rows that would have one only if their latitude and longitude changed places.
    pub swapped: u64,
    /// Boxes that hold them all: south, west, north and east, in millionths of a degree.
    pub boxes: Vec<[i32; 4]>,
}

/// Both ends are included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyRange<T> {
    pub min: T,
    pub max: T,
}

impl<T: Ord + Clone> KeyRange<T> {
    pub fn of(values: impl IntoIterator<Item = T>) -> Option<Self> {
        let mut values = values.into_iter();
        let first = values.next()?;
        let mut range = Self { min: first.clone(), max: first };
        for value in values {
            if value < range.min {
                range.min = value;
            } else if value > range.max {
                range.max = value;
            }
        }
        Some(range)
    }

    pub fn around(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        Self::of(a.into_iter().chain(b).flat_map(|range| [range.min, range.max]))
    }
}

/// The hash in `FOLDER/HASH.parquet`, if the path has that form.
pub(crate) fn hash_in(file: &str) -> Option<&str> {
    let (folder, name) = file.split_once('/')?;
    let hash = name.strip_suffix(".parquet")?;
    let well_formed = folder.bytes().all(|b| b.is_ascii_lowercase())
        && !folder.is_empty()
        && blake3::Hash::from_hex(hash).is_ok();
    well_formed.then_some(hash)
}

/// Whether the bytes are those that a segment's or a list's name stands for.
pub fn has_hash_of(file: &str, bytes: &[u8]) -> bool {
    hash_in(file) == Some(&blake3::hash(bytes).to_hex())
}

impl SegmentInfo {
    pub fn hash(&self) -> &str {
        hash_in(&self.file).unwrap_or_default()
    }

    /// A number that stays with the segment, for placing it on a group.
    pub fn key(&self) -> u64 {
        twox_hash::XxHash3_64::oneshot(self.file.as_bytes())
    }
}

/// A dataset's latest restore.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Restored {
    /// That of the backup.
    pub(crate) commit: u64,
    pub(crate) at: Timestamp,
}

impl Manifest {
    pub fn new(kind: DatasetKind, columns: Vec<Column>) -> Self {
        let format = match kind {
            DatasetKind::Documents => 1,
            DatasetKind::Events | DatasetKind::Alerts => 2,
            DatasetKind::Table => 3,
            DatasetKind::Matches => 4,
        };
        Self {
            format,
            commit: 0,
            created_at: None,
            restored: None,
            kind,
            gazette: None,
            columns,
            segments: Vec::new(),
            lists: BTreeMap::new(),
            table: None,
        }
    }

    pub fn rows(&self) -> u64 {
        self.segments.iter().map(|segment| segment.rows).sum()
    }

    pub fn dates(&self) -> Option<KeyRange<Date>> {
        let ranges = self.segments.iter().filter_map(|segment| segment.keys.date.as_ref());
        KeyRange::of(ranges.flat_map(|range| [range.min, range.max]))
    }

    /// The number of the write that published it.
    pub fn commit(&self) -> u64 {
        self.commit
    }

    /// Whether its commits go on from those of an earlier state of the same dataset. After a restore,
    /// two copies can each make their own.
    pub fn follows(&self, earlier: &Self) -> bool {
        let was_restored_from_it = self.restored.is_some_and(|it| it.commit == earlier.commit);
        earlier.commit <= self.commit && (self.restored == earlier.restored || was_restored_from_it)
    }

    /// Whether they differ at most in the names of their files, as a restored manifest
    /// does from its original.
    pub fn has_content_of(&self, other: &Self) -> bool {
        let unnamed = |manifest: &Self| {
            let mut manifest = Self { restored: None, ..manifest.clone() };
            manifest.segments.iter_mut().for_each(|segment| segment.file.clear());
            manifest.lists.values_mut().for_each(|list| list.file.clear());
            manifest
        };
        unnamed(self) == unnamed(other)
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        let segments = self.segments.iter().map(|segment| segment.file.as_str());
        segments.chain(self.lists.values().map(|list| list.file.as_str()))
    }

    pub(crate) fn hashes(&self) -> HashSet<&str> {
        self.files().filter_map(hash_in).collect()
    }

    fn to_json(&self) -> Result<Json> {
        let mut json = serde_json::to_value(self).map_err(Error::internal)?;
        if self.segments.iter().any(|segment| segment.keys.has_shared_lines) {
            json["format"] = self.format.max(FORMAT_OF_SHARED_LINES).into();
        }
        Ok(json)
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut json = self.to_json()?;
        json[CHECKSUM] = checksum(&mut json).into();
        Ok(format!("{json:#}\n").into_bytes())
    }

    /// As [`Self::decode`] will give it.
    pub(crate) fn version(&self) -> Result<String> {
        Ok(checksum(&mut self.to_json()?))
    }

    /// The manifest and its checksum, which serves as its version.
    pub fn decode(bytes: &[u8], path: &Path) -> Result<(Self, String)> {
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorCode::Damaged, format!("{} is damaged: {cause}", path.display()))
                .hint("restore it from a backup, or drop the dataset and ingest it again")
        };
        let mut json: Json = serde_json::from_slice(bytes).map_err(|cause| damaged(&cause))?;
        if let Some(format) = json["format"].as_u64().filter(|&format| format > FORMAT) {
            let message = format!(
                "{} has format {format}, and this Crisol reads up to {FORMAT}",
                path.display()
            );
            return Err(Error::new(ErrorCode::NewerFormat, message).hint("upgrade Crisol"));
        }
        let stored = json.as_object_mut().and_then(|fields| fields.remove(CHECKSUM));
        let version = checksum(&mut json);
        if stored.as_ref().and_then(Json::as_str) != Some(&version) {
            return Err(damaged(&"its checksum does not match"));
        }
        let manifest = Self::deserialize(json).map_err(|cause| damaged(&cause))?;
        if let Some(file) = manifest.files().find(|file| hash_in(file).is_none()) {
            return Err(damaged(&format_args!("`{file}` is not a file of a dataset")));
        }
        Ok((manifest, version))
    }
}

/// Over the compact JSON with sorted keys, so that reformatting the file does no harm.
fn checksum(json: &mut Json) -> String {
    json.sort_all_objects();
    blake3::hash(json.to_string().as_bytes()).to_hex().to_string()
}
