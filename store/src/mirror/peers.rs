//! What a node asks of the others.

use crisol_messages::DatasetName;
use serde::{Deserialize, Serialize};

use super::entry::Entry;
use super::vault::ClusterId;

/// The other nodes of a cluster. Each call blocks.
pub trait Peers: Send + Sync {
    /// Has every live node call [`super::Mirror::keep`]. True if that worked on any.
    fn keep(&self, write: &Written) -> bool;

    /// Has one node that holds a file call [`super::Mirror::upload_copy`]. True if one did.
    fn upload_copy(&self, name: &DatasetName, file: &str) -> bool;
}

/// The entry that a write has left.
#[derive(Clone, Serialize, Deserialize)]
pub struct Written {
    pub(super) cluster: ClusterId,
    pub(super) dataset: DatasetName,
    pub(super) entry: Entry,
}
