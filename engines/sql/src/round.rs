//! One round of a query: workers run a stage, and the top fusioner all that comes before the next.

use std::sync::OnceLock;

use crisol_core::{Context, Round, Stop};
use crisol_fusion::Tally;
use crisol_messages::schedule::Profile;
use crisol_messages::work::{Outcome, Unit};
use crisol_messages::{Answer, DatasetKind, Error, Payload, Result};
use datafusion::arrow::array::RecordBatch;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::execute_stream;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use crate::answer::Rows;
use crate::chunks::{Packer, RowChunk};
use crate::errors::{explained, is_out_of_memory};
use crate::explain::explain;
use crate::runtime::{self, with_deep_stack};
use crate::session::Session;
use crate::stages::{self, Results, Stage};
use crate::step::{Step, round, shares, start};
use crate::tables::Node;

/// A step rides with every message, and a group's partial goes up in one.
const MESSAGE_BYTES_MAX: usize = 128 << 10;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Partial {
    /// Each with its share's place, so that rows keep their order however tasks arrive.
    chunks: Vec<(usize, RowChunk)>,
    tally: Tally,
    /// A task ran out of memory.
    failure: Option<Error>,
}

/// What a node's tasks share, such as the hash table of a join's small side.
struct Shared {
    stage: Node,
    pipeline: Node,
    /// Of each share.
    rows: Vec<u64>,
}

pub(crate) struct SqlRound {
    context: Context,
    step: Step,
    shared: OnceLock<Result<Shared>>,
}

impl SqlRound {
    pub(crate) fn new(step: Step, context: Context) -> Self {
        Self { context, step, shared: OnceLock::new() }
    }

    fn session(&self) -> Result<&Session> {
        let Step { sql, settings, session, .. } = &self.step;
        session
            .get_or_init(|| Session::new(sql, settings, &self.context))
            .as_ref()
            .map_err(Clone::clone)
    }

    /// With the values of the subqueries that have run.
    fn plan(&self) -> Result<(Node, Vec<Stage>)> {
        let plan = self.session()?.plan()?;
        if stages::fingerprint(&plan) != self.step.fingerprint {
            return Err(Error::internal(
                "two nodes planned the query differently; give all the same version",
            ));
        }
        let stages = stages::stages(&plan);
        for stage in stages.iter().take(self.step.done) {
            stages::set_value(&plan, stage, &self.step.results, self.context.blobs.as_ref())?;
        }
        Ok((plan, stages))
    }

    fn resolved(&self, plan: &Node, path: &[usize], results: &Results) -> Result<Node> {
        stages::resolved(stages::at(plan, path)?, &mut path.to_vec(), results, &self.context.blobs)
    }

    fn share(&self) -> Result<Shared> {
        let (plan, stages) = self.plan()?;
        let path =
            stages.get(self.step.done).ok_or_else(|| Error::internal("no stage is left"))?.path();
        let stage = self.resolved(&plan, path, &self.step.results)?;
        let shares = shares(&stage, &self.step.settings)?;
        let rows = shares.iter().map(|share| share.iter().map(|it| it.rows).sum()).collect();
        let pipeline = stages::by_share(stages::reduced(&stage).unwrap_or(&stage), shares)?;
        Ok(Shared { stage, pipeline, rows })
    }

