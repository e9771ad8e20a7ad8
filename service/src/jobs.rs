//! The jobs that one coordinator is running.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crisol_messages::ColumnType::{Integer, Text};
use crisol_messages::replies::JobState;
use crisol_messages::schedule::{CallerName, Forecast};
use crisol_messages::work::Progress;
use crisol_messages::{
    Answer, Column, Error, ErrorCode, JobId, JobOptions, Question, Result, Row, Value,
};
use tokio::sync::{Notify, oneshot};

pub struct RunningJobs {
    /// The name of their node.
    coordinator: String,
    jobs: Mutex<HashMap<JobId, Running>>,
}

struct Running {
    caller: CallerName,
    question: Question,
    options: JobOptions,
    started: Instant,
    progress: Progress,
    cancel: Arc<Notify>,
    /// The latest caller to have asked for it again, who gets its first page.
    repeater: Option<oneshot::Sender<Result<Vec<u8>>>>,
}

pub(crate) enum Admission<'a> {
    New(AdmittedJob<'a>),
    /// It is running already. The channel closes if a later caller repeats it too.
    Repeat(oneshot::Receiver<Result<Vec<u8>>>),
}

/// A job is listed until this is dropped.
pub(crate) struct AdmittedJob<'a> {
    jobs: &'a RunningJobs,
    pub(crate) id: JobId,
    pub(crate) cancel: Arc<Notify>,
}

impl RunningJobs {
    pub fn new(coordinator: String) -> Self {
        Self { coordinator, jobs: Mutex::default() }
    }

    fn jobs(&self) -> MutexGuard<'_, HashMap<JobId, Running>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn admit(
        &self,
        caller: &CallerName,
        question: &Question,
        options: JobOptions,
        jobs_max: usize,
    ) -> Result<Admission<'_>> {
        let id = options.job.unwrap_or_else(JobId::generate);
        let mut jobs = self.jobs();
        if let Some(running) = jobs.get_mut(&id) {
            let is_same = running.question.of.name == question.of.name
                && running.question.encode(&running.options)? == question.encode(&options)?;
            if !is_same {
                return Err(id_is_taken(id));
            }
            let (sender, page) = oneshot::channel();
            running.repeater = Some(sender);
            return Ok(Admission::Repeat(page));
        }
        if jobs.len() >= jobs_max && !is_below_share(&jobs, caller, jobs_max) {
            return Err(busy(jobs_max, "jobs"));
        }
        let cancel = Arc::new(Notify::new());
        let running = Running {
            caller: caller.clone(),
            question: question.clone(),
            options,
            started: Instant::now(),
            progress: Progress { activity: "starting".to_owned(), ..Progress::default() },
            cancel: cancel.clone(),
            repeater: None,
        };
        jobs.insert(id, running);
        Ok(Admission::New(AdmittedJob { jobs: self, id, cancel }))
    }

    pub fn count(&self) -> usize {
        self.jobs().len()
    }

    pub fn by_caller(&self) -> BTreeMap<CallerName, usize> {
        by_caller(&self.jobs())
    }

    pub fn list(&self) -> Vec<JobState> {
        self.jobs().iter().map(|(&job, running)| self.state(job, running)).collect()
    }

    /// `None` if it is not running here.
    pub fn follow(&self, job: JobId, cancel: bool) -> Option<JobState> {
        let jobs = self.jobs();
        let running = jobs.get(&job)?;
        if cancel {
            running.cancel.notify_one();
        }
        Some(self.state(job, running))
    }

    fn state(&self, job: JobId, running: &Running) -> JobState {
        let Progress { activity, done_bytes, total_bytes, forecast, spent } =
            running.progress.clone();
        JobState {
            job,
            kind: running.question.of.name.to_owned(),
            dataset: running.question.dataset().map(ToString::to_string),
            coordinator: self.coordinator.clone(),
            elapsed_ms: running.started.elapsed().as_millis() as u64,
            activity,
            done_bytes,
            total_bytes,
            priority: running.options.priority,
            caller: running.caller.to_string(),
            core_ms: spent.as_millis() as u64,
            predicted_ms: forecast.map(Forecast::ms),
            predicted_by: forecast.map(|forecast| forecast.by.name().to_owned()),
        }
    }
}

