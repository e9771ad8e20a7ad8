//! Collection on a cluster: deleting what no manifest lists and no job holds.
//!
//! Leases spare running jobs, but safety does not rest on them, since a node can be cut off or
//! frozen for any time. Whatever a sweep lists was staged under a ticket no later than the revision
//! that it reads next. Before deleting, it sets the entry's fence to that revision, by
//! compare-and-set, and no ticket up to the fence can publish.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::Path;
use std::time::Duration;

use crisol_messages::{DatasetName, Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};

use super::entry::{Entry, Ticket};
use super::{Mirror, Upload};
use crate::folder::{hash_of, unlisted};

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
        let names = self.vault.entries()?;
        let read = |name: &DatasetName| Some((name.clone(), self.entry(name).ok()?));
        let entries: BTreeMap<_, _> = names.iter().filter_map(read).collect();
        Ok(Sweep { uploads, has_every_entry: entries.len() == names.len(), entries })
    }

    /// `leases` must have been gathered since the sweep started. False if it had to spare
    /// something, so that another is due.
    pub fn finish_sweep(&self, sweep: Sweep, leases: &BTreeSet<Lease>) -> Result<bool> {
        let unfinished: Vec<_> = sweep.uploads.iter().filter(|up| up.object.is_none()).collect();
        let (mut is_all_fenced, mut is_done) = (true, true);
        for (name, (entry, revision)) in sweep.entries {
            let leases: Vec<_> = leases.iter().filter(|lease| lease.dataset == name).collect();
            is_done &= leases.iter().all(|lease| lease.version == entry.manifest);
            let versions = leases.iter().map(|lease| &lease.version).chain([&entry.manifest]);
            let kept = match self.hashes(&name, versions.flatten()) {
                Ok(kept) if !leases.iter().any(|lease| lease.is_writing) => kept,
                _ => {
                    is_all_fenced = false;
                    continue;
                }
            };
            let is_garbage = |upload: &&Upload| {
                let file = upload.object.as_ref().and_then(|object| object.split_once('/'));
                file.is_some_and(|(of, file)| {
                    of == name.as_str() && !kept.contains(hash_of(Path::new(file)))
                })
            };
            let garbage: Vec<_> = sweep.uploads.iter().filter(is_garbage).collect();
            if garbage.is_empty() && unfinished.is_empty() {
                continue;
            }
            let mut fenced = entry;
            fenced.fence = Ticket(revision);
            match self.swap(&name, &fenced, revision)? {
                Some(_) => garbage.into_iter().try_for_each(|upload| self.vault.remove(upload))?,
                None => is_all_fenced = false,
            }
        }
        // An unfinished upload can be any dataset's, and it may have finished before its fence.
        if is_all_fenced && sweep.has_every_entry && !unfinished.is_empty() {
            let uploads = self.vault.uploads()?;
            let mut still = uploads.iter().filter(|upload| unfinished.contains(upload));
            still.try_for_each(|upload| self.vault.remove(upload))?;
        }
        Ok(is_done && is_all_fenced)
    }

    /// Deletes this node's copies of what the catalog no longer lists, for datasets that no job
    /// holds at another version. False if it spared some. A dataset that has no entry at all is left
    /// alone: the server may have lost it, and these copies would then be the last.
    pub fn tidy(&self, leases: &BTreeSet<Lease>) -> Result<bool> {
        let mut is_done = true;
        for name in self.vault.entries()? {
            let listed = self.entry(&name).and_then(|(entry, _)| {
                Ok((self.hashes(&name, entry.manifest.iter())?, entry.manifest))
            });
            let (kept, version) = match listed {
                Err(error) if error.code != ErrorCode::Unavailable => continue,
                listed => listed?,
            };
            let mut held = leases.iter().filter(|lease| lease.dataset == name);
            if held.any(|lease| lease.is_writing || lease.version != version) {
                is_done = false;
                continue;
            }
            self.open.retain(|(of, hash), _| *of != name || kept.contains(hash));
            for path in unlisted(&self.folder(&name), &kept.iter().map(String::as_str).collect()) {
                let age = path.metadata().and_then(|file| file.modified()).map(|at| at.elapsed());
                if matches!(age, Ok(Ok(age)) if age >= TIDY_AGE_MIN) {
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

    /// The stem of every file of some versions.
    fn hashes<'a>(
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
