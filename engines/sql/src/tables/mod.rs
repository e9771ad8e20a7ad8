//! Datasets, reports and searches as DataFusion's tables.

mod ask;
mod asked;
mod parquet;
mod patterns;
mod scans;
mod statistics;

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use crisol_core::Context;
use crisol_days::Coverage;
use crisol_messages::{Column, ColumnType, DatasetKind, Error, Result, Scope};
use crisol_store::{ADDED_AT, Dataset, Manifest, SOURCE, SegmentInfo, columns};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::DataFusionError;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};

use self::ask::{Ask, OF_EVENT};
use self::asked::AskedExec;
pub(crate) use self::scans::{Node, Scans};
pub(crate) use self::statistics::{are_sums_small, has_zone, width_bytes};
use crate::errors::carried;
use crate::query::View;
use crate::settings::Settings;

pub(crate) struct Table {
    /// It has this table's dataset alone.
    context: Context,
    pub(crate) dataset: Arc<Dataset>,
    schema: SchemaRef,
    /// Set if an engine gives the rows.
    ask: Option<Ask>,
    scans: Arc<Scans>,
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.dataset.name().as_str())
    }
}

impl Table {
    pub(crate) fn new(
        context: &Context,
        dataset: Arc<Dataset>,
        view: &View,
        settings: &Settings,
        scans: Arc<Scans>,
        has_views: bool,
    ) -> Result<Self> {
        let context = Context { datasets: vec![dataset.clone()], ..context.clone() };
        let (manifest, name) = (context.manifest()?, dataset.name());
        let mut fields = Vec::from_iter(
            columns::stored_schema(manifest).fields().iter().map(|field| Field::clone(field)),
        );
        let ask = Ask::of(view, name, settings, &context)?;
        if let Some(ask) = &ask {
            let own = ask.columns(&context)?;
            // A table's decimals keep their own scale.
            let of_own = |column: &Column| match fields.iter().find(|it| *it.name() == column.name)
            {
                Some(stored) if column.kind == ColumnType::Decimal => stored.clone(),
                _ => Field::new(&column.name, data_type(column.kind), true),
            };
            let own = Vec::from_iter(own.iter().map(of_own));
            // The stored columns can be named too, as with `--with`.
            fields.retain(|field| {
                ask.takes_more_columns() && own.iter().all(|it| it.name() != field.name())
            });
            fields = own.into_iter().chain(fields.into_iter().map(marked(ON_REQUEST))).collect();
        }
        for name in settings.event_fields.iter().filter(|_| has_events(manifest)) {
            if fields.iter().all(|field| field.name() != name) {
                fields.push(marked(OF_EVENT)(Field::new(name, DataType::Utf8, true)));
            }
        }
        // Views are faster, but each batch of them holds on to whole pages.
        let viewed = |field: Field| match field.data_type() {
            DataType::Utf8 if has_views => field.with_data_type(DataType::Utf8View),
            _ => field,
        };
        let schema = Arc::new(Schema::new(Vec::from_iter(fields.into_iter().map(viewed))));
        scans
            .tally()
            .warnings
            .extend(Coverage::read(&dataset)?.warnings(&Scope::default(), name.as_str())?);
        Ok(Self { context, dataset, schema, ask, scans })
    }

    pub(crate) fn manifest(&self) -> Result<&Manifest> {
        self.context.manifest()
    }

    /// Whether `*` leaves it out.
    pub(crate) fn is_on_request(&self, field: &Field) -> bool {
        let is_table = self.manifest().is_ok_and(|manifest| manifest.kind == DatasetKind::Table);
        field.metadata().contains_key(ON_REQUEST)
            || !is_table && ["xml", "original", "added_at"].contains(&field.name().as_str())
    }

    /// Whether the search engine can take conditions on `text`.
    fn is_searchable(&self) -> bool {
        self.ask.is_none()
            && self.manifest().is_ok_and(|manifest| manifest.kind == DatasetKind::Documents)
    }

    fn pattern(&self, filter: &Expr) -> Option<String> {
        let pattern = patterns::of(filter).filter(|_| self.is_searchable())?;
        // A pattern past the limits of a search is left to DataFusion.
        Ask::search(self.dataset.name(), vec![pattern.clone()])
            .columns(&self.context)
            .is_ok()
            .then_some(pattern)
    }