    fn packer(&self) -> Result<Packer<'_>> {
        Ok(Packer::new(
            self.context.blobs.as_ref(),
            self.session()?.chunk_pool.clone(),
            self.step.settings.budget,
        ))
    }

    /// Runs one partition of a node, or all of them.
    fn run(
        &self,
        node: &Node,
        partition: Option<usize>,
        stop: &Stop,
        mut take: impl FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let Session { task, scans, .. } = self.session()?;
        runtime::run(stop, async {
            let batches = partition.map_or_else(
                || execute_stream(node.clone(), task.clone()),
                |it| node.execute(it, task.clone()),
            );
            let mut batches: SendableRecordBatchStream = batches.map_err(explained)?;
            while let Some(batch) = batches.next().await {
                take(batch.map_err(explained)?)?;
                tokio::task::coop::consume_budget().await;
            }
            Ok(())
        })?;
        scans
            .tally()
            .count("bytes_spilled", if partition.is_none() { spilled_bytes(node) } else { 0 });
        Ok(())
    }

    fn pack(&self, node: &Node, partition: Option<usize>, stop: &Stop) -> Result<Vec<RowChunk>> {
        let mut packer = self.packer()?;
        self.run(node, partition, stop, |batch| packer.push(batch))?;
        let chunks = packer.finish()?;
        self.session()?.scans.tally().count("bytes_spilled", packer.spilled_bytes);
        Ok(chunks)
    }

    /// Makes many small chunks into few, or into blobs, before a message takes them.
    fn lighten(&self, chunks: Vec<RowChunk>) -> Result<Vec<RowChunk>> {
        if chunks.iter().map(RowChunk::message_bytes).sum::<usize>() <= MESSAGE_BYTES_MAX / 8 {
            return Ok(chunks);
        }
        let (blobs, mut lightened) = (self.context.blobs.as_ref(), Vec::new());
        let mut packer = Packer::new(blobs, None, self.step.settings.budget);
        for chunk in chunks {
            if chunk.message_bytes() == 0 {
                lightened.extend(packer.finish()?.into_iter().chain([chunk]));
            } else {
                chunk.batches(blobs)?.into_iter().try_for_each(|batch| packer.push(batch))?;
            }
        }
        lightened.extend(packer.finish()?);
        Ok(lightened)
    }

    fn advance(&self, whole: Partial, stop: &Stop) -> Result<Outcome> {
        let ((plan, stages), session) = (self.plan()?, self.session()?);
        if session.explains {
            return Ok(Outcome::Answer(Box::new(
                self.answer(explain(&plan, &stages), Tally::default())?,
            )));
        }
        let (Partial { mut chunks, tally, failure }, mut step) = (whole, self.step.clone());
        failure.map_or(Ok(()), Err)?;
        step.tally.fuse(tally);
        chunks.sort_by_key(|(place, _)| *place);
        let mut scattered = Some(Vec::from_iter(chunks.into_iter().map(|(_, chunk)| chunk)));
        for stage in &stages[step.done..] {
            let chunks = match (stage, scattered.take()) {
                (Stage::Scatter(_), Some(chunks)) => chunks,
                (Stage::Scatter(_), None) => {
                    for chunks in step.results.values_mut() {
                        *chunks = self.lighten(std::mem::take(chunks))?;
                    }
                    step.tally.fuse(std::mem::take(&mut session.scans.tally()));
                    return round(step, &plan, Some(stage)).map(Outcome::Next);
                }
                _ => self.pack(&self.resolved(&plan, stage.path(), &step.results)?, None, stop)?,
            };
            step.results.retain(|path, _| !path.starts_with(stage.path()));
            step.results.insert(stage.path().clone(), chunks);
            stages::set_value(&plan, stage, &step.results, self.context.blobs.as_ref())?;
            step.done += 1;
        }
        let root = self.resolved(&plan, &[], &step.results)?;
        let mut rows = Rows::new(
            &root.schema(),
            &session.headings,
            step.sql.limit,
            self.context.blobs.as_ref(),
        );
        self.run(&root, None, stop, |batch| rows.push(&batch))?;
        Ok(Outcome::Answer(Box::new(self.answer(rows.finish(), step.tally)?)))
    }

    fn answer(&self, answer: Answer, mut tally: Tally) -> Result<Answer> {
        let session = self.session()?;
        tally.fuse(std::mem::take(&mut session.scans.tally()));
        tally.searched = session.searched;
        let mode = match tally.counter("bytes_spilled") {
            0 if session.has_plenty => "memory",
            0 => "stream",
            _ => "spill",
        };
        let mut answer = tally.finish(Answer { kind: DatasetKind::Table, ..answer });
        answer.point =
            session.points.iter().find_map(|it| answer.slot(&it.lat).zip(answer.slot(&it.lon)));
        answer.stats.counters.remove("hits");
        self.context.note_commit(&mut answer);
        answer.stats.mode = Some(mode.to_owned());
        Ok(answer)
    }

    fn gather(&self, partials: Vec<Payload>) -> Result<Partial> {
        let mut whole = Partial::default();
        for partial in partials {
            let Partial { chunks, tally, failure } = partial.take()?;
            whole.chunks.extend(chunks);
            whole.tally.fuse(tally);
            whole.failure = whole.failure.or(failure);
        }
        Ok(whole)
    }
}

fn spilled_bytes(node: &Node) -> u64 {
    let own = node.metrics().and_then(|metrics| metrics.spilled_bytes()).unwrap_or(0);
    own as u64 + node.children().into_iter().map(spilled_bytes).sum::<u64>()
}

impl Round for SqlRound {
    fn describe(&self, profile: &mut Profile) {
        if let Ok(session) = self.session() {
            session.describe(profile);
        }
    }

    fn split(&self, units: Vec<Unit>) -> Result<Vec<Unit>> {
        Ok(units)
    }

    fn scan(&self, work: Payload, stop: &Stop) -> Result<(Payload, u64)> {
        with_deep_stack(|| {
            let Shared { stage, pipeline, rows } =
                self.shared.get_or_init(|| self.share()).as_ref().map_err(Clone::clone)?;
            let place: usize = work.take()?;
            let rows = *rows.get(place).ok_or_else(|| Error::internal("no such share"))?;
            let mut partial = Partial::default();
            match self.pack(&stages::for_task(stage, pipeline)?, Some(place), stop) {
                Ok(chunks) => partial.chunks.extend(chunks.into_iter().map(|chunk| (place, chunk))),
                Err(error) if is_out_of_memory(&error) => partial.failure = Some(error),
                Err(error) => return Err(error),
            }
            partial.tally = std::mem::take(&mut self.session()?.scans.tally());
            Ok((Payload::new(partial), rows))
        })
    }

    fn fuse(&self, partials: Vec<Payload>) -> Result<Payload> {
        let mut whole = self.gather(partials)?;
        if whole.chunks.iter().map(|(_, chunk)| chunk.message_bytes()).sum::<usize>()
            > MESSAGE_BYTES_MAX
        {
            whole.chunks.sort_by_key(|(place, _)| *place);
            let first = whole.chunks[0].0;
            let chunks = whole.chunks.into_iter().map(|(_, chunk)| chunk).collect();
            whole.chunks = self.lighten(chunks)?.into_iter().map(|chunk| (first, chunk)).collect();
        }
        Ok(Payload::new(whole))
    }

    fn finish(&self, partials: Vec<Payload>, stop: &Stop) -> Result<Outcome> {
        with_deep_stack(|| match self.advance(self.gather(partials)?, stop) {
            Err(error) if is_out_of_memory(&error) && !self.step.settings.is_frugal => {
                let mut settings = self.step.settings.clone();
                settings.is_frugal = true;
                start(&self.step.sql, settings, &self.context).map(Outcome::Next)
            }
            outcome => outcome,
        })
    }
}
