//! A vault in a bucket. Its conditional put is the compare-and-set, so it needs no server.
//!
//! A cluster keeps a copy of the catalog on NATS, so that a question costs no request. The copy is
//! never the truth: it is brought level after each write, and can be made again from the bucket.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use crisol_messages::{DatasetName, Error, ErrorCode, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::entry::{Entry, FORMAT_IN_BUCKET};
use super::vault::{Identity, Swapped, Upload, Vault, vault_is_full};
use crate::folder::hash_of;
use crate::objects::{Bucket, Tag};
use crate::remote::{FETCH_TRIES, OBJECTS};

const CATALOG: &str = "catalog";

/// A dataset's object in the catalog, and its copy on NATS. Its JSON is a stored format.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Record {
    format: u64,
    /// It is 0 in a copy of no object, and for an entry that is on its way from NATS to the bucket.
    pub(super) revision: u64,
    pub(super) entry: Option<Json>,
    checksum: String,
}

impl Record {
    pub(super) fn new(revision: u64, entry: Option<&[u8]>) -> Result<Self> {
        let entry = entry.map(serde_json::from_slice).transpose().map_err(Error::internal)?;
        Ok(Self { format: FORMAT_IN_BUCKET, revision, checksum: checksum(revision, &entry), entry })
    }

    /// `None` for an entry that is on NATS itself, and for damage.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        let record: Self = serde_json::from_slice(bytes).ok()?;
        let is_sound = record.checksum == checksum(record.revision, &record.entry);
        (record.format == FORMAT_IN_BUCKET && is_sound).then_some(record)
    }

    pub(super) fn encode(&self) -> Result<Vec<u8>> {
        serde_json::to_vec(self).map_err(Error::internal)
    }

    pub(super) fn is_moving(&self) -> bool {
        self.revision == 0 && self.entry.is_some()
    }

    pub(super) fn into_entry(self) -> Option<(Vec<u8>, u64)> {
        Some((self.entry?.to_string().into_bytes(), self.revision))
    }
}

fn checksum(revision: u64, entry: &Option<Json>) -> String {
    let mut json = serde_json::json!([revision, entry]);
    json.sort_all_objects();
    blake3::hash(json.to_string().as_bytes()).to_string()
}

pub struct BucketVault {
    pub(super) bucket: Arc<dyn Bucket>,
    /// Holds the copy of the catalog.
    pub(super) copy: Option<Arc<dyn Vault>>,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// The revision that was last read of each entry, with the tag that a swap of it needs.
    tags: HashMap<DatasetName, (u64, Tag)>,
    /// The tag that each entry had when its copy was last brought level, in the copy's `epoch`.
    copied: HashMap<DatasetName, Option<Tag>>,
    epoch: u64,
}

fn record_key(name: &DatasetName) -> String {
    format!("{CATALOG}/{name}.json")
}

impl BucketVault {
    pub fn new(bucket: Arc<dyn Bucket>, copy: Option<Arc<dyn Vault>>) -> Self {
        Self { bucket, copy, seen: Mutex::default() }
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        let epoch = self.copy.as_ref().map_or(0, |copy| copy.epoch());
        if std::mem::replace(&mut seen.epoch, epoch) != epoch {
            seen.copied.clear();
        }
        seen
    }

    pub(super) fn read(&self, name: &DatasetName) -> Result<(Record, Option<Tag>)> {
        let key = record_key(name);
        for _ in 0..FETCH_TRIES {
            let Some((bytes, tag)) = self.bucket.get(&key)? else {
                return Ok((Record::new(0, None)?, None));
            };
            if let Some(record) = Record::decode(&bytes) {
                self.seen().tags.insert(name.clone(), (record.revision, tag.clone()));
                return Ok((record, Some(tag)));
            }
            if let Err(error) = Entry::decode(&bytes, name)
                && error.code == ErrorCode::NewerFormat
            {
                return Err(error);
            }
        }
        let message = format!("{}/{key} is damaged", self.bucket.address());
        Err(Error::new(ErrorCode::Damaged, message)
            .hint("delete that object, and use `crisol restore`"))
    }

    /// False if the record no longer has the revision.
    pub(super) fn write(&self, name: &DatasetName, entry: &[u8], revision: u64) -> Result<bool> {
        let known = self.seen().tags.get(name).filter(|(of, _)| *of == revision).cloned();
        let expected = match known {
            Some((_, tag)) => Some(tag),
            None if revision == 0 => None,
            None => match self.read(name)? {
                (record, tag) if record.revision == revision => tag,
                _ => return Ok(false),
            },
        };
        let record = Record::new(revision + 1, Some(entry))?;
        let tag =
            self.bucket.put_if(&record_key(name), record.encode()?.into(), expected.as_ref())?;
        // A write whose reply was lost is refused when it is tried again.
        Ok(tag.is_some() || self.read(name)?.0 == record)
    }

