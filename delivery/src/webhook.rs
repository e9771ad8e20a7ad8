//! A signed post for each search. Its `text` is what Slack and Mattermost show.

use std::error::Error;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crisol_crawler::innermost;
use crisol_messages::json;
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, redirect};
use ring::hmac;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::Links;
use crate::message::Message;

const USER_AGENT: &str = concat!("Crisol/", env!("CARGO_PKG_VERSION"));
const WEBHOOKS_AT_ONCE: usize = 64;
const POST_TIME_MAX: Duration = Duration::from_secs(15);
/// Mattermost splits a post at 16,383 characters.
const TEXT_ENTRIES_MAX: usize = 10;

/// Programs rely on these keys.
#[derive(Serialize)]
struct Body<'a> {
    delivery: &'a str,
    search: &'a str,
    rows: Vec<Box<RawValue>>,
    dataset: &'a str,
    total: u64,
    status: &'static str,
    notice: Option<String>,
    link: Option<String>,
    test: bool,
    text: String,
    /// Slack then takes no `*` or `_` for markup.
    mrkdwn: bool,
}

/// Neither Slack nor Mattermost then finds a mention, a link or an image in it.
fn as_plain_text(text: &str) -> String {
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace('@', "@\u{200b}").replace(']', "]\u{200b}")
}

fn text(message: &Message, links: &Links) -> String {
    let summary = message.summary(TEXT_ENTRIES_MAX, links);
    let mut paragraphs = Vec::from_iter(
        [&summary.heading].into_iter().chain(&summary.notice).map(|it| as_plain_text(it)),
    );
    for entry in &summary.entries {
        let context = String::from_iter(entry.context.iter().map(|(text, _)| &**text));
        let lines = [&entry.title, &entry.facts, &context].into_iter().chain(&entry.link);
        paragraphs.push(Vec::from_iter(lines.map(|line| as_plain_text(line))).join("\n"));
    }
    let link =
        summary.matches_link.unwrap_or(format!("crisol follow matches {}", summary.arguments));
    paragraphs.extend(
        summary
            .more
            .map(|more| as_plain_text(&format!("{more} {}: {link}", summary.words.see_all()))),
    );
    paragraphs.join("\n\n")
}

fn body(message: &Message, links: &Links) -> Result<Vec<u8>, Box<dyn Error + Send + Sync>> {
    let owed = &message.owed;
    let layout = owed.kind.layout(0);
    let mut rows = Vec::new();
    for found in &message.matches {
        let mut row = Vec::new();
        json::write_row(&mut row, &layout, found.row())?;
        rows.push(serde_json::from_slice(&row)?);
    }
    Ok(serde_json::to_vec(&Body {
        delivery: &owed.delivery,
        search: &owed.name,
        rows,
        dataset: owed.dataset.as_str(),
        total: owed.total,
        status: match owed.trouble {
            Some(_) => "incomplete",
            None if message.is_healed() => "healed",
            None => "ok",
        },
        notice: message.notice(),
        link: links.matches(&owed.secret),
        test: message.is_test,
        text: text(message, links),
        mrkdwn: false,
    })?)
}

/// Signed as the Standard Webhooks specification says.
async fn post(
    client: &Client,
    url: &str,
    message: &Message,
    links: &Links,
) -> Result<reqwest::StatusCode, Box<dyn Error + Send + Sync>> {
    let (id, body) = (&message.owed.delivery, body(message, links)?);
    let timestamp = Timestamp::now().as_second();
    let key = hmac::Key::new(hmac::HMAC_SHA256, &STANDARD.decode(&message.owed.signing_key)?);
    let signature = hmac::sign(&key, &[format!("{id}.{timestamp}.").as_bytes(), &body].concat());
    let request = client
        .post(url)
        .header(CONTENT_TYPE, "application/json")
        .header("webhook-id", id)
        .header("webhook-timestamp", timestamp)
        .header("webhook-signature", format!("v1,{}", STANDARD.encode(signature)));
    Ok(request.body(body).send().await.map_err(reqwest::Error::without_url)?.status())
}

/// Posts each URL its messages in order, and reports them with the cause of any failure.
pub(crate) async fn send_all(
    posts: Vec<(String, Vec<Message>)>,
    links: &Links,
    report: &(dyn Fn(&Message, Option<&str>) + Sync),
) {
    if posts.is_empty() {
        return;
    }
    // It fails only if there is one already.
    #[allow(deprecated, reason = "the NATS client uses ring too")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // A redirect could take the matches anywhere, and would turn the post into a GET.
    let client = Client::builder()
        .user_agent(USER_AGENT)
        .timeout(POST_TIME_MAX)
        .redirect(redirect::Policy::none());
    let client =
        client.build().map_err(|cause| format!("cannot set up HTTPS: {}", innermost(&cause)));
    let send = async |(url, messages): (String, Vec<Message>)| {
        // A receiver that cannot be reached is not waited for again with every search.
        let mut client = client.clone();
        for message in &messages {
            let failure = match &client {
                Err(cause) => Some(cause.clone()),
                Ok(ready) => match post(ready, &url, message, links).await {
                    Ok(status) => (!status.is_success()).then(|| format!("it answered {status}")),
                    Err(cause) => {
                        client = Err(format!("cannot reach it: {}", innermost(cause.as_ref())));
                        client.clone().err()
                    }
                },
            };
            report(message, failure.as_deref());
        }
    };
    stream::iter(posts).for_each_concurrent(WEBHOOKS_AT_ONCE, |posts| send(posts)).await;
}
