//! Asking, in this process or on a cluster, and printing the answer.

mod venue;

use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;

use crisol_actors::{AnswerCache, Embedded, Reply, too_late};
use crisol_cluster::{Client, RemoteReply};
use crisol_core::Registry;
use crisol_fusion::RowReader;
use crisol_learn::Diary;
use crisol_messages::api::{Request, Terms};
use crisol_messages::json::Rows;
use crisol_messages::{Answer, Error, ErrorCode, Question, Result, Row, Value};
use crisol_store::Store;

pub(crate) use self::venue::Venue;
use crate::Exit;
use crate::cli::Global;
use crate::output::{Subject, print_answer, print_interruption, print_table};
use crate::progress::ProgressBar;
use crate::registry::registry;
use crate::scratch::Scratch;

pub(crate) fn ask(request: Request, global: &Global) -> Result<Exit> {
    let is_search = matches!(request, Request::Run(Question::Search(_)));
    let answer = answer(request, global)?;
    Ok(match exit_of(&answer) {
        Exit::Done if is_search && answer.total == 0 => Exit::NoMatch,
        exit => exit,
    })
}

fn answer(request: Request, global: &Global) -> Result<Answer> {
    let subject = Subject::of(&request);
    let client = global.access.access().map(|access| Client::connect(&access)).transpose()?;
    client.as_ref().map(|client| client.cancel_when_stopped(print_interruption)).transpose()?;
    match (request, &client) {
        (Request::Run(question), None) => {
            let data = global.data_folder()?;
            let answers = Some(AnswerCache::new(&data, !global.no_cache));
            // A question about files in place stores nothing.
            let is_recorded = question.dataset().is_some() || matches!(question, Question::Sql(_));
            let forecaster = is_recorded.then(|| Arc::new(Diary::new(&data)) as _);
            let (registry, store) =
                (Registry { forecaster, ..registry() }, Arc::new(Store::new(&data)));
            in_process(
                question,
                Embedded::for_one_job(registry, store, answers, global.topology())?,
                &[],
                global,
                subject,
            )
        }
        // It writes to this machine's disk, so this machine does the work.
        (Request::Run(export @ Question::Export { .. }), Some(client)) => {
            let actors = Embedded::start(registry(), client.store()?, None, global.topology());
            in_process(export, actors, &[], global, subject)
        }
        (request, Some(client)) => on_cluster(request, client, global, subject),
        (Request::Purge(days), None) => {
            let purged =
                AnswerCache::purged(AnswerCache::new(&global.data_folder()?, true).purge(days)?);
            print_table(&purged, global.format).map(|()| purged)
        }
        (_, None) => Err(no_cluster()),
    }
}

pub(crate) fn no_cluster() -> Error {
    Error::bad_request("this command is about a cluster, and none is named")
        .hint("add --server, such as the address that `crisol up` prints, or set CRISOL_SERVER")
}

/// A question that reads files in place, whose answer is never kept.
pub(crate) fn ask_of_files(
    question: Question,
    data: &Path,
    files: &[Scratch],
    global: &Global,
) -> Result<Exit> {
    let (store, subject) = (Arc::new(Store::new(data)), Subject::of_question(&question));
    let actors = Embedded::start(registry(), store, None, global.topology());
    in_process(question, actors, files, global, subject).map(|answer| exit_of(&answer))
}

pub(crate) fn exit_of(answer: &Answer) -> Exit {
    match &answer.failure {
        Some(failure) => failure.code.fault().into(),
        None if !answer.refused.is_empty() => Exit::BadInput,
        None => Exit::Done,
    }
}

fn in_process(
    question: Question,
    engine: Embedded,
    files: &[Scratch],
    global: &Global,
    subject: Subject,
) -> Result<Answer> {
    let mut bar = ProgressBar::of(subject);
    let reading = files.first().map(Scratch::age).unwrap_or_default();
    let time_left = global.timeout.map(|timeout| timeout.saturating_sub(reading));
    let reply = engine.ask(question, time_left, |progress| bar.update(progress));
    let Reply { job, mut answer, blobs, .. } = reply.map_err(|error| match global.timeout {
        Some(timeout) if error.code == ErrorCode::Timeout => too_late(timeout),
        _ => error,
    })?;
    drop((bar, engine));
    files.iter().for_each(|file| file.add_troubles(&mut answer));

    answer.rows.limit = global.limit.or(answer.rows.limit);
    let shown = answer.shown();
    let is_long = !answer.rows.chunks.is_empty();
    let rows = RowReader::new(std::mem::take(&mut answer.rows), blobs.as_ref());
    let mut rows = rows.map(|row| row.map_err(io::Error::other));
    let print = |rows: Rows| print_answer(job, &answer, shown, rows, global.format, subject);
    if is_long { read_ahead(rows, print) } else { print(&mut rows) }.map(|()| answer)
}

/// Merging a long answer's rows takes as long as printing them, so it gets a thread of its own.
fn read_ahead<T>(
    mut rows: impl Iterator<Item = io::Result<Row>> + Send,
    print: impl FnOnce(Rows) -> T,
) -> T {
    const BATCH_BYTES: usize = 256 << 10;
    let weight =
        |row: &io::Result<Row>| row.iter().flatten().map(Value::weight_bytes).sum::<usize>();
    let (sender, batches) = mpsc::sync_channel(4);
    thread::scope(|scope| {
        scope.spawn(move || {
            let (mut batch, mut bytes) = (Vec::new(), 0);
            for row in &mut rows {
                bytes += weight(&row);
                batch.push(row);
                if bytes > BATCH_BYTES {
                    sender.send(std::mem::take(&mut batch))?;
                    bytes = 0;
                }
            }
            sender.send(batch)
        });
        print(&mut batches.into_iter().flatten())
    })
}

fn on_cluster(
    request: Request,
    client: &Client,
    global: &Global,
    subject: Subject,
) -> Result<Answer> {
    let terms = Terms {
        job: None,
        limit: global.limit,
        timeout: global.timeout,
        no_cache: global.no_cache,
        priority: global.priority,
    };
    let bar = Mutex::new(ProgressBar::of(subject));
    let report = |progress| bar.lock().unwrap_or_else(PoisonError::into_inner).update(progress);
    let RemoteReply { job, answer, shown, mut rows } =
        client.ask(&registry(), request, terms, &report)?;
    drop(bar);
    print_answer(job, &answer, shown, &mut rows, global.format, subject).map(|()| answer)
}
