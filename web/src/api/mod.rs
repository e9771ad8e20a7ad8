//! `POST /api/v1/NAME`, which takes the body of `crisol.ask.NAME` and gives its answer.

mod openapi;

use std::time::Duration;

use axum::Extension;
use axum::body::{Body, to_bytes};
use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use crisol_messages::{CallerRole, Error, ErrorCode, JobOptions};
use crisol_service::requests::{FollowJob, NextPage, Status};
use crisol_service::{Caller, PageFormat, first_page, next_page};

use crate::failure::{Answered, Cause, Failure};
use crate::visit::Visiting;

const SENT_AHEAD_BYTES_MAX: usize = 16 << 20;
const BODY_TIME_MAX: Duration = Duration::from_secs(60);
const HEALTH_TIME_MAX: Duration = Duration::from_secs(3);

fn json(body: Vec<u8>) -> Response {
    ([(CONTENT_TYPE, "application/json")], body).into_response()
}

pub(crate) async fn ask(
    Extension(visit): Visiting,
    Path(name): Path<String>,
    body: Body,
) -> Answered {
    let endpoint = visit.console.endpoint(&name).ok_or(Failure::of(Cause::NoPage))?;
    if endpoint.of.role == CallerRole::Admin {
        visit.require(CallerRole::Admin)?;
    }
    let is_sent_ahead = endpoint.of.is_sent_ahead && visit.user.is_some();
    let bytes_max = if is_sent_ahead { SENT_AHEAD_BYTES_MAX } else { endpoint.of.bytes_max };
    let body = tokio::time::timeout(BODY_TIME_MAX, to_bytes(body, bytes_max)).await;
    let body = body
        .map_err(|_| Error::bad_request("the request's body took too long to come"))?
        .map_err(|_| {
            Error::new(
                ErrorCode::TooLarge,
                format!("the request is over the limit of {} KiB", bytes_max >> 10),
            )
            .hint("split the question")
        })?;
    let (question, options) = endpoint.parse_any_size(&body)?;
    let pages = visit.console.pages.clone();
    if let Some(NextPage { next }) = question.get() {
        return Ok(json(next_page(pages.as_ref(), next).await?));
    }
    if let Some(&FollowJob { job, cancel }) = question.get() {
        let state = visit.service().follow(job, cancel).await;
        let state = state.ok_or_else(|| {
            Error::new(ErrorCode::UnknownJob, format!("job {job} is not running"))
        })?;
        return Ok(json(serde_json::to_vec(&state).map_err(Error::internal)?));
    }
    let reply = visit.reply((question, options)).await?;
    Ok(json(first_page(pages, reply, PageFormat::WholeRows, None).await?))
}

pub(crate) async fn description(Extension(visit): Visiting) -> Response {
    json(
        openapi::describe(&visit.console.endpoints, visit.console.settings.prefix())
            .to_string()
            .into_bytes(),
    )
}

/// It says nothing more, since it needs no login.
pub(crate) async fn health(Extension(visit): Visiting) -> Response {
    let console = &visit.console;
    let cluster_answers = async {
        let status = console
            .service
            .ask_for_rows(&Caller::owner(), Status {}.into(), JobOptions::default())
            .await;
        status.is_ok_and(|(answer, _)| {
            answer.warnings.iter().all(|warning| warning.code != "missing_role")
        })
    };
    match !console.settings.is_cluster
        || tokio::time::timeout(HEALTH_TIME_MAX, cluster_answers).await == Ok(true)
    {
        true => "ok\n".into_response(),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the cluster does not answer\n").into_response(),
    }
}
