//! What every door, command and client asks.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use crisol_messages::work::Progress;
use crisol_messages::{Answer, Error, JobId, JobOptions, Question, Result, Row};

use crate::Caller;

pub type OnProgress = Arc<dyn Fn(Progress) + Send + Sync>;

/// The coordinator of this process, or a client of a cluster.
#[async_trait]
pub trait Service: Send + Sync {
    async fn ask(
        &self,
        caller: &Caller,
        question: Question,
        options: JobOptions,
        on_progress: OnProgress,
    ) -> Result<Reply>;

    /// For an answer that a program uses itself. Its rows are all in memory.
    async fn ask_for_rows(
        &self,
        caller: &Caller,
        question: Question,
        options: JobOptions,
    ) -> Result<(Answer, Vec<Row>)> {
        let Reply { answer, rows, .. } =
            self.ask(caller, question, options, Arc::new(|_| ())).await?;
        let rows = tokio::task::spawn_blocking(|| rows.collect::<io::Result<_>>());
        let rows = rows.await.map_err(Error::internal)?;
        Ok((answer, rows.map_err(|cause| cause.downcast().unwrap_or_else(Error::internal))?))
    }
}

pub struct Reply {
    pub job: JobId,
    /// Without its rows.
    pub answer: Answer,
    /// How many rows `rows` gives.
    pub shown: u64,
    /// It fetches them as they are read, so it blocks.
    pub rows: Box<dyn Iterator<Item = io::Result<Row>> + Send>,
}
