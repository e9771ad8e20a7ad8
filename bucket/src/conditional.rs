//! Conditional writes. Some stores take the conditions and ignore them, and two writers would then
//! lose each other's data. So each process tries them before its first write.

use std::sync::PoisonError;

use bytes::Bytes;
use crisol_messages::{Error, Result};
use crisol_store::{Objects, Tag};
use object_store::{ObjectStore, PutMode, UpdateVersion};

use crate::connection::S3Bucket;

impl S3Bucket {
    /// As [`Objects::put_if`].
    pub(crate) fn put_unchecked(
        &self,
        key: &str,
        bytes: Bytes,
        expected: Option<&Tag>,
    ) -> Result<Option<Tag>> {
        let update = |tag: &Tag| {
            PutMode::Update(UpdateVersion { e_tag: Some(tag.0.clone()), version: None })
        };
        let mode = expected.map_or(PutMode::Create, update);
        let put = self.send(&self.client, key, move |client, path| {
            let (bytes, mode) = (bytes.clone(), mode.clone());
            async move { client.put_opts(&path, bytes.into(), mode.into()).await }
        })?;
        match put {
            Ok(written) => {
                written.e_tag.map(|tag| Some(Tag(tag))).ok_or_else(|| self.ignores_conditions())
            }
            Err(failure) if failure.is_unmet_condition() => Ok(None),
            Err(failure) if failure.is_unsupported() => Err(self.ignores_conditions()),
            Err(failure) => Err(self.refusal("write to", &failure)),
        }
    }

    /// Fails unless this process can write to the bucket, and safely.
    pub fn check_writes(&self) -> Result<()> {
        let mut has_conditions = self.has_conditions.lock().unwrap_or_else(PoisonError::into_inner);
        if *has_conditions {
            return Ok(());
        }
        let key = format!("checks/{:032x}", rand::random::<u128>());
        // Some stores create a bucket at its first write, and its name may be misspelt.
        self.get(&key)?;
        let honours = self.honours_conditions(&key)?;
        // Keys that may not delete can still write.
        let _ = self.delete(vec![key]);
        *has_conditions = honours;
        if honours { Ok(()) } else { Err(self.ignores_conditions()) }
    }

    fn honours_conditions(&self, key: &str) -> Result<bool> {
        let put = |text: &'static str, expected: Option<&Tag>| match self.put_unchecked(
            key,
            text.into(),
            expected,
        )? {
            Some(tag) => Ok::<_, Error>(Some(tag)),
            // A write whose reply was lost is refused when it is tried again.
            None => Ok(self.get(key)?.filter(|(bytes, _)| bytes == text).map(|(_, tag)| tag)),
        };
        let Some(first) = put("first", None)? else { return Ok(false) };
        Ok(put("second", Some(&first))?.is_some()
            && self.put_unchecked(key, "stale".into(), Some(&first))?.is_none()
            && self.put_unchecked(key, "again".into(), None)?.is_none())
    }

    fn ignores_conditions(&self) -> Error {
        let message = format!(
            "{} does not honour conditional writes, so two writers could lose each other's data",
            self.place()
        );
        Error::bad_request(message)
            .hint("upgrade that store, or use one that has If-Match and If-None-Match on PUT")
    }
}
