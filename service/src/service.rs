//! What every door, command and client asks.

use std::io;
use std::sync::Arc;

use async_trait::async_trait;
use crisol_actors::TICK;
use crisol_messages::replies::JobState;
use crisol_messages::work::Progress;
use crisol_messages::{Answer, Error, JobId, JobOptions, Question, Result, Row};
use tokio::sync::oneshot;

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

    /// Asks after a job, and perhaps cancels it. `None` if it is not running. Knowing its id is all the
    /// right that this takes.
    async fn follow(&self, job: JobId, cancel: bool) -> Option<JobState>;

    /// For an answer that a program uses itself. Its rows are all in memory.
    async fn ask_for_rows(
        &self,
        caller: &Caller,
        question: Question,
        options: JobOptions,
    ) -> Result<(Answer, Vec<Row>)> {
        self.ask(caller, question, options, Arc::new(|_| ())).await?.into_rows().await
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

impl Reply {
    pub async fn into_rows(self) -> Result<(Answer, Vec<Row>)> {
        let Self { answer, rows, .. } = self;
        let rows = tokio::task::spawn_blocking(|| rows.collect::<io::Result<_>>());
        let rows = rows.await.map_err(Error::internal)?;
        Ok((answer, rows.map_err(|cause| cause.downcast().unwrap_or_else(Error::internal))?))
    }
}

/// For a caller who may go away, as a browser does: dropping the future cancels the job.
pub async fn ask_until_dropped(
    service: Arc<dyn Service>,
    caller: Caller,
    question: Question,
    mut options: JobOptions,
    on_progress: OnProgress,
) -> Result<Reply> {
    let job = *options.job.get_or_insert_with(JobId::generate);
    let (mut sender, reply) = oneshot::channel();
    tokio::spawn(async move {
        // The job may not have been admitted yet when it is first cancelled.
        let cancel = async {
            sender.closed().await;
            loop {
                service.follow(job, true).await;
                tokio::time::sleep(TICK).await;
            }
        };
        let ended = tokio::select! {
            ended = service.ask(&caller, question, options, on_progress) => ended,
            never = cancel => never,
        };
        _ = sender.send(ended);
    });
    reply.await.map_err(Error::internal)?
}
