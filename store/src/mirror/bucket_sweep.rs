//! Collection in a bucket, whose readers are on machines that know nothing of each other.
//!
//! A reader must not pay a request to announce itself, and its keys may not allow one. So a file is
//! first noted as garbage, and deleted only by a pass that finds the note older than the grace. A job
//! that lasts writes a lease well within that time. Every age is by the bucket's own clock.
//!
//! As on NATS, a writer's safety rests on the fence and not on time. The note has the revision that
//! each entry had after the listing, and that is the fence.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use crisol_messages::{DatasetName, Error, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::bucket_vault::upload_at;
use super::entry::Ticket;
use super::sweep::Lease;
use super::{Mirror, Swapped, manifest_file};
use crate::folder::hash_of;
use crate::objects::{Bucket, Listed};
use crate::remote::{OBJECTS, key_of};

const NOTE: &str = "garbage.json";
const CLOCK: &str = "checks/clock";
pub(super) const LEASES: &str = "leases";

/// How long garbage stays, and how long a lease holds.
pub(super) fn grace() -> Duration {
    fail::fail_point!("bucket-grace-seconds", |seconds: Option<String>| {
        Duration::from_secs(seconds.and_then(|it| it.parse().ok()).unwrap_or(0))
    });
    Duration::from_secs(3600)
}

/// One that cannot be read is as good as none.
#[derive(Default, Serialize, Deserialize)]
struct Note(BTreeMap<DatasetName, Garbage>);

#[derive(Serialize, Deserialize)]
struct Garbage {
    revision: Ticket,
    /// Files that a manifest once listed. None can list them again.
    replaced: Vec<String>,
    /// Files that may have been staged for a write that has not ended.
    staged: Vec<String>,
}

fn is_past_grace(object: &Listed, now: Timestamp) -> bool {
    // Times are given in whole seconds.
    now.duration_since(object.written_at).as_secs() > grace().as_secs() as i64
}

impl Mirror {
    /// Does nothing more than once in a grace.
    pub(super) fn sweep_bucket(&self, bucket: &dyn Bucket, own: BTreeSet<Lease>) -> Result<()> {
        let is_due =
            |now| Ok::<_, Error>(bucket.head(NOTE)?.is_none_or(|it| is_past_grace(&it, now)));
        if !is_due(Timestamp::now())? {
            return Ok(());
        }
        let listed = bucket.list(OBJECTS)?;
        if listed.is_empty() {
            return Ok(());
        }
        // Read before its age is, so that a note which has just been replaced counts as new.
        let note = bucket.get(NOTE)?.and_then(|(json, _)| serde_json::from_slice(&json).ok());
        let Note(mut earlier) = note.unwrap_or_default();
        bucket.put(CLOCK, Default::default())?;
        let now = bucket.head(CLOCK)?.map(|clock| clock.written_at).unwrap_or_default();
        if !is_due(now)? {
            return Ok(());
        }
        let mut leases = read_leases(bucket, now)?;
        leases.extend(own);

        let mut files: BTreeMap<DatasetName, BTreeMap<String, &Listed>> = BTreeMap::new();
        for object in &listed {
            let path = upload_at(&object.key).and_then(|upload| upload.object);
            if let Some((name, file)) = path.as_ref().and_then(|path| path.split_once('/'))
                && let Ok(name) = name.parse()
            {
                files.entry(name).or_default().insert(file.to_owned(), object);
            }
        }
        let mut next = Note::default();
        for (name, files) in files {
            let leases = Vec::from_iter(leases.iter().filter(|lease| lease.dataset == name));
            // Damage to one dataset must not hold back the others, and leaves its own files alone.
            match self.sweep_dataset(bucket, &name, files, earlier.remove(&name), &leases, now) {
                Ok(garbage) => next.0.extend(garbage.map(|garbage| (name, garbage))),
                Err(cause) => {
                    tracing::warn!(dataset = %name, cause = ?cause.message, "cannot collect")
                }
            }
        }
        bucket.put(NOTE, serde_json::to_vec(&next).map_err(Error::internal)?.into())
    }

    /// Deletes what was noted and is still garbage, and gives what is to be noted now.
    fn sweep_dataset(
        &self,
        bucket: &dyn Bucket,
        name: &DatasetName,
        mut files: BTreeMap<String, &Listed>,
        noted: Option<Garbage>,
        leases: &[&Lease],
        now: Timestamp,
    ) -> Result<Option<Garbage>> {
        let (mut entry, revision) = self.entry(name)?;
        // Files with no entry at all are being moved here, or have lost their catalog.
        if revision == 0 {
            return Ok(None);
        }
        let versions = leases.iter().map(|lease| &lease.version).chain([&entry.manifest]);
        let versions = Vec::from_iter(versions.flatten());
        // A lease can outlast its manifest, if its machine slept.
        let is_stored = |version: &&String| {
            entry.manifest.as_ref() == Some(version) || files.contains_key(&manifest_file(version))
        };
        let kept = self.hashes(name, versions.into_iter().filter(is_stored))?;
        let replaced = self.replaced_hashes(name, &entry, |file| files.contains_key(file));
        files.retain(|file, _| !kept.contains(hash_of(Path::new(file))));
        let is_written = leases.iter().any(|lease| lease.is_writing);

        if let Some(Garbage { revision: fence, replaced: mut doomed, mut staged }) = noted {
            staged.retain(|file| files.contains_key(file));
            entry.fence = entry.fence.max(fence);
            if !staged.is_empty()
                && !is_written
                && self.swap(name, &entry, revision)? != Swapped::Stale
            {
                doomed.append(&mut staged);
            }
            doomed.retain(|file| files.remove(file).is_some());
            bucket.delete(doomed.iter().map(|file| key_of(name, file)).collect())?;
        }

        let mut garbage =
            Garbage { revision: Ticket(revision), replaced: Vec::new(), staged: Vec::new() };
        for (file, object) in files {
            if replaced.contains(hash_of(Path::new(&file))) {
                garbage.replaced.push(file);
            } else if !is_written && is_past_grace(object, now) {
                garbage.staged.push(file);
            }
        }
        Ok(Some(garbage))
    }
}

/// Those that still hold. It deletes the others.
fn read_leases(bucket: &dyn Bucket, now: Timestamp) -> Result<BTreeSet<Lease>> {
    let (ended, holding): (Vec<_>, Vec<_>) =
        bucket.list(LEASES)?.into_iter().partition(|object| is_past_grace(object, now));
    bucket.delete(ended.into_iter().map(|object| object.key).collect())?;
    let mut leases = BTreeSet::new();
    for object in holding {
        if let Some((json, _)) = bucket.get(&object.key)? {
            leases.extend(serde_json::from_slice::<Vec<Lease>>(&json).map_err(Error::internal)?);
        }
    }
    Ok(leases)
}
