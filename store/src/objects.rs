//! Named objects that are replaced whole, in a folder or in a bucket.

use std::ops::Range;

use bytes::Bytes;
use crisol_messages::Result;
use jiff::Timestamp;

/// A key is a relative path. Each call blocks, and a write that has returned survives a power cut.
pub trait Objects: Send + Sync {
    /// As a user would type it. It holds no secret.
    fn address(&self) -> String;

    fn get(&self, key: &str) -> Result<Option<(Bytes, Tag)>>;

    fn put(&self, key: &str, bytes: Bytes) -> Result<()>;

    /// Writes it if it still has the `expected` tag, or with `None` does not exist, and gives its new
    /// tag. After `None` the write may have been made all the same, if its reply was lost.
    fn put_if(&self, key: &str, bytes: Bytes, expected: Option<&Tag>) -> Result<Option<Tag>>;

    fn head(&self, key: &str) -> Result<Option<Listed>>;

    /// Everything below a folder, at any depth.
    fn list(&self, folder: &str) -> Result<Vec<Listed>>;

    fn delete(&self, keys: Vec<String>) -> Result<()>;
}

/// Objects that are far away, and worth reading in parts.
pub trait Bucket: Objects {
    /// Asks for all the parts at once. A part of a missing object is `None`.
    fn get_parts(&self, parts: Vec<(String, Part)>) -> Result<Vec<Option<Piece>>>;
}

/// Changes whenever an object's content does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag(pub String);

#[derive(Clone, Debug)]
pub struct Listed {
    pub key: String,
    pub bytes: u64,
    /// By the clock of whatever keeps it.
    pub written_at: Timestamp,
    /// A folder's listing has none.
    pub tag: Option<Tag>,
}

#[derive(Clone, Debug)]
pub enum Part {
    Whole,
    /// It may end past the object.
    Range(Range<u64>),
    /// The last so many bytes.
    Tail(u64),
}

pub struct Piece {
    pub start: u64,
    pub bytes: Bytes,
    pub object_bytes: u64,
}

/// Replaces a small object that others may be changing too. `edit` may run several times.
pub fn change_object(
    objects: &dyn Objects,
    key: &str,
    mut edit: impl FnMut(Option<&[u8]>) -> Result<Vec<u8>>,
) -> Result<()> {
    let mut sent = None;
    loop {
        let (stored, tag) = objects.get(key)?.unzip();
        if sent.is_some() && sent == stored {
            return Ok(());
        }
        let next = sent.insert(Bytes::from(edit(stored.as_deref())?));
        if objects.put_if(key, next.clone(), tag.as_ref())?.is_some() {
            return Ok(());
        }
    }
}
