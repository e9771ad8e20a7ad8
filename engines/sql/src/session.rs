//! From a query and its settings to a plan, the same on every node.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crisol_core::Context;
use crisol_messages::schedule::Profile;
use crisol_messages::tables::{PointColumns, SCRATCH_DATASET};
use crisol_messages::{DatasetKind, Error, Result};
use crisol_store::{Dataset, Intent, Store};
use datafusion::arrow::datatypes::FieldRef;
use datafusion::catalog::{
    CatalogProvider, CatalogProviderList, MemoryCatalogProvider, MemoryCatalogProviderList,
    MemorySchemaProvider, SchemaProvider, TableProvider,
};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Column, DataFusionError};
use datafusion::datasource::{ViewTable, provider_as_source};
use datafusion::execution::memory_pool::{GreedyMemoryPool, MemoryPool};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{FunctionRegistry, SessionState, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::prelude::SQLOptions;
use datafusion::sql::parser::Statement as Planned;
use datafusion::sql::sqlparser::ast::Statement;
use futures_util::FutureExt;

use crate::demand::{Reads, count_operators};
use crate::errors::explained;
use crate::functions::{self, Binder, OneZero, unions};
use crate::memory::{self, Allowance};
use crate::query::{Place, Query, aliases, has_inner_products, marks, names, read_only, using};
use crate::relations::Relations;
use crate::request::Sql;
use crate::row_order;
use crate::settings::Settings;
use crate::tables::{Node, Scans, Table, are_sums_small, has_zone};
use crate::text_order::{self, Ordered};

/// Operators hold more than the bytes that they are given.
const PLENTY: usize = 4;

/// A query as one node holds it.
pub(crate) struct Session {
    state: SessionState,
    logical: LogicalPlan,
    reads: Reads,
    /// The names of the answer's columns.
    pub(crate) headings: Vec<String>,
    pub(crate) explains: bool,
    /// The columns that hold the points of its tables.
    pub(crate) points: Vec<PointColumns>,
    /// The columns of text whose order it depends on. The coordinator checks what they hold.
    pub(crate) ordered: Vec<Ordered>,
    /// The rows of the datasets that it reads.
    pub(crate) searched: u64,
    /// What it reads fits in memory several times over.
    pub(crate) has_plenty: bool,
    pub(crate) scans: Arc<Scans>,
    pub(crate) task: Arc<TaskContext>,
    /// Where chunks are held, if all actors are in this process.
    pub(crate) chunk_pool: Option<Arc<dyn MemoryPool>>,
}

fn dataset_at(place: &Place, sql: &Sql, context: &Context) -> Result<Arc<Dataset>> {
    match place {
        Place::Dataset(name) => {
            let pinned = context.datasets.iter().find(|dataset| dataset.name() == name);
            pinned.cloned().ok_or_else(|| Error::internal("a dataset is not pinned"))
        }
        Place::Path(path) => match sql.files.iter().find(|(named, _)| named == path) {
            Some((_, data)) => Store::new(data).pin(&SCRATCH_DATASET.parse()?, Intent::Use),
            None => Err(Error::bad_request(format!(
                "a cluster can be asked only about datasets, and `{path}` is a path"
            ))
            .hint("ingest it first, or leave --server out")),
        },
    }
}

/// Planning waits for nothing, so it needs no runtime.
fn at_once<T>(planning: impl Future<Output = Result<T, DataFusionError>>) -> Result<T> {
    planning
        .now_or_never()
        .ok_or_else(|| Error::internal("planning had to wait"))?
        .map_err(explained)
}

impl Session {
    pub(crate) fn new(sql: &Sql, settings: &Settings, context: &Context) -> Result<Self> {
        let Query { mut body, sources, explains } = sql.parse()?;
        let scans = Arc::new(Scans::default());
        // The two halves of a recursion must have the very same type, and a literal is no view.
        let is_recursive = body.with.as_ref().is_some_and(|with| with.recursive);
        let (mut tables, has_views) = (Vec::new(), !settings.is_frugal && !is_recursive);
        for (name, source) in sources {
            let table = Table::new(
                context,
                dataset_at(&source.place, sql, context)?,
                &source.view,
                settings,
                scans.clone(),
                has_views,
            )?;
            tables.push((name, table.schema(), Arc::new(table)));
        }
        let twins =
            names::twins(tables.iter().map(|(_, schema, _)| {
                schema.fields().iter().map(|it| it.name().as_str()).collect()
            }));
        let own_headings = names::headings(&body);
        aliases::name_items(&mut body, &twins);
        let typed = names::typed(body.clone());

        let mut datasets = Vec::from_iter(tables.iter().map(|(.., table)| &table.dataset));
        datasets.sort_by_key(|dataset| dataset.pin().version.clone());
        datasets.dedup_by_key(|dataset| dataset.pin().clone());
        let searched =
            datasets.iter().filter_map(|dataset| dataset.manifest()).map(|it| it.rows()).sum();
        let points =
            datasets.iter().filter_map(|it| it.manifest()?.table.as_ref()?.point.clone()).collect();
        let schemas = MemorySchemaProvider::new();
        let mut spellings = HashMap::new();
        let mut named = Vec::new();
        for (name, schema, table) in &tables {
            let is_named = |field: &FieldRef| typed.contains_key(&names::key(field.name()));
            let mut columns = Vec::new();
            for field in schema
                .fields()
                .iter()
                .filter(|field| is_named(field) || !table.is_on_request(field))
            {
                let folded = names::fold(field.name(), &twins);
                if is_named(field) {
                    named.push((table.manifest()?, field.as_ref()));
                }
                if !settings.event_fields.contains(field.name()) {
                    spellings.entry(folded.clone()).or_insert_with(|| field.name().clone());
                }
                columns.push(
                    Expr::Column(Column::new(Some(name.as_str()), field.name()))
                        .alias_if_changed(folded)
                        .map_err(explained)?,
                );
            }
            let scan =
                LogicalPlanBuilder::scan(name.as_str(), provider_as_source(table.clone()), None);
            let view = scan.and_then(|scan| scan.project(columns)?.build()).map_err(explained)?;
            schemas
                .register_table(name.clone(), Arc::new(ViewTable::new(view, None)))
                .map_err(explained)?;
        }

        let binder = Binder {
            are_columns_small: !tables.is_empty()
                && !has_inner_products(&body)
                && named.iter().all(|(manifest, it)| are_sums_small(manifest, it.name(), searched)),
            reads_documents: datasets.iter().any(|dataset| {
                dataset.manifest().is_some_and(|it| it.kind == DatasetKind::Documents)
            }),
            has_zone: has_zone(named.into_iter()),
        };
        let relations = Relations::new(spellings.clone());
        let mut state = state(settings, schemas, binder, relations).map_err(explained)?;
        let mut body = names::folded(body, &twins);
        using::spell_out(&mut body)?;
        aliases::resolve(&mut body)?;
        marks::mark(&mut body);
        let statement = Planned::Statement(Box::new(Statement::Query(body)));
        let logical = at_once(state.statement_to_plan(statement))?;
        let only_reads = SQLOptions::new()
            .with_allow_ddl(false)
            .with_allow_dml(false)
            .with_allow_statements(false);
        only_reads.verify_plan(&logical).map_err(|_| read_only())?;
        let heading = |(place, field): (usize, &FieldRef)| {
            let spelt =
                spellings.get(field.name()).or(typed.get(field.name())).unwrap_or(field.name());
            own_headings.get(place).cloned().flatten().unwrap_or_else(|| spelt.clone())
        };
        let headings = logical.schema().fields().iter().enumerate().map(heading).collect();
        let logical = unions::aligned(logical).map_err(explained)?;
        let ordered = text_order::in_plan(&logical);
        let logical = row_order::kept(logical).map_err(explained)?;
        let logical = state.optimize(&logical).map_err(explained)?;

        let (reads, strays) = Reads::of(&logical)?;
        scans.tally().warnings.extend(strays);
        let has_plenty = (reads.bytes as usize).saturating_mul(PLENTY) <= settings.budget;
        scans.keeps_hot.store(has_plenty, Ordering::Relaxed);
        scans.has_filters.store(has_filters(&logical), Ordering::Relaxed);
        *state.config_mut() = settings.config(reads.row_bytes as usize);
        let pool = Arc::new(Allowance::new(
            &context.caller,
            settings.budget - settings.budget / PLENTY,
            !has_plenty,
            settings.is_frugal,
        ));
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_pool(pool)
            .with_max_spill_merge_fan_in(memory::MERGED_RUNS_MAX)
            .with_max_temp_directory_size(memory::spill_bytes_max());
        let task = Arc::new(
            TaskContext::from(&state).with_runtime(runtime.build_arc().map_err(explained)?),
        );
        let chunk_pool = context
            .store
            .is_local()
            .then(|| Arc::new(GreedyMemoryPool::new(settings.budget / PLENTY)) as _);
        Ok(Self {
            state,
            logical,
            reads,
            headings,
            explains: explains || sql.explain,
            points,
            ordered,
            searched,
            has_plenty,
            scans,
            task,
            chunk_pool,
        })
    }

    pub(crate) fn describe(&self, profile: &mut Profile) {
        Reads { bytes: profile.bytes, rows: profile.rows, columns: profile.columns, .. } =
            self.reads;
        profile.mode = if self.has_plenty { "memory" } else { "stream" }.to_owned();
        profile.only_explains = self.explains;
        count_operators(&self.logical, profile);
    }

    /// A plan keeps state as it runs, so each use makes its own.
    pub(crate) fn plan(&self) -> Result<Node> {
        at_once(self.state.query_planner().create_physical_plan(&self.logical, &self.state))
    }
}

fn has_filters(plan: &LogicalPlan) -> bool {
    let stop_at_filter = |node: &LogicalPlan| match node {
        LogicalPlan::Filter(_) => Ok(TreeNodeRecursion::Stop),
        _ => Ok(TreeNodeRecursion::Continue),
    };
    !matches!(plan.apply_with_subqueries(stop_at_filter), Ok(TreeNodeRecursion::Continue))
}

fn state(
    settings: &Settings,
    tables: MemorySchemaProvider,
    binder: Binder,
    relations: Relations,
) -> Result<SessionState, DataFusionError> {
    let (config, catalogs, catalog) =
        (settings.config(1), MemoryCatalogProviderList::new(), MemoryCatalogProvider::new());
    catalog.register_schema(&config.options().catalog.default_schema, Arc::new(tables))?;
    catalogs.register_catalog(config.options().catalog.default_catalog.clone(), Arc::new(catalog));
    let mut state = functions::state_builder(binder, config)
        .with_catalog_list(Arc::new(catalogs))
        .with_relation_planners(vec![Arc::new(relations)])
        .build();
    state.register_function_rewrite(Arc::new(OneZero))?;
    state.execution_props_mut().query_execution_start_time = Some(settings.now.into());
    Ok(state)
}
