//! Where a cluster keeps its datasets.

use std::fmt;
use std::path::Path;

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

    /// For a job that only reads. It has every write that a node of this cluster has acknowledged.
    fn entry_to_read(&self, name: &DatasetName) -> Result<Option<(Vec<u8>, u64)>> {
        self.entry(name)
    }

    /// Changes whenever the vault may have lost its latest writes.
    fn epoch(&self) -> u64 {
        0
    }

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
