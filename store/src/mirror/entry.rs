//! A dataset's entry in a cluster's catalog, and pinning and publishing through it.

use std::collections::BTreeSet;
use std::sync::Arc;

use crisol_messages::work::Pin;
use crisol_messages::{BlobId, DatasetName, Error, ErrorCode, JobId, Result};
use serde::{Deserialize, Serialize};

use super::Mirror;
use crate::dataset::Home;
use crate::{Dataset, Intent, Published};

const FORMAT: u64 = 1;
const RECEIPTS_MAX: usize = 64;

/// Its JSON is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    format: u64,
    /// The version of the manifest. `None` if the dataset was dropped, or is being created.
    pub(super) manifest: Option<String>,
    /// Collection may have deleted what writers staged under tickets up to this one.
    pub(super) fence: Ticket,
    /// Of the latest writes.
    receipts: Vec<Receipt>,
}

/// The revision that a writer gave the entry before it staged anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Ticket(pub(super) u64);

/// Says that a job has made its write, so that asking for it again changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    pub job: JobId,
    pub answer: BlobId,
}

impl Mirror {
    /// With its revision, which is 0 if it has never been written.
    pub(super) fn entry(&self, name: &DatasetName) -> Result<(Entry, u64)> {
        let Some((bytes, revision)) = self.vault.entry(name)? else {
            let entry =
                Entry { format: FORMAT, manifest: None, fence: Ticket(0), receipts: vec![] };
            return Ok((entry, 0));
        };
        let damaged = |cause| {
            let message = format!("the catalog's entry for `{name}` is damaged: {cause}");
            Error::new(ErrorCode::Damaged, message).hint("restore the NATS store from a backup")
        };
        let json: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        if json["format"].as_u64().is_some_and(|format| format > FORMAT) {
            let message = format!("`{name}` was stored by a newer Crisol than this node's");
            return Err(Error::new(ErrorCode::NewerFormat, message).hint("upgrade every node"));
        }
        Ok((Entry::deserialize(json).map_err(damaged)?, revision))
    }

    pub(super) fn swap(
        &self,
        name: &DatasetName,
        entry: &Entry,
        revision: u64,
    ) -> Result<Option<u64>> {
        self.vault.swap_entry(name, serde_json::to_vec(entry).map_err(Error::internal)?, revision)
    }

    pub(crate) fn names(&self) -> Result<BTreeSet<DatasetName>> {
        let mut names = BTreeSet::new();
        for name in self.vault.entries()? {
            match self.entry(&name) {
                Ok((Entry { manifest: None, .. }, _)) => {}
                Err(error) if error.code == ErrorCode::Unavailable => return Err(error),
                _ => _ = names.insert(name),
            }
        }
        Ok(names)
    }

    pub(crate) fn receipt(&self, name: &DatasetName, job: JobId) -> Result<Option<BlobId>> {
        let receipts = self.entry(name)?.0.receipts;
        Ok(receipts.iter().find(|receipt| receipt.job == job).map(|receipt| receipt.answer))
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
            if let Some(ticket) = self.swap(name, &entry, revision)? {
                return self.dataset_in(name, entry, intent, Some(Ticket(ticket)));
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

    pub(crate) fn publish(
        &self,
        base: &Pin,
        ticket: Ticket,
        version: Option<String>,
        receipt: Option<Receipt>,
    ) -> Result<Published> {
        let name = &base.dataset;
        loop {
            let (mut entry, revision) = self.entry(name)?;
            if let Some(receipt) = receipt
                && let Some(earlier) = entry.receipts.iter().find(|kept| kept.job == receipt.job)
            {
                return Ok(if *earlier == receipt { Published::Done } else { Published::Conflict });
            }
            if version.is_some() && ticket <= entry.fence {
                let message = format!(
                    "the coordinator was cut off for so long that what it staged for `{name}` was collected"
                );
                return Err(Error::new(ErrorCode::Conflict, message).hint("run the command again"));
            }
            // Whatever was written since the pin, a drop is meant to take it too.
            if version.is_some() && entry.manifest != base.version {
                return Ok(Published::Conflict);
            }
            entry.manifest.clone_from(&version);
            entry.receipts.splice(..0, receipt);
            entry.receipts.truncate(RECEIPTS_MAX);
            if self.swap(name, &entry, revision)?.is_some() {
                return Ok(Published::Done);
            }
        }
    }
}
