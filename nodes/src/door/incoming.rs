//! A request, and the way back to whoever made it.

use async_nats::HeaderMap;
use async_nats::service::{self, NATS_SERVICE_ERROR, NATS_SERVICE_ERROR_CODE};
use crisol_messages::{CallerRole, Endpoint, Error, Fault, Result, json};
use crisol_service::{Caller, PageFormat};
use percent_encoding::percent_decode_str;

use crate::link::Link;

/// A server puts this on a request that comes from another account, and gives it a reply subject
/// with this prefix. The client has no say in either.
const IMPORT_HEADER: &str = "Nats-Request-Info";
const IMPORT_REPLY_PREFIX: &str = "_R_.";

/// Any value asks for [`PageFormat::ForDisplay`].
pub(crate) const DISPLAY_HEADER: &str = "Crisol-Display";
/// On a question about a job, asks every coordinator that takes requests to reply, whoever has the job.
pub(crate) const ALIVE_HEADER: &str = "Crisol-Alive";
/// Percent-encoded. An administrator's connection can ask for several people, as a console does.
pub(crate) const CALLER_HEADER: &str = "Crisol-Caller";
const CALLER_CHARS_MAX: usize = 80;

pub(super) struct Incoming {
    pub(super) request: service::Request,
    pub(super) endpoint: Endpoint,
    pub(super) link: Link,
}

impl Incoming {
    fn header(&self, name: &str) -> Option<&str> {
        Some(self.request.message.headers.as_ref()?.get_last(name)?.as_str())
    }

    /// An analyst cannot choose it, and so cannot take several shares.
    fn account(&self) -> Option<String> {
        let info: serde_json::Value = serde_json::from_str(self.header(IMPORT_HEADER)?).ok()?;
        Some(info["acc"].as_str()?.to_owned())
    }

    fn given_name(&self) -> Option<String> {
        let name = percent_decode_str(self.header(CALLER_HEADER)?).decode_utf8_lossy();
        let letters = name.trim().chars().filter(|letter| !letter.is_control());
        Some(String::from_iter(letters.take(CALLER_CHARS_MAX))).filter(|name| !name.is_empty())
    }

    /// Analysts have accounts of their own, which import the subjects for asking and no others. So
    /// whoever reaches another subject is an administrator.
    pub(super) fn caller(&self) -> Caller {
        let reply = self.request.message.reply.as_ref();
        let is_imported = self.header(IMPORT_HEADER).is_some()
            || reply.is_some_and(|it| it.starts_with(IMPORT_REPLY_PREFIX));
        match self.endpoint.of.role {
            CallerRole::Reader if is_imported => Caller {
                name: self.account().unwrap_or("an analyst".to_owned()),
                role: CallerRole::Reader,
            },
            _ => Caller {
                name: self.given_name().unwrap_or("an administrator".to_owned()),
                role: CallerRole::Admin,
            },
        }
    }

    pub(super) fn asks_who_lives(&self) -> bool {
        self.header(ALIVE_HEADER).is_some()
    }

    pub(super) fn format(&self) -> PageFormat {
        if self.header(DISPLAY_HEADER).is_some() {
            PageFormat::ForDisplay
        } else {
            PageFormat::Plain
        }
    }

    /// Publishes the request again, so that whichever coordinator gets it replies to the caller.
    pub(super) async fn pass_on(self) {
        let async_nats::Message { subject, reply, headers, payload, .. } = self.request.message;
        let Some(reply) = reply else { return };
        let client = &self.link.client;
        let sent = client.publish_with_reply_and_headers(
            subject,
            reply,
            headers.unwrap_or_default(),
            payload,
        );
        if let Err(cause) = sent.await {
            tracing::warn!(%cause, "a request could not be passed on");
        }
    }

    pub(super) async fn respond(self, result: Result<Vec<u8>>) {
        let sent = match result {
            Ok(body) => self.request.respond(Ok(body.into())).await,
            Err(error) => self.respond_with_error(error).await,
        };
        if let Err(cause) = sent {
            tracing::debug!(%cause, "a reply could not be sent");
        }
    }

    async fn respond_with_error(mut self, error: Error) -> Result<(), async_nats::PublishError> {
        // Only fixed words go into a header.
        let status = serde_json::json!(error.code).as_str().unwrap_or_default().to_owned();
        let code = if error.code.fault() == Fault::User { 400 } else { 503 };
        let mut headers = HeaderMap::new();
        headers.insert(NATS_SERVICE_ERROR, status.as_str());
        headers.insert(NATS_SERVICE_ERROR_CODE, code.to_string());
        let body = self.error_body(error);
        // The library counts an error for `$SRV.STATS` only as it sends a reply with no body. So
        // that reply goes to nobody, and the caller gets one that says what is wrong.
        let nobody = self.link.client.new_inbox().into();
        let Some(reply) = self.request.message.reply.replace(nobody) else { return Ok(()) };
        self.request.respond(Err(service::error::Error { status, code })).await?;
        self.link.client.publish_with_headers(reply, headers, body.into()).await
    }

    fn error_body(&self, mut error: Error) -> Vec<u8> {
        // It may quote the request, and must fit in a message even when every byte is escaped.
        const MESSAGE_BYTES_MAX: usize = 4096;
        error.message.truncate(error.message.floor_char_boundary(MESSAGE_BYTES_MAX));
        let mut body = Vec::new();
        let _ = json::write_error(&mut body, &error, self.format() == PageFormat::ForDisplay);
        body
    }
}
