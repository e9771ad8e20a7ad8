//! What stands before every handler: the checks of host, origin, login and rate. It also turns every
//! failure into a page or JSON, and gives every response its policy.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::header::{
    ACCEPT_LANGUAGE, AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE, HOST, ORIGIN, RETRY_AFTER,
    WWW_AUTHENTICATE,
};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use crisol_messages::json::write_error;

use crate::address::Address;
use crate::console::Console;
use crate::failure::{Answered, Cause, Failure};
use crate::language::{self, Texts};
use crate::login::Limiter;
use crate::settings::is_loopback;
use crate::visit::Visit;
use crate::{Settings, cookies, pages};

/// No script or style runs but the console's own files, whatever a document or a query holds.
const POLICY: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    // A search can name a person, and a link to the publisher must not pass it on.
    ("referrer-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("x-robots-tag", "noindex, nofollow, noarchive"),
];
/// They need no login.
const OPEN_PATHS: [&str; 6] =
    ["/health", "/robots.txt", "/favicon.ico", "/-/login", "/-/logout", "/api/v1/openapi.json"];
/// The secret that follows stands for a login.
const SECRET_PATHS: [&str; 3] = ["/-/feed/", "/-/matches/", "/-/unsubscribe/"];
const LANGUAGE_TIME: Duration = Duration::from_secs(365 * 86_400);

fn header(headers: &HeaderMap, name: impl axum::http::header::AsHeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub(crate) async fn guard(
    State(console): State<Arc<Console>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    mut request: Request,
    next: Next,
) -> Response {
    let settings = &console.settings;
    let host = request
        .uri()
        .authority()
        .cloned()
        .or_else(|| header(request.headers(), HOST)?.parse().ok());
    strip_prefix(request.uri_mut(), settings.prefix());
    let (headers, uri) = (request.headers(), request.uri());
    let is_api = uri.path().starts_with("/api/v1/");
    // A browser reads a link to `//name` as one to another host.
    let path = format!("{}/{}", settings.prefix(), uri.path().trim_start_matches(['/', '\\']));
    let mut visit = Visit {
        user: None,
        session: cookies::read(headers, cookies::SESSION, settings).map(str::to_owned),
        client: Limiter::key_of(client_address(headers, peer, settings)),
        texts: language_of(headers, settings),
        address: Address::new(path).with_query(uri.query().unwrap_or_default().as_bytes()),
        console: console.clone(),
    };
    let admitted = check_site(&request, host.as_ref(), settings)
        .and_then(|()| admit(&mut visit, &request, is_api));
    let visit = Arc::new(visit);
    let mut response = match admitted {
        Ok(Some(redirect)) => redirect,
        Ok(None) => {
            request.extensions_mut().insert(visit.clone());
            next.run(request).await
        }
        Err(failure) => failure.into_response(),
    };
    if let Some(failure) = response.extensions_mut().remove::<Failure>() {
        response = if is_api { as_json(&failure) } else { pages::failure(&visit, &failure) };
    }
    add_policy(&mut response);
    response
}

/// A proxy may pass the path on with or without it.
fn strip_prefix(uri: &mut Uri, prefix: &str) {
    let whole = uri.path_and_query().map_or("", |it| it.as_str());
    let rest = whole
        .strip_prefix(prefix)
        .filter(|rest| !prefix.is_empty() && (rest.is_empty() || rest.starts_with(['/', '?'])));
    if let Some(stripped) =
        rest.and_then(|rest| format!("/{}", rest.strip_prefix('/').unwrap_or(rest)).parse().ok())
    {
        *uri = stripped;
    }
}

/// The proxy adds the last address of the header. The others are the client's own word.
fn client_address(headers: &HeaderMap, peer: SocketAddr, settings: &Settings) -> IpAddr {
    let forwarded = headers
        .get_all("x-forwarded-for")
        .into_iter()
        .next_back()
        .filter(|_| settings.proxy_url.is_some());
    forwarded
        .and_then(|line| line.to_str().ok()?.rsplit(',').next()?.trim().parse().ok())
        .unwrap_or(peer.ip())
}

fn language_of(headers: &HeaderMap, settings: &Settings) -> &'static Texts {
    let chosen = cookies::read(headers, cookies::LANGUAGE, settings).and_then(language::named);
    chosen.unwrap_or_else(|| {
        language::preferred(header(headers, ACCEPT_LANGUAGE).unwrap_or_default())
    })
}

