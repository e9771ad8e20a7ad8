//! The service as anybody may use it: documents that can be published, at a limited cost.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crisol_messages::replies::JobState;
use crisol_messages::{
    DatasetKind, DatasetName, Endpoint, Error, ErrorCode, Fault, JobId, JobOptions, Question,
    Result, Row,
};
use serde_json::json;
use tokio::sync::Semaphore;

use crate::jobs::busy;
use crate::{Caller, OnProgress, Reply, Service};

const TIMEOUT: Duration = Duration::from_secs(10);
const ROWS_MAX: u64 = 10_000;
const JOBS_MAX: usize = 64;
/// Below that of anybody who has logged in.
const PRIORITY: i32 = -1;
/// The facts and the section of `describe` that say nothing of the machine.
const DESCRIBED: [&str; 11] = [
    "dataset",
    "kind",
    "commit",
    "row_count",
    "from",
    "to",
    "bytes",
    "gazette",
    "reports",
    "crawled",
    "missing",
];
/// These name files.
const PRIVATE_WARNINGS: [&str; 5] =
    ["index_rebuilt", "index_not_saved", "damaged", "unreadable_dataset", "restored"];

pub struct PublicService {
    inner: Arc<dyn Service>,
    describe: Option<Endpoint>,
    jobs: Semaphore,
}

fn unknown(name: &DatasetName) -> Error {
    Error::new(ErrorCode::UnknownDataset, format!("there is no dataset `{name}`"))
}

impl PublicService {
    pub fn new(inner: Arc<dyn Service>, endpoints: &[Endpoint]) -> Self {
        let describe = endpoints.iter().copied().find(|endpoint| endpoint.of.name == "describe");
        Self { inner, describe, jobs: Semaphore::new(JOBS_MAX) }
    }

    /// Whether it is known to hold documents.
    async fn is_public(&self, caller: &Caller, name: &DatasetName) -> bool {
        let body = json!({"dataset": name}).to_string();
        let Some(Ok((question, options))) = self.describe.map(|it| it.parse(body.as_bytes()))
        else {
            return false;
        };
        let described = self.inner.ask(caller, question, options, Arc::new(|_| ())).await;
        described.is_ok_and(|reply| reply.answer.kind == DatasetKind::Documents)
    }

    /// An error can name a path, or a dataset that the public is not to know of.
    async fn without_secrets(
        &self,
        caller: &Caller,
        datasets: &[DatasetName],
        error: Error,
    ) -> Error {
        match error.code {
            ErrorCode::Busy | ErrorCode::Cancelled => error,
            ErrorCode::Timeout => {
                let message =
                    format!("a question from the public has {} seconds", TIMEOUT.as_secs());
                Error::new(ErrorCode::Timeout, message).hint("ask about a shorter period")
            }
            code if code.fault() == Fault::System || code == ErrorCode::NewerFormat => {
                Error::unavailable("the question cannot be answered now").hint("try again later")
            }
            _ => {
                for name in datasets {
                    if !self.is_public(caller, name).await {
                        return unknown(name);
                    }
                }
                error
            }
        }
    }
}

#[async_trait]
impl Service for PublicService {
    async fn ask(
        &self,
        caller: &Caller,
        question: Question,
        options: JobOptions,
        on_progress: OnProgress,
    ) -> Result<Reply> {
        let name = question.of.name;
        let datasets = question.datasets().to_vec();
        let question = match question.for_public() {
            Some(restricted) => restricted?,
            None if ["datasets", "describe", "gazettes"].contains(&name) => question,
            None => {
                return Err(Error::new(
                    ErrorCode::Denied,
                    format!("the public may not use `{name}`"),
                )
                .hint("log in"));
            }
        };
        let _turn =
            self.jobs.try_acquire().map_err(|_| busy(JOBS_MAX, "questions from the public"))?;
        let timeout = Some(options.timeout.map_or(TIMEOUT, |asked| asked.min(TIMEOUT)));
        let options = JobOptions { timeout, priority: PRIORITY, ..options };
        let mut reply = match self.inner.ask(caller, question, options, on_progress).await {
            Ok(reply) => reply,
            Err(error) => return Err(self.without_secrets(caller, &datasets, error).await),
        };
        if reply.shown > ROWS_MAX {
            let message =
                format!("the answer has {} rows, and the public can have {ROWS_MAX}", reply.shown);
            return Err(Error::new(ErrorCode::TooLarge, message).hint("ask about a shorter period"));
        }
        let answer = &mut reply.answer;
        answer.warnings.retain(|warning| !PRIVATE_WARNINGS.contains(&warning.code.as_str()));
        match (name, datasets.first()) {
            ("describe", Some(dataset)) if answer.kind != DatasetKind::Documents => {
                Err(unknown(dataset))
            }
            ("describe", _) => {
                answer.facts.retain(|(name, _)| DESCRIBED.contains(&name.as_str()));
                answer.sections.retain(|section| DESCRIBED.contains(&section.name.as_str()));
                Ok(reply)
            }
            ("datasets", _) => only_documents(reply).await,
            _ => Ok(reply),
        }
    }

    async fn follow(&self, job: JobId, cancel: bool) -> Option<JobState> {
        self.inner.follow(job, cancel).await
    }
}

async fn only_documents(reply: Reply) -> Result<Reply> {
    let job = reply.job;
    let (mut answer, mut rows) = reply.into_rows().await?;
    let kind = answer.slot("kind");
    let holds_documents =
        |row: &Row| kind.is_some_and(|it| row[it].as_text() == Some(DatasetKind::Documents.name()));
    rows.retain(holds_documents);
    let shown = rows.len() as u64;
    (answer.total, answer.searched) = (shown, shown);
    Ok(Reply { job, answer, shown, rows: Box::new(rows.into_iter().map(Ok)) })
}