fn by_caller(jobs: &HashMap<JobId, Running>) -> BTreeMap<CallerName, usize> {
    let mut counts = BTreeMap::new();
    jobs.values().for_each(|job| *counts.entry(job.caller.clone()).or_default() += 1);
    counts
}

/// Anybody may have a place that is free. When none is, a caller may still have up to an equal share, so
/// nobody's backlog shuts another out. No place is taken back, so the total can reach twice the limit.
fn is_below_share(jobs: &HashMap<JobId, Running>, caller: &CallerName, jobs_max: usize) -> bool {
    let mut counts = by_caller(jobs);
    let own = *counts.entry(caller.clone()).or_default();
    // A caller's first job has places that nobody's further jobs can take.
    let all_max = if own == 0 { 2 * jobs_max } else { jobs_max + jobs_max / 2 };
    own < (jobs_max / counts.len()).max(1) && jobs.len() < all_max
}

impl AdmittedJob<'_> {
    pub(crate) fn report(&self, progress: Progress) {
        self.jobs.jobs().entry(self.id).and_modify(|running| running.progress = progress);
    }

    /// Gives the page back, unless it goes to a caller who has repeated the request.
    pub(crate) fn end_with(self, page: Result<Vec<u8>>) -> Option<Result<Vec<u8>>> {
        let running = self.jobs.jobs().remove(&self.id);
        match running.and_then(|running| running.repeater) {
            Some(repeater) => repeater.send(page).err(),
            None => Some(page),
        }
    }
}

impl Drop for AdmittedJob<'_> {
    fn drop(&mut self) {
        let mut jobs = self.jobs.jobs();
        // After `end_with`, a repeat of the request may have taken the id.
        if jobs.get(&self.id).is_some_and(|running| Arc::ptr_eq(&running.cancel, &self.cancel)) {
            jobs.remove(&self.id);
        }
    }
}

pub(crate) fn id_is_taken(job: JobId) -> Error {
    Error::bad_request(format!("another job has the id {job}"))
        .hint("make a new one for each request")
}

pub(crate) fn busy(limit: usize, what: &str) -> Error {
    Error::new(ErrorCode::Busy, format!("this coordinator has its limit of {limit} {what} at once"))
        .hint("ask again in a moment")
}

/// The answer of `jobs`.
pub fn job_table(mut jobs: Vec<JobState>) -> Answer {
    jobs.sort_by_key(|state| state.job);
    let row = |state: JobState| -> Row {
        vec![
            state.job.to_string().into(),
            state.kind.into(),
            state.dataset.into(),
            state.activity.into(),
            state.done_bytes.saturating_mul(100).checked_div(state.total_bytes).unwrap_or(0).into(),
            state.elapsed_ms.into(),
            state.coordinator.into(),
            Value::Integer(state.priority.into()),
            state.predicted_ms.map(|ms| ms.ceil() as u64).into(),
            state.predicted_by.into(),
            state.caller.into(),
            state.core_ms.into(),
        ]
    };
    let columns = Column::list(&[
        ("job", Text),
        ("kind", Text),
        ("dataset", Text),
        ("activity", Text),
        ("percent", Integer),
        ("elapsed_ms", Integer),
        ("coordinator", Text),
        ("priority", Integer),
        ("predicted_ms", Integer),
        ("predicted_by", Text),
        ("caller", Text),
        ("core_ms", Integer),
    ]);
    Answer {
        searched: jobs.len() as u64,
        ..Answer::table(columns, jobs.into_iter().map(row).collect())
    }
}

/// The answer of `cancel`, from the job's state as it was.
pub fn cancelled(job: JobId, state: Option<JobState>) -> Result<Answer> {
    let state = state.ok_or_else(|| {
        Error::new(ErrorCode::UnknownJob, format!("job {job} is not running"))
            .hint("`crisol jobs` lists those that are")
    })?;
    Ok(job_table(vec![JobState { activity: "cancelled".to_owned(), ..state }]))
}
