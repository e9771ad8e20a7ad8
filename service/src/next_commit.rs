//! Waiting for a dataset's next commit.

use std::sync::Arc;
use std::time::Duration;

use crisol_messages::{Answer, Column, ColumnType, Error, Result};
use crisol_store::{Intent, Store};

use crate::requests::NextCommit;

/// The writer may be another process, which tells this one nothing.
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// The dataset is pinned only for each look.
pub(crate) async fn wait(store: &Arc<Store>, request: &NextCommit) -> Result<Answer> {
    loop {
        let (store, name) = (store.clone(), request.dataset.clone());
        let look = move || store.pin(&name, Intent::Use).map(|dataset| dataset.commit());
        let commit = tokio::task::spawn_blocking(look).await.map_err(Error::internal)??;
        if commit > request.after {
            let columns = vec![Column::new("commit", ColumnType::Integer)];
            return Ok(Answer::table(columns, vec![vec![commit.into()]]));
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
