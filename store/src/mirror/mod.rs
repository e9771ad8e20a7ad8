//! The datasets of a cluster or of a bucket, as one machine sees them: the truth is in the [`Vault`],
//! and the machine's folder has copies of the files that it has needed.

mod bucket_sweep;
mod bucket_vault;
mod catalog;
mod entry;
mod entry_copies;
mod moving;
mod peers;
mod restore;
mod sweep;
mod upkeep;
mod vault;

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use crisol_messages::{DatasetName, Error, ErrorCode, Result, Warning};
use quick_cache::sync::Cache;
use tempfile::NamedTempFile;

pub use self::bucket_vault::BucketVault;
pub use self::entry::Receipt;
pub(crate) use self::entry::Ticket;
use self::entry_copies::EntryCopies;
pub use self::peers::{Peers, Written};
pub use self::restore::Confirmed;
pub use self::sweep::{Lease, Sweep};
pub(crate) use self::upkeep::Upkeep;
pub use self::vault::{ClusterId, Identity, Swapped, Upload, Vault, vault_is_full};
use crate::DatasetKind;
use crate::checked::{SUMS, read_verified, side_file};
use crate::folder::{INDEXES, MANIFESTS, SEGMENTS, hash_of, stored_files};
use crate::manifest::hash_in;
use crate::pages::PageCache;
use crate::remote::{FETCH_TRIES, Remote, Traffic, count_fetching, key_of};
use crate::segment::Origin;
use crate::{Manifest, Segment, SegmentInfo, durable, in_parallel};

/// Each keeps two files open, and its footer and the head of its index in memory.
const OPEN_SEGMENTS_MAX: usize = 320;
const MANIFESTS_MAX: usize = 32;
const FETCH_LOCKS: usize = 64;
/// Of small requests to a bucket, which mostly wait.
const REQUESTS_AT_ONCE: usize = 16;

pub struct Mirror {
    vault: Arc<dyn Vault>,
    root: PathBuf,
    /// The extensions of the side files that travel with a segment.
    sides: Vec<&'static str>,
    manifests: Cache<String, Arc<Manifest>>,
    /// By dataset and hash.
    open: Cache<(DatasetName, String), Segment>,
    pages: Arc<PageCache>,
    /// Keep two tasks from fetching one file at once.
    fetch_locks: [Mutex<()>; FETCH_LOCKS],
    fetched_bytes: AtomicU64,
    /// A client has none.
    entry_copies: Option<EntryCopies>,
    peers: OnceLock<Box<dyn Peers>>,
    /// Set if the vault is a bucket.
    pub(crate) remote: Option<Arc<Remote>>,
    /// Whether it is a cluster's, where a job has several processes and can be asked for twice.
    pub(crate) is_of_cluster: bool,
    is_long_running: bool,
    /// Whether a command that ends should look for a bucket's garbage. A question must not wait for that.
    wants_sweep: AtomicBool,
}

impl Mirror {
    pub fn new(
        vault: Arc<dyn Vault>,
        root: &Path,
        indexes: impl IntoIterator<Item = &'static str>,
        page_cache_bytes: u64,
    ) -> Self {
        Self {
            vault,
            root: root.to_owned(),
            sides: indexes.into_iter().chain([SUMS]).collect(),
            manifests: Cache::new(MANIFESTS_MAX),
            open: Cache::new(OPEN_SEGMENTS_MAX),
            pages: Arc::new(PageCache::new(page_cache_bytes)),
            fetch_locks: std::array::from_fn(|_| Mutex::default()),
            fetched_bytes: AtomicU64::new(0),
            entry_copies: None,
            peers: OnceLock::new(),
            remote: None,
            is_of_cluster: true,
            is_long_running: page_cache_bytes > 0,
            wants_sweep: AtomicBool::new(false),
        }
    }

    /// Its copies take at most about `copies_bytes_max`.
    pub fn of_bucket(
        vault: Arc<BucketVault>,
        root: &Path,
        indexes: impl IntoIterator<Item = &'static str>,
        page_cache_bytes: u64,
        copies_bytes_max: u64,
    ) -> Self {
        let remote = Remote::new(vault.bucket.clone(), root, copies_bytes_max);
        if page_cache_bytes > 0 {
            remote.bound.trim();
        }
        Self {
            remote: Some(Arc::new(remote)),
            is_of_cluster: vault.copy.is_some(),
            ..Self::new(vault, root, indexes, page_cache_bytes)
        }
    }

    fn requests_at_once(&self) -> usize {
        if self.remote.is_some() { REQUESTS_AT_ONCE } else { 1 }
    }

    fn lost(&self, name: &DatasetName, file: &str) -> Error {
        self.remote.as_ref().map_or_else(|| lost(name, file), |remote| remote.lost(name, file))
    }

