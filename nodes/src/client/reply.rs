//! An answer from a cluster, whose pages are fetched as its rows are read.

use std::io;
use std::time::Duration;

use bytes::Bytes;
use crisol_actors::deadline;
use crisol_messages::json_reader::{Page, read_page};
use crisol_messages::work::Progress;
use crisol_messages::{Error, JobId, JobOptions, Question, Result, Row};
use crisol_service::requests::NextPage;
use crisol_service::{PART_MARK, Reply};
use tokio::time::sleep;

use super::exchange::exchange;
use crate::link::Link;

/// Each coordinator counts a job's time anew, and the first to have the job reports its end.
const GRACE: Duration = Duration::from_secs(1);

pub(super) async fn request(
    link: &Link,
    caller: &str,
    question: &Question,
    options: JobOptions,
    on_progress: &(dyn Fn(Progress) + Send + Sync),
) -> Result<Reply> {
    let too_late = async {
        sleep(GRACE).await;
        deadline(options.timeout).await.hint("allow more with --timeout, or see `crisol status`")
    };
    let first = tokio::select! {
        body = exchange(link, caller, question, &options, on_progress) => body?,
        error = too_late => return Err(error),
    };
    let Page { job, mut answer, shown, mut next } = whole_page(link, first).await?;
    let mut left = std::mem::take(&mut answer.rows.inline).into_iter();
    let link = link.clone();
    let mut next_row = move || -> Result<Option<Row>> {
        while left.len() == 0
            && let Some(token) = next.take()
        {
            let page =
                link.block_on(async { whole_page(&link, fetch(&link, token).await?).await })?;
            (left, next) = (page.answer.rows.inline.into_iter(), page.next);
        }
        Ok(left.next())
    };
    let rows = std::iter::from_fn(move || next_row().map_err(io::Error::other).transpose());
    let job = job.or(options.job).unwrap_or_else(JobId::generate);
    Ok(Reply { job, answer, shown, rows: Box::new(rows) })
}

async fn fetch(link: &Link, next: String) -> Result<Bytes> {
    exchange(link, "", &NextPage { next }.into(), &JobOptions::default(), &|_| ()).await
}

/// Fetches the other parts of a page that is too large for a message.
async fn whole_page(link: &Link, mut body: Bytes) -> Result<Page> {
    let mut joined = Vec::new();
    while let Some(part) = body.strip_prefix(&[PART_MARK]) {
        let mut halves = part.splitn(2, |&byte| byte == b'\n');
        let token = String::from_utf8_lossy(halves.next().unwrap_or_default()).into_owned();
        joined.extend(halves.next().unwrap_or_default());
        if token.is_empty() {
            body = joined.into();
            break;
        }
        body = fetch(link, token).await?;
    }
    read_page(&body)
        .map_err(|cause| Error::unavailable(format!("the reply cannot be read: {cause}")))
}
