//! What every attempt at a request goes through: the rate, `Retry-After`, and a bound on the reply.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use crisol_messages::{Error, Result};
use http::Extensions;
use http_body_util::{BodyExt, Limited};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{DATE, HeaderMap, RETRY_AFTER};
use reqwest::{Request, Response};
use reqwest_middleware::{Middleware, Next};
use reqwest_retry::{Retryable, RetryableStrategy, default_on_request_success};
use tokio::time::{Instant, sleep_until};

/// A longer `Retry-After` ends the crawl.
const PAUSE_MAX: Duration = Duration::from_secs(10 * 60);
/// Timers fire up to a millisecond late, which must not lower a high rate.
const SLACK: Duration = Duration::from_millis(5);

type Attempt = reqwest_middleware::Result<Response>;

/// The most that a request's reply may have, after decompression.
#[derive(Clone, Copy)]
pub(crate) struct BytesMax(pub(crate) usize);

pub(crate) struct Throttle {
    gap: Duration,
    /// First come, first served.
    queue: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

struct State {
    next_turn: Instant,
    /// What the publisher asked for, if it is more than a crawl will wait.
    long_pause: Option<Duration>,
}

impl Throttle {
    pub(crate) fn new(rate: f64) -> Self {
        let state = Mutex::new(State { next_turn: Instant::now(), long_pause: None });
        Self { gap: Duration::from_secs_f64(rate.recip()), queue: Default::default(), state }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails once the publisher has sent the crawl away.
    pub(crate) fn check(&self) -> Result<()> {
        self.state().long_pause.map_or(Ok(()), |pause| {
            let minutes = pause.as_secs().div_ceil(60);
            Err(Error::unavailable(format!("the publisher asks to be left for {minutes} minutes"))
                .hint("run the crawl again after that, perhaps with a lower --rate"))
        })
    }

    /// No turn is booked ahead, so a pause holds back those who are waiting already.
    async fn take_turn(&self) {
        let _first_in_line = self.queue.lock().await;
        let next_turn = || self.state().next_turn;
        while next_turn() > Instant::now() {
            sleep_until(next_turn()).await;
        }
        let mut state = self.state();
        let is_on_time = state.next_turn.elapsed() < SLACK;
        state.next_turn = if is_on_time { state.next_turn } else { Instant::now() } + self.gap;
    }

    fn pause(&self, pause: Duration) {
        let mut state = self.state();
        if pause > PAUSE_MAX {
            state.long_pause = Some(pause);
        } else {
            state.next_turn = state.next_turn.max(Instant::now() + pause);
        }
    }
}

#[async_trait::async_trait]
impl Middleware for Throttle {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Attempt {
        self.take_turn().await;
        self.check().map_err(reqwest_middleware::Error::middleware)?;
        let BytesMax(bytes_max) = extensions.get().copied().unwrap_or(BytesMax(0));
        let (head, body) = http::Response::from(next.run(request, extensions).await?).into_parts();
        if let Some(pause) = retry_after(&head.headers).filter(|_| !head.status.is_success()) {
            self.pause(pause);
        }
        // Read here, within the attempt, so that a reply that breaks off is asked for again.
        match Limited::new(body, bytes_max).collect().await {
            Ok(body) => Ok(http::Response::from_parts(head, body.to_bytes()).into()),
            Err(cause) => Err(match cause.downcast::<reqwest::Error>() {
                Ok(cause) => (*cause).into(),
                Err(_) => reqwest_middleware::Error::middleware(Error::bad_input(format!(
                    "the reply is over the limit of {} MiB",
                    bytes_max >> 20
                ))),
            }),
        }
    }
}

/// Seconds, or a date by the server's own clock.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let instant = |name| DateTimeParser::new().parse_timestamp(text(name)?).ok();
    text(RETRY_AFTER)?.parse().ok().map(Duration::from_secs).or_else(|| {
        let now = instant(DATE).unwrap_or_else(Timestamp::now);
        instant(RETRY_AFTER)?.duration_since(now).try_into().ok()
    })
}

/// 408, 429, 5xx, and any fault of the network. The library's own list leaves out a cut reply.
pub(crate) struct WorthRetrying;

impl RetryableStrategy for WorthRetrying {
    fn handle(&self, attempt: &Attempt) -> Option<Retryable> {
        match attempt {
            Ok(response) => default_on_request_success(response),
            Err(reqwest_middleware::Error::Reqwest(cause)) if !cause.is_redirect() => {
                Some(Retryable::Transient)
            }
            Err(_) => Some(Retryable::Fatal),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let seconds = |value: &str| {
            let date = (DATE, "Sun, 06 Nov 1994 08:49:37 GMT".parse().unwrap());
            let headers = HeaderMap::from_iter([date, (RETRY_AFTER, value.parse().unwrap())]);
            retry_after(&headers).map(|pause| pause.as_secs())
        };
        assert_eq!(seconds("120"), Some(120));
        assert_eq!(seconds("Sun, 06 Nov 1994 08:50:07 GMT"), Some(30));
        assert_eq!(seconds("Sun, 06 Nov 1994 08:00:00 GMT"), None);
        assert_eq!(seconds("soon"), None);
    }
}
