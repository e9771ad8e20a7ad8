//! A dataset's entry in a cluster's catalog.

use crisol_messages::{BlobId, DatasetName, Error, ErrorCode, JobId, Result};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const FORMAT: u64 = 1;
/// That of the record which wraps an entry in a bucket.
pub(super) const FORMAT_IN_BUCKET: u64 = 2;
const RECEIPTS_MAX: usize = 64;
const REPLACED_MAX: usize = 64;

/// Its JSON is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    format: u64,
    /// The version of the manifest. `None` if the dataset was dropped, or is being created.
    pub(crate) manifest: Option<String>,
    /// Collection may have deleted what writers staged under tickets up to this one.
    pub(super) fence: Ticket,
    /// Of the latest writes, newest first.
    pub(super) receipts: Vec<Receipt>,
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
    pub(super) fn blank() -> Self {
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
            Error::new(ErrorCode::Damaged, message).hint("restore it from a backup")
        };
        let json: serde_json::Value = serde_json::from_slice(bytes).map_err(damaged)?;
        if json["format"] == FORMAT_IN_BUCKET {
            return Err(Error::unavailable(format!("`{name}` has been moved to a bucket"))
                .hint("start every node with --objects"));
        }
        if json["format"].as_u64().is_some_and(|format| format > FORMAT) {
            let message = format!("`{name}` was stored by a newer Crisol than this one");
            return Err(
                Error::new(ErrorCode::NewerFormat, message).hint("upgrade Crisol on every machine")
            );
        }
        Self::deserialize(json).map_err(damaged)
    }

    pub(super) fn record_write(&mut self, version: Option<String>, receipt: Option<Receipt>) {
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
