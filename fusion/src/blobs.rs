use crisol_messages::{BlobId, Result};

/// One job's place for what outgrows a message. The bus provides it.
pub trait Blobs: Send + Sync {
    fn put(&self, bytes: &[u8]) -> Result<BlobId>;
    fn get(&self, id: BlobId) -> Result<Vec<u8>>;
}
