//! Reading and swapping the entries of a cluster's catalog.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crisol_messages::work::Pin;
use crisol_messages::{BlobId, DatasetName, Error, ErrorCode, JobId, Result};

use super::entry::{Entry, Receipt, Ticket};
use super::{Mirror, Swapped, vault_is_full};
use crate::{Intent, in_parallel};

/// How long a write waits for collection to make room in a full vault.
const ROOM_WAIT_MAX: Duration = Duration::from_secs(15);
const ROOM_PAUSE: Duration = Duration::from_millis(250);

impl Mirror {
    /// As the vault has it, with its revision, which is 0 if it has never been written.
    pub(super) fn stored_entry(&self, name: &DatasetName) -> Result<(Entry, u64)> {
        match self.vault.entry(name)? {
            Some((bytes, revision)) => Ok((Entry::decode(&bytes, name)?, revision)),
            None => Ok((Entry::blank(), 0)),
        }
    }

    /// As [`Self::entry`], for a job that will not write.
    fn entry_to_read(&self, name: &DatasetName) -> Result<Entry> {
        if self.entry_copies.is_some() {
            return Ok(self.entry(name)?.0);
        }
        let stored = self.vault.entry_to_read(name)?;
        stored.map_or(Ok(Entry::blank()), |(bytes, _)| Entry::decode(&bytes, name))
    }

    /// The latest that the vault or this node has, with the vault's revision. If that is this node's
    /// copy it is put back first, so that nothing is read, written or deleted by a stale entry.
    pub(crate) fn entry(&self, name: &DatasetName) -> Result<(Entry, u64)> {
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
            let mut restored = copy;
            restored.fence = stored.fence;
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
        self.wants_sweep.store(true, Relaxed);
        let listed = |name: &DatasetName| match self.entry_to_read(name) {
            Ok(entry) => Ok(entry.manifest.map(|_| name.clone())),
            Err(error) if matches!(error.code, ErrorCode::Unavailable | ErrorCode::Denied) => {
                Err(error)
            }
            Err(_) => Ok(Some(name.clone())),
        };
        let names = Vec::from_iter(self.entry_names()?);
        Ok(in_parallel(&names, self.requests_at_once(), listed)?.into_iter().flatten().collect())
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

    /// The entry, with a ticket if the job is to write.
    pub(crate) fn pin(
        &self,
        name: &DatasetName,
        intent: Intent,
    ) -> Result<(Entry, Option<Ticket>)> {
        if intent == Intent::Use {
            return Ok((self.entry_to_read(name)?, None));
        }
        self.wants_sweep.store(true, Relaxed);
        loop {
            let (entry, revision) = self.entry(name)?;
            if entry.manifest.is_none() && intent != Intent::Create {
                return Ok((entry, None));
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
                return Ok((entry, ticket));
            }
        }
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
                    "the writer was cut off for so long that what it staged for `{name}` was collected"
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
