use std::sync::{Mutex, PoisonError};

use crisol_messages::{BlobId, Error, Result};

/// One job's place for what outgrows a message. The bus provides it.
pub trait Blobs: Send + Sync {
    fn put(&self, bytes: &[u8]) -> Result<BlobId>;
    fn get(&self, id: BlobId) -> Result<Vec<u8>>;
}

/// For running an engine with no bus, as its tests do.
#[derive(Default)]
pub struct MemoryBlobs(Mutex<Vec<Vec<u8>>>);

impl Blobs for MemoryBlobs {
    fn put(&self, bytes: &[u8]) -> Result<BlobId> {
        let mut blobs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        blobs.push(bytes.to_vec());
        Ok(BlobId(blobs.len() as u64 - 1))
    }

    fn get(&self, id: BlobId) -> Result<Vec<u8>> {
        let blobs = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        blobs.get(id.0 as usize).cloned().ok_or_else(|| Error::internal("unknown blob"))
    }
}
