//! A node's synced copies of the catalog's entries. Each cluster that the node has served has a
//! folder of its own, so that no cluster is given another's entries.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crisol_messages::{DatasetName, Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::vault::{ClusterId, Identity};
use crate::durable;

/// No dataset can have this name.
const FOLDER: &str = "catalog.d";
const LAST_CLUSTER: &str = "last.json";

pub(super) struct EntryCopies {
    folder: PathBuf,
    /// The addresses at which this node looks for its cluster.
    servers: Vec<String>,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    cluster: Option<ClusterId>,
    copies: BTreeMap<DatasetName, EntryCopy>,
}

struct EntryCopy {
    entry: Entry,
    is_synced: bool,
}

#[derive(Serialize, Deserialize)]
struct LastCluster {
    id: ClusterId,
    servers: Vec<String>,
}

impl EntryCopies {
    pub(super) fn new(root: &Path, servers: Vec<String>) -> Self {
        Self { folder: root.join(FOLDER), servers, loaded: Mutex::default() }
    }

    /// The cluster that this node served last, with its entries, if it was at the same address.
    pub(super) fn last_cluster(&self) -> Option<(ClusterId, BTreeMap<DatasetName, Entry>)> {
        let last: LastCluster = read_json(&self.folder.join(LAST_CLUSTER))?;
        let is_here = last.servers.iter().any(|server| self.servers.contains(server));
        is_here.then(|| (last.id, self.read_entries(last.id).collect()))
    }

    /// Turns to a cluster's copies, unless they are the ones in use.
    pub(super) fn load(&self, identity: Identity) -> Result<()> {
        let mut loaded = self.loaded();
        if loaded.cluster == Some(identity.id) {
            return Ok(());
        }
        let folder = self.folder_of(identity.id);
        let earlier = identity.follows.map(|id| self.folder_of(id));
        if let Some(earlier) = earlier.filter(|earlier| earlier.exists() && !folder.exists()) {
            fs::rename(&earlier, &folder).map_err(|cause| Error::io("move", &earlier, &cause))?;
        }
        let synced = |(name, entry)| (name, EntryCopy { entry, is_synced: true });
        loaded.copies = self.read_entries(identity.id).map(synced).collect();
        loaded.cluster = Some(identity.id);
        // A node whose disk is full must still answer.
        let last = LastCluster { id: identity.id, servers: self.servers.clone() };
        if let Err(cause) = write_json(&self.folder, LAST_CLUSTER, &last) {
            tracing::warn!(cause = ?cause.message, "cannot note which cluster this is");
        }
        Ok(())
    }

    /// For a cluster that has moved to a bucket. They must never refill an empty server.
    pub(super) fn delete_all(&self) {
        let mut loaded = self.loaded();
        loaded.copies.clear();
        let _ = loaded.cluster.map(|cluster| fs::remove_dir_all(self.folder_of(cluster)));
    }

    pub(super) fn names(&self) -> Vec<DatasetName> {
        self.loaded().copies.keys().cloned().collect()
    }

    pub(super) fn get(&self, cluster: ClusterId, name: &DatasetName) -> Option<Entry> {
        let loaded = self.loaded();
        let copy = loaded.copies.get(name).filter(|_| loaded.cluster == Some(cluster))?;
        Some(copy.entry.clone())
    }

    /// Returns once this entry, or a later one, would survive a power cut.
    pub(super) fn save(&self, cluster: ClusterId, name: &DatasetName, entry: &Entry) -> Result<()> {
        let mut loaded = self.loaded();
        if loaded.cluster != Some(cluster) {
            return Err(Error::unavailable("the entry is another cluster's"));
        }
        let unsynced = || EntryCopy { entry: entry.clone(), is_synced: false };
        let copy = loaded.copies.entry(name.clone()).or_insert_with(unsynced);
        if !copy.entry.is_same_write(entry) && !copy.entry.is_after(entry) {
            entry.warn_if_it_lacks(&copy.entry, name);
            *copy = unsynced();
        }
        if !copy.is_synced {
            write_json(&self.folder_of(cluster), &format!("{name}.json"), &copy.entry)?;
            copy.is_synced = true;
        }
        Ok(())
    }

    /// A copy that cannot be read is as good as none: the catalog's entry replaces it.
    fn read_entries(&self, cluster: ClusterId) -> impl Iterator<Item = (DatasetName, Entry)> {
        let files = fs::read_dir(self.folder_of(cluster)).into_iter().flatten().flatten();
        files.filter_map(|file| {
            let name = file.file_name().to_str()?.strip_suffix(".json")?.parse().ok()?;
            let entry = Entry::decode(&fs::read(file.path()).ok()?, &name).ok()?;
            Some((name, entry))
        })
    }

    fn folder_of(&self, cluster: ClusterId) -> PathBuf {
        self.folder.join(cluster.to_string())
    }

    fn loaded(&self) -> MutexGuard<'_, Loaded> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn write_json(folder: &Path, file: &str, value: &impl Serialize) -> Result<()> {
    durable::create_folder(folder)?;
    durable::write(&folder.join(file), &serde_json::to_vec(value).map_err(Error::internal)?)
}
