//! Crawls and ingests that an administrator has started. They go on when the tab is closed.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crisol_crawler::CrawlProgress;
use crisol_messages::{Answer, Error, ErrorCode, JobId, Result};
use tokio::runtime::Handle;
use tokio::sync::Notify;

use crate::lock::lock;

const RUNNING_MAX: usize = 4;
const KEPT_MAX: usize = 32;
const STOPPING_TIME_MAX: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Tasks(Mutex<VecDeque<Arc<Task>>>);

pub(crate) struct Task {
    pub(crate) id: JobId,
    pub(crate) dataset: String,
    pub(crate) state: Mutex<TaskState>,
    cancel: Notify,
}

#[derive(Clone, Default)]
pub(crate) struct TaskState {
    pub(crate) done: u64,
    pub(crate) total: u64,
    /// Those that a crawl has fetched.
    pub(crate) documents: Option<u64>,
    pub(crate) outcome: Option<Result<Answer>>,
}

impl Task {
    pub(crate) fn is_running(&self) -> bool {
        lock(&self.state).outcome.is_none()
    }

    pub(crate) fn report(&self, done: u64, total: u64, documents: Option<u64>) {
        *lock(&self.state) = TaskState { done, total, documents, outcome: None };
    }

    pub(crate) fn report_crawl(&self, progress: &CrawlProgress) {
        self.report(progress.requests, progress.requests_expected(), Some(progress.documents));
    }

    pub(crate) fn cancel(&self) {
        self.cancel.notify_one();
    }

    pub(crate) async fn cancelled(&self) -> Error {
        self.cancel.notified().await;
        Error::new(ErrorCode::Cancelled, "it was cancelled")
    }
}

impl Tasks {
    /// The work has a thread of its own, and so may block.
    pub(crate) fn start(
        &self,
        dataset: String,
        work: impl AsyncFnOnce(Arc<Task>) -> Result<Answer> + Send + 'static,
    ) -> Result<Arc<Task>> {
        let mut tasks = lock(&self.0);
        if tasks.iter().filter(|task| task.is_running()).count() >= RUNNING_MAX {
            return Err(Error::new(
                ErrorCode::Busy,
                format!("{RUNNING_MAX} crawls or uploads are running"),
            )
            .hint("wait for one, or cancel it"));
        }
        if let Some(oldest) =
            tasks.iter().position(|task| !task.is_running()).filter(|_| tasks.len() >= KEPT_MAX)
        {
            tasks.remove(oldest);
        }
        let task = Arc::new(Task {
            id: JobId::generate(),
            dataset,
            state: Mutex::default(),
            cancel: Notify::new(),
        });
        tasks.push_back(task.clone());
        let (own, watched) = (task.clone(), task.clone());
        let working = tokio::task::spawn_blocking(move || Handle::current().block_on(work(own)));
        tokio::spawn(async move {
            let outcome = working.await.map_err(Error::internal).flatten();
            lock(&watched.state).outcome = Some(outcome);
        });
        Ok(task)
    }

    pub(crate) fn get(&self, id: &str) -> Result<Arc<Task>> {
        let found = lock(&self.0).iter().find(|task| task.id.to_string() == id).cloned();
        found.ok_or_else(|| {
            Error::new(ErrorCode::Expired, "the console no longer knows that crawl or upload")
                .hint("the home page lists what is stored")
        })
    }

    pub(crate) fn running(&self) -> Vec<Arc<Task>> {
        lock(&self.0).iter().filter(|task| task.is_running()).cloned().collect()
    }

    /// Two at once would ask the publisher for twice its polite rate.
    pub(crate) fn is_crawling(&self) -> bool {
        self.running().iter().any(|task| lock(&task.state).documents.is_some())
    }

    pub(crate) async fn stop_all(&self) {
        self.running().iter().for_each(|task| task.cancel());
        let ended = async {
            while !self.running().is_empty() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        _ = tokio::time::timeout(STOPPING_TIME_MAX, ended).await;
    }
}
