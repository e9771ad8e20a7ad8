//! Swapping a pinned dataset's manifest, after a write or from a backup.

use crisol_messages::work::Pin;
use crisol_messages::{BlobId, Error, JobId, Result};
use jiff::Timestamp;

use crate::dataset::{Dataset, Home};
use crate::encode::mark_anew;
use crate::manifest::Restored;
use crate::mirror::{Receipt, Ticket};
use crate::{Contents, FileInfo, Manifest, Published, SegmentInfo, SideIndex};

/// That of a write which nobody will ask for again.
fn blank_receipt() -> Receipt {
    Receipt { job: JobId::generate(), answer: BlobId(0) }
}

impl Dataset {
    /// Swaps the manifest, or with `None` removes it, if the dataset is still as it was pinned.
    /// On a cluster or in a bucket, a receipt tells a write whose reply was lost from another's. On a
    /// cluster it returns once the nodes have synced the write.
    pub fn publish(
        &self,
        manifest: Option<&[u8]>,
        receipt: impl FnOnce() -> Result<Receipt>,
    ) -> Result<Published> {
        let numbered =
            |bytes| Manifest::decode(bytes, &self.folder)?.0.numbered_after(self.commit());
        let created_at = self.manifest().map_or(Some(Timestamp::now()), |it| it.created_at);
        let next = manifest.map(numbered).transpose()?.map(|next| Manifest { created_at, ..next });
        self.swap_manifest(next, receipt)
    }

    /// Stages a segment of a backup. Where others collect, it takes a name of its own, since a file
    /// that a manifest has ceased to list must never be listed again.
    pub fn restore_segment<'a>(
        &self,
        original: &SegmentInfo,
        parquet: Vec<u8>,
        indexes: impl Iterator<Item = &'a dyn SideIndex>,
    ) -> Result<SegmentInfo> {
        let SegmentInfo { rows, source_bytes, reader, keys, .. } = original.clone();
        let contents = Contents { rows, source_bytes, reader, keys };
        let info = self.stage_segment(self.to_restore(parquet)?, contents, indexes)?;
        self.mirror().iter().for_each(|mirror| mirror.forget(self.name(), &[info.hash()].into()));
        Ok(info)
    }

    /// As [`Self::restore_segment`].
    pub fn restore_list(&self, parquet: Vec<u8>) -> Result<FileInfo> {
        self.stage_list(&self.to_restore(parquet)?)
    }

    fn to_restore(&self, mut parquet: Vec<u8>) -> Result<Vec<u8>> {
        if self.mirror().is_some() {
            mark_anew(&mut parquet)
                .ok_or_else(|| Error::internal("a stored file has no footer"))?;
        }
        Ok(parquet)
    }

    /// Swaps in a backup's manifest, with its own times and numbers. Over a later state of the same
    /// dataset the count of commits goes on, so that no number comes to mean two things.
    pub fn restore(&self, mut manifest: Manifest) -> Result<Published> {
        manifest.restored = Some(Restored { commit: manifest.commit, at: Timestamp::now() });
        if self.manifest().is_some_and(|it| it.created_at == manifest.created_at) {
            manifest.commit = manifest.commit.max(self.commit() + 1);
        }
        self.swap_manifest(Some(manifest), || Ok(blank_receipt()))
    }

    pub fn remove(&self) -> Result<()> {
        self.swap_manifest(None, || Ok(blank_receipt())).map(|_| ())
    }

    fn swap_manifest(
        &self,
        next: Option<Manifest>,
        receipt: impl FnOnce() -> Result<Receipt>,
    ) -> Result<Published> {
        let encoded = next.as_ref().map(Manifest::encode).transpose()?;
        let manifest = encoded.as_deref();
        // The write is made by the first swap. If the second, which closes its commit times, fails or
        // loses a race, the next write closes them. Both have the same number.
        let closed = |next: Manifest| next.with_times_closed()?.encode().ok();
        let (mirror, ticket) = match &self.home {
            Home::Folder(hold) => {
                let published = hold.publish(self.pin.version.as_deref(), manifest)?;
                if let (Published::Done, Some(next)) = (published, next)
                    && let Ok(version) = next.version()
                    && let Some(closed) = closed(next)
                {
                    let _ = hold.publish(Some(&version), Some(&closed));
                }
                return Ok(published);
            }
            Home::Cluster(mirror, Some(ticket)) => (mirror, *ticket),
            Home::Cluster(_, None) => {
                return Err(Error::internal("the dataset was not pinned for writing"));
            }
        };
        let stage = |bytes: &[u8]| mirror.stage_manifest(self.name(), bytes);
        let receipt = match &next {
            Some(next) => {
                mirror.confirm_staged(self.name(), self.manifest(), next)?;
                receipt()?
            }
            // A drop needs no room. If its answer cannot be stored, a repeat finds no dataset.
            None => {
                let stored = (ticket != Ticket::WHILE_FULL).then(receipt).and_then(Result::ok);
                stored.unwrap_or_else(blank_receipt)
            }
        };
        let version = manifest.map(stage).transpose()?;
        let Some(mut entry) = mirror.publish(&self.pin, ticket, version.clone(), Some(receipt))?
        else {
            return Ok(Published::Conflict);
        };
        if let Some(earlier) = self.manifest().filter(|_| !mirror.is_of_cluster) {
            let listed = next.as_ref().map(Manifest::hashes).unwrap_or_default();
            mirror.forget(self.name(), &(&earlier.hashes() - &listed));
        }
        if let Some(closed) = next.and_then(closed) {
            let base = Pin { dataset: self.name().clone(), version };
            let swapped =
                stage(&closed).and_then(|closed| mirror.publish(&base, ticket, Some(closed), None));
            entry = swapped.ok().flatten().unwrap_or(entry);
        }
        mirror.keep_on_nodes(self.name(), entry)?;
        Ok(Published::Done)
    }
}
