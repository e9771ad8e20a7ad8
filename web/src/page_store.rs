//! The later pages of the API's long answers, in temporary files.

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use crisol_messages::{Error, ErrorCode, Result};
use crisol_service::PageStore;

use crate::lock::lock;

const PAGE_BYTES: usize = 1 << 20;
const LIFETIME: Duration = Duration::from_secs(10 * 60);
/// Each has a file open.
const ANSWERS_MAX: usize = 128;
const BYTES_MAX: u64 = 8 << 30;

/// By the secret of each answer.
#[derive(Default)]
pub(crate) struct FilePages(Mutex<HashMap<String, Pages>>);

struct Pages {
    file: Arc<File>,
    bytes: u64,
    places: HashMap<String, Range<u64>>,
    used: Instant,
}

fn failed(cause: std::io::Error) -> Error {
    Error::io("keep an answer's pages in", &std::env::temp_dir(), &cause)
}

impl FilePages {
    fn live(&self) -> MutexGuard<'_, HashMap<String, Pages>> {
        let mut answers = lock(&self.0);
        answers.retain(|_, pages| pages.used.elapsed() < LIFETIME);
        answers
    }
}

#[async_trait]
impl PageStore for FilePages {
    fn page_bytes_max(&self) -> usize {
        PAGE_BYTES
    }

    fn lifetime(&self) -> Duration {
        LIFETIME
    }

    async fn put(&self, key: &str, page: &[u8]) -> Result<()> {
        let (secret, number) = key.split_once('.').unwrap_or((key, ""));
        let mut answers = self.live();
        let bytes: u64 = answers.values().map(|pages| pages.bytes).sum();
        if bytes > BYTES_MAX || (answers.len() >= ANSWERS_MAX && !answers.contains_key(secret)) {
            return Err(Error::new(
                ErrorCode::Busy,
                "too many long answers are waiting to be read",
            )
            .hint("ask again in a few minutes, or for fewer rows"));
        }
        if !answers.contains_key(secret) {
            let file = Arc::new(tempfile::tempfile().map_err(failed)?);
            answers.insert(
                secret.to_owned(),
                Pages { file, bytes: 0, places: HashMap::new(), used: Instant::now() },
            );
        }
        let Some(pages) = answers.get_mut(secret) else { return Ok(()) };
        let (file, start) = (pages.file.clone(), pages.bytes);
        pages.bytes += page.len() as u64;
        pages.places.insert(number.to_owned(), start..pages.bytes);
        pages.used = Instant::now();
        drop(answers);
        file.write_all_at(page, start).map_err(failed)
    }

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        let (secret, number) = key.split_once('.').unwrap_or((key, ""));
        let found = self.live().get_mut(secret).and_then(|pages| {
            pages.used = Instant::now();
            Some((pages.file.clone(), pages.places.get(number)?.clone()))
        });
        let Some((file, place)) = found else { return Ok(None) };
        let mut page = vec![0; (place.end - place.start) as usize];
        file.read_exact_at(&mut page, place.start).map_err(failed)?;
        Ok(Some(page))
    }

    async fn purge(&self, secret: &str) {
        self.live().remove(secret);
    }
}
