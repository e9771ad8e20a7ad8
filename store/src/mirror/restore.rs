//! Keeping writes on the nodes' disks, and putting them back into a vault that has lost them.
//!
//! A server may acknowledge a write before it syncs it. A staged file is synced by the node that
//! stages it, and a write is done only once the live nodes have synced its entry and its manifest.
//! So after a power cut the nodes have all that the vault lacks.

use std::collections::{BTreeSet, HashSet};
use std::fs;

use crisol_messages::{DatasetName, Error, ErrorCode, Result};

use super::entry::Entry;
use super::entry_copies::EntryCopies;
use super::peers::{Peers, Written};
use super::vault::{ClusterId, Identity};
use super::{Mirror, is_sound, manifest_file, object};
use crate::folder::{MANIFESTS, unlisted};
use crate::manifest::hash_in;
use crate::{Manifest, in_parallel};

/// The objects that the vault is known to have. It holds for one connection to the vault.
#[derive(Default)]
pub struct Confirmed(HashSet<String>);

impl Mirror {
    /// Makes it a node's, which keeps the catalog too. `servers` are the vault's addresses.
    pub fn keeping_entries(self, servers: Vec<String>) -> Self {
        Self { entry_copies: Some(EntryCopies::new(&self.root, servers)), ..self }
    }

    pub fn set_peers(&self, peers: Box<dyn Peers>) {
        let _ = self.peers.set(peers);
    }

    /// Which cluster the vault is now. `None` for a mirror that keeps no entries.
    pub(super) fn cluster(&self) -> Result<Option<(ClusterId, &EntryCopies)>> {
        let Some(copies) = &self.entry_copies else { return Ok(None) };
        let identity = match self.vault.identity()? {
            Some(identity) => identity,
            None => {
                let follows = self.predecessor(copies)?;
                self.vault.create_identity(Identity { id: ClusterId::generate(), follows })?
            }
        };
        copies.load(identity)?;
        Ok(Some((identity.id, copies)))
    }

    /// A vault with no identity is new, or has lost even that. It is taken for this node's last
    /// cluster if it has that cluster's address, and is empty or shares a write with it.
    fn predecessor(&self, copies: &EntryCopies) -> Result<Option<ClusterId>> {
        let Some((last, entries)) = copies.last_cluster() else { return Ok(None) };
        let mut is_same = self.vault.entries()?.is_empty();
        for (name, copy) in entries {
            is_same |= copy.shares_a_write(&self.stored_entry(&name)?.0);
        }
        Ok(is_same.then_some(last))
    }

    /// Of the vault's entries, and of those that only this node still has.
    pub(super) fn entry_names(&self) -> Result<BTreeSet<DatasetName>> {
        let copied = self.cluster()?.map(|(_, copies)| copies.names()).unwrap_or_default();
        Ok(self.vault.entries()?.into_iter().chain(copied).collect())
    }

    /// Returns once the live nodes have synced a write's entry.
    pub(crate) fn keep_on_nodes(&self, name: &DatasetName, entry: Entry) -> Result<()> {
        let Some((cluster, _)) = self.cluster()? else {
            // A client that restores a backup has no disk that counts.
            if let Some((peers, identity)) = self.peers.get().zip(self.vault.identity()?) {
                peers.keep(&Written { cluster: identity.id, dataset: name.clone(), entry });
            }
            return Ok(());
        };
        let write = Written { cluster, dataset: name.clone(), entry };
        let kept_here = self.keep(&write);
        if self.peers.get().is_some_and(|peers| peers.keep(&write)) {
            return Ok(());
        }
        kept_here.map_err(|cause| {
            let message = format!(
                "`{name}` was changed, but no node could sync the change, so a power cut could undo it: {}",
                cause.message
            );
            Error::new(cause.code, message).hint("free some room on the nodes' disks")
        })
    }

    /// Syncs a write's entry and its manifest on this node.
    pub fn keep(&self, write: &Written) -> Result<()> {
        let Written { cluster, dataset: name, entry } = write;
        let Some((_, copies)) = self.cluster()? else { return Ok(()) };
        let saved = copies.save(*cluster, name, entry);
        match (&entry.manifest, saved) {
            (Some(version), Ok(())) => {
                self.manifest(name, version)?;
                self.fetch(name, &manifest_file(version))
            }
            // On a full disk, a dropped dataset makes the room for its own entry.
            (None, Err(error)) if error.code == ErrorCode::Io => {
                self.open.retain(|(of, _), _| of != name);
                for path in unlisted(&self.folder(name), &HashSet::new()) {
                    let _ = fs::remove_file(path);
                }
                copies.save(*cluster, name, entry)
            }
            (_, saved) => saved,
        }
    }