    /// Reads the bucket's record, and brings its copy level. The copy is read first and replaced by
    /// compare-and-set, so an older record never replaces a newer one.
    fn read_and_copy(&self, name: &DatasetName) -> Result<Record> {
        let Some(copy) = &self.copy else { return Ok(self.read(name)?.0) };
        loop {
            let epoch = copy.epoch();
            let (bytes, revision) = copy.entry(name)?.unzip();
            let copied = bytes.as_deref().map_or(Record::new(0, None).ok(), Record::decode);
            let Some(copied) = copied.filter(|copied| !copied.is_moving()) else {
                return Err(Error::unavailable(format!("`{name}` is being moved to the bucket"))
                    .hint("ask again in a moment"));
            };
            let (record, tag) = self.read(name)?;
            if record != copied {
                match copy.swap_entry(name, record.encode()?, revision.unwrap_or(0))? {
                    Swapped::Done(_) => {}
                    Swapped::Stale => continue,
                    Swapped::Full => return Err(vault_is_full()),
                }
            }
            let mut seen = self.seen();
            if seen.epoch == epoch && tag.is_some() {
                seen.copied.insert(name.clone(), tag);
            }
            return Ok(record);
        }
    }

    /// Brings the copy level with what machines outside the cluster, and nodes that died, have written.
    pub fn refresh_copy(&self) -> Result<()> {
        let Some(copy) = &self.copy else { return Ok(()) };
        let listed = self.listed()?;
        let names = BTreeSet::from_iter(copy.entries()?.into_iter().chain(listed.keys().cloned()));
        let mut failure = Ok(());
        for name in &names {
            let is_level =
                self.seen().copied.get(name).is_some_and(|tag| listed.get(name) == Some(tag));
            if !is_level {
                failure = failure.and(self.read_and_copy(name).map(|_| ()));
            }
        }
        failure
    }

    fn listed(&self) -> Result<HashMap<DatasetName, Option<Tag>>> {
        let name = |key: &str| {
            key.strip_prefix(CATALOG)?.strip_prefix('/')?.strip_suffix(".json")?.parse().ok()
        };
        let listed = self.bucket.list(CATALOG)?.into_iter();
        Ok(listed.filter_map(|object| Some((name(&object.key)?, object.tag))).collect())
    }
}

/// Only a file with a name that the store itself gives.
pub(super) fn upload_at(key: &str) -> Option<Upload> {
    let object = key.strip_prefix(OBJECTS)?.strip_prefix('/')?;
    blake3::Hash::from_hex(hash_of(Path::new(object))).ok()?;
    Some(Upload { id: key.to_owned(), object: Some(object.to_owned()) })
}

fn object_key(object: &str) -> String {
    format!("{OBJECTS}/{object}")
}

impl Vault for BucketVault {
    /// A bucket loses no write, so no node keeps entries for it.
    fn identity(&self) -> Result<Option<Identity>> {
        Ok(None)
    }

    fn create_identity(&self, identity: Identity) -> Result<Identity> {
        Ok(identity)
    }

    fn entries(&self) -> Result<Vec<DatasetName>> {
        Ok(self.listed()?.into_keys().collect())
    }

    fn entry(&self, name: &DatasetName) -> Result<Option<(Vec<u8>, u64)>> {
        Ok(self.read_and_copy(name)?.into_entry())
    }

    fn entry_to_read(&self, name: &DatasetName) -> Result<Option<(Vec<u8>, u64)>> {
        if let Some(copy) = self.copy.as_ref().filter(|_| self.seen().copied.contains_key(name))
            && let Some((bytes, _)) = copy.entry(name)?
            && let Some(record) = Record::decode(&bytes).filter(|record| record.revision > 0)
            // NATS may have restarted meanwhile.
            && self.seen().copied.contains_key(name)
        {
            return Ok(record.into_entry());
        }
        self.entry(name)
    }

    fn swap_entry(&self, name: &DatasetName, entry: Vec<u8>, revision: u64) -> Result<Swapped> {
        if !self.write(name, &entry, revision)? {
            return Ok(Swapped::Stale);
        }
        if self.copy.is_some() {
            self.read_and_copy(name)?;
        }
        Ok(Swapped::Done(revision + 1))
    }

    fn put(&self, object: &str, from: &Path) -> Result<()> {
        let bytes = fs::read(from).map_err(|cause| Error::io("read", from, &cause))?;
        self.bucket.put(&object_key(object), Bytes::from(bytes))
    }

    fn get(&self, object: &str, into: &Path) -> Result<bool> {
        let Some((bytes, _)) = self.bucket.get(&object_key(object))? else { return Ok(false) };
        fs::write(into, bytes).map(|()| true).map_err(|cause| Error::io("write", into, &cause))
    }

    fn size(&self, object: &str) -> Result<Option<u64>> {
        Ok(self.bucket.head(&object_key(object))?.map(|object| object.bytes))
    }

    fn uploads(&self) -> Result<Vec<Upload>> {
        Ok(self.bucket.list(OBJECTS)?.iter().filter_map(|object| upload_at(&object.key)).collect())
    }

    fn remove(&self, upload: &Upload) -> Result<()> {
        self.bucket.delete(vec![upload.id.clone()])
    }
}
