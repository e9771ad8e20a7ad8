//! The HTTP server behind `--metrics`.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use crisol_actors::TICK;
use crisol_messages::{Error, Result, Secret};
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue, WWW_AUTHENTICATE};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{HeaderMap, Method, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

use super::Monitor;

/// So that no client can use up the files and memory that jobs need.
const CONNECTIONS_MAX: usize = 64;
const CONNECTION_MAX: Duration = Duration::from_secs(10);
const REQUEST_BYTES_MAX: usize = 16 << 10;
const TEXT: &str = "text/plain; version=0.0.4; charset=utf-8";

impl Monitor {
    /// With a `token`, only its bearer may read `/metrics`.
    pub(crate) async fn serve(
        self: &Arc<Self>,
        address: SocketAddr,
        token: Option<Secret>,
    ) -> Result<()> {
        let listener = TcpListener::bind(address).await.map_err(|cause| {
            Error::unavailable(format!("cannot serve metrics on {address}: {cause}"))
                .hint("give --metrics another port")
        })?;
        tracing::info!(address = %listener.local_addr().unwrap_or(address), "serving metrics");
        let (monitor, room) = (self.clone(), Arc::new(Semaphore::new(CONNECTIONS_MAX)));
        tokio::spawn(async move {
            while let Ok(place) = room.clone().acquire_owned().await {
                let Ok((stream, _)) = listener.accept().await else {
                    sleep(TICK).await;
                    continue;
                };
                let monitor = monitor.clone();
                let token = token.clone();
                let service = service_fn(move |request: hyper::Request<_>| {
                    let is_allowed = token.as_ref().is_none_or(|it| bears(request.headers(), it));
                    let response =
                        monitor.respond(request.method(), request.uri().path(), is_allowed);
                    std::future::ready(Ok::<_, Infallible>(response))
                });
                let connection = http1::Builder::new()
                    .keep_alive(false)
                    .max_buf_size(REQUEST_BYTES_MAX)
                    .serve_connection(TokioIo::new(stream), service);
                tokio::spawn(async move {
                    let _ = timeout(CONNECTION_MAX, connection).await;
                    drop(place);
                });
            }
        });
        Ok(())
    }

    fn respond(&self, method: &Method, path: &str, is_allowed: bool) -> Response<String> {
        let (status, body) = match path {
            _ if !matches!(*method, Method::GET | Method::HEAD) => {
                (StatusCode::METHOD_NOT_ALLOWED, "use GET\n".to_owned())
            }
            "/metrics" if !is_allowed => (
                StatusCode::UNAUTHORIZED,
                "send the node's metrics token as a bearer token\n".to_owned(),
            ),
            "/metrics" => match self.scrape() {
                Ok(text) => (StatusCode::OK, text),
                Err(cause) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{cause}\n")),
            },
            "/health" => match self.trouble() {
                Some(trouble) => (StatusCode::SERVICE_UNAVAILABLE, format!("{trouble}\n")),
                None => (StatusCode::OK, "ok\n".to_owned()),
            },
            _ => (StatusCode::NOT_FOUND, "there are /metrics and /health\n".to_owned()),
        };
        let mut response = Response::new(body);
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(TEXT));
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

fn bears(headers: &HeaderMap, token: &Secret) -> bool {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    given.is_some_and(|(scheme, guess)| {
        scheme.eq_ignore_ascii_case("bearer") && token.matches(guess)
    })
}
