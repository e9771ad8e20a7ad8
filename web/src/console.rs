//! What all requests share.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crisol_delivery::Runner;
use crisol_messages::{Answer, DatasetKind, Endpoint, Reading, Result, Row, Stats, Warning};
use crisol_service::{PublicService, Service};
use quick_cache::sync::Cache;
use tokio::sync::Semaphore;

use crate::lists::Lists;
use crate::lock::lock;
use crate::login::{Limiter, Logins};
use crate::page_store::FilePages;
use crate::tasks::Tasks;
use crate::{Settings, Users};

/// Each holds a thread while its client reads.
const DOWNLOADS_MAX: usize = 16;
const ENDED_JOBS_MAX: usize = 30;
/// For each address that has not logged in.
const PUBLIC_REQUESTS: (u32, Duration) = (120, Duration::from_secs(60));
const DESCRIPTIONS_MAX: usize = 256;

/// Reads uploaded files. Its calls block.
pub trait FileReader: Send + Sync {
    /// The names in a list.
    fn names(
        &self,
        list: &Path,
        column: Option<&str>,
        reading: Reading,
    ) -> Result<(Vec<String>, Vec<Warning>)>;
    /// The kind of dataset that a folder's files make, given that of the dataset if it exists.
    fn kind(
        &self,
        folder: &Path,
        reading: &Reading,
        stored: Option<DatasetKind>,
    ) -> Result<DatasetKind>;
}

pub(crate) type Rows = (Answer, Vec<Row>);

pub(crate) struct Console {
    pub(crate) settings: Settings,
    pub(crate) service: Arc<dyn Service>,
    /// The same service, for those who have not logged in.
    pub(crate) public: Arc<dyn Service>,
    pub(crate) runner: Runner,
    pub(crate) endpoints: Vec<Endpoint>,
    pub(crate) files: Arc<dyn FileReader>,
    pub(crate) logins: Logins,
    pub(crate) public_requests: Limiter,
    pub(crate) pages: Arc<FilePages>,
    pub(crate) lists: Lists,
    pub(crate) tasks: Tasks,
    pub(crate) downloads: Arc<Semaphore>,
    /// The latest answer of `describe`, by dataset and by whether it was the public's.
    pub(crate) descriptions: Cache<(String, bool), (Instant, Arc<Rows>)>,
    ended_jobs: Mutex<VecDeque<EndedJob>>,
}

#[derive(Clone)]
pub(crate) struct EndedJob {
    pub(crate) kind: &'static str,
    pub(crate) dataset: Option<String>,
    pub(crate) stats: Stats,
}

impl Console {
    pub(crate) fn new(
        settings: Settings,
        runner: Runner,
        mut endpoints: Vec<Endpoint>,
        users: Users,
        files: Arc<dyn FileReader>,
    ) -> Self {
        let service = runner.following.service.clone();
        endpoints.retain(Endpoint::is_public);
        Self {
            logins: Logins::new(users, settings.token.clone(), settings.session),
            public: Arc::new(PublicService::new(service.clone(), &endpoints)),
            public_requests: Limiter::new(PUBLIC_REQUESTS),
            pages: Arc::default(),
            lists: Lists::new(),
            tasks: Tasks::default(),
            downloads: Arc::new(Semaphore::new(DOWNLOADS_MAX)),
            descriptions: Cache::new(DESCRIPTIONS_MAX),
            ended_jobs: Mutex::default(),
            settings,
            service,
            runner,
            endpoints,
            files,
        }
    }

    pub(crate) fn endpoint(&self, name: &str) -> Option<&Endpoint> {
        self.endpoints.iter().find(|endpoint| endpoint.of.name == name)
    }

    pub(crate) fn note_ended(&self, job: EndedJob) {
        let mut jobs = lock(&self.ended_jobs);
        jobs.truncate(ENDED_JOBS_MAX - 1);
        jobs.push_front(job);
    }

    /// The latest first.
    pub(crate) fn ended_jobs(&self) -> Vec<EndedJob> {
        lock(&self.ended_jobs).iter().cloned().collect()
    }
}
