//! A dataset's entry in a cluster's catalog, and pinning and publishing through it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crisol_messages::work::Pin;
use crisol_messages::{BlobId, DatasetName, Error, ErrorCode, JobId, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Mirror, Swapped, vault_is_full};
use crate::dataset::Home;
use crate::{Dataset, Intent};

const FORMAT: u64 = 1;
const RECEIPTS_MAX: usize = 64;
const REPLACED_MAX: usize = 64;
/// How long a write waits for collection to make room in a full vault.
const ROOM_WAIT_MAX: Duration = Duration::from_secs(15);
const ROOM_PAUSE: Duration = Duration::from_millis(250);

/// Its JSON is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    format: u64,
    /// The version of the manifest. `None` if the dataset was dropped, or is being created.
    pub(super) manifest: Option<String>,
    /// Collection may have deleted what writers staged under tickets up to this one.
    pub(super) fence: Ticket,
    /// Of the latest writes, newest first.
    receipts: Vec<Receipt>,
    /// Rises with each new manifest, whatever the clocks say. Nodes that do not know this key and
    /// the next leave them out when they write the entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    written_at: Option<Timestamp>,
    /// The latest versions that have been replaced, newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) replaced: Vec<String>,
}

/// The revision that a writer gave the entry before it staged anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Ticket(pub(super) u64);

impl Ticket {
    /// That of a drop which found the vault full. It is behind every fence, so it publishes no manifest.
    pub(crate) const WHILE_FULL: Self = Self(0);
}

/// Says that a job has made its write, so that asking for it again changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub job: JobId,
    pub answer: BlobId,
}

impl Entry {
    fn blank() -> Self {
        Self {
            format: FORMAT,
            manifest: None,
            fence: Ticket(0),
            receipts: Vec::new(),
            written_at: None,
            replaced: Vec::new(),
        }
    }

    pub(super) fn decode(bytes: &[u8], name: &DatasetName) -> Result<Self> {
        let damaged = |cause| {
            let message = format!("the catalog's entry for `{name}` is damaged: {cause}");
            Error::new(ErrorCode::Damaged, message).hint("restore the NATS store from a backup")
        };
        let json: serde_json::Value = serde_json::from_slice(bytes).map_err(damaged)?;
        if json["format"].as_u64().is_some_and(|format| format > FORMAT) {
            let message = format!("`{name}` was stored by a newer Crisol than this node's");
            return Err(Error::new(ErrorCode::NewerFormat, message).hint("upgrade every node"));
        }
        Self::deserialize(json).map_err(damaged)
    }

    fn record_write(&mut self, version: Option<String>, receipt: Option<Receipt>) {
        let replaced = std::mem::replace(&mut self.manifest, version);
        self.replaced.splice(..0, replaced);
        self.replaced.truncate(REPLACED_MAX);
        self.receipts.splice(..0, receipt);
        self.receipts.truncate(RECEIPTS_MAX);
        let just_after = |at: Timestamp| at.checked_add(SignedDuration::from_micros(1)).ok();
        self.written_at = self.written_at.and_then(just_after).max(Some(Timestamp::now()));
    }

    /// Whether the other's latest write is among this one's.
    fn includes(&self, other: &Self) -> bool {
        other.receipts.first().is_none_or(|latest| self.receipts.contains(latest))
    }

    pub(super) fn shares_a_write(&self, other: &Self) -> bool {
        self.receipts.iter().any(|receipt| other.receipts.contains(receipt))
    }

    pub(super) fn is_same_write(&self, other: &Self) -> bool {
        self.manifest == other.manifest && self.receipts.first() == other.receipts.first()
    }

    /// Receipts decide where they can, since every version of Crisol keeps them. Time orders the two
    /// manifests of one write, entries that are far apart, and entries that have forked.
    pub(super) fn is_after(&self, other: &Self) -> bool {
        match (self.includes(other), other.includes(self)) {
            (true, false) => true,
            (false, true) => false,
            _ => other.written_at.is_some() && self.written_at > other.written_at,
        }
    }

    /// Entries fork if a write is made on a vault that has lost another, while every node that
    /// knows of the lost one is away.
    pub(super) fn warn_if_it_lacks(&self, earlier: &Self, name: &DatasetName) {
        let has_all_receipts = self.receipts.len() < RECEIPTS_MAX || self.shares_a_write(earlier);
        if has_all_receipts && !self.includes(earlier) {
            tracing::error!(
                dataset = %name,
                written_at = earlier.written_at.map(|at| at.to_string()),
                "nats lost a write, and a later one was made without it: make the lost write again"
            );
        }
    }
}

impl Mirror {
    /// As the vault has it, with its revision, which is 0 if it has never been written.
    pub(super) fn stored_entry(&self, name: &DatasetName) -> Result<(Entry, u64)> {
        match self.vault.entry(name)? {
            Some((bytes, revision)) => Ok((Entry::decode(&bytes, name)?, revision)),
            None => Ok((Entry::blank(), 0)),
        }
    }

    /// The latest that the vault or this node has, with the vault's revision. If that is this node's
    /// copy it is put back first, so that nothing is read, written or deleted by a stale entry.
    pub(super) fn entry(&self, name: &DatasetName) -> Result<(Entry, u64)> {
        loop {
            let Some((cluster, copies)) = self.cluster()? else { return self.stored_entry(name) };
            let (stored, revision) = self.stored_entry(name)?;
            if self.cluster()?.is_none_or(|(now, _)| now != cluster) {
                continue;
            }
            let Some(copy) = copies.get(cluster, name).filter(|copy| copy.is_after(&stored)) else {
                return Ok((stored, revision));
            };
            // The copy's fence counts revisions that the vault has lost, and will give out again.
            let restored = Entry { fence: stored.fence, ..copy };
            match self.swap(name, &restored, revision)? {
                Swapped::Done(revision) => {
                    tracing::warn!(dataset = %name, "restored an entry that the catalog lacked");
                    restored.warn_if_it_lacks(&stored, name);
                    return Ok((restored, revision));
                }
                Swapped::Full => return Ok((restored, revision)),
                Swapped::Stale => {}
            }
        }
    }

