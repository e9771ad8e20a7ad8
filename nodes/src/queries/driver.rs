//! Runs one query on this node, on a thread of its own.

use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use async_nats::HeaderMap;
use crisol_actors::{TICK, ask};
use crisol_core::continuous::{Content, Delivery, RunningQuery};
use crisol_messages::schedule::Handling;
use crisol_messages::streams::Checkpoint;
use crisol_messages::{Answer, Error, ErrorCode, Fault, JobId, NodeId, Question, Result};
use futures_util::FutureExt;
use jiff::Timestamp;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::feed::{Feed, Stored};
use super::list::{
    END_HEADER, Entry, QueryList, Revised, SCOPE_HEADER, TICK_HEADER, input_stream, input_subject,
};
use super::overflow::{self, OVERFLOW_TICK};
use super::results::Results;
use super::runner::QueryRunner;
use crate::link::Attempt;
use crate::scratch::JobBlobs;

/// Gives a tick time to come back.
const TICK_PAUSE: Duration = Duration::from_millis(50);
/// Well within the lifetime of blobs.
const JOB_LIFETIME: Duration = Duration::from_secs(3600);
/// What JetStream counts for a message beside its subject, headers and body, at most.
const MESSAGE_OVERHEAD_BYTES: u64 = 40;

pub(super) struct Driver<'a> {
    node: &'a QueryRunner,
    entry: &'a Entry,
    stop: watch::Receiver<()>,
    running: Box<dyn RunningQuery>,
    feeds: Vec<Feed>,
    results: Results,
    saved: Revised<Checkpoint>,
    /// Its windows run under one id for a while, and so share blobs.
    job: (JobId, Instant),
    /// How far the server's clock is ahead of this machine's.
    skew_ms: i64,
    ticked: Instant,
}

impl<'a> Driver<'a> {
    /// Until it fails, or the sender of `stop` is dropped.
    pub(super) fn run(
        node: &'a QueryRunner,
        entry: &'a Entry,
        stop: watch::Receiver<()>,
    ) -> Attempt<()> {
        let link = &node.link;
        let (definition, saved, results, held_bytes_max) = link.block_on(async {
            let mut held_bytes_max = Vec::new();
            for input in &entry.inputs {
                let stream = link.jetstream.get_stream(input_stream(&input.stream)).await?;
                held_bytes_max.push(stream.cached_info().config.max_bytes as u64 / 2);
            }
            let saved = entry.checkpoint(link).await?;
            let results = Results::open(link, entry).await?;
            Attempt::Ok((entry.definition(link).await?, saved, results, held_bytes_max))
        })?;
        let (engine, cores) = (node.host.registry.continuous()?, node.host.roster().cores());
        let mut running = engine.resume(&definition, saved.0.clone(), cores, held_bytes_max)?;
        let job = (JobId::generate(), Instant::now());
        running.share(&JobBlobs::new(link, job.0))?;
        let feeds = link.block_on(async {
            let inputs = entry.inputs.iter().zip(&saved.0.inputs);
            inputs
                .map(|(input, at)| Feed::start(link, input_stream(&input.stream), at.resume))
                .collect()
        });
        let ticked = Instant::now();
        let mut driver =
            Self { node, entry, stop, running, feeds, results, saved, job, skew_ms: 0, ticked };
        let ended = driver.follow();
        link.block_on(JobBlobs::new(link, driver.job.0).purge());
        ended
    }

    fn follow(&mut self) -> Attempt<()> {
        let (link, mut saved_at) = (&self.node.link, Instant::now());
        while self.stop.has_changed().is_ok() {
            let due = self.running.tick_due();
            let wait = due.map_or(TICK, |(_, at)| self.time_until(at).min(TICK));
            match link.block_on(async { timeout(wait, self.receive()).await }) {
                Ok((input, batch)) => self.take(input, &batch?),
                Err(_) => link.block_on(self.tick(due))?,
            }
            self.settle()?;
            if saved_at.elapsed() >= TICK {
                link.block_on(self.save())?;
                saved_at = Instant::now();
            }
            if self.job.1.elapsed() > JOB_LIFETIME {
                link.block_on(JobBlobs::new(link, self.job.0).purge());
                self.job = (JobId::generate(), Instant::now());
                self.running.share(&JobBlobs::new(link, self.job.0))?;
            }
        }
        Ok(())
    }

    fn time_until(&self, server_ms: i64) -> Duration {
        let left_ms = server_ms - self.skew_ms - Timestamp::now().as_millisecond();
        Duration::from_millis(left_ms.max(0) as u64)
            .max(TICK_PAUSE.saturating_sub(self.ticked.elapsed()))
    }

    async fn receive(&mut self) -> (usize, Result<Vec<Stored>>) {
        poll_fn(|context| {
            for (input, feed) in self.feeds.iter_mut().enumerate() {
                if self.running.wants(input)
                    && let Poll::Ready(batch) = feed.poll(context)
                {
                    return Poll::Ready((
                        input,
                        batch.unwrap_or(Err(Error::internal("a feed ended"))),
                    ));
                }
            }
            Poll::Pending
        })
        .await
    }

    fn take(&mut self, input: usize, batch: &[Stored]) {
        let id = self.entry.id.to_string();
        let deliveries = Vec::from_iter(batch.iter().map(|stored| delivery(stored, &id)));
        if let Some(last) = deliveries.last() {
            // Only a tick is known to be fresh.
            let skew_ms = last.arrived_ms - Timestamp::now().as_millisecond();
            self.skew_ms =
                if let Content::Tick = last.content { skew_ms } else { skew_ms.max(self.skew_ms) };
        }
        self.running.take(input, &deliveries);
    }

