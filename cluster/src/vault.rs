//! The catalog as a key-value bucket, and datasets' files in an object store.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::time::Duration;

use async_nats::jetstream::kv::{self, UpdateErrorKind};
use async_nats::jetstream::object_store::{
    GetErrorKind, InfoErrorKind, Object, ObjectInfo, ObjectMetadata, ObjectStore,
};
use async_nats::jetstream::stream::{LastRawMessageErrorKind, Stream};
use bytes::Bytes;
use crisol_messages::{DatasetName, Error, Result};
use crisol_store::{Upload, Vault};
use futures_util::TryStreamExt;
use tokio::io::AsyncReadExt;

use crate::link::{Attempt, Link};
use crate::streams::{CATALOG, OBJECTS};

const CHUNK_BYTES_MAX: usize = 512 << 10;
/// The library waits for ever for a chunk that is not there.
const STALL: Duration = Duration::from_secs(3);

pub(crate) struct NatsVault {
    link: Link,
    catalog: kv::Store,
    objects: ObjectStore,
    /// The one under `objects`.
    stream: Stream<()>,
}

impl NatsVault {
    pub(crate) async fn open(link: &Link) -> Result<Self> {
        let open = || async {
            Ok(Self {
                link: link.clone(),
                catalog: link.jetstream.get_key_value(CATALOG).await?,
                objects: link.jetstream.get_object_store(OBJECTS).await?,
                stream: link.jetstream.get_stream_no_info(format!("OBJ_{OBJECTS}")).await?,
            })
        };
        link.patiently("open the catalog", open).await
    }

    /// Changes whenever any entry does.
    pub(crate) async fn revision(&self) -> Option<u64> {
        Some(self.catalog.stream.get_info().await.ok()?.state.last_sequence)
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

impl Vault for NatsVault {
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

    fn swap_entry(&self, name: &DatasetName, entry: Vec<u8>, revision: u64) -> Result<Option<u64>> {
        let entry = Bytes::from(entry);
        self.patiently("write to the catalog", || async {
            match self.catalog.update(name.as_str(), entry.clone(), revision).await {
                Err(cause) if cause.kind() == UpdateErrorKind::WrongLastRevision => Ok(None),
                written => Ok(Some(written?)),
            }
        })
    }

    fn put(&self, object: &str, from: &Path) -> Result<()> {
        self.patiently(&format!("store {object}"), || async {
            let file = tokio::fs::File::open(from).await;
            let mut file = file.map_err(|cause| Error::io("read", from, &cause))?;
            let chunk_size = Some((self.link.payload_bytes_max() / 2).min(CHUNK_BYTES_MAX));
            self.objects.put(ObjectMetadata { chunk_size, ..object.into() }, &mut file).await?;
            Ok(())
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
        // A purge with no filter, or with a wildcard, would take everything.
        let is_exact = |subject: &&str| subject.starts_with("$O.") && !subject.contains(['*', '>']);
        upload.id.split(' ').filter(is_exact).try_for_each(|subject| {
            let purge = || async { Ok(self.stream.purge().filter(subject).await.map(|_| ())?) };
            self.patiently("delete from the object store", purge)
        })
    }
}
