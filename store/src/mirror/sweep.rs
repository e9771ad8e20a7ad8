//! Collection on a cluster: deleting what no manifest lists and no job holds.
//!
//! Leases spare running jobs, but safety does not rest on them, since a node can be cut off or
//! frozen for any time. Whatever a sweep lists was staged under a ticket no later than the revision
//! that it reads next. Before deleting, it sets the entry's fence to that revision, by
//! compare-and-set, and no ticket up to the fence can publish.
//!
//! Two things go without a fence. What only replaced manifests list can never be listed again, so it
//! goes even while others write. And a full vault takes no fence: there a writer's check of its
//! staged files, and the nodes' copies, take the fence's place.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::time::Duration;

use crisol_messages::{DatasetName, Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Ticket};
use super::{Mirror, Swapped, Upload, manifest_file, object};
use crate::folder::{MANIFESTS, hash_of, unlisted};

/// A younger file may belong to a job whose lease this node has not yet heard of.
const TIDY_AGE_MIN: Duration = Duration::from_secs(20);

/// Says that some job holds a dataset.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Lease {
    pub dataset: DatasetName,
    pub version: Option<String>,
    pub is_writing: bool,
}

/// A collection that has listed what there is.
pub struct Sweep {
    uploads: Vec<Upload>,
    entries: BTreeMap<DatasetName, (Entry, u64)>,
    /// False if some entry could not be read.
    has_every_entry: bool,
}

impl Mirror {
    pub fn start_sweep(&self) -> Result<Sweep> {
        let uploads = self.vault.uploads()?;
        let names = self.entry_names()?;
        let read = |name: &DatasetName| Some((name.clone(), self.entry(name).ok()?));
        let entries: BTreeMap<_, _> = names.iter().filter_map(read).collect();
        Ok(Sweep { uploads, has_every_entry: entries.len() == names.len(), entries })
    }

    /// `leases` must have been gathered since the sweep started. False if it had to spare
    /// something, so that another is due.
    pub fn finish_sweep(&self, sweep: Sweep, leases: &BTreeSet<Lease>) -> Result<bool> {
        let unfinished: Vec<_> = sweep.uploads.iter().filter(|up| up.object.is_none()).collect();
        let stored: HashSet<&str> =
            sweep.uploads.iter().filter_map(|upload| upload.object.as_deref()).collect();
        let (mut is_all_fenced, mut is_done) = (true, true);
        for (name, (entry, revision)) in sweep.entries {
            let leases: Vec<_> = leases.iter().filter(|lease| lease.dataset == name).collect();
            is_done &= leases.iter().all(|lease| lease.version == entry.manifest);
            let versions = leases.iter().map(|lease| &lease.version).chain([&entry.manifest]);
            let Ok(kept) = self.hashes(&name, versions.flatten()) else {
                is_all_fenced = false;
                continue;
            };
            let is_stored = |file: &str| stored.contains(object(&name, file).as_str());
            let replaced = self.replaced_hashes(&name, &entry, is_stored);
            let mut garbage = Vec::new();
            for upload in &sweep.uploads {
                let object = upload.object.as_ref().and_then(|object| object.split_once('/'));
                if let Some((of, file)) = object
                    && of == name.as_str()
                    && !kept.contains(hash_of(Path::new(file)))
                {
                    garbage.push((upload, Path::new(file)));
                }
            }
            let is_replaced = |file: &Path| replaced.contains(hash_of(file));
            let needs_fence =
                !unfinished.is_empty() || garbage.iter().any(|(_, file)| !is_replaced(file));
            let is_written = leases.iter().any(|lease| lease.is_writing);
            let mut fenced = entry;
            fenced.fence = Ticket(revision);
            if is_written || (needs_fence && self.swap(&name, &fenced, revision)? == Swapped::Stale)
            {
                is_all_fenced = false;
                garbage.retain(|(_, file)| is_replaced(file));
            }
            // Manifests go last, since they tell the next sweep what was replaced.
            garbage.sort_by_key(|(_, file)| file.starts_with(MANIFESTS));
            garbage.into_iter().try_for_each(|(upload, _)| self.vault.remove(upload))?;
        }
        // An unfinished upload can be any dataset's, and it may have finished before its fence.
        if is_all_fenced && sweep.has_every_entry && !unfinished.is_empty() {
            let uploads = self.vault.uploads()?;
            let mut still = uploads.iter().filter(|upload| unfinished.contains(upload));
            still.try_for_each(|upload| self.vault.remove(upload))?;
        }
        Ok(is_done && is_all_fenced)
    }

    /// Deletes this node's copies of what the catalog no longer lists and no job holds. False if it
    /// spared some. A dataset that has no entry at all is left alone: it may be another cluster's.
    pub fn tidy(&self, leases: &BTreeSet<Lease>) -> Result<bool> {
        let mut is_done = true;
        for name in self.entry_names()? {
            let held: Vec<_> = leases.iter().filter(|lease| lease.dataset == name).collect();
            let listed = self.entry(&name).and_then(|(entry, _)| {
                let versions = held.iter().map(|lease| &lease.version).chain([&entry.manifest]);
                Ok((self.hashes(&name, versions.flatten())?, entry))
            });
            let (kept, entry) = match listed {
                Err(error) if error.code != ErrorCode::Unavailable => continue,
                listed => listed?,
            };
            let is_in_use =
                held.iter().any(|lease| lease.is_writing || lease.version != entry.manifest);
            is_done &= !is_in_use;
            let folder = self.folder(&name);
            let replaced = self.replaced_hashes(&name, &entry, |file| folder.join(file).exists());
            self.open.retain(|(of, hash), _| {
                *of != name || kept.contains(hash) || (is_in_use && !replaced.contains(hash))
            });
            for path in unlisted(&folder, &kept.iter().map(String::as_str).collect()) {
                let age = path.metadata().and_then(|file| file.modified()).map(|at| at.elapsed());
                let is_old = matches!(age, Ok(Ok(age)) if age >= TIDY_AGE_MIN);
                if replaced.contains(hash_of(&path)) || (is_old && !is_in_use) {
                    fs::remove_file(&path).map_err(|cause| Error::io("remove", &path, &cause))?;
                } else {
                    is_done = false;
                }
            }
        }
        let open: HashSet<u64> =
            self.open.iter().map(|(_, segment)| segment.info().key()).collect();
        self.pages.retain_texts(|segment| open.contains(&segment));
        Ok(is_done)
    }

    /// As [`Self::hashes`], for the replaced versions whose manifests are still at hand.
    pub(super) fn replaced_hashes(
        &self,
        name: &DatasetName,
        entry: &Entry,
        is_at_hand: impl Fn(&str) -> bool,
    ) -> HashSet<String> {
        let versions = entry.replaced.iter().filter(|version| is_at_hand(&manifest_file(version)));
        let hashes = versions.filter_map(|version| self.hashes(name, [version].into_iter()).ok());
        hashes.flatten().collect()
    }

    /// The stem of every file of some versions.
    pub(super) fn hashes<'a>(
        &self,
        name: &DatasetName,
        versions: impl Iterator<Item = &'a String>,
    ) -> Result<HashSet<String>> {
        let mut hashes = HashSet::new();
        for version in versions {
            hashes.extend(self.manifest(name, version)?.hashes().into_iter().map(str::to_owned));
            hashes.insert(version.clone());
        }
        Ok(hashes)
    }
}
