//! Asking the coordinator of this process.

use std::collections::BTreeMap;
use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crisol_fusion::{Blobs, total_usage, usage_by_group};
use crisol_messages::effort::Usage;
use crisol_messages::schedule::Handling;
use crisol_messages::work::{Address, Message, Progress};
use crisol_messages::{Answer, Error, ErrorCode, GroupId, JobId, NodeId, Question, Result};
use futures_util::{FutureExt, StreamExt};

use crate::bus::Bus;

pub struct JobReply {
    pub job: JobId,
    pub answer: Answer,
    /// Where the rows of a long answer are.
    pub blobs: Arc<dyn Blobs>,
    pub usage: BTreeMap<GroupId, Usage>,
}

/// If `stop` ends first, the job is cancelled with its error.
pub async fn ask(
    bus: &dyn Bus,
    coordinator: NodeId,
    job: JobId,
    question: Question,
    handling: Handling,
    stop: impl Future<Output = Error>,
    mut on_progress: impl FnMut(Progress),
) -> Result<JobReply> {
    let (coordinator, started) = (Address::Coordinator(coordinator), Instant::now());
    let (blobs, mut stop) = (bus.blobs(job), pin!(stop.fuse()));
    let mut inbox = bus.subscribe(Address::Client(job));
    bus.send(coordinator, Message::Ask { job, question, handling }).await;
    loop {
        tokio::select! {
            error = &mut stop => bus.send(coordinator, Message::Cancel { job, error }).await,
            message = inbox.next() => match message {
                Some(Message::Progress(progress)) => on_progress(progress),
                Some(Message::Reply(result, account)) => {
                    let (mut answer, elapsed) = (*result?, started.elapsed());
                    answer.stats.elapsed_ms = elapsed.as_micros() as f64 / 1000.0;
                    let mut usage = BTreeMap::new();
                    if answer.stats.tasks > 0 {
                        usage = usage_by_group(&account, elapsed);
                        answer.stats.usage = Some(total_usage(usage.values()).into());
                    }
                    return Ok(JobReply { job, answer, blobs, usage });
                }
                _ => return Err(Error::internal("the bus closed before the answer came")),
            }
        }
    }
}

/// Ends, with the error of a job that is too late, once `timeout` has passed.
pub async fn deadline(timeout: Option<Duration>) -> Error {
    let Some(timeout) = timeout else { return pending().await };
    tokio::time::sleep(timeout).await;
    too_late(timeout)
}

pub fn too_late(timeout: Duration) -> Error {
    Error::new(ErrorCode::Timeout, format!("the job did not finish within {timeout:?}"))
        .hint("allow more with --timeout, or ask for less; on a cluster, the nodes' logs say if NATS is at fault")
}
