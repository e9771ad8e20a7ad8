//! Asking a coordinator.

use std::sync::Arc;
use std::time::Instant;

use crisol_fusion::Blobs;
use crisol_messages::work::{Address, Message, Progress};
use crisol_messages::{Answer, Error, JobId, NodeId, Question, Result};
use futures_util::StreamExt;

use crate::bus::Bus;

pub struct Reply {
    pub job: JobId,
    pub answer: Answer,
    /// Where the rows of a long answer are.
    pub blobs: Arc<dyn Blobs>,
}

pub(crate) async fn ask(
    bus: &dyn Bus,
    coordinator: NodeId,
    question: Question,
    mut on_progress: impl FnMut(Progress),
) -> Result<Reply> {
    let (job, started) = (JobId::generate(), Instant::now());
    let blobs = bus.blobs(job);
    let mut inbox = bus.subscribe(Address::Client(job));
    bus.send(Address::Coordinator(coordinator), Message::Ask { job, question: Box::new(question) })
        .await?;
    while let Some(message) = inbox.next().await {
        match message {
            Message::Progress(progress) => on_progress(progress),
            Message::Reply(result) => {
                let mut answer = *result?;
                answer.stats.elapsed_ms = started.elapsed().as_micros() as f64 / 1000.0;
                return Ok(Reply { job, answer, blobs });
            }
            _ => {}
        }
    }
    Err(Error::internal("the bus closed before the answer came"))
}
