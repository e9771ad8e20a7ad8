//! A publisher's site, over HTTP.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use crisol_days::withheld::Withheld;
use crisol_gazettes::{BadReply, Oddity, Publisher, SummaryPage};
use crisol_inputs::{FILE_BYTES_MAX, decode};
use crisol_messages::crawl::{Download, Summary};
use crisol_messages::{Error, ErrorCode, Result};
use jiff::civil::Date;
use reqwest::header::ACCEPT;
use reqwest::{StatusCode, Url, redirect};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use reqwest_retry::policies::ExponentialBackoff;
use reqwest_retry::{Jitter, RetryError, RetryTransientMiddleware};

use crate::Settings;
use crate::robots::Robots;
use crate::throttle::{BytesMax, Throttle, WorthRetrying};

const USER_AGENT: &str = concat!("Crisol/", env!("CARGO_PKG_VERSION"), " (gazette crawler)");
/// The longest real one is under 1 MiB, as `robots.txt` is.
const SUMMARY_BYTES_MAX: usize = 16 << 20;
/// No further page of a summary is asked for after so many. A real day has under a thousand.
const ITEMS_MAX: usize = 10_000;
/// How many times the patience a whole reply may take.
const PATIENCES_A_REPLY: u32 = 8;
const BACK_OFF: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(30)];
const REDIRECTS_MAX: usize = 3;
/// So many requests in a row that find nobody, or summaries that are forbidden, end the crawl.
const IN_A_ROW_MAX: u32 = 3;

pub(crate) struct Site {
    publisher: &'static dyn Publisher,
    client: ClientWithMiddleware,
    base_url: Url,
    throttle: Arc<Throttle>,
    unreached: AtomicU32,
    /// Summaries in a row.
    forbidden: AtomicU32,
}

/// It ends in a slash, so that paths join below it.
pub fn parse_base_url(text: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && (url.username(), url.password(), url.query(), url.fragment())
                == ("", None, None, None)
    };
    let url = Url::parse(&format!("{}/", text.trim().trim_end_matches('/')));
    url.ok().filter(is_plain).ok_or_else(|| {
        Error::bad_request("it is not the address of a site")
            .hint("write it as https://example.org, with no login and no query")
    })
}