    /// The time goes through the input, so that whoever reads that again closes the same windows.
    async fn tick(&mut self, due: Option<(usize, i64)>) -> Attempt<()> {
        let Some((input, _)) = due.filter(|&(_, at)| self.time_until(at).is_zero()) else {
            return Ok(());
        };
        self.ticked = Instant::now();
        if self.node.link.is_connected() {
            let subject = input_subject(&self.entry.inputs[input].stream);
            let mut headers = HeaderMap::new();
            headers.insert(TICK_HEADER, self.entry.id.to_string().as_str());
            self.node
                .link
                .client
                .publish_with_headers(subject, headers, Default::default())
                .await?;
        }
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        let Self { node, stop, running, results, job, .. } = self;
        let mut ask = |question| node.link.block_on(evaluate(node, job.0, question, stop));
        let mut emit = |result| {
            let published = node.link.block_on(results.publish(result));
            published
                .map_err(|cause| Error::unavailable(format!("cannot publish a result: {cause}")))
        };
        running.settle(&mut ask, &mut emit)
    }

    async fn save(&mut self) -> Attempt<()> {
        let (link, checkpoint) = (&self.node.link, self.running.checkpoint());
        if checkpoint == self.saved.0 {
            return Ok(());
        }
        let revision = self.entry.save(link, &checkpoint, self.saved.1).await?;
        let (before, _) = std::mem::replace(&mut self.saved, (checkpoint, revision));
        self.node.monitor.streams.count(before.counts, self.saved.0.counts);
        let positions = before.inputs.iter().zip(&self.saved.0.inputs);
        for (input, (before, now)) in self.entry.inputs.iter().zip(positions) {
            if now.resume > before.resume {
                self.node.make_room(&input.stream).await?;
            }
        }
        Ok(())
    }
}

impl QueryRunner {
    /// Deletes the messages of a stream that no query needs.
    pub(super) async fn make_room(&self, stream: &str) -> Attempt<()> {
        let ((query_list, _), mut needed) = (QueryList::read(&self.link).await?, Vec::new());
        for (entry, input) in query_list.readers(stream) {
            needed.extend(
                entry.checkpoint(&self.link).await?.0.inputs.get(input).map(|it| it.resume),
            );
        }
        let input = self.link.jetstream.get_stream(input_stream(stream)).await?;
        // The server takes a sequence of 0 for all.
        let oldest = input.cached_info().state.first_sequence.max(1);
        let Some(first) = needed.into_iter().min().filter(|&first| first > oldest) else {
            return Ok(());
        };
        // The notice goes first if it fits, so that a crash after the purge cannot lose it.
        let is_full = overflow::is_full(&self.link, input.cached_info());
        let is_unannounced = is_full && !overflow::announce(&self.link, stream).await;
        input.purge().sequence(first).await?;
        if is_full {
            tracing::warn!(stream, "an input was full, so plain publishes to it may be lost");
        }
        if is_unannounced {
            // If it is full again by now, the next purge finds that.
            overflow::announce(&self.link, stream).await;
        }
        Ok(())
    }
}

fn delivery<'a>(Stored { sequence, arrived_ms, message }: &'a Stored, id: &str) -> Delivery<'a> {
    let header = |name| message.headers.as_ref()?.get(name).map(|value| value.as_str());
    let content = match (header(TICK_HEADER), header(END_HEADER)) {
        (Some(sender), _) if sender == id => Content::Tick,
        (Some(OVERFLOW_TICK), _) => Content::Overflow,
        (Some(_), _) => Content::Foreign,
        (_, Some(_)) => Content::End,
        _ => Content::Rdf { text: &message.payload, scope: header(SCOPE_HEADER) },
    };
    let bytes = message.length as u64 + MESSAGE_OVERHEAD_BYTES;
    Delivery { sequence: *sequence, arrived_ms: *arrived_ms, bytes, content }
}

/// Asks for as long as the cluster is at fault, and not the windows.
async fn evaluate(
    node: &QueryRunner,
    job: JobId,
    question: Question,
    stop: &mut watch::Receiver<()>,
) -> Result<Answer> {
    let (bus, coordinator) = (node.host.bus.as_ref(), NodeId(node.directory.own().id));
    let handling =
        Handling { caller: "continuous queries".into(), no_cache: true, ..Handling::default() };
    let stopped = || Error::new(ErrorCode::Cancelled, "the query has left this node");
    while stop.has_changed().is_ok() {
        let stop = stop.changed().map(|_| stopped());
        match ask(bus, coordinator, job, question.clone(), handling.clone(), stop, |_| ()).await {
            Ok(reply) => return Ok(reply.answer),
            Err(error)
                if error.code.fault() == Fault::User || error.code == ErrorCode::Internal =>
            {
                return Err(error);
            }
            // Starting over shares the static data anew.
            Err(error) if error.code == ErrorCode::Expired => {
                return Err(Error { code: ErrorCode::Cancelled, ..error });
            }
            Err(cause) => {
                tracing::warn!(%job, cause = ?cause.message, "windows wait for the cluster")
            }
        }
        sleep(4 * TICK).await;
    }
    Err(stopped())
}
