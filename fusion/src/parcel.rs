use crisol_messages::{BlobId, Result, codec};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Blobs;

const INLINE_BYTES_MAX: usize = 96 << 10;

/// Something of any size for a step, a task or a partial to carry. A large one goes as a blob.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Parcel {
    Inline(Vec<u8>),
    Blob(BlobId),
}

impl Parcel {
    pub fn of(value: &impl Serialize, blobs: &dyn Blobs) -> Result<Self> {
        Self::of_bytes(codec::encode(value)?, blobs)
    }

    pub fn of_bytes(bytes: Vec<u8>, blobs: &dyn Blobs) -> Result<Self> {
        if bytes.len() <= INLINE_BYTES_MAX {
            return Ok(Self::Inline(bytes));
        }
        blobs.put(&bytes).map(Self::Blob)
    }

    pub fn open<T: DeserializeOwned>(&self, blobs: &dyn Blobs) -> Result<T> {
        codec::decode(&self.bytes(blobs)?)
    }

    pub fn bytes(&self, blobs: &dyn Blobs) -> Result<Vec<u8>> {
        match self {
            Self::Inline(bytes) => Ok(bytes.clone()),
            Self::Blob(blob) => blobs.get(*blob),
        }
    }
}
