//! Where the console listens, and whom it trusts.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use crisol_messages::{Error, Result};
use url::{Host, Url};

/// For a secret that other machines can guess at.
const TOKEN_CHARS_MIN: usize = 16;

pub struct Settings {
    pub listen: SocketAddr,
    pub is_public: bool,
    /// The files of a certificate chain and its key.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub proxy_url: Option<Url>,
    /// The administrator's secret, unless one is to be made.
    pub token: Option<String>,
    pub session: Duration,
    /// In place of the publisher's site. No request can set it.
    pub crawl_url: Option<Url>,
    pub is_cluster: bool,
    pub no_cache: bool,
}

pub(crate) fn is_loopback(host: &str) -> bool {
    match Host::parse(host) {
        Ok(Host::Domain(name)) => name == "localhost",
        Ok(Host::Ipv4(address)) => address.is_loopback(),
        Ok(Host::Ipv6(address)) => address.is_loopback(),
        Err(_) => false,
    }
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let is_local = self.listen.ip().is_loopback();
        if let Some(url) = &self.proxy_url {
            let is_trial =
                url.scheme() == "http" && url.host_str().is_some_and(is_loopback) && is_local;
            let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-_.~".contains(c);
            if !(url.scheme() == "https" || is_trial)
                || url.query().is_some()
                || !url.path().chars().all(is_plain)
            {
                return Err(Error::bad_request(format!("--proxy-url cannot be {url}"))
                    .hint("give an address such as https://example.org/gazette"));
            }
        } else if !is_local && self.tls.is_none() {
            let message = format!(
                "without TLS, passwords and questions would cross the network to {} in the clear",
                self.listen
            );
            return Err(Error::bad_request(message)
                .hint("add --tls-cert and --tls-key or, if a proxy provides TLS, --proxy-url"));
        }
        let is_exposed = !is_local || self.proxy_url.is_some();
        if is_exposed && self.token.as_ref().is_some_and(|token| token.len() < TOKEN_CHARS_MIN) {
            return Err(Error::bad_request(format!(
                "CRISOL_HTTP_TOKEN has under {TOKEN_CHARS_MIN} characters"
            ))
            .hint("make one with `openssl rand -hex 16`"));
        }
        Ok(())
    }

    /// With a slash at its end.
    pub(crate) fn address(&self) -> String {
        let scheme = if self.is_secure() { "https" } else { "http" };
        let origin = match &self.proxy_url {
            Some(url) => url.origin().ascii_serialization(),
            None if self.listen.ip().is_unspecified() => {
                format!("{scheme}://localhost:{}", self.listen.port())
            }
            None => format!("{scheme}://{}", self.listen),
        };
        format!("{origin}{}/", self.prefix())
    }

    /// What every path starts with. It is empty or has no slash at its end.
    pub(crate) fn prefix(&self) -> &str {
        self.proxy_url.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }

    /// Whether browsers reach it by HTTPS.
    pub(crate) fn is_secure(&self) -> bool {
        self.proxy_url.as_ref().map_or(self.tls.is_some(), |url| url.scheme() == "https")
    }
}
