//! Why a request got no answer, and the status that says so.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use crisol_messages::{Error, ErrorCode, Fault};

pub(crate) type Answered = Result<Response, Failure>;

/// `guard` turns it into a page or into JSON.
#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) cause: Cause,
    pub(crate) error: Error,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The error's own code tells.
    Error,
    NoLogin,
    WrongToken,
    NoPage,
    /// Another site's page sent the request, or it names another host.
    OtherSite,
}

impl Failure {
    pub(crate) fn of(cause: Cause) -> Self {
        let (code, message, hint) = match cause {
            Cause::NoLogin => (
                ErrorCode::Denied,
                "this needs a login",
                "send the header `Authorization: Bearer TOKEN`",
            ),
            Cause::WrongToken => (
                ErrorCode::Denied,
                "the token is wrong, or has been replaced",
                "use the one that `crisol serve` or `crisol user add` printed",
            ),
            Cause::OtherSite => (
                ErrorCode::Denied,
                "the request comes from another site, or names another host",
                "use the address that `crisol serve` printed, or start it with --proxy-url",
            ),
            Cause::NoPage | Cause::Error => (
                ErrorCode::BadRequest,
                "there is nothing at this address",
                "/api/v1/openapi.json lists the API's",
            ),
        };
        Self { cause, error: Error::new(code, message).hint(hint) }
    }

    pub(crate) fn status(&self) -> StatusCode {
        use ErrorCode::*;
        match (self.cause, self.error.code) {
            (Cause::NoLogin | Cause::WrongToken, _) => StatusCode::UNAUTHORIZED,
            (Cause::NoPage, _) | (_, UnknownDataset | UnknownDocument | UnknownJob | Expired) => {
                StatusCode::NOT_FOUND
            }
            (_, Denied) => StatusCode::FORBIDDEN,
            (_, TooLarge) => StatusCode::PAYLOAD_TOO_LARGE,
            (_, Busy) => StatusCode::TOO_MANY_REQUESTS,
            (_, code) if code.fault() == Fault::User => StatusCode::BAD_REQUEST,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let error = match error.code {
            ErrorCode::LeftOut => {
                Error::bad_request(format!("this build of Crisol leaves out `{}`", error.message))
                    .hint(format!(
                        "start the console with `scripts/crisol --with={} serve`",
                        error.message
                    ))
            }
            _ => error,
        };
        Self { cause: Cause::Error, error }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = self.status().into_response();
        response.extensions_mut().insert(self);
        response
    }
}