    /// Gives the vault every entry that this node has a later copy of.
    pub fn restore_entries(&self) -> Result<()> {
        let Some((_, copies)) = self.cluster()? else { return Ok(()) };
        for name in copies.names() {
            unless_damaged(self.entry(&name))?;
        }
        Ok(())
    }

    /// Brings the vault and this node level: each gets the entries that the other has later, and the
    /// vault gets the listed files that only this node has. False if another try is due.
    pub fn reconcile(&self, confirmed: &mut Confirmed) -> Result<bool> {
        let Some((cluster, _)) = self.cluster()? else { return Ok(true) };
        let mut is_done = true;
        let mut failure = Ok(());
        let mut held = Vec::new();
        for name in self.entry_names()? {
            let Some((entry, _)) = unless_damaged(self.entry(&name))? else { continue };
            // A full vault takes no entry.
            is_done &= !entry.is_after(&self.stored_entry(&name)?.0);
            let version = entry.manifest.clone();
            let kept = self.keep(&Written { cluster, dataset: name.clone(), entry });
            failure = failure.and(unless_damaged(kept).map(|_| ()));
            let Some(version) = version else { continue };
            let Ok(manifest) = self.manifest(&name, &version) else { continue };
            let files = manifest.files().map(str::to_owned).chain([manifest_file(&version)]);
            let files = files.filter(|file| self.folder(&name).join(file).exists());
            held.extend(files.map(|file| (name.clone(), file)));
        }
        // Nodes that restore at once should not all start with the same file.
        held.sort_by_cached_key(|_| rand::random::<u32>());
        let earlier = std::mem::take(&mut confirmed.0);
        for (name, file) in held {
            let object = object(&name, &file);
            if !earlier.contains(&object) && self.vault.size(&object)?.is_none() {
                self.upload_copy(&name, &file)?;
            }
            confirmed.0.insert(object);
        }
        failure.map(|()| is_done)
    }

    /// Whether this node has a sound copy of a segment, a list or a manifest.
    pub fn has_copy(&self, name: &DatasetName, file: &str) -> bool {
        let version = file.strip_prefix(MANIFESTS).and_then(|rest| rest.strip_prefix('/'));
        let version = version.and_then(|rest| rest.strip_suffix(".json"));
        let is_manifest = version.is_some_and(|version| blake3::Hash::from_hex(version).is_ok());
        (is_manifest || hash_in(file).is_some()) && is_sound(&self.folder(name).join(file), file)
    }

    /// Gives the vault this node's copy of a file. False if it has no sound one.
    pub fn upload_copy(&self, name: &DatasetName, file: &str) -> Result<bool> {
        if !self.has_copy(name, file) {
            return Ok(false);
        }
        self.upload(name, file)?;
        tracing::warn!(dataset = %name, file, "restored a file that nats had lost");
        Ok(true)
    }

    /// Gives the vault a file from whichever node has it. False if none does.
    pub(super) fn restore_object(&self, name: &DatasetName, file: &str) -> Result<bool> {
        let from_peer = || self.peers.get().is_some_and(|peers| peers.upload_copy(name, file));
        Ok(self.upload_copy(name, file)? || from_peer())
    }

    /// The vault may have lost what a write staged while that write was running.
    pub(crate) fn confirm_staged(
        &self,
        name: &DatasetName,
        base: Option<&Manifest>,
        next: &Manifest,
    ) -> Result<()> {
        let published: HashSet<&str> = base.into_iter().flat_map(Manifest::files).collect();
        let staged = Vec::from_iter(next.files().filter(|file| !published.contains(file)));
        let confirm = |file: &&str| {
            if self.vault.size(&object(name, file))?.is_some() || self.restore_object(name, file)? {
                return Ok(());
            }
            let message =
                format!("the object store has lost a file that this write staged for `{name}`");
            Err(Error::new(ErrorCode::Conflict, message).hint("run the command again"))
        };
        in_parallel(&staged, self.requests_at_once(), confirm).map(|_| ())
    }
}

/// Damage to one dataset must not hold back the others. Whoever asks about it is told.
fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.code, ErrorCode::Damaged | ErrorCode::NewerFormat) => Ok(None),
        other => other.map(Some),
    }
}
