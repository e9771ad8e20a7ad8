//! A cluster's store with no server.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crisol_messages::{DatasetName, Error, Result};

use crate::{Identity, Swapped, Upload, Vault};

#[derive(Default)]
pub(super) struct MemoryVault(Mutex<Kept>);

#[derive(Clone, Default)]
pub(super) struct Kept {
    identity: Option<Identity>,
    pub(super) is_full: bool,
    revision: u64,
    entries: BTreeMap<DatasetName, (Vec<u8>, u64)>,
    objects: BTreeMap<String, Vec<u8>>,
}

impl MemoryVault {
    pub(super) fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Vault for MemoryVault {
    fn identity(&self) -> Result<Option<Identity>> {
        Ok(self.kept().identity)
    }

    fn create_identity(&self, identity: Identity) -> Result<Identity> {
        Ok(*self.kept().identity.get_or_insert(identity))
    }

    fn entries(&self) -> Result<Vec<DatasetName>> {
        Ok(self.kept().entries.keys().cloned().collect())
    }

    fn entry(&self, name: &DatasetName) -> Result<Option<(Vec<u8>, u64)>> {
        Ok(self.kept().entries.get(name).cloned())
    }

    fn swap_entry(&self, name: &DatasetName, entry: Vec<u8>, revision: u64) -> Result<Swapped> {
        let kept = &mut *self.kept();
        if kept.is_full {
            return Ok(Swapped::Full);
        }
        if kept.entries.get(name).map_or(0, |(_, revision)| *revision) != revision {
            return Ok(Swapped::Stale);
        }
        kept.revision += 1;
        kept.entries.insert(name.clone(), (entry, kept.revision));
        Ok(Swapped::Done(kept.revision))
    }

    fn put(&self, object: &str, from: &Path) -> Result<()> {
        let bytes = fs::read(from).map_err(|cause| Error::io("read", from, &cause))?;
        self.kept().objects.insert(object.to_owned(), bytes);
        Ok(())
    }

    fn get(&self, object: &str, into: &Path) -> Result<bool> {
        let written = self.kept().objects.get(object).map(|bytes| fs::write(into, bytes));
        Ok(written.transpose().map_err(|cause| Error::io("write", into, &cause))?.is_some())
    }

    fn size(&self, object: &str) -> Result<Option<u64>> {
        Ok(self.kept().objects.get(object).map(|bytes| bytes.len() as u64))
    }

    fn uploads(&self) -> Result<Vec<Upload>> {
        let upload = |name: &String| Upload { id: name.clone(), object: Some(name.clone()) };
        Ok(self.kept().objects.keys().map(upload).collect())
    }

    fn remove(&self, upload: &Upload) -> Result<()> {
        self.kept().objects.remove(&upload.id);
        Ok(())
    }
}