    fn plan(
        &self,
        state: &dyn Session,
        projection: Vec<usize>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Node> {
        let manifest = self.manifest()?;
        let mut patterns = Vec::from_iter(filters.iter().filter_map(|it| self.pattern(it)));
        let partitions = state.config().target_partitions();
        let reader =
            self.context.registry.reader(manifest.kind).map_or(0, |reader| reader.version());
        let reads = |name| projection.iter().any(|&place| self.schema.field(place).name() == name);
        let is_stale = |segment: &SegmentInfo| {
            segment.reader < reader
                || reads(ADDED_AT) && segment.keys.commit.is_some()
                || reads(SOURCE) && segment.keys.has_shared_lines
        };
        let reads_fields =
            projection.iter().any(|&it| self.schema.field(it).metadata().contains_key(OF_EVENT));
        if patterns.is_empty() && (reads_fields || manifest.segments.iter().any(is_stale)) {
            // Only the engine reads events' fields, derives such a segment's columns again, restores
            // its sources, or gives its rows the time at which their commit ended. Every text matches this.
            patterns.push(String::new());
        }
        let is_whole = self.ask.as_ref().is_some_and(Ask::needs_every_segment);
        let groups = deal(&manifest.segments, if is_whole { 1 } else { partitions });
        match self
            .ask
            .clone()
            .or_else(|| (!patterns.is_empty()).then(|| Ask::search(self.dataset.name(), patterns)))
        {
            Some(ask) => {
                let schema = Arc::new(self.schema.project(&projection).map_err(Error::internal)?);
                Ok(Arc::new(AskedExec::new(
                    ask.showing(&schema),
                    self.context.clone(),
                    self.scans.clone(),
                    schema,
                    groups,
                )))
            }
            None => parquet::scan(
                &self.dataset,
                self.schema.clone(),
                self.scans.clone(),
                statistics::of(manifest, &self.schema),
                projection,
                limit,
                groups,
            ),
        }
    }
}

/// The only decimals that engines give are amounts of money.
fn data_type(kind: ColumnType) -> DataType {
    if kind == ColumnType::Decimal { DataType::Decimal128(18, 2) } else { columns::data_type(kind) }
}

const ON_REQUEST: &str = "on_request";

fn marked(mark: &'static str) -> impl Fn(Field) -> Field {
    move |field| field.with_metadata([(mark.to_owned(), String::new())])
}

pub(crate) fn has_events(manifest: &Manifest) -> bool {
    matches!(manifest.kind, DatasetKind::Events | DatasetKind::Alerts)
}

/// In order, and about as many rows to each.
fn deal(segments: &[SegmentInfo], partitions: usize) -> Vec<Vec<SegmentInfo>> {
    let all_rows = segments.iter().map(|segment| segment.rows).sum::<u64>().max(1);
    let (mut groups, mut rows) = (vec![Vec::new(); partitions], 0);
    for segment in segments {
        let group = (rows + segment.rows / 2) * partitions as u64 / all_rows;
        groups[(group as usize).min(partitions - 1)].push(segment.clone());
        rows += segment.rows;
    }
    groups
}

/// A scan of a dataset, which workers can share out.
pub(crate) struct Scan {
    pub(crate) dataset: Arc<Dataset>,
    /// It has picked its rows already, as a filter would.
    pub(crate) is_selective: bool,
}

impl Scan {
    pub(crate) fn of(node: &Node) -> Option<Self> {
        match node.downcast_ref::<AskedExec>() {
            Some(asked) => Some(Self { dataset: asked.dataset()?, is_selective: true }),
            None => parquet::dataset(node).map(|dataset| Self { dataset, is_selective: false }),
        }
    }

    /// Its segments in so many shares of about as many rows, or each by itself.
    pub(crate) fn shares(&self, count: Option<usize>) -> Vec<Vec<SegmentInfo>> {
        let segments = self.dataset.segments();
        let Some(count) = count.filter(|&count| count < segments.len() && !self.is_selective)
        else {
            return segments.iter().map(|segment| vec![segment.clone()]).collect();
        };
        // Neighbours go apart, as a filter tends to skip them together.
        let mut shares = vec![(0, Vec::new()); count];
        for segment in segments {
            if let Some((rows, share)) = shares.iter_mut().min_by_key(|(rows, _)| *rows) {
                *rows += segment.rows.max(1);
                share.push(segment.clone());
            }
        }
        shares.into_iter().map(|(_, share)| share).collect()
    }

    /// The same scan, with a partition for each group of segments.
    pub(crate) fn over(node: &Node, groups: Vec<Vec<SegmentInfo>>) -> Result<Node> {
        match node.downcast_ref::<AskedExec>() {
            Some(asked) => Ok(Arc::new(asked.over(groups))),
            None => parquet::over(node, groups),
        }
    }
}

#[async_trait]
impl TableProvider for Table {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>, DataFusionError> {
        let mut room = ask::PATTERNS_MAX;
        let mut support = |filter: &&Expr| match self.pattern(filter) {
            Some(_) if room > 0 => {
                room -= 1;
                TableProviderFilterPushDown::Exact
            }
            // Parquet's statistics get these from the physical plan.
            _ => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(&mut support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Node, DataFusionError> {
        let projection =
            projection.map_or_else(|| (0..self.schema.fields().len()).collect(), <[usize]>::to_vec);
        self.plan(state, projection, filters, limit).map_err(carried)
    }
}
