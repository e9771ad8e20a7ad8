//! The answer cache: memory, then disk.
//!
//! A key covers the question, the snapshots and the build, so an entry is never stale. The file is
//! the entry: its time says when it was last used, and memory serves only what still has a file.
//! Whatever goes wrong here is a miss.
//!
//! A file's name has a tag for each snapshot that its answer read. So a listing finds the answers
//! of what has been dropped or replaced, even on a node that was away at the time.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use crisol_fusion::{Blobs, RowReader};
use crisol_messages::work::{PROTOCOL, Pin};
use crisol_messages::{
    Answer, Column, ColumnType, DatasetName, Error, ErrorCode, Result, RowSet, Stats, codec,
};
use crisol_store::{Dataset, Intent, Store};
use quick_cache::Weighter;
use quick_cache::sync::Cache;

const MEMORY_BYTES_MAX: u64 = 32 << 20;
/// Each shard is a folder with its own bound, so that making room lists few files.
const SHARDS: u8 = 64;
const SHARD_BYTES_MAX: u64 = 8 << 20;
const SHARD_FILES_MAX: usize = 128;
const ENTRY_BYTES_MAX: usize = 4 << 20;
/// An answer with more is not worth fetching to find it too large.
const CHUNKS_MAX: usize = 32;
/// They tell of one run, and not of the answer.
const PASSING_WARNINGS: [&str; 2] = ["index_rebuilt", "index_not_saved"];
/// More do not fit in a file's name. An answer that has more goes with the next stale ones.
const TAGS_MAX: usize = 18;
/// A data folder's own datasets and a cluster's can have the same names, and share the cache.
const ORIGINS: [&str; 2] = ["local", "cluster"];

#[derive(Clone)]
pub(crate) struct AnswerKey {
    hash: blake3::Hash,
    pins: Vec<Pin>,
    /// `HASH.ORIGIN.TAG.TAG`
    path: PathBuf,
}

pub struct AnswerCache {
    folder: PathBuf,
    build: String,
    is_on: bool,
    /// By the hash of the key and its file.
    memory: Cache<MemoryKey, Arc<[u8]>, ByLength>,
    /// The tags of the snapshots that were current when it last forgot the stale.
    current: Mutex<HashSet<String>>,
    forgetting: Mutex<()>,
}

type MemoryKey = (blake3::Hash, PathBuf);

#[derive(Clone)]
struct ByLength;

impl Weighter<MemoryKey, Arc<[u8]>> for ByLength {
    fn weight(&self, _: &MemoryKey, entry: &Arc<[u8]>) -> u64 {
        entry.len() as u64 + 256
    }
}

struct Entry {
    path: PathBuf,
    used: SystemTime,
    bytes: u64,
}

impl Entry {
    fn of(found: fs::DirEntry) -> Option<Self> {
        let file = found.metadata().ok()?;
        Some(Self { path: found.path(), used: file.modified().ok()?, bytes: file.len() })
    }
}

impl AnswerCache {
    /// Touches nothing in the data folder. One that is not on still forgets what others have cached.
    pub fn new(data: &Path, is_on: bool) -> Self {
        // Two builds of one version can differ too.
        let program = std::env::current_exe().and_then(fs::metadata).ok();
        let program = program.map(|program| (program.len(), program.modified().ok()));
        Self {
            folder: data.join("answers"),
            build: format!("{} {PROTOCOL} {program:?}", env!("CARGO_PKG_VERSION")),
            is_on,
            memory: Cache::with_weighter(64, MEMORY_BYTES_MAX, ByLength),
            current: Mutex::default(),
            forgetting: Mutex::default(),
        }
    }

    pub(crate) fn is_on(&self) -> bool {
        self.is_on
    }

    pub(crate) fn key(
        &self,
        store: &Store,
        engine: &str,
        question: &[u8],
        read: &[Arc<Dataset>],
    ) -> AnswerKey {
        let pins = Vec::from_iter(read.iter().map(|dataset| dataset.pin().clone()));
        let setting = format!("{} {engine} {pins:?}\n", self.build);
        let hash = blake3::Hasher::new().update(setting.as_bytes()).update(question).finalize();
        let mut name = vec![hash.to_hex()[..32].to_owned()];
        if pins.len() <= TAGS_MAX {
            name.push(origin(store).to_owned());
            name.extend(pins.iter().map(tag));
        }
        AnswerKey { hash, pins, path: self.shard(hash.as_bytes()[0]).join(name.join(".")) }
    }