    pub fn traffic(&self) -> Traffic {
        let [cache_hits, cache_misses, cache_bytes] = self.pages.hits_misses_and_bytes();
        let counts =
            self.remote.iter().map(|remote| &remote.fetched_bytes).chain([&self.fetched_bytes]);
        let fetched_bytes = counts.map(|count| count.load(Ordering::Relaxed)).sum();
        Traffic { cache_hits, cache_misses, cache_bytes, fetched_bytes }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn folder(&self, name: &DatasetName) -> PathBuf {
        self.root.join(name.as_str())
    }

    fn side_files(&self, file: &str) -> Vec<String> {
        let sides = self.sides.iter().filter(|_| file.starts_with(SEGMENTS));
        sides.map(|extension| side_file(file, extension)).collect()
    }

    pub(crate) fn manifest(&self, name: &DatasetName, version: &str) -> Result<Arc<Manifest>> {
        self.manifests.get_or_insert_with(version, || {
            let file = manifest_file(version);
            if blake3::Hash::from_hex(version).is_err() {
                return Err(self.lost(name, &file));
            }
            let path = self.folder(name).join(&file);
            let read = || {
                let bytes = fs::read(&path).map_err(|cause| Error::io("read", &path, &cause))?;
                Ok(Arc::new(Manifest::decode(&bytes, Path::new(&object(name, &file)))?.0))
            };
            read().or_else(|error: Error| {
                if error.code == ErrorCode::Damaged {
                    let _ = fs::remove_file(&path);
                }
                self.fetch(name, &file)?;
                read()
            })
        })
    }

    /// Gives its version, which no other write has.
    pub(crate) fn stage_manifest(&self, name: &DatasetName, bytes: &[u8]) -> Result<String> {
        let version = blake3::Hash::from_bytes(rand::random()).to_hex().to_string();
        let file = manifest_file(&version);
        durable::create_folder(&self.folder(name).join(MANIFESTS))?;
        durable::write(&self.folder(name).join(&file), bytes)?;
        self.upload(name, &file).map(|()| version)
    }

    pub(crate) fn open_segment(
        &self,
        name: &DatasetName,
        kind: DatasetKind,
        info: &SegmentInfo,
    ) -> Result<Segment> {
        let key = (name.clone(), info.hash().to_owned());
        // A manifest can say more of a file than an earlier one did.
        let is_usable = |open: &Segment| !open.is_spoilt() && open.info() == info;
        if let Some(open) = self.open.get(&key).filter(is_usable) {
            return Ok(open);
        }
        let folder = self.folder(name);
        let origin = || Origin {
            dataset: name.clone(),
            kind,
            folder: folder.clone(),
            is_copy: true,
            remote: self.remote.clone(),
        };
        let open =
            || Segment::open(origin(), info, self.is_long_running.then(|| self.pages.clone()));
        let segment = open().or_else(|error| {
            if folder.join(&info.file).metadata().is_ok_and(|copy| copy.len() != info.bytes) {
                let _ = fs::remove_file(folder.join(&info.file));
            }
            if error.code == ErrorCode::Damaged {
                self.fetch(name, &info.file)
            } else {
                Err(error)
            }?;
            open()
        })?;
        self.open.insert(key, segment.clone());
        Ok(segment)
    }

    pub(crate) fn wait_for_disk(&self, bytes: u64) -> Result<()> {
        self.vault.wait_for_disk(bytes)
    }

    /// Stores a staged file, and its side files, in the vault.
    pub(crate) fn upload(&self, name: &DatasetName, file: &str) -> Result<()> {
        // Not every kind of dataset has every index.
        let sides =
            self.side_files(file).into_iter().filter(|side| self.folder(name).join(side).exists());
        let put = |file: &String| {
            let path = self.folder(name).join(file);
            let bytes = path.metadata().map_or(0, |file| file.len());
            self.vault.put(&object(name, file), &path).map(|()| bytes)
        };
        let files = Vec::from_iter(sides.chain([file.to_owned()]));
        self.count_copy(in_parallel(&files, self.requests_at_once(), put)?.into_iter().sum());
        Ok(())
    }

    fn count_copy(&self, bytes: u64) {
        self.remote.iter().for_each(|remote| remote.bound.add(bytes));
    }

    /// Deletes this machine's copies of some files, with their side files.
    pub(crate) fn forget(&self, name: &DatasetName, hashes: &HashSet<&str>) {
        self.open.retain(|(of, hash), _| of != name || !hashes.contains(hash.as_str()));
        for path in stored_files(&self.folder(name)).filter(|path| hashes.contains(hash_of(path))) {
            let _ = fs::remove_file(path);
        }
    }

    /// A segment or a list, with its hash checked. It leaves no copy behind.
    pub(crate) fn read_file(&self, name: &DatasetName, file: &str) -> Result<Bytes> {
        if let Ok(bytes) = read_verified(&self.folder(name).join(file), file) {
            return Ok(bytes.into());
        }
        if let Some(remote) = &self.remote {
            return remote.get_verified(name, file);
        }
        let copy = self.download_or_restore(name, file)?;
        fs::read(&copy).map(Bytes::from).map_err(|cause| Error::io("read", copy.path(), &cause))
    }

    /// Makes a durable copy of a file, with its side files, unless there is one.
    pub(crate) fn fetch(&self, name: &DatasetName, file: &str) -> Result<()> {
        count_fetching(|| self.copy(name, file))
    }

    fn copy(&self, name: &DatasetName, file: &str) -> Result<()> {
        let lock = twox_hash::XxHash3_64::oneshot(file.as_bytes()) as usize % FETCH_LOCKS;
        let _fetching = self.fetch_locks[lock].lock().unwrap_or_else(PoisonError::into_inner);
        let path = self.folder(name).join(file);
        if path.exists() {
            return Ok(());
        }
        self.adopt_with_sides(name, file, self.download_or_restore(name, file)?)
    }

    fn adopt_with_sides(&self, name: &DatasetName, file: &str, copy: NamedTempFile) -> Result<()> {
        for side in self.side_files(file) {
            // One that is missing is rebuilt when it is needed.
            if let Some(copy) = self.download(name, &side)? {
                durable::adopt(copy, &self.folder(name).join(side))?;
            }
        }
        durable::adopt(copy, &self.folder(name).join(file))
    }

    fn download_or_restore(&self, name: &DatasetName, file: &str) -> Result<NamedTempFile> {
        let copy = match self.download(name, file)? {
            None if self.restore_object(name, file)? => self.download(name, file)?,
            copy => copy,
        };
        copy.ok_or_else(|| self.lost(name, file))
    }

    /// `None` if the vault has no sound object.
    fn download(&self, name: &DatasetName, file: &str) -> Result<Option<NamedTempFile>> {
        let copy = durable::blank_beside(&self.folder(name).join(file))?;
        for _ in 0..if self.remote.is_some() { FETCH_TRIES } else { 1 } {
            let is_whole = self.vault.get(&object(name, file), copy.path())?;
            let bytes = copy.path().metadata().map_or(0, |copy| copy.len());
            self.fetched_bytes.fetch_add(bytes, Ordering::Relaxed);
            if !is_whole {
                break;
            }
            if is_sound(copy.path(), file) {
                self.count_copy(bytes);
                return Ok(Some(copy));
            }
        }
        Ok(None)
    }

    pub(crate) fn mend(&self, name: &DatasetName, file: &str) -> Result<Option<Warning>> {
        let path = self.folder(name).join(file);
        // What is open may be an earlier copy, and remembers what it has checked.
        self.open.remove(&(name.clone(), hash_in(file).unwrap_or_default().to_owned()));
        let restored = match (self.download(name, file)?, is_sound(&path, file)) {
            (Some(_), true) => return Ok(None),
            // Whoever verifies it reads it next.
            (Some(copy), false) if self.remote.is_some() && !path.exists() => {
                return self.adopt_with_sides(name, file, copy).map(|()| None);
            }
            (Some(_), false) if !path.exists() => return Ok(None),
            (Some(copy), false) => {
                durable::adopt(copy, &path)?;
                "a node's copy from the object store"
            }
            (None, true) => {
                self.vault.put(&object(name, file), &path)?;
                "the object store from a node's copy"
            }
            (None, false) if self.restore_object(name, file)? => {
                let _ = fs::remove_file(&path);
                "the object store from another node's copy"
            }
            (None, false) => return Err(self.lost(name, file)),
        };
        Ok(Some(Warning::new("restored", format!("{file} was damaged: restored {restored}"))))
    }

    pub(crate) fn stored_bytes(&self, name: &DatasetName, manifest: &Manifest) -> Result<u64> {
        let segments = manifest.segments.iter().map(|segment| segment.bytes);
        let mut bytes: u64 = segments.chain(manifest.lists.values().map(|list| list.bytes)).sum();
        if let Some(remote) = &self.remote {
            let hashes = manifest.hashes();
            let sides = remote.bucket.list(&key_of(name, INDEXES))?.into_iter();
            let sides = sides.filter(|side| hashes.contains(hash_of(Path::new(&side.key))));
            return Ok(bytes + sides.map(|side| side.bytes).sum::<u64>());
        }
        for side in manifest.files().flat_map(|file| self.side_files(file)) {
            bytes += self.vault.size(&object(name, &side))?.unwrap_or_default();
        }
        Ok(bytes)
    }
}

pub(crate) fn manifest_file(version: &str) -> String {
    format!("{MANIFESTS}/{version}.json")
}

fn object(name: &DatasetName, file: &str) -> String {
    format!("{name}/{file}")
}

/// Side files pass, since they are checked as they are read.
fn is_sound(path: &Path, file: &str) -> bool {
    if file.starts_with(MANIFESTS) {
        let decoded =
            fs::read(path).map(|bytes| Manifest::decode(&bytes, path).map_err(|e| e.code));
        return matches!(decoded, Ok(Ok(_) | Err(ErrorCode::NewerFormat)));
    }
    let hash =
        || Some(blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize());
    hash_in(file).is_none_or(|named| hash().is_some_and(|hash| hash.to_hex().as_str() == named))
}

fn lost(name: &DatasetName, file: &str) -> Error {
    let message = format!("dataset `{name}` is damaged: the object store has no sound {file}");
    Error::new(ErrorCode::Damaged, message).hint(format!(
        "start any node that is down, since its copy restores the file; if none has one, run \
         `crisol verify {name} --drop-damaged` and ingest or crawl what it held again"
    ))
}

#[cfg(test)]
mod tests;
