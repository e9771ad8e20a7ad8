//! The catalog as a key-value bucket, and datasets' files in an object store.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_nats::HeaderMap;
use async_nats::jetstream::kv::{self, UpdateErrorKind};
use async_nats::jetstream::object_store::{
    GetErrorKind, InfoErrorKind, Object, ObjectInfo, ObjectOptions, ObjectStore,
};
use async_nats::jetstream::stream::{LastRawMessageErrorKind, Stream};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use bytes::Bytes;
use crisol_messages::{DatasetName, Error, Result};
use crisol_store::{Identity, Swapped, Upload, Vault};
use futures_util::TryStreamExt;
use ring::digest;
use tokio::io::AsyncReadExt;

use crate::link::{Attempt, Link};
use crate::room::is_full;
use crate::streams::{CATALOG, OBJECTS, create_identity, read_identity};

const CHUNK_BYTES_MAX: usize = 512 << 10;
/// The library waits for ever for a chunk that is not there.
const STALL: Duration = Duration::from_secs(3);

/// Changes whenever any entry may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Revision {
    /// A server that has restarted may have lost writes, and counts again from an earlier one.
    pub(crate) connection: u64,
    sequence: u64,
}

pub(crate) struct NatsVault {
    link: Link,
    catalog: kv::Store,
    objects: ObjectStore,
    /// The one under `objects`.
    stream: Stream<()>,
    /// With the number of the connection on which it was read.
    identity: Mutex<Option<(u64, Identity)>>,
}

impl NatsVault {
    pub(crate) async fn open(link: &Link) -> Result<Self> {
        let open = || async {
            Ok(Self {
                link: link.clone(),
                catalog: link.jetstream.get_key_value(CATALOG).await?,
                objects: link.jetstream.get_object_store(OBJECTS).await?,
                stream: link.jetstream.get_stream_no_info(objects_stream()).await?,
                identity: Mutex::default(),
            })
        };
        link.patiently("open the catalog", open).await
    }

    pub(crate) async fn revision(&self) -> Option<Revision> {
        let connection = self.link.connection_number();
        let sequence = self.catalog.stream.get_info().await.ok()?.state.last_sequence;
        Some(Revision { connection, sequence })
    }

