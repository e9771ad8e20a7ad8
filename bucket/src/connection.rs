//! Blocking calls to a bucket, from any thread, tried again for as long as there is hope.

use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use crisol_messages::{Error, Result};
use object_store::aws::AmazonS3;
use object_store::path::Path;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use crate::failure::Failure;
use crate::settings::Settings;

const FIRST_PAUSE: Duration = Duration::from_millis(50);
const PAUSE_MAX: Duration = Duration::from_secs(1);
/// A request is given up once it has had both.
const TRIES_MIN: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(10);
/// Each takes a connection, and so a file descriptor.
const REQUESTS_MAX: usize = 256;

pub struct S3Bucket {
    pub(crate) settings: Settings,
    pub(crate) client: AmazonS3,
    pub(crate) large_puts: OnceLock<Result<AmazonS3>>,
    pub(crate) has_conditions: Mutex<bool>,
    pub(crate) requests: Arc<Semaphore>,
}

fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let build =
        || Builder::new_multi_thread().worker_threads(2).thread_name("bucket").enable_all().build();
    RUNTIME.get_or_init(build).as_ref().map_err(Error::internal)
}

/// The caller may be inside another runtime, where `block_on` would panic.
pub(crate) fn wait_for<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> Result<T> {
    let (sender, result) = mpsc::sync_channel(1);
    runtime()?.spawn(async move { sender.send(future.await) });
    result.recv().map_err(|_| Error::internal("a request to the bucket panicked"))
}

pub(crate) async fn patiently<T, F>(
    requests: Arc<Semaphore>,
    attempt: impl Fn() -> F,
) -> Result<T, Failure>
where
    F: Future<Output = object_store::Result<T>>,
{
    let _turn = requests.acquire().await;
    let (started, mut pause, mut tries) = (Instant::now(), FIRST_PAUSE, 0);
    loop {
        tries += 1;
        match attempt().await.map_err(Failure::from) {
            Err(failure)
                if failure.is_passing() && (tries < TRIES_MIN || started.elapsed() < PATIENCE) => {}
            ended => return ended,
        }
        // At random, so that requests which were refused together do not come back together.
        tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
        pause = PAUSE_MAX.min(pause * 2);
    }
}

impl S3Bucket {
    /// `address` is `s3://BUCKET/PREFIX`. Nothing is sent yet.
    pub fn open(address: &str) -> Result<Self> {
        let settings = Settings::read(address)?;
        Ok(Self {
            client: settings.client(false)?,
            settings,
            large_puts: OnceLock::new(),
            has_conditions: Mutex::new(false),
            requests: Arc::new(Semaphore::new(REQUESTS_MAX)),
        })
    }

    /// Its address and its server, which together tell it from any other.
    pub fn place(&self) -> String {
        let server = self.settings.endpoint.iter().map(|server| format!(" at {server}"));
        self.plain_address() + &String::from_iter(server)
    }

    pub(crate) fn plain_address(&self) -> String {
        format!("s3://{}/{}", self.settings.bucket, self.settings.prefix)
            .trim_end_matches('/')
            .to_owned()
    }

    pub(crate) fn path(&self, key: &str) -> Path {
        self.settings.prefix.parts().chain(Path::from(key).parts()).collect()
    }

    /// Runs one request to its end. `attempt` gets a client and the object's path.
    pub(crate) fn send<T, F>(
        &self,
        client: &AmazonS3,
        key: &str,
        attempt: impl Fn(AmazonS3, Path) -> F + Send + Sync + 'static,
    ) -> Result<Result<T, Failure>>
    where
        T: Send + 'static,
        F: Future<Output = object_store::Result<T>> + Send + 'static,
    {
        let (client, path) = (client.clone(), self.path(key));
        wait_for(patiently(self.requests.clone(), move || attempt(client.clone(), path.clone())))
    }

    /// `verb` is as in "read from".
    pub(crate) fn refusal(&self, verb: &str, failure: &Failure) -> Error {
        failure.explain(&format!("{verb} {}", self.place()))
    }
}
