//! Where a cluster is, and who we are to it.

use std::path::{Path, PathBuf};

use async_nats::{ConnectOptions, ServerAddr};
use crisol_messages::{Error, Result, Secret};
use percent_encoding::percent_decode_str;

use crate::LocalLogin;

/// The options are those of the `nats` client.
#[derive(Clone, Debug)]
pub struct Access {
    /// URLs with commas between them. They may hold a password.
    pub server: Secret,
    /// Without a password, it is a token.
    pub user: Option<Secret>,
    pub password: Option<Secret>,
    pub token: Option<Secret>,
    pub creds: Option<PathBuf>,
    pub tlsca: Option<PathBuf>,
    pub tlscert: Option<PathBuf>,
    pub tlskey: Option<PathBuf>,
    /// Where a `crisol up` of this user's may be running the server.
    pub local_folders: Vec<PathBuf>,
}

enum Login {
    Nobody,
    Password(String, String),
    Token(String),
}

impl Access {
    pub fn to(server: &str) -> Self {
        let (user, password, token, creds, tlsca, tlscert, tlskey) = Default::default();
        Self {
            server: Secret::from(server.to_owned()),
            user,
            password,
            token,
            creds,
            tlsca,
            tlscert,
            tlskey,
            local_folders: Vec::new(),
        }
    }

    /// Finds what can be found wrong without connecting.
    pub fn check(&self) -> Result<()> {
        self.servers().and(self.options()).map(|_| ())
    }

    /// The servers, for showing.
    pub fn hosts(&self) -> String {
        let servers = self.servers().unwrap_or_default();
        let hosts = servers.iter().map(|server| format!("{}:{}", server.host(), server.port()));
        hosts.collect::<Vec<_>>().join(", ")
    }

    /// If it names one server, on this machine.
    pub fn loopback_port(&self) -> Option<u16> {
        match self.servers().ok()?.as_slice() {
            [server] if ["127.0.0.1", "localhost"].contains(&server.host()) => Some(server.port()),
            _ => None,
        }
    }

    /// If the server is this user's `crisol up`, gives its folder, and its login unless one is given.
    pub(crate) fn with_local_login(&self) -> (Self, Option<PathBuf>) {
        let url = self.loopback_port().map(|port| format!("nats://127.0.0.1:{port}"));
        let running = self.local_folders.iter().find_map(|folder| {
            let url = url.as_ref()?;
            let login = LocalLogin::of_running_server(folder).filter(|login| login.url == *url)?;
            Some((folder.clone(), login))
        });
        let Some((folder, login)) = running else { return (self.clone(), None) };
        let mut access = self.clone();
        if matches!(self.login(), Ok(Login::Nobody)) && self.creds.is_none() && self.is_plain() {
            // `localhost` may also be an address of IPv6, where somebody else can listen.
            access.server = Secret::from(login.url);
            access.user = Some(Secret::from(LocalLogin::USER.to_owned()));
            access.password = Some(Secret::from(login.password));
        }
        (access, Some(folder))
    }

    fn is_plain(&self) -> bool {
        self.servers().is_ok_and(|servers| !servers.iter().any(ServerAddr::tls_required))
    }

    /// How it logs in, and whether it insists on TLS, with no secret.
    pub fn manner(&self) -> Result<[&'static str; 2]> {
        let login = match (self.with_local_login().0.login()?, &self.creds) {
            (Login::Nobody, None) => "none",
            (Login::Nobody, Some(_)) => "credentials file",
            (Login::Password(..), _) => "user and password",
            (Login::Token(_), _) => "token",
        };
        let tls = match self.tlsca.is_some() || self.servers()?.iter().any(ServerAddr::tls_required)
        {
            _ if self.tlscert.is_some() => "required, with a client certificate",
            true => "required",
            false => "if the server asks for it",
        };
        Ok([login, tls])
    }

    pub(crate) fn servers(&self) -> Result<Vec<ServerAddr>> {
        let parse = |url: &str| {
            let server: ServerAddr = url.trim().parse().ok()?;
            let url = server.clone().into_inner();
            // A password with a bare `/` or `#` in it parses as something else, and would be shown.
            let is_plain =
                matches!(url.path(), "" | "/") && url.query().or(url.fragment()).is_none();
            (is_plain && url.has_host() && !server.is_websocket()).then_some(server)
        };
        let urls = self.server.expose().split(',').filter(|url| !url.trim().is_empty());
        urls.map(parse).collect::<Option<Vec<_>>>().filter(|found| !found.is_empty()).ok_or_else(
            || {
                Error::bad_request("`server` is not a list of NATS addresses")
                    .hint("write nats://HOST:PORT or tls://HOST:PORT, with commas between several; in a password, write a mark such as @ , / or # as %40 %2C %2F or %23")
            },
        )
    }

    pub(crate) fn options(&self) -> Result<ConnectOptions> {
        let mut options = match self.login()? {
            Login::Nobody => ConnectOptions::new(),
            Login::Password(user, password) => {
                ConnectOptions::with_user_and_password(user, password)
            }
            Login::Token(token) => ConnectOptions::with_token(token),
        };
        if let Some(path) = &self.creds {
            options = options.credentials(&read("--creds", path)?).map_err(|_| {
                Error::bad_request(format!("{} is not a NATS credentials file", path.display()))
                    .hint("it must hold a user's JWT and its seed")
            })?;
        }
        if let Some(path) = &self.tlsca {
            options = options.add_root_certificates(pem("--tlsca", path)?);
        }
        match (&self.tlscert, &self.tlskey) {
            (Some(cert), Some(key)) => {
                Ok(options.add_client_certificate(pem("--tlscert", cert)?, pem("--tlskey", key)?))
            }
            (None, None) => Ok(options),
            _ => Err(Error::bad_request("--tlscert and --tlskey go together").hint("give both")),
        }
    }

    fn login(&self) -> Result<Login> {
        let servers = self.servers()?;
        let url = servers.iter().find(|server| server.has_user_pass());
        let decoded = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let given =
            |secret: &Option<Secret>| secret.as_ref().map(|secret| secret.expose().to_owned());
        let user = given(&self.user).or(url.and_then(ServerAddr::username).map(decoded));
        let password = given(&self.password).or(url.and_then(ServerAddr::password).map(decoded));
        match (user, password, given(&self.token)) {
            (Some(user), Some(password), _) => Ok(Login::Password(user, password)),
            (None, Some(_), _) => {
                Err(Error::bad_request("--password needs a user").hint("add --user"))
            }
            (_, None, Some(token)) | (Some(token), None, None) => Ok(Login::Token(token)),
            (None, None, None) => Ok(Login::Nobody),
        }
    }
}

fn read(option: &str, path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|cause| {
        Error::bad_request(format!("cannot read {option} {}: {cause}", path.display()))
    })
}

fn pem(option: &str, path: &Path) -> Result<PathBuf> {
    if !read(option, path)?.contains("-----BEGIN ") {
        return Err(Error::bad_request(format!("{option} {} is not a PEM file", path.display())));
    }
    Ok(path.to_owned())
}
