//! The service of the coordinator in this process.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use crisol_actors::{Host, JobReply, ask, deadline};
use crisol_fusion::RowReader;
use crisol_messages::replies::JobState;
use crisol_messages::schedule::{CallerName, Handling};
use crisol_messages::work::Progress;
use crisol_messages::{
    Answer, CallerRole, Error, ErrorCode, JobId, JobOptions, NodeId, Question, Result, Warning,
};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::jobs::{Admission, AdmittedJob, busy, id_is_taken};
use crate::requests::{FollowJob, NextCommit, NextPage};
use crate::{
    Caller, OnProgress, PageFormat, PageStore, Reply, RunningJobs, Service, next_commit, pages,
};

/// At once, of the requests that are no jobs.
const REQUESTS_MAX: usize = 256;
/// How many long answers are cut into pages at once.
const PAGINGS_MAX: usize = 8;

#[derive(Clone, Copy)]
pub struct Limits {
    jobs_max: usize,
    /// For a reader's request that sets none.
    question_timeout: Option<Duration>,
    /// Also that of an administrator's request that sets none.
    timeout_max: Option<Duration>,
}

impl Limits {
    /// For a process that has one user.
    pub const NONE: Self = Self { jobs_max: usize::MAX, question_timeout: None, timeout_max: None };

    /// For a process that many use.
    pub fn shared(jobs_max: usize) -> Self {
        Self {
            jobs_max,
            question_timeout: Some(Duration::from_secs(10 * 60)),
            timeout_max: Some(Duration::from_secs(6 * 3600)),
        }
    }

    fn timeout(self, question: &Question, asked: Option<Duration>) -> Result<Option<Duration>> {
        if let Some(most) = self.timeout_max.filter(|&most| asked > Some(most)) {
            let message = format!("a job can have {} hours at most", most.as_secs() / 3600);
            return Err(Error::new(ErrorCode::TooLarge, message).hint("lower the timeout"));
        }
        Ok(asked.or(match question.of.role {
            CallerRole::Reader => self.question_timeout,
            CallerRole::Admin => self.timeout_max,
        }))
    }
}

/// What differs between a process on its own and a node of a cluster.
#[async_trait]
pub trait Environment: Send + Sync {
    /// Answers a request that is no job. One that is repeated under one `id` is carried out once.
    async fn answer(&self, question: &Question, id: JobId) -> Result<Answer>;

    /// Runs before the job's caller hears of its answer.
    async fn after_job(&self, _caller: &str, _question: &Question, _reply: &mut JobReply) {}
}

pub struct LocalService {
    pub(crate) host: Arc<Host>,
    coordinator: NodeId,
    jobs: Arc<RunningJobs>,
    limits: Limits,
    environment: Box<dyn Environment>,
    requests: Semaphore,
    pagings: Semaphore,
    /// A task of such a job may never end.
    pub(crate) has_timed_out: AtomicBool,
}

/// A request that its caller may make.
struct Allowed {
    caller: CallerName,
    question: Question,
    options: JobOptions,
    warning: Option<Warning>,
}

impl LocalService {
    pub fn new(
        host: Arc<Host>,
        coordinator: NodeId,
        jobs: Arc<RunningJobs>,
        limits: Limits,
        environment: Box<dyn Environment>,
    ) -> Self {
        Self {
            host,
            coordinator,
            jobs,
            limits,
            environment,
            requests: Semaphore::new(REQUESTS_MAX),
            pagings: Semaphore::new(PAGINGS_MAX),
            has_timed_out: AtomicBool::new(false),
        }
    }

    /// For a door whose replies have a largest size. Gives the JSON of the answer's first page, and
    /// keeps the others in `store`. `None` means that this caller gets no reply: the job that it
    /// asks after is not here, or it has since asked again and gets the reply there.
    pub async fn ask_in_pages(
        &self,
        caller: &Caller,
        question: Question,
        options: JobOptions,
        store: Arc<dyn PageStore>,
        format: PageFormat,
    ) -> Option<Result<Vec<u8>>> {
        if let Some(&FollowJob { job, cancel }) = question.get() {
            return Some(
                serde_json::to_vec(&self.jobs.follow(job, cancel)?).map_err(Error::internal),
            );
        }
        let paged = async {
            let request = self.allow(caller, question, options)?;
            let limit = request.options.limit;
            if !request.question.of.is_job() {
                let _permit = self.permit()?;
                return match request.question.get() {
                    Some(NextPage { next }) => pages::next_page(store.as_ref(), next).await,
                    None => {
                        pages::first_page(
                            store,
                            with_rows(self.answer(&request).await?, limit),
                            format,
                            None,
                        )
                        .await
                    }
                }
                .map(Some);
            }
            let job = match self.jobs.admit(
                &request.caller,
                &request.question,
                request.options,
                self.limits.jobs_max,
            )? {
                Admission::New(job) => job,
                Admission::Repeat(page) => return page.await.ok().transpose(),
            };
            // The job stays listed while it is paged, so that its client knows to wait.
            let ends_at = request.options.timeout.map(|timeout| Instant::now() + timeout);
            let page = async {
                let reply = self.run(&job, request, &|_| ()).await?;
                let is_long = !reply.answer.rows.chunks.is_empty();
                let _turn = if is_long { self.pagings.acquire().await.ok() } else { None };
                pages::first_page(store, with_rows(reply, limit), format, ends_at).await
            };
            let page = page.await;
            job.end_with(page).transpose()
        };
        paged.await.transpose()
    }

