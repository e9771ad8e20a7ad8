//! What an export says of itself, in a hidden folder beside its files. Its JSON is a stored format.
//!
//! A new export is first written whole under `new`. Saving its record as `next.json` makes it the
//! export. Its files are then moved into place, and last its record becomes `record.json`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use crisol_days::Day;
use crisol_messages::{DatasetKind, Error, ErrorCode, Result};
use crisol_store::Manifest;
use serde::{Deserialize, Serialize};

pub const FORMAT: u64 = 1;
pub const OWN_FOLDER: &str = ".crisol-export";
pub const CURRENT: &str = ".crisol-export/record.json";
pub const NEXT: &str = ".crisol-export/next.json";
pub const STAGED: &str = ".crisol-export/new";

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    pub format: u64,
    pub dataset: String,
    pub kind: DatasetKind,
    /// False if damage kept part of the dataset out of it.
    pub is_whole: bool,
    /// By path below the folder.
    pub files: BTreeMap<String, ExportedFile>,
    /// For a kind that is restored whole, and not read from its files.
    pub contents: Option<Contents<String>>,
    /// The ids that the publisher withholds.
    pub withheld: BTreeSet<String>,
    /// A crawl's record.
    #[serde(default)]
    pub days: Vec<Day>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ExportedFile {
    pub hash: String,
    /// Of a document whose bytes do not tell it.
    pub encoding: Option<String>,
}

/// A dataset's manifest, and the files that each of its segments and lists is made from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Contents<File> {
    pub manifest: Manifest,
    /// In the order of the manifest's.
    pub segments: Vec<Vec<File>>,
    pub lists: BTreeMap<String, File>,
}

impl<File> Contents<File> {
    pub fn try_map<To>(self, mut map: impl FnMut(File) -> Result<To>) -> Result<Contents<To>> {
        let mut segments = Vec::new();
        for files in self.segments {
            segments.push(files.into_iter().map(&mut map).collect::<Result<_>>()?);
        }
        let lists = self.lists.into_iter().map(|(name, file)| Ok((name, map(file)?)));
        Ok(Contents { manifest: self.manifest, segments, lists: lists.collect::<Result<_>>()? })
    }
}

/// A file of an export, as an ingest needs it.
pub(crate) struct ListedFile<'a> {
    pub(crate) name: &'a str,
    pub(crate) path: PathBuf,
    pub(crate) encoding: Option<&'a str>,
}

/// The export that a folder holds.
pub struct Export {
    pub folder: PathBuf,
    pub record: Record,
    /// Set if it was stopped while it moved its files into place: the record of the one before.
    pub replaced: Option<Option<Record>>,
}

impl Export {
    pub fn in_folder(folder: &Path) -> Result<Option<Self>> {
        let export = |record, replaced| Self { folder: folder.to_owned(), record, replaced };
        // In this order, no step of an export that runs meanwhile hides both.
        let next = read(&folder.join(NEXT))?;
        let current = read(&folder.join(CURRENT))?;
        Ok(match next {
            Some(next) => Some(export(next, Some(current))),
            None => current.map(|current| export(current, None)),
        })
    }

    /// Where one of its files is.
    pub fn path(&self, name: &str) -> PathBuf {
        let staged = self.replaced.as_ref().map(|_| staged_path(&self.folder, name));
        staged.filter(|path| path.exists()).unwrap_or_else(|| self.folder.join(name))
    }

    /// Those that hold the rows, in the order that a folder's files are read in.
    pub(crate) fn files(&self) -> impl Iterator<Item = ListedFile<'_>> {
        let mut shown = Vec::from_iter(&self.record.files);
        shown.retain(|(name, _)| !Path::new(name).starts_with(OWN_FOLDER));
        shown.sort_by(|(a, _), (b, _)| natord::compare(a, b));
        shown.into_iter().map(|(name, file)| ListedFile {
            name,
            path: self.path(name),
            encoding: file.encoding.as_deref(),
        })
    }

    /// Whether it wrote a file, or the export that it replaces did.
    pub fn owns(&self, path: &Path) -> bool {
        let name = path.strip_prefix(&self.folder).ok().and_then(Path::to_str);
        let mut records = self.replaced.iter().flatten().chain([&self.record]);
        name.is_some_and(|name| records.any(|record| record.files.contains_key(name)))
    }
}

/// It has no extension, so no other program takes a half-written file for data.
pub fn staged_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(STAGED).join(hash(name.as_bytes()))
}

pub fn hash(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

pub fn stays_inside(name: &str) -> bool {
    !name.is_empty() && Path::new(name).components().all(|it| matches!(it, Component::Normal(_)))
}

fn read(path: &Path) -> Result<Option<Record>> {
    let bytes = match fs::read(path) {
        Err(it) if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        read => read.map_err(|cause| Error::io("read", path, &cause))?,
    };
    let damaged = |cause: &dyn std::fmt::Display| {
        Error::bad_input(format!("{} is damaged: {cause}", path.display())).hint(format!(
            "use another export; without its folder {OWN_FOLDER}, this one is read as plain files"
        ))
    };
    let json: serde_json::Value =
        serde_json::from_slice(&bytes).map_err(|cause| damaged(&cause))?;
    if json["format"].as_u64() > Some(FORMAT) {
        let message = format!("{} was written by a newer Crisol", path.display());
        return Err(Error::new(ErrorCode::NewerFormat, message).hint("upgrade Crisol"));
    }
    let record = Record::deserialize(json).map_err(|cause| damaged(&cause))?;
    match record.files.keys().find(|name| !stays_inside(name)) {
        Some(name) => Err(damaged(&format_args!("`{name}` leads out of the folder"))),
        None => Ok(Some(record)),
    }
}