impl Site {
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        // It fails only if there is one already.
        #[allow(
            deprecated,
            reason = "the NATS client uses ring too, and public data needs no more"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder()
            .user_agent(USER_AGENT)
            .connect_timeout(settings.patience)
            .read_timeout(settings.patience)
            .timeout(settings.patience * PATIENCES_A_REPLY)
            .redirect(redirect::Policy::custom(follow_within_the_site))
            .build()
            .map_err(|cause| {
                Error::unavailable(format!("cannot set up HTTPS: {}", innermost(&cause)))
                    .hint("install the system's certificates, such as the package ca-certificates")
            })?;
        let back_off = ExponentialBackoff::builder()
            .retry_bounds(BACK_OFF[0], BACK_OFF[1])
            .jitter(Jitter::Bounded)
            .build_with_max_retries(settings.retries);
        let throttle = Arc::new(Throttle::new(settings.rate));
        let client = ClientBuilder::new(client)
            .with(RetryTransientMiddleware::new_with_policy_and_strategy(back_off, WorthRetrying))
            .with_arc(throttle.clone())
            .build();
        Ok(Self {
            publisher: settings.publisher,
            client,
            base_url: settings.base_url.clone(),
            throttle,
            unreached: 0.into(),
            forbidden: 0.into(),
        })
    }

    /// Fails if it is no use asking for more.
    pub(crate) fn check(&self) -> Result<()> {
        if self.unreached.load(Ordering::Relaxed) >= IN_A_ROW_MAX {
            return Err(Error::unavailable(format!("cannot reach {}", self.base_url))
                .hint("check the network, any proxy and --base-url, and run the crawl again"));
        }
        if self.forbidden.load(Ordering::Relaxed) >= IN_A_ROW_MAX {
            return Err(Error::new(ErrorCode::Denied, format!("{} forbids access", self.base_url))
                .hint("check any proxy and --base-url; if it has blocked this machine, wait, and lower --rate"));
        }
        self.throttle.check()
    }

    /// The ids that `robots.txt` withholds, or `None` if the site has no such file. As RFC 9309 says,
    /// a file that cannot be had for the moment forbids everything.
    pub(crate) async fn withheld(&self) -> Result<Option<Withheld>> {
        let site = &self.base_url;
        let unread = |cause: String| {
            Error::unavailable(format!("cannot reach the robots.txt of {site}: {cause}"))
                .hint("check the network, any proxy and --base-url, and run the crawl again")
        };
        let url = self.url("/robots.txt").map_err(unread)?;
        let reply = self.get(url, "text/plain, */*", SUMMARY_BYTES_MAX).await;
        self.throttle.check()?;
        let (status, body) = reply.map_err(unread)?;
        if status.is_client_error() && !matches!(status.as_u16(), 408 | 429) {
            return Ok(None);
        }
        if !status.is_success() {
            return Err(unread(format!("HTTP {status}")));
        }
        let text = String::from_utf8_lossy(&body);
        // Some servers answer every address with a page.
        if text.trim_start().starts_with('<') {
            return Ok(None);
        }
        let robots = Robots::parse(&text);
        if !robots.allows(self.url(self.publisher.summaries_path()).map_err(unread)?.path()) {
            let message = format!("the robots.txt of {site} forbids crawling its summaries");
            return Err(Error::new(ErrorCode::Denied, message)
                .hint("check --base-url, or ask the publisher"));
        }
        Ok(Some(robots.withheld(self.publisher)))
    }

    /// Empty for a day with no gazette.
    pub(crate) async fn summary(&self, date: Date, had_gazette: bool) -> Result<Summary, String> {
        let summary =
            self.whole_summary(date).await.and_then(|summary| match summary.editions[..] {
                [] if had_gazette => {
                    Err("the publisher listed a gazette before, and now says there is none".into())
                }
                _ => Ok(summary),
            });
        summary.map_err(|cause| format!("no summary: {cause}"))
    }

    async fn whole_summary(&self, date: Date) -> Result<Summary, String> {
        let (mut whole, mut seen) = (Summary::default(), HashSet::new());
        let (mut path, mut stated) = (Some(self.publisher.summary_path(date)), None);
        while let Some(own) = path {
            let SummaryPage { summary, next, count } = self.summary_page(&own, date).await?;
            let before = seen.len();
            whole
                .items
                .extend(summary.items.into_iter().filter(|item| seen.insert(item.id.clone())));
            if before == 0 {
                (whole.editions, stated) = (summary.editions, count);
            }
            // A page with nothing new leads nowhere, and the count then tells whether all came.
            path = next.filter(|_| (before + 1..ITEMS_MAX).contains(&seen.len()));
        }
        match stated {
            Some(count) if count != seen.len() => {
                Err(format!("it counts {count} documents, and lists {}", seen.len()))
            }
            _ => Ok(whole),
        }
    }

    async fn summary_page(&self, path: &str, date: Date) -> Result<SummaryPage, String> {
        let [kind, _] = self.publisher.media_types();
        let (status, body) = self.get(self.url(path)?, kind, SUMMARY_BYTES_MAX).await?;
        count_in_a_row(&self.forbidden, matches!(status.as_u16(), 401 | 403 | 407));
        let source = decode(&body, None).map_err(|error| BadReply::Unreadable(error.message));
        let page = source.and_then(|it| self.publisher.read_summary(status.as_u16(), &it, date));
        page.map_err(|reply| match reply {
            BadReply::Error(text) => format!("HTTP {status}, with the error `{text}`"),
            BadReply::Unreadable(cause) if status == StatusCode::OK => cause,
            BadReply::Unreadable(_) => format!("HTTP {status}"),
        })
    }

    pub(crate) async fn document(
        &self,
        id: &str,
        date: Date,
    ) -> Result<(Download, Vec<Oddity>), String> {
        let url = self.url(&self.publisher.document_path(id, date))?;
        let (status, xml) =
            self.get(url.clone(), self.publisher.media_types()[1], FILE_BYTES_MAX as usize).await?;
        if status != StatusCode::OK {
            return Err(format!("HTTP {status}"));
        }
        let checked =
            decode(&xml, None).and_then(|it| self.publisher.check_document(&it, id, date));
        let oddities = checked.map_err(|error| error.message)?;
        Ok((Download { url: url.into(), xml }, oddities))
    }

    fn url(&self, path: &str) -> Result<Url, String> {
        self.base_url.join(path).map_err(|cause| cause.to_string())
    }

    async fn get(
        &self,
        url: Url,
        kind: &str,
        bytes_max: usize,
    ) -> Result<(StatusCode, Arc<[u8]>), String> {
        let request = self.client.get(url).header(ACCEPT, kind);
        let reply = request.with_extension(BytesMax(bytes_max)).send().await;
        let found_nobody = reply.as_ref().is_err_and(|error| last_attempt(error).is_connect());
        count_in_a_row(&self.unreached, found_nobody);
        let reply = reply.map_err(|error| describe(last_attempt(&error)))?;
        let status = reply.status();
        Ok((status, reply.bytes().await.map_err(|cause| innermost(&cause))?[..].into()))
    }
}

fn count_in_a_row(count: &AtomicU32, has_happened: bool) {
    let next = if has_happened { count.load(Ordering::Relaxed) + 1 } else { 0 };
    count.store(next, Ordering::Relaxed);
}

/// No address is taken from a reply, unless it is on the same site.
fn follow_within_the_site(attempt: redirect::Attempt) -> redirect::Action {
    let site = attempt.url().origin();
    if attempt.previous().iter().any(|earlier| earlier.origin() != site) {
        let site = site.ascii_serialization();
        attempt.error(format!("it redirects to another site, {site:.200}; see --base-url"))
    } else if attempt.previous().len() > REDIRECTS_MAX {
        attempt.error(format!("it redirects over {REDIRECTS_MAX} times"))
    } else {
        attempt.follow()
    }
}

fn last_attempt(error: &reqwest_middleware::Error) -> &reqwest_middleware::Error {
    let reqwest_middleware::Error::Middleware(wrapped) = error else { return error };
    match wrapped.downcast_ref() {
        Some(RetryError::WithRetries { err, .. } | RetryError::Error(err)) => err,
        None => error,
    }
}

fn describe(error: &reqwest_middleware::Error) -> String {
    let cause = innermost(error);
    if error.is_connect() {
        format!("cannot connect: {cause}")
    } else if error.is_timeout() {
        "timed out waiting for the reply; --patience allows more".to_owned()
    } else if error.is_body() || error.is_decode() || error.is_request() {
        format!("the reply was cut short or garbled: {cause}")
    } else {
        cause
    }
}

/// The outer errors only repeat the address.
/// Of an HTTP client's errors, only that one says what happened.
pub fn innermost(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), innermost)
}