    fn patiently<T, F>(&self, action: &str, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Attempt<T>>,
    {
        self.link.block_on(self.link.patiently(action, attempt))
    }

    /// How many messages each subject has, as the stream's leader knows it.
    async fn subjects(&self, filter: String) -> Attempt<BTreeMap<String, usize>> {
        Ok(self.stream.info_with_subjects(filter).await?.try_collect().await?)
    }

    async fn download(&self, mut object: Object, into: &Path) -> Attempt<bool> {
        let unwritable = |cause| Error::io("write", into, &cause);
        // A manifest is small, and a drop reads one.
        if !object.info.name.ends_with(".json") && !self.link.disk_has_room(object.info.size as u64)
        {
            return Err(unwritable(ErrorKind::StorageFull.into()).into());
        }
        let mut file = File::create(into).map_err(unwritable)?;
        let (mut buffer, mut left_bytes) = (vec![0; CHUNK_BYTES_MAX], object.info.size);
        while left_bytes > 0 {
            match tokio::time::timeout(STALL, object.read(&mut buffer)).await {
                Ok(Ok(0)) => return Ok(false),
                Ok(Ok(bytes)) => {
                    file.write_all(&buffer[..bytes]).map_err(unwritable)?;
                    left_bytes = left_bytes.saturating_sub(bytes);
                }
                failed => {
                    let is_garbled =
                        matches!(&failed, Ok(Err(e)) if e.kind() == ErrorKind::InvalidData);
                    let chunks: usize =
                        self.subjects(chunks_of(&object.info.nuid)).await?.values().sum();
                    // A replica that is behind gives the same signs as damage, so the leader is asked.
                    if chunks < object.info.chunks || (is_garbled && left_bytes <= CHUNK_BYTES_MAX)
                    {
                        return Ok(false);
                    }
                    return Err("the download broke off".into());
                }
            }
        }
        Ok(true)
    }

    /// In the object store's own format. The library's `put` cannot wait for room, leaves its chunks
    /// behind when it fails, and deletes those that it replaces by a purge.
    async fn upload(&self, object: &str, from: &Path, upload: &str) -> Attempt<ObjectInfo> {
        let unreadable = |cause| Error::io("read", from, &cause);
        let mut file = tokio::fs::File::open(from).await.map_err(unreadable)?;
        let chunk_bytes = (self.link.payload_bytes_max() / 2).min(CHUNK_BYTES_MAX);
        let mut hash = digest::Context::new(&digest::SHA256);
        let mut size = 0;
        let mut chunks = 0;
        loop {
            let mut chunk = Vec::with_capacity(chunk_bytes);
            let mut rest = (&mut file).take(chunk_bytes as u64);
            if rest.read_to_end(&mut chunk).await.map_err(unreadable)? == 0 {
                break;
            }
            hash.update(&chunk);
            size += chunk.len();
            chunks += 1;
            self.link.store(chunks_of(upload), HeaderMap::new(), chunk.into()).await?;
        }
        // A sweep, or a restart of the server, may have taken the first ones.
        if self.subjects(chunks_of(upload)).await?.values().sum::<usize>() != chunks {
            return Err("chunks were lost during the upload".into());
        }
        Ok(ObjectInfo {
            name: object.to_owned(),
            description: None,
            metadata: Default::default(),
            headers: None,
            options: Some(ObjectOptions { link: None, max_chunk_size: Some(chunk_bytes) }),
            bucket: OBJECTS.to_owned(),
            nuid: upload.to_owned(),
            size,
            chunks,
            modified: Some(std::time::SystemTime::now().into()),
            digest: Some(format!("SHA-256={}", URL_SAFE.encode(hash.finish()))),
            deleted: false,
        })
    }

    /// Makes an upload the object of its name, and deletes the one that it replaces.
    async fn describe(&self, info: &ObjectInfo) -> Attempt<()> {
        let subject = format!("$O.{OBJECTS}.M.{}", URL_SAFE.encode(&info.name));
        let earlier = self.description(&subject).await?;
        let mut headers = HeaderMap::new();
        headers.insert("Nats-Rollup", "sub");
        self.link.store(subject, headers, serde_json::to_vec(info)?.into()).await?;
        if let Some(earlier) = earlier {
            self.delete_chunks(&earlier.nuid).await;
        }
        Ok(())
    }

    /// If this fails, a sweep takes them.
    async fn delete_chunks(&self, upload: &str) {
        let subject = chunks_of(upload);
        if is_exact(&subject) {
            let _ = self.link.delete_subjects(&objects_stream(), &subject).await;
        }
    }

    /// What a subject of descriptions says, unless it has just been purged.
    async fn description(&self, subject: &str) -> Attempt<Option<ObjectInfo>> {
        match self.stream.get_last_raw_message_by_subject(subject).await {
            Err(cause) if cause.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
            message => Ok(Some(serde_json::from_slice(&message?.payload)?)),
        }
    }
}

fn chunks_of(upload: &str) -> String {
    format!("$O.{OBJECTS}.C.{upload}")
}

fn objects_stream() -> String {
    format!("OBJ_{OBJECTS}")
}

/// A purge with no filter, or with a wildcard, would take everything.
fn is_exact(subject: &str) -> bool {
    subject.starts_with("$O.") && !subject.contains(['*', '>'])
}

impl Vault for NatsVault {
    fn identity(&self) -> Result<Option<Identity>> {
        let known = || self.identity.lock().unwrap_or_else(PoisonError::into_inner);
        let connection = self.link.connection_number();
        if let Some((_, identity)) = known().filter(|(read_on, _)| *read_on == connection) {
            return Ok(Some(identity));
        }
        let identity = self.patiently("identify the cluster", || read_identity(&self.link))?;
        *known() = identity.map(|identity| (connection, identity));
        Ok(identity)
    }

    fn create_identity(&self, identity: Identity) -> Result<Identity> {
        self.patiently("identify the cluster", || create_identity(&self.link, identity))
    }

    fn entries(&self) -> Result<Vec<DatasetName>> {
        self.patiently("list the catalog", || async {
            let subjects = self.catalog.stream.info_with_subjects(">").await?;
            let subjects: Vec<(String, usize)> = subjects.try_collect().await?;
            let name = |(subject, _): &(String, _)| subject.rsplit('.').next()?.parse().ok();
            Ok(subjects.iter().filter_map(name).collect())
        })
    }

