//! The jobs that one coordinator runs: admitting them, their deadlines, and their replies.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crisol_actors::{Reply, TICK, ask, deadline};
use crisol_messages::api::{JobState, Terms};
use crisol_messages::schedule::{Forecast, Handling};
use crisol_messages::work::Progress;
use crisol_messages::{Error, ErrorCode, Fault, JobId, Question, Result, Warning};
use tokio::sync::Notify;

use super::pages::{self, Form};
use super::roll_call::RollCall;
use super::{Caller, Desk, busy};
use crate::scratch::JobBlobs;

const QUESTION_TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// Also that of an administrator's job, unless it says otherwise.
const TIMEOUT_MAX: Duration = Duration::from_secs(6 * 3600);
const MAKING_WAY_TICKS: u32 = 8;

pub(super) struct Running {
    /// The latest to ask for it.
    caller: Caller,
    dataset: Option<String>,
    priority: i32,
    started: Instant,
    progress: Progress,
    cancel: Arc<Notify>,
}

impl Desk {
    pub(super) fn jobs(&self) -> MutexGuard<'_, HashMap<JobId, Running>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) async fn admit(self: &Arc<Self>, caller: Caller, question: Question, terms: Terms) {
        if let Some((caller, error)) = self.start(caller, question, terms) {
            self.monitor.jobs.count_end(caller.endpoint.name(), Some(&error));
            caller.respond(Err(error)).await;
        }
    }

    /// Gives the caller back if it is refused.
    fn start(
        self: &Arc<Self>,
        caller: Caller,
        question: Question,
        terms: Terms,
    ) -> Option<(Caller, Error)> {
        let (job, mut jobs) = (terms.job.unwrap_or_else(JobId::generate), self.jobs());
        if let Some(running) = jobs.get_mut(&job) {
            let [first, again] = [&running.caller, &caller].map(|of| &of.request.message);
            if (&first.subject, &first.payload) != (&again.subject, &again.payload) {
                let error = Error::bad_request(format!("another job has the id {job}"));
                return Some((caller, error.hint("make a new one for each request")));
            }
            running.caller = caller;
            return None;
        }
        if jobs.len() >= self.jobs_max {
            return Some((caller, busy(self.jobs_max, "jobs")));
        }
        let timeout = terms.timeout.unwrap_or(if caller.only_asks() {
            QUESTION_TIMEOUT
        } else {
            TIMEOUT_MAX
        });
        if timeout > TIMEOUT_MAX {
            let message = format!("a job can have {} hours at most", TIMEOUT_MAX.as_secs() / 3600);
            return Some((
                caller,
                Error::new(ErrorCode::TooLarge, message).hint("lower the timeout"),
            ));
        }
        let (kind, form, cancel) = (caller.endpoint.name(), caller.form(), Arc::new(Notify::new()));
        let priority = if caller.is_analyst() { terms.priority.min(0) } else { terms.priority };
        let dataset = question.dataset().map(ToString::to_string);
        let progress = Progress { activity: "starting".to_owned(), ..Progress::default() };
        jobs.insert(
            job,
            Running {
                caller,
                dataset,
                priority,
                started: Instant::now(),
                progress,
                cancel: cancel.clone(),
            },
        );
        let terms = Terms { timeout: Some(timeout), ..terms };
        tokio::spawn(self.clone().run(job, kind, question, terms, form, cancel));
        None
    }

    async fn run(
        self: Arc<Self>,
        job: JobId,
        kind: &'static str,
        question: Question,
        terms: Terms,
        form: Form,
        cancel: Arc<Notify>,
    ) {
        let (started, metrics) = (Instant::now(), &self.monitor.jobs);
        let ends_at = terms.timeout.map(|timeout| started + timeout);
        metrics.running.inc();
        let admitted = |running: &Running| (running.caller.only_asks(), running.priority);
        let (is_question, priority) = self.jobs().get(&job).map(admitted).unwrap_or_default();
        let is_drop = matches!(question, Question::Drop { .. });
        let dataset = question.dataset().cloned();
        let stop = async {
            tokio::select! {
                error = deadline(terms.timeout) => error,
                () = cancel.notified() => Error::new(ErrorCode::Cancelled, format!("job {job} was cancelled")),
            }
        };
        let report =
            |progress| _ = self.jobs().entry(job).and_modify(|running| running.progress = progress);
        let handling = Handling { no_cache: terms.no_cache, priority };
        let reply =
            ask(self.host.bus.as_ref(), self.node, job, question, handling, stop, report).await;
        let page = match reply {
            Ok(mut reply) => {
                if priority < terms.priority {
                    let message = "only an administrator can raise a priority, so the job ran at 0";
                    reply.answer.warnings.push(Warning::new("priority_lowered", message));
                }
                if is_drop {
                    // A node that misses this finds out from the catalog.
                    let _ = self.roll_call::<()>(RollCall::Forget, String::new()).await;
                }
                if let Some(dataset) = dataset {
                    self.alerts.after_job(dataset, &mut reply.answer).await;
                }
                metrics.count_work(kind, &reply, &self.directory.group_names());
                self.first_page(reply, terms.limit, form, ends_at).await
            }
            Err(error) if self.makes_way_after(&error).await => {
                metrics.running.dec();
                tracing::warn!(%job, kind, cause = ?error.message, "job goes to another coordinator");
                let running = self.jobs().remove(&job);
                if let Some(running) = running {
                    running.caller.pass_on().await;
                }
                return;
            }
            Err(error) => Err(error),
        };
        metrics.running.dec();
        let outcome = metrics.count_end(kind, page.as_ref().err());
        let elapsed_ms = started.elapsed().as_millis() as u64;
        match &page {
            Err(error) if error.code.fault() == Fault::System => {
                tracing::warn!(%job, kind, outcome, elapsed_ms, cause = ?error.message, "job failed")
            }
            _ => tracing::info!(%job, kind, outcome, elapsed_ms, "job has ended"),
        }
        let running = self.jobs().remove(&job);
        if let Some(running) = running {
            running.caller.respond(page).await;
        }
        // A write's blobs are its client's to delete, since it may have to ask again.
        if is_question {
            JobBlobs::new(&self.link, job).purge_if_any().await;
        }
    }

    /// Whether this node's own disk failed the job, and the node has left requests to other
    /// coordinators. It must have, or a request that it passed on could come back.
    async fn makes_way_after(&self, error: &Error) -> bool {
        let is_own = self.host.disk.as_ref().is_some_and(|disk| disk.has_caused(error));
        for _ in 0..MAKING_WAY_TICKS {
            if !is_own || !self.directory.has_sound_coordinator() {
                return false;
            }
            if !self.takes_requests.load(Relaxed) {
                return true;
            }
            tokio::time::sleep(TICK).await;
        }
        false
    }

    /// Stores the other pages, if there are any.
    pub(super) async fn first_page(
        &self,
        mut reply: Reply,
        limit: Option<u64>,
        form: Form,
        ends_at: Option<Instant>,
    ) -> Result<Vec<u8>> {
        let rows = &mut reply.answer.rows;
        rows.limit = limit.or(rows.limit);
        let _turn = if rows.chunks.is_empty() { None } else { self.pagings.acquire().await.ok() };
        let link = self.link.clone();
        let paged = tokio::task::spawn_blocking(move || pages::cut(&link, reply, form, ends_at));
        paged.await.map_err(Error::internal)?
    }

    /// `None` if it is not running here.
    pub(super) fn follow(&self, job: JobId, cancel: bool) -> Option<JobState> {
        let jobs = self.jobs();
        let running = jobs.get(&job)?;
        if cancel {
            running.cancel.notify_one();
        }
        let Progress { activity, done_bytes, total_bytes, forecast } = running.progress.clone();
        Some(JobState {
            job,
            kind: running.caller.endpoint.name().to_owned(),
            dataset: running.dataset.clone(),
            coordinator: self.directory.own().name,
            elapsed_ms: running.started.elapsed().as_millis() as u64,
            activity,
            done_bytes,
            total_bytes,
            priority: running.priority,
            predicted_ms: forecast.map(Forecast::ms),
            predicted_by: forecast.map(|forecast| forecast.by.name().to_owned()),
        })
    }
}
