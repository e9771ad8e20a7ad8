//! `crisol serve`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use crisol_crawler::parse_base_url;
use crisol_messages::{DatasetKind, Error, Reading, Result, Warning, parse_duration};
use crisol_service::requests::endpoints;
use crisol_web::{FileReader, Server, Settings};
use url::Url;

use super::follow::SendingArgs;
use super::{ingest, screen};
use crate::output::{Format, print_bytes};
use crate::{Exit, Global, Session};

/// Its value is never an option, since other users of the machine can read those.
const TOKEN_VARIABLE: &str = "CRISOL_HTTP_TOKEN";

/// Open the console, a site for searching and reading, and the HTTP API
#[derive(Args)]
#[command(after_help = "\
Examples:
  crisol serve
  crisol serve --listen 0.0.0.0:8642 --tls-cert cert.pem --tls-key key.pem
  crisol serve --proxy-url https://example.org/gazette --public

It prints a link that logs you in as an administrator. CRISOL_HTTP_TOKEN sets the link's secret.")]
pub(super) struct ServeArgs {
    /// The address and port; any but loopback needs --tls-cert or --proxy-url
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8642", value_parser = parse_address)]
    listen: SocketAddr,
    /// Let anybody read the datasets of documents, within limits
    #[arg(long)]
    public: bool,
    /// The certificate chain for HTTPS, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The address, with any path, at which a proxy that provides TLS offers the console
    #[arg(long, value_name = "URL")]
    proxy_url: Option<Url>,
    /// How long a login lasts
    #[arg(long, value_name = "TIME", default_value = "12h", value_parser = parse_duration)]
    session: Duration,
    /// The publisher's site, or a mirror of it, for a crawl that is started in the console
    #[arg(long, value_name = "URL", env = "CRISOL_BASE_URL", value_parser = parse_base_url)]
    base_url: Option<Url>,
    #[command(flatten)]
    sending: SendingArgs,
}

fn parse_address(text: &str) -> Result<SocketAddr> {
    let addresses = text.to_socket_addrs().into_iter().flatten();
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| {
        Error::bad_request("it is not an address with a port").hint("write it as 127.0.0.1:8642")
    })
}

/// Reads uploads as the commands read files.
struct Uploads(Global);

impl FileReader for Uploads {
    fn names(
        &self,
        list: &Path,
        column: Option<&str>,
        reading: Reading,
    ) -> Result<(Vec<String>, Vec<Warning>)> {
        screen::read_list(list, column, reading, &self.0)
    }

    fn kind(
        &self,
        folder: &Path,
        reading: &Reading,
        stored: Option<DatasetKind>,
    ) -> Result<DatasetKind> {
        let registry = (self.0.registry)();
        let kind = ingest::kind_to_ingest(&[folder.to_owned()], reading, &registry, || Ok(stored))?;
        registry.require(kind).map(|()| kind)
    }
}

pub(super) fn run(arguments: ServeArgs, mut global: Global) -> Result<Exit> {
    let ServeArgs { listen, public, tls_cert, tls_key, proxy_url, session, base_url, sending } =
        arguments;
    let token = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty());
    let is_token_given = token.is_some();
    let settings = Settings {
        listen,
        is_public: public,
        tls: tls_cert.zip(tls_key),
        proxy_url,
        token,
        session,
        crawl_url: base_url,
        is_cluster: global.server().is_some(),
        no_cache: global.options.no_cache,
    };
    settings.check()?;
    let session = Session::open_shared(&global)?;
    let (users, endpoints) = (global.users()?, endpoints(&(global.registry)()));
    let runner = sending.runner(&session, &global)?;
    let format = global.format;
    global.handles_signals = true;
    let server = Server::start(settings, runner, endpoints, users, Arc::new(Uploads(global)))?;
    let (address, link) = (server.address(), server.link());
    // A secret that was given is not printed, since a service's output goes to its log.
    let ready = match format {
        Format::Json | Format::Jsonl => {
            serde_json::json!({"url": address, "link": (!is_token_given).then_some(link)})
                .to_string()
        }
        _ if is_token_given => format!(
            "The console is at {address}\nTo log in, add ?token= and the value of {TOKEN_VARIABLE}. Ctrl-C stops it."
        ),
        _ => format!(
            "The console is at {link}\nThat link logs you in as an administrator, so keep it to yourself. Ctrl-C stops it."
        ),
    };
    print_bytes(format!("{ready}\n").as_bytes())?;
    server.run(|stopped| session.block_on(stopped)).map(|()| Exit::Done)
}