    fn entry(&self, name: &DatasetName) -> Result<Option<(Vec<u8>, u64)>> {
        self.patiently("read the catalog", || async {
            let entry = self.catalog.entry(name.as_str()).await?;
            Ok(entry.map(|entry| (entry.value.into(), entry.revision)))
        })
    }

    fn epoch(&self) -> u64 {
        self.link.connection_number()
    }

    fn swap_entry(&self, name: &DatasetName, entry: Vec<u8>, revision: u64) -> Result<Swapped> {
        if self.link.disk_is_exhausted() {
            return Ok(Swapped::Full);
        }
        let entry = Bytes::from(entry);
        self.patiently("write to the catalog", || async {
            match self.catalog.update(name.as_str(), entry.clone(), revision).await {
                Err(cause) if cause.kind() == UpdateErrorKind::WrongLastRevision => {
                    Ok(Swapped::Stale)
                }
                Err(cause) if is_full(&cause) => Ok(Swapped::Full),
                written => Ok(Swapped::Done(written?)),
            }
        })
    }

    fn wait_for_disk(&self, bytes: u64) -> Result<()> {
        self.link.block_on(self.link.wait_for_disk(bytes))
    }

    fn put(&self, object: &str, from: &Path) -> Result<()> {
        self.patiently(&format!("store {object}"), || async {
            let upload = format!("{:032x}", rand::random::<u128>());
            match self.upload(object, from, &upload).await {
                Ok(info) => self.describe(&info).await,
                Err(cause) => {
                    self.delete_chunks(&upload).await;
                    Err(cause)
                }
            }
        })
    }

    fn get(&self, object: &str, into: &Path) -> Result<bool> {
        self.patiently(&format!("fetch {object}"), || async {
            let found = match self.objects.get(object).await {
                Err(cause) if cause.kind() == GetErrorKind::NotFound => return Ok(false),
                found => found?,
            };
            let upload = found.info.nuid.clone();
            if self.download(found, into).await? {
                return Ok(true);
            }
            // A put of the same name, as by a task that ran twice, purges the earlier one's chunks.
            match self.objects.info(object).await {
                Ok(latest) if latest.nuid != upload => Err("it was stored again meanwhile".into()),
                Err(cause) if cause.kind() != InfoErrorKind::NotFound => Err(cause.into()),
                _ => Ok(false),
            }
        })
    }

    fn size(&self, object: &str) -> Result<Option<u64>> {
        self.patiently("read the object store", || async {
            match self.objects.info(object).await {
                Err(cause) if cause.kind() == InfoErrorKind::NotFound => Ok(None),
                info => Ok(Some(info?.size as u64)),
            }
        })
    }

    /// Chunks with no description get deleted, so the library's listing, which a replica that is
    /// behind may serve, will not do.
    fn uploads(&self) -> Result<Vec<Upload>> {
        self.patiently("list the object store", || async {
            let subjects = self.subjects(format!("$O.{OBJECTS}.>")).await?;
            let prefix = chunks_of("");
            let mut unfinished: BTreeSet<&str> =
                subjects.keys().filter_map(|subject| subject.strip_prefix(&prefix)).collect();
            let mut uploads = Vec::new();
            for subject in subjects.keys().filter(|subject| !subject.starts_with(&prefix)) {
                if let Some(info) = self.description(subject).await? {
                    unfinished.remove(info.nuid.as_str());
                    let id = format!("{subject} {}", chunks_of(&info.nuid));
                    uploads.push(Upload { id, object: Some(info.name) });
                }
            }
            uploads.extend(
                unfinished.into_iter().map(|id| Upload { id: chunks_of(id), object: None }),
            );
            Ok(uploads)
        })
    }

    /// An upload's id is its subjects. The library's `delete` would leave a marker for good.
    fn remove(&self, upload: &Upload) -> Result<()> {
        let stream = objects_stream();
        upload.id.split(' ').filter(|subject| is_exact(subject)).try_for_each(|subject| {
            let delete = || self.link.delete_subjects(&stream, subject);
            self.patiently("delete from the object store", delete)
        })
    }
}
