//! Rows that another engine gives: a report's or a search's one segment at a time, and others all at once.

use std::fmt;
use std::sync::{Arc, OnceLock};

use crisol_core::{Context, Stop};
use crisol_fusion::{Blobs, RowReader};
use crisol_messages::{Column, Error, Payload, Result, Row, Value};
use crisol_store::{Dataset, SegmentInfo, SpillFile, columns, in_parallel};
use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::DataFusionError;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties,
};
use futures_util::stream::{self, StreamExt, TryStreamExt};

use super::ask::{Ask, Prepared, answer, asked_name};
use super::scans::{Node, Scans};
use crate::errors::carried;
use crate::runtime::blocking;

const BATCH_BYTES_MAX: usize = 4 << 20;

#[derive(Clone)]
pub(super) struct AskedExec {
    asking: Arc<Asking>,
    groups: Vec<Vec<SegmentInfo>>,
    properties: Arc<PlanProperties>,
}

struct Asking {
    ask: Ask,
    /// Its blobs are its own, and never leave this node.
    context: Context,
    scans: Arc<Scans>,
    schema: SchemaRef,
    prepared: OnceLock<Result<Prepared>>,
}

impl AskedExec {
    pub(super) fn new(
        ask: Ask,
        context: Context,
        scans: Arc<Scans>,
        schema: SchemaRef,
        groups: Vec<Vec<SegmentInfo>>,
    ) -> Self {
        let context = Context { blobs: Arc::new(SpillFile::default()), ..context };
        Self::with(
            Arc::new(Asking { ask, context, scans, schema, prepared: OnceLock::new() }),
            groups,
        )
    }

    fn with(asking: Arc<Asking>, groups: Vec<Vec<SegmentInfo>>) -> Self {
        let equivalences = EquivalenceProperties::new(asking.schema.clone());
        let partitioning = Partitioning::UnknownPartitioning(groups.len());
        let properties = Arc::new(PlanProperties::new(
            equivalences,
            partitioning,
            EmissionType::Incremental,
            Boundedness::Bounded,
        ));
        Self { asking, groups, properties }
    }

    pub(super) fn over(&self, groups: Vec<Vec<SegmentInfo>>) -> Self {
        Self::with(self.asking.clone(), groups)
    }

    /// `None` if workers cannot share it out.
    pub(super) fn dataset(&self) -> Option<Arc<Dataset>> {
        self.asking
            .context
            .datasets
            .first()
            .filter(|it| !it.segments().is_empty() && !self.asking.ask.needs_every_segment())
            .cloned()
    }
}

impl Asking {
    fn prepared(&self) -> Result<&Prepared> {
        self.prepared.get_or_init(|| self.ask.prepare(&self.context)).as_ref().map_err(Clone::clone)
    }

    /// The partials of some segments, which it reads side by side.
    fn scan(&self, segments: &[SegmentInfo]) -> Result<Vec<Payload>> {
        let (round, work) = self.prepared()?;
        let mut units = Vec::new();
        for segment in segments {
            match work.get(&segment.key()) {
                Some(work) => units.extend(work),
                None if self.ask.needs_every_segment() => {}
                None => return Err(Error::internal("a segment has no work")),
            }
        }
        let scan = |work: &&Payload| Ok(round.scan((*work).clone(), &Stop::default())?.0);
        in_parallel(&units, segments.len(), scan)
    }

    /// It gives way between its steps, so that the query can be stopped.
    async fn partials(&self, segments: &[SegmentInfo]) -> Result<Vec<Payload>> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut partials = Vec::new();
        for (step, segments) in segments.chunks(cores).enumerate() {
            if step > 0 {
                tokio::task::yield_now().await;
            }
            partials.extend(blocking(|| self.scan(segments))?);
        }
        Ok(partials)
    }

    fn batches(
        self: Arc<Self>,
        partials: Vec<Payload>,
        batch_rows: usize,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let mut answer = answer(self.prepared()?.0.as_ref(), partials)?;
        // The query was planned only because some event has the field.
        answer.warnings.retain(|warning| warning.code != "field_absent");
        let mut tally = self.scans.tally();
        tally.warnings.extend(std::mem::take(&mut answer.warnings));
        answer.stats.counters.iter().for_each(|(name, &count)| tally.count(name, count));
        drop(tally);

        let place = |name: &String| answer.columns.iter().position(|column| column.name == *name);
        let places = self
            .schema
            .fields()
            .iter()
            .map(|field| place(&asked_name(field)))
            .collect::<Option<Vec<_>>>();
        let places = places.ok_or_else(|| Error::internal("an engine left out a column"))?;
        let shown = Vec::from_iter(places.iter().map(|&place| answer.columns[place].clone()));
        let slots = Vec::from_iter(places.iter().map(|&place| answer.slots[place]));
        let blobs: Arc<dyn Blobs> = self.context.blobs.clone();
        let mut rows = RowReader::new(answer.rows, blobs).peekable();
        Ok(std::iter::from_fn(move || {
            rows.peek()?;
            let (mut batch, mut bytes) = (Vec::new(), 0);
            while let Some(row) =
                rows.next_if(|_| batch.len() < batch_rows && bytes < BATCH_BYTES_MAX)
            {
                let mut row = match row {
                    Ok(row) => row,
                    Err(error) => return Some(Err(error)),
                };
                let row: Row = slots.iter().map(|&slot| std::mem::take(&mut row[slot])).collect();
                bytes += row.iter().map(Value::weight_bytes).sum::<usize>();
                batch.push(row);
            }
            Some(self.batch(&shown, &batch))
        }))
    }

    fn batch(&self, shown: &[Column], rows: &[Row]) -> Result<RecordBatch> {
        let mut arrays = Vec::new();
        if !shown.is_empty() {
            let plain = columns::batch(&columns::schema(shown, &[]), shown, rows)?;
            let typed = plain.columns().iter().zip(self.schema.fields());
            arrays = typed
                .map(|(array, field)| crisol_store::cast(array, field.data_type()))
                .collect::<Result<_>>()?;
        }
        let options = RecordBatchOptions::new().with_row_count(Some(rows.len()));
        RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
            .map_err(Error::internal)
    }
}

impl fmt::Debug for AskedExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
    }
}

impl DisplayAs for AskedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.asking.ask.label)
    }
}

impl ExecutionPlan for AskedExec {
    crate::replay::leaf!("AskedExec");

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream, DataFusionError> {
        let (asking, batch_rows) = (self.asking.clone(), context.session_config().batch_size());
        let group = &self.groups[partition];
        let sets = match asking.ask.needs_every_segment() {
            true => vec![group.clone()],
            false => group.iter().map(|segment| vec![segment.clone()]).collect(),
        };
        let batches = stream::iter(sets).then(move |segments| {
            let asking = asking.clone();
            async move {
                let partials = asking.partials(&segments).await?;
                blocking(|| asking.batches(partials, batch_rows)).map(stream::iter)
            }
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches.try_flatten().map_err(carried),
        )))
    }
}
