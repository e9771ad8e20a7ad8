//! A page's whole answer as a file.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use crisol_formats::{csv, workbook};
use crisol_messages::{Error, ErrorCode, json};
use crisol_service::Reply;
use futures_util::{StreamExt, stream};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

use crate::failure::Answered;
use crate::visit::{Asked, Visit};

const CHUNK_BYTES: usize = 64 << 10;
const CHUNKS_AHEAD: usize = 4;
/// A client that reads nothing for so long has gone.
const PATIENCE: Duration = Duration::from_secs(60);
pub(crate) const FORMATS: [&str; 3] = ["csv", "xlsx", "json"];

pub(crate) fn is_wanted(visit: &Visit) -> bool {
    visit.address.get("format").is_some()
}

struct Pipe(mpsc::Sender<io::Result<Bytes>>);

impl Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = Handle::current()
            .block_on(self.0.send_timeout(Ok(Bytes::copy_from_slice(bytes)), PATIENCE));
        sent.map(|()| bytes.len()).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// To be held while a download takes a thread or much memory.
pub(crate) fn turn(visit: &Visit) -> Result<OwnedSemaphorePermit, Error> {
    visit.console.downloads.clone().try_acquire_owned().map_err(|_| {
        Error::new(ErrorCode::Busy, "too many downloads are under way")
            .hint("try again in a moment")
    })
}

/// `name` is the file's, without its extension, in ASCII.
pub(crate) async fn send(visit: &Visit, name: &str, asked: Asked) -> Answered {
    send_reply(visit, name, visit.reply(asked)).await
}

pub(crate) async fn send_reply(
    visit: &Visit,
    name: &str,
    reply: impl Future<Output = Result<Reply, Error>>,
) -> Answered {
    let (format, kind) = match visit.address.get("format") {
        Some("csv") => ("csv", "text/csv; charset=utf-8"),
        Some("xlsx") => {
            ("xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet")
        }
        Some("json") => ("json", "application/json"),
        Some("geojson") => ("geojson", "application/geo+json"),
        _ => return Err(Error::bad_request("`format` must be csv, xlsx, json or geojson").into()),
    };
    let turn = turn(visit)?;
    let Reply { job, answer, shown, mut rows } = reply.await?;
    let (sender, mut chunks) = mpsc::channel(CHUNKS_AHEAD);
    let pipe = Pipe(sender);
    let writing = tokio::task::spawn_blocking(move || {
        let (_turn, mut out) = (turn, BufWriter::with_capacity(CHUNK_BYTES, pipe));
        let written = match format {
            "csv" => csv::write(&mut out, &answer, &mut rows, true),
            "xlsx" => workbook::write(&mut out, &answer, &mut rows, shown),
            "geojson" => json::write_features(&mut out, &answer, &mut rows),
            _ => json::write_answer(&mut out, job, &answer, &mut rows, shown),
        };
        let written = written.and_then(|()| out.flush());
        drop(out.into_parts());
        written
    });
    let ended = async { writing.await.map_err(io::Error::other).flatten() };
    // What fails before its first byte, as a workbook that is too large does, still gets a page.
    let Some(first) = chunks.recv().await else {
        let cause = ended.await.err().unwrap_or(io::ErrorKind::UnexpectedEof.into());
        return Err(cause.downcast().unwrap_or_else(Error::internal).into());
    };
    // A later failure breaks the connection off, so that no file is silently short.
    let failure = stream::once(ended).filter_map(async |ended| ended.err().map(Err));
    let body =
        stream::iter([first]).chain(stream::poll_fn(move |it| chunks.poll_recv(it))).chain(failure);
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let headers = [
        (CONTENT_TYPE, kind.to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name:.100}.{format}\"")),
    ];
    Ok((headers, Body::from_stream(body)).into_response())
}
