//! From the library's errors to Crisol's.
//!
//! A server's reply can quote the key and the signature of the request, so no text of a reply is
//! passed on but its status and its code.

use std::error::Error as _;

use crisol_messages::{Error, ErrorCode};
use object_store::client::HttpError;

#[derive(Debug)]
pub(crate) struct Failure {
    status: Option<u16>,
    /// As `NoSuchBucket`.
    code: Option<String>,
    /// What went wrong before any reply.
    transport: Option<String>,
    is_redirect: bool,
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Option<&'a str> {
    Some(text.split_once(start)?.1.split_once(end)?.0)
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        // The library's type for a reply is private, so only its text has the status.
        let text = error.to_string();
        let is_word =
            |code: &&str| code.len() < 48 && code.chars().all(|it| it.is_ascii_alphabetic());
        let causes = || std::iter::successors(error.source(), |cause| (*cause).source());
        let is_of_transport = causes().any(|cause| cause.is::<HttpError>());
        Self {
            status: between(&text, "status code: ", " ").and_then(|status| status.parse().ok()),
            code: between(&text, "<Code>", "</Code>").filter(is_word).map(str::to_owned),
            transport: causes().last().filter(|_| is_of_transport).map(ToString::to_string),
            is_redirect: text.contains("Received redirect"),
        }
    }
}

impl Failure {
    fn has_code(&self, part: &str) -> bool {
        self.code.as_ref().is_some_and(|code| code.contains(part))
    }

    fn is_full(&self) -> bool {
        self.status == Some(507) || self.has_code("Quota") || self.has_code("StorageFull")
    }

    /// Whether another try may do better. A reply that cannot be read may have been spoilt on its way.
    pub(crate) fn is_passing(&self) -> bool {
        match self.status {
            _ if self.is_full() || self.is_redirect => false,
            Some(status) => {
                matches!(status, 408 | 429 | 500 | 502..) || self.has_code("RequestTimeout")
            }
            None => !self.transport.as_ref().is_some_and(|cause| cause.contains("certificate")),
        }
    }

    pub(crate) fn is_missing_object(&self) -> bool {
        self.status == Some(404) && !self.has_code("NoSuchBucket")
    }

    pub(crate) fn is_unmet_condition(&self) -> bool {
        matches!(self.status, Some(304 | 409 | 412)) || self.is_missing_object()
    }

    pub(crate) fn is_unsupported(&self) -> bool {
        self.status == Some(501) || self.has_code("NotImplemented")
    }

    pub(crate) fn is_past_the_end(&self) -> bool {
        self.status == Some(416)
    }

    /// `action` completes "cannot …", and ends with the bucket's address.
    pub(crate) fn explain(&self, action: &str) -> Error {
        let reply = match (self.status, &self.code, &self.transport) {
            (Some(status), Some(code), _) => format!("HTTP {status}, {code}"),
            (Some(status), None, _) => format!("HTTP {status}"),
            (None, _, Some(cause)) => cause.clone(),
            (None, _, None) => "the reply is not that of an S3 server".to_owned(),
        };
        let error = |code, cause: &str, hint: &str| {
            Error::new(code, format!("cannot {action}: {cause}")).hint(hint)
        };
        if self.has_code("NoSuchBucket") {
            let hint = "create it, or check its name and AWS_ENDPOINT_URL";
            return error(ErrorCode::Unavailable, "there is no such bucket", hint);
        }
        if self.is_redirect || self.has_code("AuthorizationHeaderMalformed") {
            return error(
                ErrorCode::Unavailable,
                "the bucket is in another region",
                "set AWS_REGION",
            );
        }
        if self.is_full() {
            let cause = format!("the store is full ({reply})");
            return error(
                ErrorCode::Unavailable,
                &cause,
                "make room there, and run the command again",
            );
        }
        if self.has_code("TimeTooSkewed") {
            return error(ErrorCode::Denied, &reply, "set this machine's clock");
        }
        if matches!(self.status, Some(401 | 403)) || self.has_code("Token") {
            let hint =
                "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and what those keys may do";
            return error(ErrorCode::Denied, &format!("access is denied ({reply})"), hint);
        }
        error(
            ErrorCode::Unavailable,
            &reply,
            "check the network and AWS_ENDPOINT_URL, and run the command again",
        )
    }
}
