//! Keeping the copies of a bucket's files within their size. Several processes can share them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, SystemTime};

use crisol_messages::{Error, Result};
use tempfile::TempPath;

use crate::durable;
use crate::folder::{LISTS, MANIFESTS, PARTIAL, hash_of, stored_files};

/// The copies are counted again whenever one process has added this part of the bound.
const SLACK_PARTS: u64 = 16;
const BLOCK_BYTES: u64 = 512;
/// The extension of an empty file that says that the files of its hash are yet to be uploaded.
const STAGED: &str = "staged";
/// An older mark or temporary file is that of a process that was killed.
const UNFINISHED_AGE_MAX: Duration = Duration::from_secs(3600);
/// A list or a manifest is opened by its name just after it is fetched.
const SMALL_AGE_MIN: Duration = Duration::from_secs(60);

pub(crate) struct Bound {
    root: PathBuf,
    bytes_max: u64,
    counted_bytes: AtomicU64,
    added_bytes: AtomicU64,
    has_deleted: AtomicBool,
    trimming: Mutex<()>,
}

/// A file with its side files. They go together.
#[derive(Default)]
struct Copies {
    paths: Vec<PathBuf>,
    bytes: u64,
    used_at: Option<SystemTime>,
    is_spared: bool,
}

impl Bound {
    pub(super) fn new(root: &Path, bytes_max: u64) -> Self {
        Self {
            root: root.to_owned(),
            bytes_max,
            counted_bytes: AtomicU64::new(0),
            added_bytes: AtomicU64::new(0),
            has_deleted: AtomicBool::new(false),
            trimming: Mutex::default(),
        }
    }

    /// For a copy that nobody has asked for yet, and that must not push out one that is in use.
    pub(crate) fn has_room_for(&self, bytes: u64) -> bool {
        let used = self.counted_bytes.load(Relaxed) + self.added_bytes.load(Relaxed);
        used + bytes <= self.bytes_max / 4 * 3
    }

    pub(crate) fn add(&self, bytes: u64) {
        if self.added_bytes.fetch_add(bytes, Relaxed) + bytes > self.bytes_max / SLACK_PARTS {
            self.trim();
        }
    }

    pub(crate) fn has_grown(&self) -> bool {
        self.added_bytes.load(Relaxed) > 0
    }

    /// Whether a copy was deleted since the last call.
    pub(crate) fn take_has_deleted(&self) -> bool {
        self.has_deleted.swap(false, Relaxed)
    }

    /// No process deletes the file, or its side files, until the mark is dropped.
    pub(crate) fn mark_staged(folder: &Path, file: &str) -> Result<TempPath> {
        durable::create_folder(&folder.join(PARTIAL))?;
        let path = folder.join(PARTIAL).join(hash_of(Path::new(file))).with_extension(STAGED);
        File::create(&path)
            .and_then(|_| TempPath::try_from_path(&path))
            .map_err(|cause| Error::io("write", &path, &cause))
    }

    /// Deletes the copies that were used longest ago. A process that has one open can still read it.
    pub(crate) fn trim(&self) {
        let Ok(_turn) = self.trimming.try_lock() else { return };
        self.added_bytes.store(0, Relaxed);
        let mut all = self.survey();
        let mut bytes: u64 = all.iter().map(|copies| copies.bytes).sum();
        all.sort_by_key(|copies| copies.used_at);
        for copies in all.iter().filter(|copies| !copies.is_spared) {
            if bytes <= self.bytes_max - self.bytes_max / SLACK_PARTS {
                break;
            }
            copies.paths.iter().for_each(|path| _ = fs::remove_file(path));
            bytes -= copies.bytes;
            self.has_deleted.store(true, Relaxed);
        }
        self.counted_bytes.store(bytes, Relaxed);
    }

    fn survey(&self) -> Vec<Copies> {
        let datasets = fs::read_dir(&self.root).into_iter().flatten().flatten();
        let mut by_hash: HashMap<String, Copies> = HashMap::new();
        for path in datasets.flat_map(|dataset| Vec::from_iter(stored_files(&dataset.path()))) {
            let Ok(file) = path.metadata() else { continue };
            let used_at = file.modified().ok();
            let age = used_at.and_then(|at| at.elapsed().ok()).unwrap_or_default();
            let is_unfinished = path.extension().is_some_and(|it| it == "tmp" || it == STAGED);
            let is_small =
                path.parent().is_some_and(|it| it.ends_with(LISTS) || it.ends_with(MANIFESTS));
            let copies = by_hash.entry(hash_of(&path).to_owned()).or_default();
            copies.is_spared |=
                (is_unfinished && age < UNFINISHED_AGE_MAX) || (is_small && age < SMALL_AGE_MIN);
            copies.bytes += file.blocks() * BLOCK_BYTES;
            copies.used_at = copies.used_at.max(used_at);
            copies.paths.push(path);
        }
        by_hash.into_values().collect()
    }
}
