use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, fs};

use crisol_messages::{DatasetName, Error, Result};
use serde::{Deserialize, Serialize};

/// What a cluster keeps for good: an entry for each dataset, and objects named `DATASET/FILE`.
/// No call sees stale data, but a power cut can take the latest writes. Each call blocks, and fails
/// as `unavailable` when the cluster does.
pub trait Vault: Send + Sync {
    fn identity(&self) -> Result<Option<Identity>>;

    /// Gives the one that the vault then has, which may be another node's.
    fn create_identity(&self, identity: Identity) -> Result<Identity>;

    fn entries(&self) -> Result<Vec<DatasetName>>;

    /// An entry and its revision. Revisions only grow, until writes are lost.
    fn entry(&self, name: &DatasetName) -> Result<Option<(Vec<u8>, u64)>>;

    /// Writes an entry if it still has `revision`, or with 0 does not exist.
    fn swap_entry(&self, name: &DatasetName, entry: Vec<u8>, revision: u64) -> Result<Swapped>;

    /// For a vault that shares a disk with the node, and must not find that disk full.
    fn wait_for_disk(&self, _bytes: u64) -> Result<()> {
        Ok(())
    }

    fn put(&self, object: &str, from: &Path) -> Result<()>;

    /// False if the object is missing, whole or in part.
    fn get(&self, object: &str, into: &Path) -> Result<bool>;

    fn size(&self, object: &str) -> Result<Option<u64>>;

    fn uploads(&self) -> Result<Vec<Upload>>;

    fn remove(&self, upload: &Upload) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Swapped {
    /// With the entry's new revision.
    Done(u64),
    /// The write may have happened all the same, if its acknowledgement was lost.
    Stale,
    /// The vault has no room. It can still delete.
    Full,
}

pub fn vault_is_full() -> Error {
    Error::unavailable("the NATS server's store is full")
        .hint("drop a dataset, or give the server more disk and a `max_file_store` to match")
}

/// Tells one cluster's vault from another's. Its JSON is a stored format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub id: ClusterId,
    /// The cluster whose lost vault this one replaces.
    pub follows: Option<ClusterId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterId(u64);

impl ClusterId {
    pub(super) fn generate() -> Self {
        // Any reader of JSON keeps 53 bits.
        Self(rand::random::<u64>() >> 11)
    }
}

impl fmt::Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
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

#[derive(Clone, Default)]
pub(super) struct Kept {
    identity: Option<Identity>,
    pub(super) is_full: bool,
    revision: u64,
    entries: BTreeMap<DatasetName, (Vec<u8>, u64)>,
    objects: BTreeMap<String, Vec<u8>>,
}

impl MemoryVault {
    pub(super) fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Vault for MemoryVault {
    fn identity(&self) -> Result<Option<Identity>> {
        Ok(self.kept().identity)
    }

    fn create_identity(&self, identity: Identity) -> Result<Identity> {
        Ok(*self.kept().identity.get_or_insert(identity))
    }

    fn entries(&self) -> Result<Vec<DatasetName>> {
        Ok(self.kept().entries.keys().cloned().collect())
    }

    fn entry(&self, name: &DatasetName) -> Result<Option<(Vec<u8>, u64)>> {
        Ok(self.kept().entries.get(name).cloned())
    }

    fn swap_entry(&self, name: &DatasetName, entry: Vec<u8>, revision: u64) -> Result<Swapped> {
        let kept = &mut *self.kept();
        if kept.is_full {
            return Ok(Swapped::Full);
        }
        if kept.entries.get(name).map_or(0, |(_, revision)| *revision) != revision {
            return Ok(Swapped::Stale);
        }
        kept.revision += 1;
        kept.entries.insert(name.clone(), (entry, kept.revision));
        Ok(Swapped::Done(kept.revision))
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
