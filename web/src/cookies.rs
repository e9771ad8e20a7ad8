//! The cookies of the session and of the language.

use std::time::Duration;

use axum::http::HeaderMap;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::response::{IntoResponse, Redirect, Response};

use crate::Settings;

pub(crate) const SESSION: &str = "session";
pub(crate) const LANGUAGE: &str = "language";

/// A browser shares cookies among the ports of a host, so each console has its own names.
fn full_name(name: &str, settings: &Settings) -> String {
    format!("crisol_{name}_{}", settings.listen.port())
}

pub(crate) fn read<'a>(headers: &'a HeaderMap, name: &str, settings: &Settings) -> Option<&'a str> {
    let name = full_name(name, settings);
    let lines = headers.get_all(COOKIE).into_iter().filter_map(|line| line.to_str().ok());
    lines
        .flat_map(|line| line.split(';'))
        .find_map(|pair| pair.trim().strip_prefix(&name)?.strip_prefix('='))
}

/// Sets a cookie, whose value must be letters and digits, and sends the browser on.
pub(crate) fn set_and_go(
    name: &str,
    value: &str,
    lasts: Duration,
    to: &str,
    settings: &Settings,
) -> Response {
    let path = if settings.prefix().is_empty() { "/" } else { settings.prefix() };
    let secure = if settings.is_secure() { "; Secure" } else { "" };
    // Lax, so that a link that is pasted in a chat opens logged in. No GET changes anything.
    let cookie = format!(
        "{}={value}; Path={path}; Max-Age={}; HttpOnly; SameSite=Lax{secure}",
        full_name(name, settings),
        lasts.as_secs()
    );
    ([(SET_COOKIE, cookie)], Redirect::to(to)).into_response()
}