    pub(super) fn swap(&self, name: &DatasetName, entry: &Entry, revision: u64) -> Result<Swapped> {
        self.vault.swap_entry(name, serde_json::to_vec(entry).map_err(Error::internal)?, revision)
    }

    /// Gives the new revision, or `None` if `revision` is stale.
    fn swap_with_room(
        &self,
        name: &DatasetName,
        entry: &Entry,
        revision: u64,
    ) -> Result<Option<u64>> {
        let started = Instant::now();
        loop {
            match self.swap(name, entry, revision)? {
                Swapped::Done(revision) => return Ok(Some(revision)),
                Swapped::Stale => return Ok(None),
                Swapped::Full if started.elapsed() > ROOM_WAIT_MAX => return Err(vault_is_full()),
                Swapped::Full => std::thread::sleep(ROOM_PAUSE),
            }
        }
    }

    pub(crate) fn names(&self) -> Result<BTreeSet<DatasetName>> {
        let mut names = BTreeSet::new();
        for name in self.entry_names()? {
            match self.entry(&name) {
                Ok((Entry { manifest: None, .. }, _)) => {}
                Err(error) if error.code == ErrorCode::Unavailable => return Err(error),
                _ => _ = names.insert(name),
            }
        }
        Ok(names)
    }

    pub(crate) fn receipt(&self, name: &DatasetName, job: JobId) -> Result<Option<BlobId>> {
        let entry = self.entry(name)?.0;
        let Some(&receipt) = entry.receipts.iter().find(|receipt| receipt.job == job) else {
            return Ok(None);
        };
        // The coordinator that made the write may have died before the nodes had it.
        self.keep_on_nodes(name, entry)?;
        Ok(Some(receipt.answer))
    }

    pub(crate) fn pin(
        self: &Arc<Self>,
        name: &DatasetName,
        intent: Intent,
    ) -> Result<Option<Dataset>> {
        loop {
            let (entry, revision) = self.entry(name)?;
            if intent == Intent::Use || (entry.manifest.is_none() && intent != Intent::Create) {
                return self.dataset_in(name, entry, intent, None);
            }
            let ticket = match intent {
                Intent::Remove => match self.swap(name, &entry, revision)? {
                    Swapped::Done(ticket) => Some(Ticket(ticket)),
                    Swapped::Stale => None,
                    Swapped::Full => Some(Ticket::WHILE_FULL),
                },
                _ => self.swap_with_room(name, &entry, revision)?.map(Ticket),
            };
            if ticket.is_some() {
                return self.dataset_in(name, entry, intent, ticket);
            }
        }
    }

    pub(crate) fn pin_again(
        self: &Arc<Self>,
        name: &DatasetName,
        intent: Intent,
        ticket: Ticket,
    ) -> Result<Option<Dataset>> {
        self.dataset_in(name, self.entry(name)?.0, intent, Some(ticket))
    }

    fn dataset_in(
        self: &Arc<Self>,
        name: &DatasetName,
        entry: Entry,
        intent: Intent,
        ticket: Option<Ticket>,
    ) -> Result<Option<Dataset>> {
        if entry.manifest.is_none() && intent != Intent::Create {
            return Ok(None);
        }
        let pin = |version| Pin { dataset: name.clone(), version };
        match self.dataset_at(pin(entry.manifest), ticket) {
            Err(error) if intent == Intent::Remove && error.code == ErrorCode::Damaged => {
                self.dataset_at(pin(None), ticket).map(Some)
            }
            found => found.map(Some),
        }
    }

    pub(crate) fn dataset_at(
        self: &Arc<Self>,
        pin: Pin,
        ticket: Option<Ticket>,
    ) -> Result<Dataset> {
        let manifest = pin.version.as_ref().map(|version| self.manifest(&pin.dataset, version));
        let (folder, home) = (self.folder(&pin.dataset), Home::Cluster(self.clone(), ticket));
        Ok(Dataset { pin, folder, manifest: manifest.transpose()?, home })
    }

    /// Gives the entry that has the write, or `None` after a conflict.
    pub(crate) fn publish(
        &self,
        base: &Pin,
        ticket: Ticket,
        version: Option<String>,
        receipt: Option<Receipt>,
    ) -> Result<Option<Entry>> {
        let name = &base.dataset;
        loop {
            let (mut entry, revision) = self.entry(name)?;
            if let Some(receipt) = receipt
                && let Some(earlier) = entry.receipts.iter().find(|kept| kept.job == receipt.job)
            {
                return Ok((*earlier == receipt).then_some(entry));
            }
            if version.is_some() && ticket <= entry.fence {
                let message = format!(
                    "the coordinator was cut off for so long that what it staged for `{name}` was collected"
                );
                return Err(Error::new(ErrorCode::Conflict, message).hint("run the command again"));
            }
            // Whatever was written since the pin, a drop is meant to take it too.
            if version.is_some() && entry.manifest != base.version {
                return Ok(None);
            }
            entry.record_write(version.clone(), receipt);
            let is_made = match version {
                Some(_) => self.swap_with_room(name, &entry, revision)?.is_some(),
                // A drop is what makes room. Until there is some, the nodes' copies of the entry
                // stand in for the vault's.
                None => self.swap(name, &entry, revision)? != Swapped::Stale,
            };
            if is_made {
                return Ok(Some(entry));
            }
        }
    }
}
