//! The page of a failure.

use askama::Template;
use axum::response::{IntoResponse, Response};
use crisol_gazettes::Gazette;
use crisol_messages::ErrorCode;

use super::login;
use crate::failure::{Cause, Failure};
use crate::views::{Frame, Problem, render};
use crate::visit::Visit;

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    frame: Frame,
    problem: Problem,
    /// The publisher's page of a document that is not stored.
    elsewhere: Option<String>,
}

pub(crate) fn failure(visit: &Visit, failure: &Failure) -> Response {
    let t = visit.texts;
    let page = match failure.cause {
        Cause::NoLogin => login::form(
            visit,
            visit.address.to_string(),
            visit.session.as_ref().map(|_| t.session_ended),
        ),
        Cause::WrongToken => login::form(visit, visit.address.to_string(), Some(t.link_expired)),
        _ => {
            let is_absent =
                failure.error.code == ErrorCode::UnknownDocument && visit.user.is_some();
            let address = |it: &&dyn Gazette| {
                Some(it.address(&it.id_in(visit.address.path())?.to_uppercase()))
            };
            let elsewhere = crisol_gazettes::ALL.iter().find_map(address).filter(|_| is_absent);
            let problem = Problem::of(t, failure);
            render(&ErrorPage { frame: Frame::new(visit, problem.title), problem, elsewhere })
        }
    };
    (failure.status(), page).into_response()
}