/// Any page that the user visits can send requests here, and can have its own name point to this machine.
fn check_site(
    request: &Request,
    host: Option<&Authority>,
    settings: &Settings,
) -> Result<(), Failure> {
    let headers = request.headers();
    let name = host.map_or("", Authority::host);
    let proxy = settings.proxy_url.as_ref();
    // A name that is made to point here fails the check of the certificate. No site has an IP address for a name.
    let is_own_host = is_loopback(name)
        || settings.tls.is_some()
        || proxy.is_some_and(|url| {
            url.host_str().is_some_and(|it| it.eq_ignore_ascii_case(name))
                || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        });
    let is_own_origin = header(headers, ORIGIN).is_none_or(|origin| {
        let authority = origin.split_once("://").map(|(_, authority)| authority);
        proxy.is_some_and(|url| url.origin().ascii_serialization() == origin)
            || host.is_some_and(|host| Some(host.as_str()) == authority)
    });
    let is_link =
        request.method() == Method::GET && header(headers, "sec-fetch-dest") == Some("document");
    let is_from_elsewhere =
        matches!(header(headers, "sec-fetch-site"), Some("cross-site" | "same-site"));
    if is_own_host && is_own_origin && (is_link || !is_from_elsewhere) {
        Ok(())
    } else {
        Err(Failure::of(Cause::OtherSite))
    }
}

/// Finds out who asks. Gives a response if the request only logs in or chooses a language.
fn admit(visit: &mut Visit, request: &Request, is_api: bool) -> Result<Option<Response>, Failure> {
    let console = visit.console.clone();
    let (settings, logins) = (&console.settings, &console.logins);
    if !is_api
        && request.method() == Method::GET
        && let Some(response) = use_link(visit).transpose()?
    {
        return Ok(Some(response));
    }
    if let Some(credentials) = header(request.headers(), AUTHORIZATION)
        .and_then(|it| it.split_once(' '))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
    {
        visit.user = Some(
            logins
                .caller_with_token(credentials.1.trim(), &visit.client)?
                .ok_or(Failure::of(Cause::WrongToken))?,
        );
    } else if let Some(session) = visit.session.as_ref().filter(|_| !is_api) {
        visit.user = logins.caller_in_session(session)?;
    }
    let path = request.uri().path();
    if visit.user.is_none() && !OPEN_PATHS.contains(&path) && !path.starts_with("/-/static/") {
        if !settings.is_public && !SECRET_PATHS.iter().any(|start| path.starts_with(start)) {
            return Err(Failure::of(Cause::NoLogin));
        }
        console.public_requests.take(&visit.client)?;
    }
    Ok(None)
}

/// Either way the browser goes on to the same address without the key, so no secret stays in it.
fn use_link(visit: &mut Visit) -> Option<Answered> {
    let (console, asked) = (&visit.console, visit.address.clone());
    if let Some(token) = asked.get("token") {
        visit.address = asked.clone().without(&["token"]);
        let session = console.logins.log_in_with_token(token, &visit.client).map_err(Failure::from);
        let session = session.and_then(|session| session.ok_or(Failure::of(Cause::WrongToken)));
        let to = visit.address.to_string();
        return Some(session.map(|it| {
            cookies::set_and_go(
                cookies::SESSION,
                &it,
                console.settings.session,
                &to,
                &console.settings,
            )
        }));
    }
    let texts = language::named(asked.get("lang")?)?;
    let to = asked.without(&["lang"]).to_string();
    Some(Ok(cookies::set_and_go(
        cookies::LANGUAGE,
        texts.code,
        LANGUAGE_TIME,
        &to,
        &console.settings,
    )))
}

fn as_json(failure: &Failure) -> Response {
    let mut json = Vec::new();
    _ = write_error(&mut json, &failure.error, false);
    (failure.status(), [(CONTENT_TYPE, "application/json")], json).into_response()
}

fn add_policy(response: &mut Response) {
    let status = response.status();
    let headers = response.headers_mut();
    let mut add = |name: HeaderName, value| {
        _ = headers.entry(name).or_insert(HeaderValue::from_static(value))
    };
    POLICY.iter().for_each(|&(name, value)| add(HeaderName::from_static(name), value));
    // Back still shows a page at once, but no shared cache keeps it.
    add(CACHE_CONTROL, "private, no-cache");
    match status {
        StatusCode::UNAUTHORIZED => add(WWW_AUTHENTICATE, "Bearer"),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => add(RETRY_AFTER, "10"),
        _ => {}
    }
}
