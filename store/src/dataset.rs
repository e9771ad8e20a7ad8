//! One dataset's folder: pinning it, adding files to it, and swapping its manifest.
//!
//! Two file locks order the processes that share it. Every job holds the dataset's folder shared,
//! and collection takes it exclusively. A manifest swap takes the `segments` folder exclusively.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::RecordBatch;
use bytes::Bytes;
use crisol_messages::work::Pin;
use crisol_messages::{DatasetName, Error, ErrorCode, Result};

use crate::manifest::hash_in;
use crate::{
    Contents, FileInfo, Intent, Manifest, Segment, SegmentInfo, SideIndex, decode, durable,
};

pub(crate) const MANIFEST: &str = "manifest.json";
pub(crate) const INDEXES: &str = "indexes";
const SEGMENTS: &str = "segments";
const LISTS: &str = "lists";

/// A dataset, pinned at one version.
pub struct Dataset {
    pin: Pin,
    folder: PathBuf,
    manifest: Option<Manifest>,
    shared_lock: File,
    /// Set once it may have left files that no manifest lists.
    written: AtomicBool,
}

/// The last to leave tidies up. A failure leaves only garbage, which the next write collects.
impl Drop for Dataset {
    fn drop(&mut self) {
        if *self.written.get_mut() || !self.folder.join(MANIFEST).exists() {
            let _ = self.shared_lock.unlock();
            let _ = collect(&self.folder);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Published {
    Done,
    /// Another writer changed the dataset after it was pinned. Nothing was published.
    Conflict,
}

impl Dataset {
    pub(crate) fn open(
        name: &DatasetName,
        folder: PathBuf,
        intent: Intent,
    ) -> Result<Option<Self>> {
        if intent == Intent::Create {
            // What a killed write left may be the room that this one needs.
            collect(&folder)?;
        }
        let lock = loop {
            if intent == Intent::Create {
                durable::create_folder(&folder)?;
            }
            match lock_shared(&folder) {
                Ok(lock) => break lock,
                Err(cause) if cause.kind() != ErrorKind::NotFound => {
                    return Err(Error::io("open", &folder, &cause));
                }
                Err(_) if intent == Intent::Create => {}
                Err(_) => return Ok(None),
            }
        };
        let (manifest, version) = match read_manifest(&folder) {
            Ok(None) if intent != Intent::Create => return Ok(None),
            Err(error) if intent == Intent::Remove && error.code == ErrorCode::Damaged => {
                (None, None)
            }
            found => found?.unzip(),
        };
        let pin = Pin { dataset: name.clone(), version };
        let written = AtomicBool::new(intent != Intent::Use);
        Ok(Some(Self { pin, folder, manifest, shared_lock: lock, written }))
    }

    pub fn name(&self) -> &DatasetName {
        &self.pin.dataset
    }

    pub fn pin(&self) -> &Pin {
        &self.pin
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// `None` for a dataset that is yet to be created.
    pub fn manifest(&self) -> Option<&Manifest> {
        self.manifest.as_ref()
    }

    pub fn segments(&self) -> &[SegmentInfo] {
        self.manifest.as_ref().map_or(&[], |manifest| &manifest.segments)
    }

    pub fn open_segment(&self, info: &SegmentInfo) -> Result<Segment> {
        Segment::open(self.name(), &self.folder, info)
    }

    /// The size of the files that the manifest lists, and of their side files.
    pub fn bytes_on_disk(&self) -> u64 {
        let Some(manifest) = &self.manifest else { return 0 };
        let hashes = listed_hashes(manifest);
        let listed = stored_files(&self.folder).filter(|path| hashes.contains(hash_of(path)));
        listed.filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum()
    }

    /// Stores a segment durably, with its side indexes. Nobody sees it until a manifest lists it.
    pub fn stage_segment<'a>(
        &self,
        parquet: Vec<u8>,
        contents: Contents,
        mut indexes: impl Iterator<Item = &'a dyn SideIndex>,
    ) -> Result<SegmentInfo> {
        let FileInfo { file, bytes } = self.name_file(SEGMENTS, &parquet)?;
        let Contents { rows, source_bytes, reader, keys } = contents;
        let info = SegmentInfo { file, bytes, rows, source_bytes, reader, keys };
        crate::checked::save_sums(&self.folder, &info.file, &parquet)?;
        durable::write_meanwhile(&self.folder.join(&info.file), parquet, |file| {
            let segment = Segment::from_file(self.name(), &self.folder, &info, file);
            indexes.try_for_each(|index| segment.build_side(index))
        })?;
        Ok(info)
    }

    pub fn stage_list(&self, parquet: &[u8]) -> Result<FileInfo> {
        let list = self.name_file(LISTS, parquet)?;
        durable::write(&self.folder.join(&list.file), parquet)?;
        Ok(list)
    }

    fn name_file(&self, folder: &str, parquet: &[u8]) -> Result<FileInfo> {
        self.written.store(true, Ordering::Relaxed);
        durable::create_folder(&self.folder.join(folder))?;
        let file = format!("{folder}/{}.parquet", blake3::hash(parquet).to_hex());
        Ok(FileInfo { file, bytes: parquet.len() as u64 })
    }

    /// The rows of one of the manifest's lists, after checking its hash.
    pub fn read_list(&self, name: &str) -> Result<Option<RecordBatch>> {
        let Some(list) = self.manifest().and_then(|manifest| manifest.lists.get(name)) else {
            return Ok(None);
        };
        let path = self.folder.join(&list.file);
        let damaged = |cause: &dyn std::fmt::Display| damaged_file(self.name(), &path, cause);
        let bytes = read_verified(&path, &list.file).map_err(|cause| damaged(&cause))?;
        decode::read_whole(Bytes::from(bytes)).map(Some).map_err(|cause| damaged(&cause))
    }

    /// Swaps the manifest, or with `None` removes it, if the dataset is still as it was pinned.
    pub fn publish(&self, manifest: Option<&[u8]>) -> Result<Published> {
        self.written.store(true, Ordering::Relaxed);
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
        if read_manifest(&self.folder)?.map(|(_, version)| version) != self.pin.version {
            return Ok(Published::Conflict);
        }
        durable::write(&path, manifest)?;
        Ok(Published::Done)
    }
}

pub(crate) fn damaged_file(
    name: &DatasetName,
    path: &Path,
    cause: &dyn std::fmt::Display,
) -> Error {
    let message = format!("dataset `{name}` is damaged: {}: {cause}", path.display());
    Error::new(ErrorCode::Damaged, message).hint(format!(
        "restore that file from a backup, or run `crisol verify {name} --drop-damaged` and \
         ingest its documents again"
    ))
}

/// A whole file, if it still has the hash in its name.
pub(crate) fn read_verified(path: &Path, file: &str) -> io::Result<Vec<u8>> {
    let bytes = fs::read(path)?;
    if hash_in(file) != Some(&blake3::hash(&bytes).to_hex()) {
        return Err(io::Error::new(ErrorKind::InvalidData, "its content does not match its hash"));
    }
    Ok(bytes)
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

fn read_manifest(folder: &Path) -> Result<Option<(Manifest, String)>> {
    let path = folder.join(MANIFEST);
    match fs::read(&path) {
        Ok(bytes) => Manifest::decode(&bytes, &path).map(Some),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::io("read", &path, &cause)),
    }
}

fn listed_hashes(manifest: &Manifest) -> HashSet<&str> {
    manifest.files().filter_map(hash_in).collect()
}

/// Side files start with their segment's hash.
fn hash_of(path: &Path) -> &str {
    path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default()
}

fn files_in(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn stored_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    [SEGMENTS, LISTS, INDEXES].into_iter().flat_map(|inner| files_in(folder.join(inner)))
}

/// Deletes what the manifest does not list, unless some job holds the dataset.
fn collect(folder: &Path) -> Result<()> {
    let Ok(lock) = File::open(folder) else { return Ok(()) };
    if lock.try_lock().is_err() || !is_lock_of(&lock, folder).unwrap_or(false) {
        return Ok(());
    }
    let manifest = read_manifest(folder)?;
    let listed = manifest.as_ref().map(|(manifest, _)| listed_hashes(manifest)).unwrap_or_default();
    // Only names that the store itself gives are deleted.
    let is_garbage = |path: &PathBuf| {
        let hash = hash_of(path);
        path.extension().is_some_and(|extension| extension == "tmp")
            || (blake3::Hash::from_hex(hash).is_ok() && !listed.contains(hash))
    };
    for path in stored_files(folder).chain(files_in(folder.to_owned())).filter(is_garbage) {
        fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
    }
    if manifest.is_none() {
        // These fail, rightly, where somebody keeps files of their own.
        for inner in [SEGMENTS, LISTS, INDEXES, ""] {
            let _ = fs::remove_dir(folder.join(inner));
        }
    }
    Ok(())
}