    pub(crate) fn get(&self, key: &AnswerKey) -> Option<Answer> {
        // A folder that is read-only still serves.
        let _ = File::open(&key.path).ok()?.set_modified(SystemTime::now());
        let read = || {
            let file = fs::read(&key.path).ok()?;
            let (sum, entry) = file.split_first_chunk()?;
            (checksum(key, entry) == *sum).then(|| Arc::from(entry))
        };
        let entry =
            self.memory.get_or_insert_with(&(key.hash, key.path.clone()), || read().ok_or(()));
        codec::decode(&entry.ok()?).ok()
    }

    pub(crate) fn put(&self, key: &AnswerKey, answer: &Answer, blobs: &dyn Blobs) {
        if answer.rows.chunks.len() > CHUNKS_MAX || answer.failure.is_some() {
            return;
        }
        if let Ok(entry) = encode(answer.clone(), blobs)
            && entry.len() <= ENTRY_BYTES_MAX
            && self.write(key, &entry).is_ok()
        {
            self.memory.insert((key.hash, key.path.clone()), entry.into());
        }
    }

    /// For after a `put`: a dataset may have been dropped while its question ran. If the drop comes
    /// after this check, then so does its search for stale entries.
    pub(crate) fn forget_if_stale(&self, key: &AnswerKey, store: &Store) {
        let is_current = |pin: &Pin| {
            let is_known = self.current().contains(&tag(pin));
            is_known || store.pin(&pin.dataset, Intent::Use).is_ok_and(|now| now.pin() == pin)
        };
        // In a bucket it would cost a request, and other machines drop datasets unseen anyway.
        if !store.is_far() && !key.pins.iter().all(is_current) {
            let _ = fs::remove_file(&key.path);
            self.memory.remove(&(key.hash, key.path.clone()));
        }
    }

    /// Forgets the answers of datasets that have been dropped or changed, and of one that is about
    /// to be. Entries with no origin, which earlier versions wrote, may be of any dataset and go too.
    pub fn forget_stale(&self, store: &Store, dropping: Option<&DatasetName>) -> Result<()> {
        let mut current = HashSet::new();
        // Held throughout, so that an older view of the catalog never replaces a newer one.
        let _turn = self.forgetting.lock().unwrap_or_else(PoisonError::into_inner);
        for name in store.names()?.iter().filter(|name| Some(*name) != dropping) {
            match store.pin(name, Intent::Use) {
                Ok(dataset) => _ = current.insert(tag(dataset.pin())),
                Err(error) if error.code == ErrorCode::Unavailable => return Err(error),
                Err(_) => {}
            }
        }
        self.current().clone_from(&current);
        let is_stale = |file: &fs::DirEntry| {
            let name = file.file_name();
            let mut parts = name.to_str().unwrap_or_default().split('.').skip(1);
            match parts.next() {
                Some(of) if of == origin(store) => !parts.all(|tag| current.contains(tag)),
                Some(of) => !ORIGINS.contains(&of),
                None => true,
            }
        };
        let files = (0..SHARDS).flat_map(|shard| files(&self.shard(shard)));
        self.remove(files.filter(is_stale).filter_map(Entry::of)).map(|_| ())
    }

    /// Forgets the answers that have been unused for so long, and gives their number and bytes.
    pub fn purge(&self, days: u32) -> Result<[u64; 2]> {
        let age = Duration::from_secs(u64::from(days) * 24 * 3600);
        let is_old = |entry: &Entry| entry.used.elapsed().unwrap_or_default() >= age;
        self.remove((0..SHARDS).flat_map(|shard| entries(&self.shard(shard))).filter(is_old))
    }

    /// Goes on past a file that it cannot remove.
    fn remove(&self, entries: impl Iterator<Item = Entry>) -> Result<[u64; 2]> {
        let [mut answers, mut bytes] = [0, 0];
        let mut failure = None;
        for entry in entries {
            match fs::remove_file(&entry.path) {
                Ok(()) => (answers, bytes) = (answers + 1, bytes + entry.bytes),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => failure = Some(Error::io("remove", &entry.path, &cause)),
            }
        }
        self.memory.retain(|(_, path), _| path.exists());
        failure.map_or(Ok([answers, bytes]), Err)
    }

