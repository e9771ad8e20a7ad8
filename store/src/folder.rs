//! A dataset that lives in a folder of this machine.
//!
//! Two file locks order the processes that share it. Every job holds the dataset's folder shared,
//! and collection takes it exclusively. A manifest swap takes the `segments` folder exclusively.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crisol_messages::{Error, ErrorCode, Result};

use crate::{Intent, Manifest, Published, durable};

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const INDEXES: &str = "indexes";
pub(crate) const SEGMENTS: &str = "segments";
pub(crate) const LISTS: &str = "lists";
/// On a cluster, where every version has a file of its own.
pub(crate) const MANIFESTS: &str = "manifests";
/// Among the copies of a bucket's files, those that hold only some ranges.
pub(crate) const PARTIAL: &str = "partial";
const PARTS: [&str; 5] = [SEGMENTS, LISTS, INDEXES, MANIFESTS, PARTIAL];

/// Keeps collection away from a dataset's folder.
pub(crate) struct FolderHold {
    folder: PathBuf,
    shared_lock: File,
    /// Whether it may leave files that no manifest lists.
    is_writing: bool,
}

/// The last to leave tidies up. A failure leaves only garbage, which the next write collects.
impl Drop for FolderHold {
    fn drop(&mut self) {
        if self.is_writing || !self.folder.join(MANIFEST).exists() {
            let _ = self.shared_lock.unlock();
            let _ = collect(&self.folder);
        }
    }
}

/// A manifest and its version.
pub(crate) type Current = Option<(Manifest, String)>;

impl FolderHold {
    /// `None` if there is no such dataset.
    pub(crate) fn open(folder: &Path, intent: Intent) -> Result<Option<(Self, Current)>> {
        if intent == Intent::Create {
            // What a killed write left may be the room that this one needs.
            collect(folder)?;
        }
        let shared_lock = loop {
            if intent == Intent::Create {
                durable::create_folder(folder)?;
            }
            match lock_shared(folder) {
                Ok(lock) => break lock,
                Err(cause) if cause.kind() != ErrorKind::NotFound => {
                    return Err(Error::io("open", folder, &cause));
                }
                Err(_) if intent == Intent::Create => {}
                Err(_) => return Ok(None),
            }
        };
        let current = match read_manifest(folder) {
            Ok(None) if intent != Intent::Create => return Ok(None),
            Err(error) if intent == Intent::Remove && error.code == ErrorCode::Damaged => None,
            found => found?,
        };
        let is_writing = intent != Intent::Use;
        Ok(Some((Self { folder: folder.to_owned(), shared_lock, is_writing }, current)))
    }

    pub(crate) fn publish(&self, base: Option<&str>, manifest: Option<&[u8]>) -> Result<Published> {
        let segments = self.folder.join(SEGMENTS);
        durable::create_folder(&segments)?;
        let _swap_lock = File::open(&segments)
            .and_then(|lock| lock.lock().map(|()| lock))
            .map_err(|cause| Error::io("lock", &segments, &cause))?;

        let path = self.folder.join(MANIFEST);
        let Some(manifest) = manifest else {
            // Whatever was written since the pin, the user asked for the dataset to go.
            return if path.exists() { durable::remove(&path) } else { Ok(()) }
                .map(|()| Published::Done);
        };
        if read_manifest(&self.folder)?.map(|(_, version)| version).as_deref() != base {
            return Ok(Published::Conflict);
        }
        durable::write(&path, manifest)?;
        Ok(Published::Done)
    }
}

fn lock_shared(folder: &Path) -> io::Result<File> {
    loop {
        let lock = File::open(folder)?;
        lock.lock_shared()?;
        if is_lock_of(&lock, folder)? {
            return Ok(lock);
        }
    }
}

/// False if collection removed the folder between opening it and locking it.
fn is_lock_of(lock: &File, folder: &Path) -> io::Result<bool> {
    Ok(lock.metadata()?.ino() == folder.metadata()?.ino())
}

fn read_manifest(folder: &Path) -> Result<Current> {
    let path = folder.join(MANIFEST);
    match fs::read(&path) {
        Ok(bytes) => Manifest::decode(&bytes, &path).map(Some),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::io("read", &path, &cause)),
    }
}

/// Side files start with their segment's hash.
pub(crate) fn hash_of(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

fn files_in(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(crate) fn stored_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    PARTS.into_iter().flat_map(|inner| files_in(folder.join(inner)))
}

/// Deletes what the manifest does not list, unless some job holds the dataset.
fn collect(folder: &Path) -> Result<()> {
    let Ok(lock) = File::open(folder) else { return Ok(()) };
    if lock.try_lock().is_err() || !is_lock_of(&lock, folder).unwrap_or(false) {
        return Ok(());
    }
    let manifest = read_manifest(folder)?;
    let listed = manifest.as_ref().map(|(manifest, _)| manifest.hashes()).unwrap_or_default();
    for path in unlisted(folder, &listed) {
        fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
    }
    if manifest.is_none() {
        // These fail, rightly, where somebody keeps files of their own.
        for inner in PARTS.into_iter().chain([""]) {
            let _ = fs::remove_dir(folder.join(inner));
        }
    }
    Ok(())
}

/// Only files with names that the store itself gives.
pub(crate) fn unlisted(folder: &Path, listed: &HashSet<&str>) -> Vec<PathBuf> {
    let is_garbage = |path: &PathBuf| {
        let hash = hash_of(path);
        path.extension().is_some_and(|extension| extension == "tmp")
            || (blake3::Hash::from_hex(hash).is_ok() && !listed.contains(hash))
    };
    stored_files(folder).chain(files_in(folder.to_owned())).filter(is_garbage).collect()
}
