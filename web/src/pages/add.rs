//! Adding data: a crawl, an upload or the examples, with their progress.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::{Multipart, Path};
use axum::http::header::REFRESH;
use axum::response::{IntoResponse, Redirect};
use crisol_crawler::{ServiceClient, Settings};
use crisol_ingest::{Files, Ingest, Revision, TableOptions};
use crisol_messages::work::Progress;
use crisol_messages::{
    Answer, CallerRole, DatasetName, Error, ErrorCode, JobOptions, Period, Reading, Result,
};
use tempfile::TempDir;

use super::upload;
use crate::address::Address;
use crate::failure::Answered;
use crate::language::fill;
use crate::lock::lock;
use crate::tasks::Task;
use crate::views::{Frame, Link, Notices, Problem, render};
use crate::visit::{Visit, Visiting};

const UPLOAD_BYTES_MAX: usize = 2 << 30;
const REFUSALS_MAX: usize = 50;

macro_rules! examples {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../../../examples/gazette/", $name)))),*]
    };
}

const EXAMPLES: &[(&str, &str)] = examples!(
    "BOE-A-2030-101.xml" "BOE-A-2030-140.xml" "BOE-A-2030-205.xml" "BOE-A-2031-10.xml"
    "BOE-A-2031-131.xml" "BOE-A-2031-88.xml" "BOE-A-2031-9.xml" "BOE-B-2031-77.xml"
);

#[derive(Template)]
#[template(path = "add.html")]
struct AddPage {
    frame: Frame,
}

#[derive(Template)]
#[template(path = "task.html")]
struct TaskPage {
    frame: Frame,
    /// While it runs: how far it is, of 100, and the same in words.
    progress: Option<(u64, Option<String>)>,
    changes: Option<String>,
    notices: Option<Notices>,
    problem: Option<Problem>,
    refused: Vec<String>,
    dataset: Option<Link>,
}

pub(crate) async fn page(Extension(visit): Visiting) -> Answered {
    visit.require(CallerRole::Admin)?;
    render(&AddPage { frame: Frame::new(&visit, visit.texts.add_data) })
}

fn follow(visit: &Visit, task: &Task) -> Answered {
    Ok(Redirect::to(visit.own_page("task").join(&task.id.to_string()).path()).into_response())
}

fn dataset_in(fields: &Address) -> Result<DatasetName> {
    fields.text("dataset").trim().to_lowercase().parse()
}

pub(crate) async fn crawl(Extension(visit): Visiting, body: Bytes) -> Answered {
    let caller = visit.require(CallerRole::Admin)?.clone();
    let (fields, console) = (Address::default().with_query(&body), &visit.console);
    let gazette =
        fields.get("gazette").map_or(Ok(crisol_gazettes::DEFAULT), crisol_gazettes::named)?;
    let dataset = if fields.get("dataset").is_some() {
        dataset_in(&fields)
    } else {
        gazette.dataset().parse()
    };
    if console.tasks.is_crawling() {
        return Err(Error::new(ErrorCode::Busy, "a crawl is running already")
            .hint("wait for it, or cancel it")
            .into());
    }
    let period = Period::range_in(fields.text("period").trim(), gazette.time_zone())?;
    let settings = Settings::usual(gazette, dataset?, period, console.settings.crawl_url.clone())?;
    let client = ServiceClient { service: visit.service(), caller, priority: 0 };
    let task = console.tasks.start(settings.dataset.to_string(), async move |task| {
        task.report(0, 0, Some(0));
        crisol_crawler::crawl(settings, client, task.cancelled(), |it| task.report_crawl(it)).await
    })?;
    follow(&visit, &task)
}

pub(crate) async fn upload(Extension(visit): Visiting, form: Multipart) -> Answered {
    visit.require(CallerRole::Admin)?;
    let upload = upload::receive(form, UPLOAD_BYTES_MAX).await?;
    if upload.files.is_empty() {
        return Err(Error::bad_input("no file was chosen").into());
    }
    let revision =
        if upload.fields.get("replace").is_some() { Revision::Replace } else { Revision::Refuse };
    start_ingest(visit, dataset_in(&upload.fields)?, (upload.reading(), revision), upload.folder)
}

pub(crate) async fn examples(Extension(visit): Visiting) -> Answered {
    visit.require(CallerRole::Admin)?;
    let failed = |cause| Error::io("write the examples in", &std::env::temp_dir(), &cause);
    let folder = TempDir::with_prefix("crisol-examples-").map_err(failed)?;
    EXAMPLES
        .iter()
        .try_for_each(|(name, content)| std::fs::write(folder.path().join(name), content))
        .map_err(failed)?;
    start_ingest(visit, DatasetName::known("examples"), Default::default(), folder)
}

