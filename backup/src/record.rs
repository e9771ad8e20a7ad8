//! The one file that says what a backup holds, and checked reads of the files that it names.

use std::collections::BTreeMap;
use std::path::Path;

use bytes::Bytes;
use crisol_messages::{DatasetName, Error, ErrorCode, Result};
use crisol_store::{Manifest, Objects, Tag};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

const FORMAT: u64 = 1;
pub(crate) const RECORD: &str = "backup.json";
/// The folder of all the other files. Each is named by the BLAKE3 hash of its bytes.
pub(crate) const FILES: &str = "files";
/// Bytes that are wrong this many times in a row were not spoilt on their way.
const READ_TRIES: usize = 3;

/// Its JSON is a stored format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    /// A random mark of the run that began last. An earlier run that is still going cannot finish.
    pub(crate) writer: String,
    /// `None` until a run has finished.
    pub(crate) finished_at: Option<Timestamp>,
    pub(crate) datasets: BTreeMap<DatasetName, Saved>,
    /// The key of each file that is not a dataset's, by what it holds.
    pub(crate) attachments: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Saved {
    /// Its key.
    pub(crate) manifest: String,
    /// The latest run did not find it. It is restored only by its name.
    pub(crate) is_dropped: bool,
}

#[derive(Serialize, Deserialize)]
struct Sealed {
    format: u64,
    checksum: String,
    backup: Json,
}

fn checksum(json: &mut Json) -> String {
    json.sort_all_objects();
    blake3::hash(json.to_string().as_bytes()).to_string()
}

impl Record {
    pub(crate) fn read(backup: &dyn Objects) -> Result<Option<(Self, Tag)>> {
        for _ in 0..READ_TRIES {
            let Some((bytes, tag)) = backup.get(RECORD)? else { return Ok(None) };
            let json: Json = serde_json::from_slice(&bytes).unwrap_or_default();
            if json["format"].as_u64().is_some_and(|format| format > FORMAT) {
                let message =
                    format!("the backup in {} was made by a later Crisol", backup.address());
                return Err(Error::new(ErrorCode::NewerFormat, message).hint("upgrade this one"));
            }
            if let Ok(mut sealed) = Sealed::deserialize(json)
                && checksum(&mut sealed.backup) == sealed.checksum
                && let Ok(record) = Self::deserialize(sealed.backup)
                && record.keys().all(|key| is_key(key))
            {
                return Ok(Some((record, tag)));
            }
        }
        Err(damaged(backup, RECORD)
            .hint("use another copy of this backup, or make a new one elsewhere"))
    }

    /// Gives its new tag.
    pub(crate) fn write(&self, backup: &dyn Objects, expected: Option<&Tag>) -> Result<Tag> {
        let mut json = serde_json::to_value(self).map_err(Error::internal)?;
        let sealed = Sealed { format: FORMAT, checksum: checksum(&mut json), backup: json };
        let bytes = serde_json::to_vec_pretty(&sealed).map_err(Error::internal)?;
        if let Some(tag) = backup.put_if(RECORD, bytes.into(), expected)? {
            return Ok(tag);
        }
        // A write whose reply was lost is refused when it is tried again.
        let own = Self::read(backup)?.filter(|(stored, _)| stored == self);
        own.map(|(_, tag)| tag).ok_or_else(|| {
            let message = format!("another backup to {} began meanwhile", backup.address());
            Error::new(ErrorCode::Conflict, message).hint("let that one finish")
        })
    }

    /// Those that it names itself.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.datasets.values().map(|saved| &saved.manifest).chain(self.attachments.values())
    }
}

fn hash_in(key: &str) -> Option<blake3::Hash> {
    Path::new(key).file_stem()?.to_str()?.parse().ok()
}

/// Whether a backup could have written it. No other file is read or deleted.
pub(crate) fn is_key(key: &str) -> bool {
    key.strip_prefix(FILES).is_some_and(|rest| rest.starts_with('/'))
        && !key.contains("..")
        && hash_in(key).is_some()
}

pub(crate) fn dataset_key(name: &DatasetName, file: &str) -> String {
    format!("{FILES}/{name}/{file}")
}

/// For a manifest or an attachment.
pub(crate) fn json_key(json: &[u8]) -> String {
    format!("{FILES}/{}.json", blake3::hash(json))
}

pub(crate) fn read_checked(backup: &dyn Objects, key: &str) -> Result<Bytes> {
    for _ in 0..READ_TRIES {
        let Some((bytes, _)) = backup.get(key)? else { break };
        if hash_in(key) == Some(blake3::hash(&bytes)) {
            return Ok(bytes);
        }
    }
    Err(damaged(backup, key).hint(
        "if a backup was running, try again; if not, use another copy, or mend this one from the data \
         with `crisol backup --verify`",
    ))
}

pub(crate) fn read_manifest(backup: &dyn Objects, saved: &Saved) -> Result<Manifest> {
    Ok(Manifest::decode(&read_checked(backup, &saved.manifest)?, Path::new(&saved.manifest))?.0)
}

fn damaged(backup: &dyn Objects, key: &str) -> Error {
    Error::new(ErrorCode::Damaged, format!("{}/{key} is missing or damaged", backup.address()))
}
