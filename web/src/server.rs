//! Listening, and stopping in order.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum_server::Handle;
use axum_server::tls_rustls::RustlsConfig;
use crisol_delivery::Runner;
use crisol_messages::{Endpoint, Error, Result};
use crisol_service::stop_signal;
use hyper_util::rt::TokioTimer;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use crate::address::Address;
use crate::console::{Console, FileReader};
use crate::{Settings, Users, routes, standing};

/// The jobs run elsewhere, so these only parse and render.
const THREADS: usize = 2;
const HEADERS_TIME_MAX: Duration = Duration::from_secs(20);
const STOPPING_TIME_MAX: Duration = Duration::from_secs(3);

pub struct Server {
    console: Arc<Console>,
    runtime: Runtime,
    serving: JoinHandle<Result<()>>,
}

impl Server {
    pub fn start(
        mut settings: Settings,
        mut runner: Runner,
        endpoints: Vec<Endpoint>,
        users: Users,
        files: Arc<dyn FileReader>,
    ) -> Result<Self> {
        users.list()?;
        let listen = settings.listen;
        let cannot_listen = |cause| {
            Error::unavailable(format!("cannot listen on {listen}: {cause}"))
                .hint("choose another port with --listen")
        };
        let listener = TcpListener::bind(listen).map_err(cannot_listen)?;
        listener.set_nonblocking(true).map_err(cannot_listen)?;
        settings.listen = listener.local_addr().map_err(cannot_listen)?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(THREADS)
            .enable_all()
            .build();
        let runtime = runtime.map_err(Error::internal)?;
        let tls = settings.tls.as_ref().map(|(chain, key)| {
            // It fails only if there is one already.
            #[allow(deprecated, reason = "the NATS client uses ring too")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            runtime.block_on(RustlsConfig::from_pem_file(chain, key)).map_err(|cause| {
                Error::bad_input(format!(
                    "cannot use {} and {}: {cause}",
                    chain.display(),
                    key.display()
                ))
                .hint("give a certificate chain and its private key, both as PEM")
            })
        });
        let tls = tls.transpose()?;
        if !runner.links.are_known() {
            runner.links = settings.address().parse()?;
        }
        let console = Arc::new(Console::new(settings, runner, endpoints, users, files));
        let stop = runtime.block_on(async { stop_signal() })?;
        let serving = runtime.spawn(serve(console.clone(), listener, tls, stop));
        Ok(Self { console, runtime, serving })
    }

    /// With a slash at its end.
    pub fn address(&self) -> String {
        self.console.settings.address()
    }

    /// The address that logs an administrator in.
    pub fn link(&self) -> String {
        Address::new(self.address()).with("token", self.console.logins.token()).to_string()
    }

    /// Until SIGINT or SIGTERM. `wait` must keep the service's own actors running meanwhile.
    pub fn run<E: std::fmt::Display>(
        self,
        wait: impl FnOnce(JoinHandle<Result<()>>) -> Result<Result<()>, E>,
    ) -> Result<()> {
        let served = wait(self.serving);
        self.runtime.shutdown_background();
        served.map_err(Error::internal)?
    }
}

async fn serve(
    console: Arc<Console>,
    listener: TcpListener,
    tls: Option<RustlsConfig>,
    stop: impl Future<Output = i32> + Send + 'static,
) -> Result<()> {
    let handle = Handle::new();
    let mut server =
        axum_server::from_tcp(listener).map_err(Error::internal)?.handle(handle.clone());
    server.http_builder().http1().timer(TokioTimer::new()).header_read_timeout(HEADERS_TIME_MAX);
    tokio::spawn(async move {
        stop.await;
        handle.graceful_shutdown(Some(STOPPING_TIME_MAX));
    });
    let stop_searches = standing::start(console.clone());
    let routes = routes::all(console.clone()).into_make_service_with_connect_info::<SocketAddr>();
    // A page's last bytes must not wait for the client's acknowledgement of the first.
    let plain = axum_server::accept::NoDelayAcceptor::new();
    let served = match tls {
        Some(tls) => {
            server
                .acceptor(axum_server::tls_rustls::RustlsAcceptor::new(tls).acceptor(plain))
                .serve(routes)
                .await
        }
        None => server.acceptor(plain).serve(routes).await,
    };
    stop_searches.await;
    // A crawl stores what it has fetched.
    console.tasks.stop_all().await;
    served
        .map_err(|cause| Error::unavailable(format!("the console has stopped listening: {cause}")))
}
