//! Waiting for a dataset's next commit.

use std::sync::Arc;
use std::time::Duration;

use crisol_messages::{Answer, Column, ColumnType, Error, ErrorCode, Result};
use crisol_store::{Intent, Store};

use crate::requests::NextCommit;

/// The writer may be another process, which tells this one nothing.
const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Each look is a request, which its owner may pay for.
const LOOK_IN_BUCKET_EVERY: Duration = Duration::from_secs(2);

/// If `stop` ends first, so does the wait.
pub(crate) async fn wait(
    store: &Arc<Store>,
    request: &NextCommit,
    stop: impl Future<Output = Error>,
) -> Result<Answer> {
    tokio::select! {
        answer = keep_looking(store, request) => answer,
        error = stop => {
            if error.code != ErrorCode::Timeout {
                return Err(error);
            }
            let NextCommit { dataset, after } = request;
            let message = format!("`{dataset}` had no commit after {after} in the time allowed");
            Err(Error::new(ErrorCode::Timeout, message).hint("ask again, or allow more with --timeout"))
        }
    }
}

/// The dataset is pinned only for each look.
async fn keep_looking(store: &Arc<Store>, request: &NextCommit) -> Result<Answer> {
    let pause = if store.is_far() { LOOK_IN_BUCKET_EVERY } else { LOOK_EVERY };
    loop {
        let (store, name) = (store.clone(), request.dataset.clone());
        let after = request.after;
        let look = move || {
            let dataset = store.pin(&name, Intent::Use)?;
            dataset.check_commit(after).map(|()| dataset.commit())
        };
        let commit = tokio::task::spawn_blocking(look).await.map_err(Error::internal)??;
        if commit > request.after {
            let columns = vec![Column::new("commit", ColumnType::Integer)];
            return Ok(Answer::table(columns, vec![vec![commit.into()]]));
        }
        tokio::time::sleep(pause).await;
    }
}