    fn current(&self) -> MutexGuard<'_, HashSet<String>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What `cache purge` answers.
    pub fn purged(counts: [u64; 2]) -> Answer {
        let columns = ["purged", "bytes"].map(|name| Column::new(name, ColumnType::Integer));
        Answer::table(columns.into(), vec![counts.map(Into::into).into()])
    }

    fn shard(&self, shard: u8) -> PathBuf {
        self.folder.join(format!("{:02x}", shard % SHARDS))
    }

    fn write(&self, key: &AnswerKey, entry: &[u8]) -> io::Result<()> {
        let shard = self.shard(key.hash.as_bytes()[0]);
        fs::create_dir_all(&shard)?;
        let mut others = entries(&shard);
        others.sort_by_key(|other| std::cmp::Reverse(other.used));
        let mut bytes = entry.len() as u64;
        for (files, other) in (2..).zip(others) {
            bytes += other.bytes;
            if bytes > SHARD_BYTES_MAX || files > SHARD_FILES_MAX {
                fs::remove_file(other.path)?;
            }
        }
        // It is named as its entry is, in case a killed process leaves it.
        let name = key.path.file_name().unwrap_or_default().to_string_lossy();
        let tags = name.trim_start_matches(|letter| letter != '.');
        let mut file = tempfile::Builder::new().prefix("new-").suffix(tags).tempfile_in(shard)?;
        file.write_all(&checksum(key, entry))?;
        file.write_all(entry)?;
        file.persist(&key.path).map(|_| ()).map_err(|failed| failed.error)
    }
}

fn encode(mut answer: Answer, blobs: &dyn Blobs) -> Result<Vec<u8>> {
    let limit = answer.rows.limit;
    let inline = RowReader::new(answer.rows, blobs).collect::<Result<_>>()?;
    answer.rows = RowSet { inline, chunks: Vec::new(), limit };
    answer.warnings.retain(|warning| !PASSING_WARNINGS.contains(&warning.code.as_str()));
    answer.stats = Stats { cached: true, ..answer.stats };
    codec::encode(&answer)
}

/// Keyed, so that another entry's file never passes.
fn checksum(key: &AnswerKey, entry: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(key.hash.as_bytes(), entry).into()
}

fn origin(store: &Store) -> &'static str {
    ORIGINS[usize::from(!store.is_local())]
}

fn tag(pin: &Pin) -> String {
    let snapshot = format!("{} {}", pin.dataset, pin.version.as_deref().unwrap_or_default());
    blake3::hash(snapshot.as_bytes()).to_hex()[..10].to_owned()
}

fn files(shard: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(shard).into_iter().flatten().flatten()
}

fn entries(shard: &Path) -> Vec<Entry> {
    files(shard).filter_map(Entry::of).collect()
}

#[cfg(test)]
mod tests {
    use crisol_store::SpillFile;

    use super::*;

    #[test]
    fn a_full_shard_forgets_what_was_used_longest_ago() {
        let data = tempfile::tempdir().unwrap();
        let cache = AnswerCache::new(data.path(), true);
        let store = Store::new(data.path());
        let keys = (0_u32..).map(|n| cache.key(&store, "test", &n.to_le_bytes(), &[]));
        let keys = Vec::from_iter(keys.filter(|key| key.hash.as_bytes()[0] == 0).take(4));
        let answer = Answer::table(Vec::new(), vec![vec!["x".repeat(5 << 19).into()]]);
        for (hours, key) in (1..=4).rev().zip(&keys) {
            cache.put(key, &answer, &SpillFile::default());
            let used = SystemTime::now() - Duration::from_secs(hours * 3600);
            File::open(&key.path).unwrap().set_modified(used).unwrap();
            assert!(cache.get(&keys[0]).unwrap().stats.cached);
        }
        let kept = Vec::from_iter(keys.iter().map(|key| cache.get(key).is_some()));
        assert_eq!(kept, [true, false, true, true]);
    }
}
