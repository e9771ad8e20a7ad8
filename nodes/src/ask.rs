//! Asking, in this process or on a cluster, and printing the answer.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use crisol_actors::{Embedded, Reply};
use crisol_cluster::{Client, RemoteReply};
use crisol_fusion::RowReader;
use crisol_messages::api::{Request, Terms};
use crisol_messages::{Answer, Error, Question, Result};
use crisol_store::Store;

use crate::Exit;
use crate::cli::Global;
use crate::output::{Subject, print_answer, print_interruption};
use crate::progress::ProgressBar;
use crate::registry::registry;

pub(crate) fn ask(request: Request, global: &Global) -> Result<Exit> {
    let (subject, is_search) =
        (Subject::of(&request), matches!(request, Request::Run(Question::Search(_))));
    let client = global.access.access().map(|access| Client::connect(&access)).transpose()?;
    client.as_ref().map(|client| client.cancel_when_stopped(print_interruption)).transpose()?;
    let answer = match (request, &client) {
        (Request::Run(question), None) => {
            in_process(question, Arc::new(Store::new(&global.data_folder()?)), global, subject)?
        }
        // It writes to this machine's disk, so this machine does the work.
        (Request::Run(export @ Question::Export { .. }), Some(client)) => {
            in_process(export, client.store()?, global, subject)?
        }
        (request, Some(client)) => on_cluster(request, client, global, subject)?,
        (_, None) => {
            return Err(Error::bad_request("this command is about a cluster, and none is named")
                .hint("add --server, such as the address that `crisol up` prints, or set CRISOL_SERVER"));
        }
    };
    Ok(match &answer.failure {
        Some(failure) => failure.code.fault().into(),
        None if !answer.refused.is_empty() => Exit::BadInput,
        None if is_search && answer.total == 0 => Exit::NoMatch,
        None => Exit::Done,
    })
}

fn in_process(
    question: Question,
    store: Arc<Store>,
    global: &Global,
    subject: Subject,
) -> Result<Answer> {
    let engine = Embedded::start(registry(), store, global.topology());
    let mut bar = ProgressBar::new();
    let Reply { job, mut answer, blobs } =
        engine.ask(question, global.timeout, |progress| bar.update(progress))?;
    drop((bar, engine));

    answer.rows.limit = global.limit.or(answer.rows.limit);
    let shown = answer.shown();
    let rows = RowReader::new(std::mem::take(&mut answer.rows), blobs.as_ref());
    let rows = &mut rows.map(|row| row.map_err(io::Error::other));
    print_answer(job, &answer, shown, rows, global.format, subject).map(|()| answer)
}

fn on_cluster(
    request: Request,
    client: &Client,
    global: &Global,
    subject: Subject,
) -> Result<Answer> {
    let terms = Terms { job: None, limit: global.limit, timeout: global.timeout };
    let bar = Mutex::new(ProgressBar::new());
    let report = |progress| bar.lock().unwrap_or_else(PoisonError::into_inner).update(progress);
    let RemoteReply { job, answer, shown, mut rows } =
        client.ask(&registry(), request, terms, &report)?;
    drop(bar);
    print_answer(job, &answer, shown, &mut rows, global.format, subject).map(|()| answer)
}
