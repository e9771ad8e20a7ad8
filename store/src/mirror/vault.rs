use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crisol_messages::{DatasetName, Error, Result};

/// What a cluster keeps for good: an entry for each dataset, and objects named `DATASET/FILE`.
/// No call ever sees stale data. Each blocks, and fails as `unavailable` when the cluster does.
pub trait Vault: Send + Sync {
    fn entries(&self) -> Result<Vec<DatasetName>>;

    /// An entry and its revision. Revisions only grow.
    fn entry(&self, name: &DatasetName) -> Result<Option<(Vec<u8>, u64)>>;

    /// Writes an entry if it still has `revision`, or with 0 does not exist, and gives its new one.
    /// After `None` the write may have happened all the same, if its acknowledgement was lost.
    fn swap_entry(&self, name: &DatasetName, entry: Vec<u8>, revision: u64) -> Result<Option<u64>>;

    fn put(&self, object: &str, from: &Path) -> Result<()>;

    /// False if the object is missing, whole or in part.
    fn get(&self, object: &str, into: &Path) -> Result<bool>;

    fn size(&self, object: &str) -> Result<Option<u64>>;

    fn uploads(&self) -> Result<Vec<Upload>>;

    fn remove(&self, upload: &Upload) -> Result<()>;
}

/// What one `put` has stored.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Upload {
    pub id: String,
    /// `None` if it has not finished.
    pub object: Option<String>,
}

/// For running a cluster's store with no server, as tests do.
#[derive(Default)]
pub struct MemoryVault(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    revision: u64,
    entries: BTreeMap<DatasetName, (Vec<u8>, u64)>,
    objects: BTreeMap<String, Vec<u8>>,
}

impl MemoryVault {
    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Vault for MemoryVault {
    fn entries(&self) -> Result<Vec<DatasetName>> {
        Ok(self.kept().entries.keys().cloned().collect())
    }

    fn entry(&self, name: &DatasetName) -> Result<Option<(Vec<u8>, u64)>> {
        Ok(self.kept().entries.get(name).cloned())
    }

    fn swap_entry(&self, name: &DatasetName, entry: Vec<u8>, revision: u64) -> Result<Option<u64>> {
        let kept = &mut *self.kept();
        if kept.entries.get(name).map_or(0, |(_, revision)| *revision) != revision {
            return Ok(None);
        }
        kept.revision += 1;
        kept.entries.insert(name.clone(), (entry, kept.revision));
        Ok(Some(kept.revision))
    }

    fn put(&self, object: &str, from: &Path) -> Result<()> {
        let bytes = fs::read(from).map_err(|cause| Error::io("read", from, &cause))?;
        self.kept().objects.insert(object.to_owned(), bytes);
        Ok(())
    }

    fn get(&self, object: &str, into: &Path) -> Result<bool> {
        let written = self.kept().objects.get(object).map(|bytes| fs::write(into, bytes));
        Ok(written.transpose().map_err(|cause| Error::io("write", into, &cause))?.is_some())
    }

    fn size(&self, object: &str) -> Result<Option<u64>> {
        Ok(self.kept().objects.get(object).map(|bytes| bytes.len() as u64))
    }

    fn uploads(&self) -> Result<Vec<Upload>> {
        let upload = |name: &String| Upload { id: name.clone(), object: Some(name.clone()) };
        Ok(self.kept().objects.keys().map(upload).collect())
    }

    fn remove(&self, upload: &Upload) -> Result<()> {
        self.kept().objects.remove(&upload.id);
        Ok(())
    }
}
