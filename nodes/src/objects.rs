//! A cluster whose datasets are in a bucket: joining it, moving there, and following the bucket's catalog.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::kv::Operation;
use crisol_bucket::S3Bucket;
use crisol_messages::{Error, Result};
use crisol_store::{BucketVault, Mirror, Objects};
use tokio::task::spawn_blocking;
use tokio::time::sleep;

use crate::link::Link;
use crate::streams::{CATALOG, SEAT_LIFETIME};
use crate::vault::NatsVault;

/// In the catalog, where no dataset can have this name. Its value is the bucket's address.
const ADDRESS_KEY: &str = "OBJECTS";
/// A node looks at the address whenever it renews its seat.
const NOTICE_TIME: Duration = Duration::from_millis(SEAT_LIFETIME.as_millis() as u64 / 2);

/// `None` while the datasets are on NATS.
pub(crate) async fn address(link: &Link) -> Result<Option<String>> {
    let read = || async {
        let entry = link.jetstream.get_key_value(CATALOG).await?.entry(ADDRESS_KEY).await?;
        let entry = entry.filter(|entry| entry.operation == Operation::Put);
        Ok(entry.map(|entry| String::from_utf8_lossy(&entry.value).into_owned()))
    };
    link.patiently("read the catalog", read).await
}

/// Fails if the cluster's datasets are elsewhere than this node was told. With a bucket of its own, it
/// records that one if the cluster has none, as after the loss of NATS's store.
pub(crate) async fn agree(link: &Link, own: Option<&str>) -> Result<()> {
    if let (None, Some(own)) = (address(link).await?, own) {
        let record = || async {
            let catalog = link.jetstream.get_key_value(CATALOG).await?;
            if catalog.get(ADDRESS_KEY).await?.is_none() {
                catalog.create(ADDRESS_KEY, own.to_owned().into()).await?;
            }
            Ok(())
        };
        link.patiently("write to the catalog", record).await?;
    }
    check(link, own).await
}

async fn check(link: &Link, own: Option<&str>) -> Result<()> {
    match address(link).await? {
        Some(address) if own != Some(&address) => {
            Err(Error::bad_request(format!("this cluster keeps its datasets in {address}"))
                .hint(format!("start each node with --objects {address} and the bucket's keys")))
        }
        _ => Ok(()),
    }
}

/// A node's bucket.
pub(crate) struct ClusterBucket {
    pub(crate) address: String,
    pub(crate) vault: Arc<BucketVault>,
    /// For the datasets that are still on NATS.
    on_nats: Mirror,
}

impl ClusterBucket {
    /// Returns once the cluster's datasets are all in the bucket. The other nodes work on while the
    /// files are copied, and leave when they see the address.
    pub(crate) async fn join(
        link: &Link,
        bucket: Arc<S3Bucket>,
        nats: Arc<NatsVault>,
        on_nats: Mirror,
    ) -> Result<Arc<Self>> {
        let address = bucket.address();
        check(link, Some(&address)).await?;
        let vault = Arc::new(BucketVault::new(bucket.clone(), Some(nats)));
        let joined = Arc::new(Self { address, vault, on_nats });
        let copy = move |Self { vault, on_nats, .. }: &Self| {
            bucket.check_writes()?;
            on_nats.restore_entries()?;
            let names = on_nats.unmoved()?;
            for name in &names {
                tracing::info!(dataset = %name, "copying to the bucket");
                on_nats.copy_to(vault, name)?;
            }
            Ok(!names.is_empty())
        };
        let has_datasets_to_move = joined.blocking(copy).await?;
        agree(link, Some(&joined.address)).await?;
        if has_datasets_to_move {
            sleep(NOTICE_TIME).await;
        }
        joined.blocking(|it| it.on_nats.move_to(&it.vault)).await?;
        if let Err(cause) = joined.blocking(Self::refresh).await {
            tracing::warn!(cause = ?cause.message, "cannot copy the bucket's catalog yet");
        }
        Ok(joined)
    }

    /// It also finishes a move whose node died, or that a node which was leaving added to.
    pub(crate) fn refresh(&self) -> Result<()> {
        if !self.on_nats.unmoved()?.is_empty() {
            self.on_nats.move_to(&self.vault)?;
        }
        self.vault.refresh_copy()
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        call: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let own = self.clone();
        spawn_blocking(move || call(&own)).await.map_err(Error::internal)?
    }
}
