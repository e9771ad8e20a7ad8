//! Moving a cluster's datasets from NATS to a bucket, while nodes may still write to them there.
//!
//! A dataset's files are copied first. One compare-and-set then replaces its entry on NATS with a record
//! that no node can write to, and that holds the entry until the bucket has it. Any node can do or
//! finish any step, so a move that is killed loses nothing.

use std::fs;
use std::sync::Arc;

use crisol_messages::{DatasetName, Error, ErrorCode, Result};

use super::bucket_vault::{BucketVault, Record};
use super::entry::{Entry, Ticket};
use super::{Mirror, Swapped, Vault, manifest_file, object, vault_is_full};
use crate::in_parallel;

const COPIES_AT_ONCE: usize = 4;

impl Mirror {
    /// The datasets that this mirror of NATS is yet to hand over.
    pub fn unmoved(&self) -> Result<Vec<DatasetName>> {
        let mut names = Vec::new();
        for name in self.vault.entries()? {
            let record = self.vault.entry(&name)?.map(|(bytes, _)| Record::decode(&bytes));
            if record.is_some_and(|record| record.is_none_or(|record| record.is_moving())) {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Copies a dataset's files, and changes nothing on NATS.
    pub fn copy_to(&self, bucket: &BucketVault, name: &DatasetName) -> Result<()> {
        self.copy_version(bucket, name).map(|_| ())
    }

    /// Gives the entry whose files it copied, and its revision. `None` if it is no longer on NATS.
    fn copy_version(
        &self,
        bucket: &BucketVault,
        name: &DatasetName,
    ) -> Result<Option<(Entry, u64)>> {
        let on_nats = || {
            let stored = self.vault.entry(name)?;
            let is_moved = stored.is_some_and(|(bytes, _)| Record::decode(&bytes).is_some());
            (!is_moved).then(|| self.entry(name)).transpose()
        };
        loop {
            // The bucket first: once it has this very dataset, NATS no longer does.
            let in_bucket = bucket.read(name)?.0.into_entry();
            let Some((entry, revision)) = on_nats()? else { return Ok(None) };
            let Some(version) = &entry.manifest else { return Ok(Some((entry, revision))) };
            if let Some((other, _)) = in_bucket
                && Entry::decode(&other, name)?.manifest.is_some()
            {
                let message = format!(
                    "{} and the cluster each have a dataset `{name}`",
                    bucket.bucket.address()
                );
                return Err(Error::new(ErrorCode::Conflict, message)
                    .hint("drop one, or give --objects another prefix"));
            }
            let copied = self.manifest(name, version).and_then(|manifest| {
                let files = manifest.files().map(str::to_owned).chain([manifest_file(version)]);
                in_parallel(&Vec::from_iter(files), COPIES_AT_ONCE, |file| {
                    self.copy_file(bucket, name, file)
                })
            });
            match copied {
                // What a write replaces is soon collected.
                Err(_) if on_nats()?.is_none_or(|(now, _)| now.manifest != entry.manifest) => {}
                copied => return copied.map(|_| Some((entry, revision))),
            }
        }
    }

    fn copy_file(&self, bucket: &BucketVault, name: &DatasetName, file: &str) -> Result<()> {
        if bucket.size(&object(name, file))?.is_some() {
            return Ok(());
        }
        let folder = self.folder(name);
        let is_kept = self.has_copy(name, file);
        if !is_kept {
            let _ = fs::remove_file(folder.join(file));
            self.fetch(name, file)?;
        }
        // The file itself goes last, since it stands for its side files.
        let sides = self.side_files(file).into_iter().filter(|side| folder.join(side).exists());
        for file in sides.chain([file.to_owned()]) {
            bucket.put(&object(name, &file), &folder.join(&file))?;
            if !is_kept {
                let _ = fs::remove_file(folder.join(&file));
            }
        }
        Ok(())
    }

    /// Hands every dataset over, and then deletes their files from NATS.
    pub fn move_to(&self, bucket: &Arc<BucketVault>) -> Result<()> {
        for name in self.unmoved()? {
            while let Some((mut entry, revision)) = self.copy_version(bucket, &name)? {
                // The bucket counts its own revisions.
                entry.fence = Ticket(0);
                entry.replaced.clear();
                let json = serde_json::to_vec(&entry).map_err(Error::internal)?;
                let moving = Record::new(0, entry.manifest.is_some().then_some(&json[..]))?;
                if self.vault.swap_entry(&name, moving.encode()?, revision)? == Swapped::Full {
                    return Err(vault_is_full());
                }
            }
            self.finish_move(bucket, &name)?;
            tracing::info!(dataset = %name, "moved to the bucket");
        }
        let uploads = self.vault.uploads()?;
        if self.unmoved()?.is_empty() {
            uploads.iter().try_for_each(|upload| self.vault.remove(upload))?;
            self.entry_copies.iter().for_each(|copies| copies.delete_all());
        }
        Ok(())
    }

    fn finish_move(&self, bucket: &BucketVault, name: &DatasetName) -> Result<()> {
        loop {
            // The bucket first, so that a late write of the entry fails on the revision.
            let (record, _) = bucket.read(name)?;
            let Some((bytes, revision)) = self.vault.entry(name)? else { return Ok(()) };
            let moving = Record::decode(&bytes).filter(Record::is_moving);
            let Some((entry, _)) = moving.and_then(Record::into_entry) else { return Ok(()) };
            let stored =
                record.clone().into_entry().map(|(it, _)| Entry::decode(&it, name)).transpose()?;
            if stored.is_none_or(|stored| stored.manifest.is_none()) {
                bucket.write(name, &entry, record.revision)?;
            } else if self.vault.swap_entry(name, record.encode()?, revision)? == Swapped::Full {
                return Err(vault_is_full());
            }
        }
    }
}