fn start_ingest(
    visit: Arc<Visit>,
    dataset: DatasetName,
    reading: (Reading, Revision),
    folder: TempDir,
) -> Answered {
    let own = visit.clone();
    let task = visit.console.tasks.start(dataset.to_string(), async move |task| {
        let path = folder.path().display().to_string();
        let as_sent =
            |text: &str| text.replace(&format!("{path}/"), "").replace(&path, "the upload");
        let ingested = ingest(&own, dataset, reading, &folder, task).await;
        let mut answer =
            ingested.map_err(|error| Error { message: as_sent(&error.message), ..error })?;
        answer.refused.iter_mut().for_each(|file| file.source = as_sent(&file.source));
        answer.warnings.iter_mut().for_each(|it| it.message = as_sent(&it.message));
        Ok(answer)
    })?;
    follow(&visit, &task)
}

async fn ingest(
    visit: &Visit,
    dataset: DatasetName,
    (reading, revision): (Reading, Revision),
    folder: &TempDir,
    task: Arc<Task>,
) -> Result<Answer> {
    let stored = match visit.describe(dataset.as_str(), None).await {
        Err(error) if error.code == ErrorCode::UnknownDataset => None,
        described => Some(described?.0.kind),
    };
    let ingest = Ingest {
        dataset,
        kind: visit.console.files.kind(folder.path(), &reading, stored)?,
        files: Files::Paths { paths: vec![folder.path().to_owned()], reading },
        table: TableOptions { revision, point: None },
    };
    let (service, reported) = (visit.service(), task.clone());
    let report = Arc::new(move |it: Progress| reported.report(it.done_bytes, it.total_bytes, None));
    let options = JobOptions { job: Some(task.id), ..JobOptions::default() };
    // It waits for the job to end, since the job reads the folder.
    let cancel = async {
        task.cancelled().await;
        loop {
            service.follow(task.id, true).await;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let reply = tokio::select! {
        reply = service.ask(visit.require(CallerRole::Admin)?, ingest.into(), options, report) => reply,
        never = cancel => never,
    };
    visit.console.descriptions.clear();
    Ok(reply?.answer)
}

pub(crate) async fn task(Extension(visit): Visiting, Path(id): Path<String>) -> Answered {
    let t = visit.texts;
    visit.require(CallerRole::Admin)?;
    let task = visit.console.tasks.get(&id)?;
    let state = lock(&task.state).clone();
    let answer = state.outcome.as_ref().and_then(|outcome| outcome.as_ref().ok());
    let error = state
        .outcome
        .clone()
        .and_then(|outcome| outcome.map_or_else(Some, |answer| answer.failure));
    let counts = answer.and_then(|it| Some((it.changes?, it.refused.len() as u64)));
    let counts = counts.map(|(it, refused)| [it.added, it.replaced, it.unchanged, refused]);
    let is_stored =
        counts.is_some_and(|[added, replaced, unchanged, _]| added + replaced + unchanged > 0);
    let title = match state.outcome {
        None => t.adding_to,
        Some(_) if is_stored && error.is_none() => t.added_to,
        Some(_) => t.stopped,
    };
    let fetched = state.documents.map(|count| fill(t.fetched, &[&t.number(count)]));
    let refused = answer.iter().flat_map(|it| &it.refused).take(REFUSALS_MAX);
    let page = render(&TaskPage {
        frame: Frame::new(&visit, fill(title, &[&task.dataset])),
        progress: state
            .outcome
            .is_none()
            .then(|| ((100 * state.done).checked_div(state.total).unwrap_or(0), fetched)),
        changes: counts
            .map(|it| it.map(|count| t.number(count)))
            .map(|[a, b, c, d]| fill(t.changes, &[&a, &b, &c, &d])),
        notices: answer.map(|answer| Notices::of(&visit, answer)),
        problem: error.map(|error| Problem::of(t, &error.into())),
        refused: refused.map(|file| format!("{}: {}", file.source, file.message)).collect(),
        dataset: is_stored
            .then(|| Link::new(fill(t.open, &[&task.dataset]), visit.dataset_page(&task.dataset))),
    })?;
    Ok(if state.outcome.is_none() { ([(REFRESH, "2")], page).into_response() } else { page })
}

pub(crate) async fn cancel(Extension(visit): Visiting, Path(id): Path<String>) -> Answered {
    visit.require(CallerRole::Admin)?;
    let task = visit.console.tasks.get(&id)?;
    task.cancel();
    follow(&visit, &task)
}
