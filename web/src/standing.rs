//! Running the standing searches and the daily crawls while the console runs.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use crisol_delivery::{Attempt, Schedule};
use crisol_messages::{DatasetName, Result};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use crate::console::Console;
use crate::tasks::Task;

/// The writer may be another process, which tells this one nothing.
const LOOK_EVERY: Duration = Duration::from_secs(2);

/// Awaiting what it gives stops them. They can be stopped anywhere and lose nothing.
pub(crate) fn start(console: Arc<Console>) -> impl Future<Output = ()> {
    let (stop, stopped) = oneshot::channel::<()>();
    let running = tokio::task::spawn_blocking(move || {
        let (due, to_deliver) = mpsc::channel(1);
        Handle::current().block_on(async {
            tokio::select! {
                _ = stopped => {}
                () = keep_checking(&console, due) => {}
                () = keep_delivering(&console, to_deliver) => {}
            }
        });
    });
    async move {
        drop(stop);
        _ = running.await;
    }
}

fn warn(message: &str) {
    _ = writeln!(std::io::stderr(), "warning: {}", crisol_delivery::printable(message));
}

async fn keep_checking(console: &Arc<Console>, due: mpsc::Sender<Vec<DatasetName>>) {
    let mut schedule = Schedule::default();
    let mut last_error = None;
    loop {
        let error = look(console, &mut schedule, &due).await.err();
        if let Some(error) = error.as_ref().filter(|error| last_error.as_ref() != Some(*error)) {
            warn(&format!("the standing searches wait, and are tried again: {error}"));
        }
        last_error = error;
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

/// One dataset's failure does not hold the others back.
async fn look(
    console: &Arc<Console>,
    schedule: &mut Schedule,
    due: &mpsc::Sender<Vec<DatasetName>>,
) -> Result<()> {
    let mut outcome = Ok(());
    let mut datasets = Vec::new();
    for status in console.runner.following.statuses().await? {
        if status.is_crawl_due && !console.tasks.is_crawling() {
            outcome = outcome.and(crawl(console, &status.dataset).await);
        }
        let is_being_filled =
            console.tasks.running().iter().any(|it| it.dataset == status.dataset.as_str());
        match schedule.check(&console.runner, &status, is_being_filled).await {
            Ok(is_due) => datasets.extend(is_due.then_some(status.dataset)),
            Err(error) => outcome = Err(error),
        }
    }
    // If a delivery is waiting already, the next look finds these due again.
    _ = Some(datasets).filter(|it| !it.is_empty()).map(|it| due.try_send(it));
    outcome
}

async fn crawl(console: &Console, dataset: &DatasetName) -> Result<()> {
    let runner = console.runner.clone();
    let Some(settings) =
        runner.start_crawl(dataset, true, console.settings.crawl_url.clone()).await?
    else {
        return Ok(());
    };
    let crawl = async move |task: Arc<Task>| {
        task.report(0, 0, Some(0));
        runner.crawl(settings, task.cancelled(), |progress| task.report_crawl(progress)).await
    };
    console.tasks.start(dataset.to_string(), crawl).map(|_| ())
}

async fn keep_delivering(console: &Console, mut due: mpsc::Receiver<Vec<DatasetName>>) {
    while let Some(datasets) = due.recv().await {
        let failure = match console.runner.deliver(datasets, true).await {
            Ok(attempts) => attempts.iter().find_map(Attempt::describe_failure),
            Err(error) => Some(format!("the messages wait, and are tried again: {error}")),
        };
        failure.as_deref().into_iter().for_each(warn);
    }
}
