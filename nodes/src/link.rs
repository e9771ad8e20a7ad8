//! A connection to NATS.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use async_nats::connection::State;
use async_nats::jetstream::context::GetStreamErrorKind;
use async_nats::{ConnectError, ConnectErrorKind, Event, ServerError, jetstream};
use crisol_messages::{Error, ErrorCode, Result};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::Access;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
/// Longer than a restart of the server, or an election among three.
const PATIENCE: Duration = Duration::from_secs(20);
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// Three that go unanswered end a connection, as when the server's machine has lost power.
const PING_INTERVAL: Duration = Duration::from_secs(2);
/// Kept free in a message for its headers.
const HEADER_BYTES: usize = 512;

#[derive(Clone)]
pub struct Link {
    pub(crate) client: async_nats::Client,
    pub(crate) jetstream: jetstream::Context,
    access: Arc<Access>,
    /// That of `crisol up`, if it runs the server.
    pub(crate) server_folder: Option<PathBuf>,
    runtime: Handle,
    /// The last thing that the server forbade. It says so apart from any reply.
    denial: watch::Receiver<String>,
}

/// What one try at something gives. It is tried again unless the error is Crisol's own.
pub(crate) type Attempt<T> = Result<T, async_nats::Error>;

impl Link {
    /// Fails as `unavailable` if trying later could help.
    pub async fn connect(access: &Access, name: &str) -> Result<Self> {
        let (access, server_folder) = access.with_local_login();
        let (denials, denial) = watch::channel(String::new());
        let on_event = move |event| {
            match event {
                Event::Connected => tracing::info!("connected to nats"),
                Event::Disconnected => tracing::warn!("lost nats, reconnecting"),
                Event::ServerError(ServerError::Other(text)) if text.contains("Permissions") => {
                    tracing::error!(cause = ?text, "nats forbids this");
                    denials.send_replace(text);
                }
                Event::ServerError(cause) => tracing::warn!(%cause, "nats reports an error"),
                Event::SlowConsumer(_) => tracing::debug!("messages were dropped"),
                _ => {}
            }
            std::future::ready(())
        };
        let options = (access.options()?.name(name).event_callback(on_event))
            .ping_interval(PING_INTERVAL)
            .connection_timeout(REQUEST_TIMEOUT)
            .reconnect_delay_callback(|attempts| RETRY_PAUSE * u32::from(attempts > 1));
        let client = options.connect(access.servers()?).await.map_err(|e| refusal(&access, &e))?;
        let jetstream = jetstream::ContextBuilder::new()
            .timeout(REQUEST_TIMEOUT)
            .ack_timeout(REQUEST_TIMEOUT)
            .build(client.clone());
        let access = Arc::new(access.clone());
        Ok(Self { client, jetstream, access, server_folder, runtime: Handle::current(), denial })
    }

    /// One more connection with the same login.
    pub(crate) async fn another(&self, name: &str) -> Result<Self> {
        Self::connect(&self.access, name).await
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Rises each time that the connection is made again.
    pub(crate) fn connection_number(&self) -> u64 {
        self.client.statistics().connects.load(Ordering::Relaxed)
    }

    pub(crate) fn payload_bytes_max(&self) -> usize {
        self.client.max_payload().saturating_sub(HEADER_BYTES).max(HEADER_BYTES)
    }

    /// Ends when the server next forbids something.
    pub(crate) fn denied(&self) -> impl Future<Output = Error> + use<> {
        let mut denial = self.denial.clone();
        denial.mark_unchanged();
        async move {
            if denial.changed().await.is_err() {
                return Error::unavailable("the connection to NATS is closed");
            }
            let message = format!("these credentials do not allow that: {}", *denial.borrow());
            Error::new(ErrorCode::Denied, message).hint("use an administrator's")
        }
    }

    /// Tries until it works, or for as long as a server may be away. `action` completes "cannot …".
    pub(crate) async fn patiently<T, F>(&self, action: &str, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Attempt<T>>,
    {
        let tries = async {
            let started = Instant::now();
            loop {
                match attempt().await.map_err(|cause| cause.downcast::<Error>()) {
                    Ok(done) => return Ok(done),
                    Err(Ok(own)) => return Err(*own),
                    Err(Err(cause)) if started.elapsed() > PATIENCE => {
                        return Err(Error::unavailable(format!("cannot {action}: {cause}")).hint(
                            "check that NATS is running, with JetStream and room on its disk",
                        ));
                    }
                    Err(Err(cause)) => tracing::debug!(action, %cause, "trying again"),
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        };
        tokio::select! {
            done = tries => done,
            error = self.denied() => Err(error),
        }
    }

    /// For threads other than the runtime's own.
    pub(crate) fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }
}

fn refusal(access: &Access, cause: &ConnectError) -> Error {
    use ConnectErrorKind::{Authentication, AuthorizationViolation, Tls};
    let message = format!("cannot connect to NATS at {}: {cause}", access.hosts());
    let denied = |hint| Error::new(ErrorCode::Denied, &message).hint(hint);
    match cause.kind() {
        Authentication | AuthorizationViolation if access.loopback_port().is_some() => denied(
            "give the right --user and --password, --token or --creds; those of `crisol up` are in the `login.env` that it names as it starts",
        ),
        Authentication | AuthorizationViolation => {
            denied("give the right --user and --password, --token or --creds")
        }
        _ if message.contains("CaUsedAsEndEntity") => denied(
            "the server shows an authority's certificate: give it one of its own, signed by that authority",
        ),
        // A certificate that is refused comes as a plain I/O error.
        kind if kind == Tls || message.contains("certificate") => {
            denied("name the server as its certificate does, and give its authority with --tlsca")
        }
        _ => {
            Error::unavailable(&message).hint("check --server, or start a cluster with `crisol up`")
        }
    }
}

pub(crate) fn is_not_found(kind: &GetStreamErrorKind) -> bool {
    matches!(kind, GetStreamErrorKind::JetStream(it) if it.error_code() == jetstream::ErrorCode::STREAM_NOT_FOUND)
}
