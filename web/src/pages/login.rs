//! Logging in and out.

use std::time::Duration;

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::http::StatusCode;
use axum::response::IntoResponse;

use crate::address::Address;
use crate::cookies::{SESSION, set_and_go};
use crate::failure::Answered;
use crate::views::{Frame, render};
use crate::visit::{Visit, Visiting};

#[derive(Template)]
#[template(path = "login.html")]
struct LoginPage {
    frame: Frame,
    /// Where to go afterwards.
    next: String,
    reason: Option<&'static str>,
    has_users: bool,
}

pub(super) fn form(visit: &Visit, next: String, reason: Option<&'static str>) -> Answered {
    let has_users = visit.console.logins.has_users();
    render(&LoginPage { frame: Frame::new(visit, visit.texts.log_in), next, reason, has_users })
}

pub(crate) async fn page(Extension(visit): Visiting) -> Answered {
    form(&visit, visit.home().to_string(), None)
}

pub(crate) async fn log_in(Extension(visit): Visiting, body: Bytes) -> Answered {
    let fields = Address::default().with_query(&body);
    let (logins, settings) = (&visit.console.logins, &visit.console.settings);
    // Only to a page of the console.
    let home = visit.home().to_string();
    let is_own = |next: &&str| {
        next.strip_prefix(&home).is_some_and(|rest| !rest.starts_with(['/', '\\']))
            && next.bytes().all(|byte| byte.is_ascii_graphic())
    };
    let next = fields.get("next").filter(is_own).unwrap_or(&home);
    let (session, reason) = match fields.get("token") {
        // The whole link will do.
        Some(token) => (
            logins.log_in_with_token(
                token.trim().rsplit("token=").next().unwrap_or(token),
                &visit.client,
            )?,
            visit.texts.link_expired,
        ),
        None => (
            logins.log_in(&fields.text("name"), fields.text("password"), &visit.client).await?,
            visit.texts.wrong_password,
        ),
    };
    Ok(match session {
        Some(session) => set_and_go(SESSION, &session, settings.session, next, settings),
        None => {
            (StatusCode::UNAUTHORIZED, form(&visit, next.to_owned(), Some(reason))?).into_response()
        }
    })
}

pub(crate) async fn log_out(Extension(visit): Visiting) -> Answered {
    visit.session.iter().for_each(|session| visit.console.logins.log_out(session));
    Ok(set_and_go(SESSION, "", Duration::ZERO, visit.home().path(), &visit.console.settings))
}
