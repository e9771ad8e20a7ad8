//! A bucket as the store's objects.

use bytes::Bytes;
use crisol_messages::{Error, Result};
use crisol_store::{Bucket, Listed, Objects, Part, Piece, Tag};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::{GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt};

use crate::connection::{S3Bucket, patiently, wait_for};
use crate::failure::Failure;

/// Even a slow line sends this much before silence would count as a fault.
const SMALL_PUT_BYTES_MAX: usize = 256 << 10;

async fn get_part(
    client: AmazonS3,
    path: Path,
    part: Part,
) -> object_store::Result<(Piece, Option<Tag>)> {
    let range = match part {
        Part::Whole => None,
        Part::Range(range) => Some(GetRange::Bounded(range)),
        Part::Tail(bytes) => Some(GetRange::Suffix(bytes)),
    };
    let reply = client.get_opts(&path, GetOptions { range, ..GetOptions::default() }).await?;
    let (start, object_bytes, tag) = (reply.range.start, reply.meta.size, reply.meta.e_tag.clone());
    Ok((Piece { start, bytes: reply.bytes().await?, object_bytes }, tag.map(Tag)))
}

impl S3Bucket {
    fn unless_missing<T>(&self, found: Result<T, Failure>) -> Result<Option<T>> {
        match found {
            Err(failure) if failure.is_missing_object() => Ok(None),
            found => found.map(Some).map_err(|failure| self.refusal("read from", &failure)),
        }
    }

    fn listed(&self, object: ObjectMeta) -> Listed {
        let below = object.location.prefix_match(&self.settings.prefix).into_iter().flatten();
        Listed {
            key: Path::from_iter(below).to_string(),
            bytes: object.size,
            written_at: Timestamp::from_second(object.last_modified.timestamp())
                .unwrap_or_default(),
            tag: object.e_tag.map(Tag),
        }
    }
}

impl Objects for S3Bucket {
    fn address(&self) -> String {
        self.plain_address()
    }

    fn get(&self, key: &str) -> Result<Option<(Bytes, Tag)>> {
        let found =
            self.send(&self.client, key, |client, path| get_part(client, path, Part::Whole))?;
        let with_tag =
            |(piece, tag): (Piece, Option<Tag>)| (piece.bytes, tag.unwrap_or(Tag(String::new())));
        Ok(self.unless_missing(found)?.map(with_tag))
    }

    fn put(&self, key: &str, bytes: Bytes) -> Result<()> {
        self.check_writes()?;
        let client = match bytes.len() > SMALL_PUT_BYTES_MAX {
            true => self
                .large_puts
                .get_or_init(|| self.settings.client(true))
                .as_ref()
                .map_err(Error::clone)?,
            false => &self.client,
        };
        let put = self.send(client, key, move |client, path| {
            let bytes = bytes.clone();
            async move { client.put(&path, bytes.into()).await }
        })?;
        put.map(|_| ()).map_err(|failure| self.refusal("write to", &failure))
    }

    fn put_if(&self, key: &str, bytes: Bytes, expected: Option<&Tag>) -> Result<Option<Tag>> {
        self.check_writes()?;
        self.put_unchecked(key, bytes, expected)
    }

    fn head(&self, key: &str) -> Result<Option<Listed>> {
        let found =
            self.send(&self.client, key, |client, path| async move { client.head(&path).await })?;
        Ok(self.unless_missing(found)?.map(|object| self.listed(object)))
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let found = self.send(&self.client, folder, |client, path| {
            client.list(Some(&path)).try_collect::<Vec<_>>()
        })?;
        let found = found.map_err(|failure| self.refusal("list", &failure))?;
        Ok(found.into_iter().map(|object| self.listed(object)).collect())
    }

    fn delete(&self, keys: Vec<String>) -> Result<()> {
        let paths = Vec::from_iter(keys.iter().map(|key| self.path(key)));
        let deleted = self.send(&self.client, "", move |client, _| {
            client
                .delete_stream(stream::iter(paths.clone()).map(Ok).boxed())
                .try_collect::<Vec<_>>()
        })?;
        deleted.map(|_| ()).map_err(|failure| self.refusal("delete from", &failure))
    }
}

impl Bucket for S3Bucket {
    fn get_parts(&self, parts: Vec<(String, Part)>) -> Result<Vec<Option<Piece>>> {
        let get = |(key, part): (String, Part)| {
            let (client, path) = (self.client.clone(), self.path(&key));
            let asked = patiently(self.requests.clone(), move || {
                get_part(client.clone(), path.clone(), part.clone())
            });
            async move {
                match asked.await {
                    // An object that is too short is as damaged as one that is missing.
                    Err(failure) if failure.is_missing_object() || failure.is_past_the_end() => {
                        Ok(None)
                    }
                    found => found.map(|(piece, _)| Some(piece)),
                }
            }
        };
        let pieces = wait_for(try_join_all(Vec::from_iter(parts.into_iter().map(get))))?;
        pieces.map_err(|failure| self.refusal("read from", &failure))
    }
}
