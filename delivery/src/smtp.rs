//! The mail server, and how it may be spoken to.

use std::time::Duration;

use crisol_messages::{Error, Result, Secret};
use lettre::message::Mailbox;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Tls, TlsParameters};
use lettre::{AsyncSmtpTransport, Tokio1Executor};
use percent_encoding::percent_decode_str;
use url::Url;

pub(crate) type Transport = AsyncSmtpTransport<Tokio1Executor>;

/// For one mail, from the connection to its acceptance.
pub(crate) const MAIL_TIME_MAX: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct MailServer {
    pub(crate) from: Mailbox,
    host: String,
    port: u16,
    security: Security,
    login: Option<Credentials>,
}

/// A certificate is always verified.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Security {
    Tls,
    StartTls,
    StartTlsIfOffered,
    None,
}

impl MailServer {
    /// No error quotes the URL, which may hold a password.
    pub fn new(url: &Secret, from: &str) -> Result<Self> {
        let refuse = |message: &str| {
            Error::bad_request(format!("--smtp {message}")).hint(
                "write it as smtps://USER:PASSWORD@HOST or smtp://HOST:PORT, with any / ? # or % of the password percent-encoded",
            )
        };
        let is_plain = |url: &Url| ["", "/"].contains(&url.path()) && url.fragment().is_none();
        let url = Url::parse(url.expose().trim()).ok().filter(is_plain);
        let url = url.ok_or_else(|| refuse("is not the URL of a mail server"))?;
        let host = url.host_str().ok_or_else(|| refuse("names no host"))?.trim_matches(['[', ']']);
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let login = match (url.username(), url.password()) {
            ("", None) => None,
            (user, Some(password)) => Some(Credentials::new(decoded(user), decoded(password))),
            (_, None) => return Err(refuse("has a user and no password")),
        };
        let is_local =
            host == "localhost" || host.parse().is_ok_and(|it: std::net::IpAddr| it.is_loopback());
        let (security, usual_port) = match (url.scheme(), url.query(), &login) {
            ("smtps", None, _) => (Security::Tls, 465),
            ("smtp", None | Some("tls=required"), Some(_)) => (Security::StartTls, 587),
            ("smtp", None, None) if is_local => (Security::StartTlsIfOffered, 25),
            ("smtp", None | Some("tls=required"), None) => (Security::StartTls, 25),
            ("smtp", Some("tls=none"), None) => (Security::None, 25),
            ("smtp", Some("tls=none"), Some(_)) => {
                return Err(Error::bad_request("a password is never sent without TLS")
                    .hint("leave either the login or `?tls=none` out of --smtp"));
            }
            _ => {
                return Err(refuse(
                    "must start with smtp:// or smtps://, and can end with ?tls=none",
                ));
            }
        };
        let from = from.trim().parse().map_err(|_| {
            Error::bad_request("--smtp needs a sender's address in --mail-from")
                .hint("write it as gazette@example.org or 'Gazette <gazette@example.org>'")
        })?;
        Ok(Self {
            from,
            host: host.to_owned(),
            port: url.port().unwrap_or(usual_port),
            security,
            login,
        })
    }

    pub(crate) fn transport(&self) -> Result<Transport, String> {
        let verified = || TlsParameters::new(self.host.clone()).map_err(|cause| cause.to_string());
        let tls = match self.security {
            Security::Tls => Tls::Wrapper(verified()?),
            Security::StartTls => Tls::Required(verified()?),
            Security::StartTlsIfOffered => Tls::Opportunistic(verified()?),
            Security::None => Tls::None,
        };
        let builder = Transport::builder_dangerous(&self.host).port(self.port).tls(tls);
        Ok(self.login.iter().cloned().fold(builder, |it, login| it.credentials(login)).build())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_or_an_explicit_choice_goes_without_tls_and_never_with_a_password() {
        for (url, expected) in [
            ("smtps://a:b@mail.example", Some((Security::Tls, 465))),
            ("smtp://a:b@127.0.0.1", Some((Security::StartTls, 587))),
            ("smtp://mail.example", Some((Security::StartTls, 25))),
            ("smtp://localhost.example:26", Some((Security::StartTls, 26))),
            ("smtp://[::1]:1025", Some((Security::StartTlsIfOffered, 1025))),
            ("smtp://mail.example?tls=none", Some((Security::None, 25))),
            ("smtp://a:hunter2@mail.example?tls=none", None),
            ("smtp://a:hunter2/x@mail.example", None),
            ("https://a:hunter2@mail.example", None),
        ] {
            let server = MailServer::new(&url.to_owned().into(), "a@example.org");
            assert!(
                server.as_ref().err().is_none_or(|error| !error.to_string().contains("hunter2"))
            );
            assert_eq!(server.ok().map(|it| (it.security, it.port)), expected, "{url}");
        }
    }
}
