//! Rows that another engine gives: a report's, or a search's of any kind, one segment at a time.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use crisol_core::{Context, Round, Stop};
use crisol_fusion::{Blobs, RowReader};
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Column, DatasetName, Error, Payload, Result, Row, Value};
use crisol_store::{Dataset, SegmentInfo, SpillFile, columns};
use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{Schema, SchemaRef};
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
use serde_json::json;

use super::scans::{Node, Scans};
use crate::errors::carried;
use crate::query::View;
use crate::runtime::blocking;

pub(super) const PATTERNS_MAX: usize = 8;
const BATCH_BYTES_MAX: usize = 4 << 20;

/// Another engine's request, as its public JSON.
#[derive(Clone, Debug)]
pub(super) struct Ask {
    name: &'static str,
    body: serde_json::Value,
    /// What a plan calls it.
    label: String,
}

impl Ask {
    pub(super) fn of(view: &View, dataset: &DatasetName) -> Option<Self> {
        match view {
            View::Whole => None,
            View::Report { kind, all_acts } => Some(Self {
                name: "report",
                body: json!({"dataset": dataset, "report": kind, "all_acts": all_acts}),
                label: format!("Report: {}{}", kind[..1].to_uppercase(), &kind[1..]),
            }),
            View::Matches(pattern) => {
                let mut ask = Self::search(dataset, vec![pattern.clone()]);
                ask.body["only_matching"] = true.into();
                Some(ask)
            }
            View::Find { query, exact } => Some(Self {
                name: "find",
                body: json!({"dataset": dataset, "query": query, "exact": exact, "sort": "oldest", "all": true}),
                label: format!("Find, with the n-gram index of documents: {query}"),
            }),
            View::Screen(names) => Some(Self {
                name: "screen",
                body: json!({"dataset": dataset, "names": names}),
                label: format!("Screen: {} name(s)", names.len()),
            }),
            View::Show(id) => Some(Self {
                name: "show",
                body: json!({"dataset": dataset, "id": id}),
                label: format!("Show: {id}"),
            }),
        }
    }

    /// The documents that match all of one or more patterns.
    pub(super) fn search(dataset: &DatasetName, patterns: Vec<String>) -> Self {
        Self {
            name: "search",
            body: json!({"dataset": dataset, "pattern": patterns[0], "and": patterns[1..], "all": true}),
            label: format!(
                "Search, with the n-gram index of documents: {}",
                patterns.join(" and ")
            ),
        }
    }

    pub(super) fn showing(mut self, schema: &Schema) -> Self {
        if self.takes_more_columns() {
            self.body["with"] = schema.fields().iter().map(|field| field.name().as_str()).collect();
        }
        self
    }

    /// `show` gives them all anyway.
    pub(super) fn takes_more_columns(&self) -> bool {
        self.name != "show"
    }

    pub(super) fn columns(&self, context: &Context) -> Result<Vec<Column>> {
        Ok(answer(self.prepare(context)?.0.as_ref(), Vec::new())?.columns)
    }

    /// Also gives the work for each segment, by its key.
    fn prepare(&self, context: &Context) -> Result<Prepared> {
        let question = context.registry.question(self.name, &self.body)?;
        let engine = context.registry.choose(&question, &context.datasets)?;
        let plan = engine.plan_rows(&question, context)?;
        Ok((
            engine.prepare(plan.step, context.clone())?,
            plan.units.into_iter().map(|unit| (unit.key, unit.work)).collect(),
        ))
    }
}

fn answer(round: &dyn Round, partials: Vec<Payload>) -> Result<Answer> {
    match round.finish(partials, &Stop::default())? {
        Outcome::Answer(answer) => Ok(*answer),
        _ => Err(Error::internal("a search or a report took several rounds")),
    }
}

#[derive(Clone)]
pub(super) struct AskedExec {
    asking: Arc<Asking>,
    groups: Vec<Vec<SegmentInfo>>,
    properties: Arc<PlanProperties>,
}

/// An engine's round, and its work by the key of each segment.
type Prepared = (Box<dyn Round>, HashMap<u64, Payload>);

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

    pub(super) fn dataset(&self) -> Option<Arc<Dataset>> {
        self.asking
            .context
            .datasets
            .first()
            .filter(|dataset| !dataset.segments().is_empty())
            .cloned()
    }
}

impl Asking {
    fn batches(
        self: Arc<Self>,
        segment: &SegmentInfo,
        batch_rows: usize,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + use<>> {
        let (round, work) = self
            .prepared
            .get_or_init(|| self.ask.prepare(&self.context))
            .as_ref()
            .map_err(Clone::clone)?;
        let work =
            work.get(&segment.key()).ok_or_else(|| Error::internal("a segment has no work"))?;
        let mut answer =
            answer(round.as_ref(), vec![round.scan(work.clone(), &Stop::default())?.0])?;
        let mut tally = self.scans.tally();
        tally.warnings.extend(std::mem::take(&mut answer.warnings));
        answer.stats.counters.iter().for_each(|(name, &count)| tally.count(name, count));
        drop(tally);

        let place = |name: &String| answer.columns.iter().position(|column| column.name == *name);
        let places = self
            .schema
            .fields()
            .iter()
            .map(|field| place(field.name()))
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
        let segments = stream::iter(self.groups[partition].clone());
        let batches = segments.map(move |segment| {
            blocking(|| asking.clone().batches(&segment, batch_rows)).map(stream::iter)
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            batches.try_flatten().map_err(carried),
        )))
    }
}
