//! The answer cache: memory, then disk.
//!
//! A key covers the question, the snapshots and the build, so an entry is never stale. The file is
//! the entry: its time says when it was last used, and memory serves only what still has a file.
//! Whatever goes wrong here is a miss.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crisol_fusion::{Blobs, RowReader};
use crisol_messages::work::PROTOCOL;
use crisol_messages::{Answer, Column, ColumnType, Error, Result, RowSet, Stats, codec};
use crisol_store::Dataset;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

const MEMORY_BYTES_MAX: u64 = 32 << 20;
/// Each drawer is a folder with its own bound, so that making room lists few files.
const DRAWERS: u8 = 64;
const DRAWER_BYTES_MAX: u64 = 8 << 20;
const DRAWER_FILES_MAX: usize = 128;
const ENTRY_BYTES_MAX: usize = 4 << 20;
/// An answer with more is not worth fetching to find it too large.
const CHUNKS_MAX: usize = 32;
/// They tell of one run, and not of the answer.
const PASSING_WARNINGS: [&str; 2] = ["index_rebuilt", "index_not_saved"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct AnswerKey(blake3::Hash);

pub struct AnswerCache {
    folder: PathBuf,
    build: String,
    memory: Cache<AnswerKey, Arc<[u8]>, ByLength>,
}

#[derive(Clone)]
struct ByLength;

impl Weighter<AnswerKey, Arc<[u8]>> for ByLength {
    fn weight(&self, _: &AnswerKey, entry: &Arc<[u8]>) -> u64 {
        entry.len() as u64 + 128
    }
}

struct Entry {
    path: PathBuf,
    used: SystemTime,
    bytes: u64,
}

impl AnswerCache {
    /// Touches nothing in the data folder.
    pub fn new(data: &Path) -> Self {
        // Two builds of one version can differ too.
        let program = std::env::current_exe().and_then(fs::metadata).ok();
        let program = program.map(|program| (program.len(), program.modified().ok()));
        Self {
            folder: data.join("answers"),
            build: format!("{} {PROTOCOL} {program:?}", env!("CARGO_PKG_VERSION")),
            memory: Cache::with_weighter(64, MEMORY_BYTES_MAX, ByLength),
        }
    }

    pub(crate) fn key(&self, engine: &str, question: &[u8], read: &[Arc<Dataset>]) -> AnswerKey {
        let pins = Vec::from_iter(read.iter().map(|dataset| dataset.pin()));
        let setting = format!("{} {engine} {pins:?}\n", self.build);
        AnswerKey(blake3::Hasher::new().update(setting.as_bytes()).update(question).finalize())
    }

    pub(crate) fn get(&self, key: AnswerKey) -> Option<Answer> {
        let path = self.path(key);
        // A folder that is read-only still serves.
        let _ = File::open(&path).ok()?.set_modified(SystemTime::now());
        let read = || {
            let file = fs::read(&path).ok()?;
            let (sum, entry) = file.split_first_chunk()?;
            (checksum(key, entry) == *sum).then(|| Arc::from(entry))
        };
        codec::decode(&self.memory.get_or_insert_with(&key, || read().ok_or(())).ok()?).ok()
    }

    pub(crate) fn put(&self, key: AnswerKey, answer: &Answer, blobs: &dyn Blobs) {
        if answer.rows.chunks.len() > CHUNKS_MAX || answer.failure.is_some() {
            return;
        }
        if let Ok(entry) = encode(answer.clone(), blobs)
            && entry.len() <= ENTRY_BYTES_MAX
            && self.write(key, &entry).is_ok()
        {
            self.memory.insert(key, entry.into());
        }
    }

    /// Forgets the answers that have been unused for so long, and gives their number and bytes.
    pub fn purge(&self, days: u32) -> Result<[u64; 2]> {
        let age = Duration::from_secs(u64::from(days) * 24 * 3600);
        let is_old = |entry: &Entry| entry.used.elapsed().unwrap_or_default() >= age;
        let [mut answers, mut bytes] = [0, 0];
        for entry in (0..DRAWERS).flat_map(|drawer| entries(&self.drawer(drawer))).filter(is_old) {
            match fs::remove_file(&entry.path) {
                Ok(()) => (answers, bytes) = (answers + 1, bytes + entry.bytes),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                Err(cause) => return Err(Error::io("remove", &entry.path, &cause)),
            }
        }
        self.memory.retain(|&key, _| self.path(key).exists());
        Ok([answers, bytes])
    }

    /// What `cache purge` answers.
    pub fn purged(counts: [u64; 2]) -> Answer {
        let columns = ["purged", "bytes"].map(|name| Column::new(name, ColumnType::Integer));
        Answer::table(columns.into(), vec![counts.map(Into::into).into()])
    }

    fn drawer(&self, drawer: u8) -> PathBuf {
        self.folder.join(format!("{:02x}", drawer % DRAWERS))
    }

    fn path(&self, key: AnswerKey) -> PathBuf {
        self.drawer(key.0.as_bytes()[0]).join(key.0.to_hex().as_str())
    }

    fn write(&self, key: AnswerKey, entry: &[u8]) -> io::Result<()> {
        let drawer = self.drawer(key.0.as_bytes()[0]);
        fs::create_dir_all(&drawer)?;
        let mut others = entries(&drawer);
        others.sort_by_key(|other| std::cmp::Reverse(other.used));
        let mut bytes = entry.len() as u64;
        for (files, other) in (2..).zip(others) {
            bytes += other.bytes;
            if bytes > DRAWER_BYTES_MAX || files > DRAWER_FILES_MAX {
                fs::remove_file(other.path)?;
            }
        }
        let mut file = tempfile::NamedTempFile::new_in(drawer)?;
        file.write_all(&checksum(key, entry))?;
        file.write_all(entry)?;
        file.persist(self.path(key)).map(|_| ()).map_err(|failed| failed.error)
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
fn checksum(key: AnswerKey, entry: &[u8]) -> [u8; 32] {
    blake3::keyed_hash(key.0.as_bytes(), entry).into()
}

fn entries(drawer: &Path) -> Vec<Entry> {
    let entry = |found: fs::DirEntry| {
        let file = found.metadata().ok()?;
        Some(Entry { path: found.path(), used: file.modified().ok()?, bytes: file.len() })
    };
    fs::read_dir(drawer).into_iter().flatten().flatten().filter_map(entry).collect()
}

#[cfg(test)]
mod tests {
    use crisol_fusion::MemoryBlobs;

    use super::*;

    #[test]
    fn a_full_drawer_forgets_what_was_used_longest_ago() {
        let data = tempfile::tempdir().unwrap();
        let cache = AnswerCache::new(data.path());
        let keys = (0_u32..).map(|n| cache.key("test", &n.to_le_bytes(), &[]));
        let keys = Vec::from_iter(keys.filter(|key| key.0.as_bytes()[0] == 0).take(4));
        let answer = Answer::table(Vec::new(), vec![vec!["x".repeat(5 << 19).into()]]);
        for (hours, &key) in (1..=4).rev().zip(&keys) {
            cache.put(key, &answer, &MemoryBlobs::default());
            let used = SystemTime::now() - Duration::from_secs(hours * 3600);
            File::open(cache.path(key)).unwrap().set_modified(used).unwrap();
            assert!(cache.get(keys[0]).unwrap().stats.cached);
        }
        let kept = Vec::from_iter(keys.iter().map(|&key| cache.get(key).is_some()));
        assert_eq!(kept, [true, false, true, true]);
    }
}
