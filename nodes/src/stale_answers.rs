//! Having every node forget the cached answers of datasets that are dropped or changed.

use std::time::Duration;

use crisol_messages::{ErrorCode, Result};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::parts::NodeParts;
use crate::vault::Revision;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const RETRY_AFTER: Duration = Duration::from_secs(5);
const FIRST_LOOK_MAX: Duration = Duration::from_secs(3);

/// Catches up on the drops that the node was away for, and then follows the catalog.
pub(crate) async fn keep_forgetting(node: NodeParts) {
    let mut seen = timeout(FIRST_LOOK_MAX, look(&node, None)).await.unwrap_or_default();
    tokio::spawn(async move {
        loop {
            sleep(if seen.is_some() { LOOK_EVERY } else { RETRY_AFTER }).await;
            seen = look(&node, seen).await;
        }
    });
}

/// Gives the catalog's revision, if nothing stale is left as of that.
async fn look(node: &NodeParts, seen: Option<Revision>) -> Option<Revision> {
    let revision = node.vault.revision().await?;
    let node = node.clone();
    if seen != Some(revision) {
        spawn_blocking(move || forget(&node)).await.ok()?.ok()?;
    }
    Some(revision)
}

/// It blocks.
pub(crate) fn forget(node: &NodeParts) -> Result<()> {
    let Some(answers) = &node.host.answers else { return Ok(()) };
    answers.forget_stale(&node.host.store, None).inspect_err(|cause| {
        if cause.code != ErrorCode::Unavailable {
            tracing::warn!(cause = ?cause.message, "stale answers cannot be removed");
        }
    })
}