    fn allow(
        &self,
        caller: &Caller,
        question: Question,
        mut options: JobOptions,
    ) -> Result<Allowed> {
        let warning = caller.authorize(&question, &mut options)?;
        if question.of.is_job() {
            options.timeout = self.limits.timeout(&question, options.timeout)?;
        }
        Ok(Allowed { caller: caller.name.as_str().into(), question, options, warning })
    }

    fn permit(&self) -> Result<SemaphorePermit<'_>> {
        self.requests.try_acquire().map_err(|_| busy(REQUESTS_MAX, "requests"))
    }

    async fn answer(&self, request: &Allowed) -> Result<JobReply> {
        let job = request.options.job.unwrap_or_else(JobId::generate);
        let answer = self.environment.answer(&request.question, job).await?;
        Ok(JobReply { job, answer, blobs: self.host.bus.blobs(job), usage: [].into() })
    }

    async fn run(
        &self,
        job: &AdmittedJob<'_>,
        Allowed { caller, question, options, warning }: Allowed,
        on_progress: &(dyn Fn(Progress) + Send + Sync),
    ) -> Result<JobReply> {
        let registry = &self.host.registry;
        let stand_in = registry.engines.iter().find_map(|it| it.stands_for(&question, registry));
        let no_cache = options.no_cache || stand_in.is_some();
        let (asked, limit) =
            stand_in.transpose()?.unwrap_or_else(|| (question.clone(), Default::default()));
        let handling =
            Handling { caller: caller.clone(), no_cache, priority: options.priority, limit };
        let stop = async {
            tokio::select! {
                error = deadline(options.timeout) => {
                    self.has_timed_out.store(true, Relaxed);
                    error
                }
                () = job.cancel.notified() => {
                    Error::new(ErrorCode::Cancelled, format!("job {} was cancelled", job.id))
                }
            }
        };
        let report = |progress: Progress| {
            job.report(progress.clone());
            on_progress(progress);
        };
        let bus = self.host.bus.as_ref();
        let mut reply = match question.get::<NextCommit>() {
            Some(request) => {
                report(Progress { activity: "waiting".to_owned(), ..Progress::default() });
                let answer = next_commit::wait(&self.host.store, request, stop).await?;
                JobReply { job: job.id, answer, blobs: bus.blobs(job.id), usage: [].into() }
            }
            None => ask(bus, self.coordinator, job.id, asked, handling, stop, report).await?,
        };
        reply.answer.warnings.extend(warning);
        self.environment.after_job(&caller, &question, &mut reply).await;
        Ok(reply)
    }
}

#[async_trait]
impl Service for LocalService {
    async fn ask(
        &self,
        caller: &Caller,
        question: Question,
        options: JobOptions,
        on_progress: OnProgress,
    ) -> Result<Reply> {
        let request = self.allow(caller, question, options)?;
        let reply = if request.question.of.is_job() {
            match self.jobs.admit(
                &request.caller,
                &request.question,
                request.options,
                self.limits.jobs_max,
            )? {
                Admission::New(job) => self.run(&job, request, on_progress.as_ref()).await?,
                Admission::Repeat(_) => {
                    return Err(id_is_taken(options.job.unwrap_or_else(JobId::generate)));
                }
            }
        } else {
            let _permit = self.permit()?;
            self.answer(&request).await?
        };
        Ok(with_rows(reply, options.limit))
    }

    async fn follow(&self, job: JobId, cancel: bool) -> Option<JobState> {
        self.jobs.follow(job, cancel)
    }
}

fn with_rows(JobReply { job, mut answer, blobs, .. }: JobReply, limit: Option<u64>) -> Reply {
    answer.rows.limit = limit.into_iter().chain(answer.rows.limit).min();
    let shown = answer.shown();
    let rows = RowReader::new(std::mem::take(&mut answer.rows), blobs);
    Reply { job, answer, shown, rows: Box::new(rows.map(|row| row.map_err(io::Error::other))) }
}
