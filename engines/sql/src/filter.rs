//! `--where`: one expression of SQL, for engines that pick rows by it.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::SystemTime;

use crisol_core::{RowFilter, RowFilters};
use crisol_messages::{Column, DatasetKind, Error, Result};
use crisol_store::{Dataset, columns};
use datafusion::arrow::array::{AsArray, BooleanArray, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::logical_expr::ExprSchemable;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::sql::sqlparser::ast::{Expr, ExprWithAlias};
use datafusion::sql::sqlparser::tokenizer::Token;

use crate::errors::{explained, unreadable};
use crate::functions::{Binder, state_builder};
use crate::query::walk::visit_expressions;
use crate::query::{Parameters, check, is_repeatable, marks, names, parser};
use crate::runtime::with_deep_stack;
use crate::tables::has_zone;
use crate::{settings, text_order};

pub struct SqlFilters;

fn parse(text: &str) -> Result<Expr> {
    let mut parser = parser(text, &Parameters::new())?;
    let expr = parser
        .parse_expr()
        .and_then(|expr| parser.expect_token(&Token::EOF).map(|_| expr))
        .map_err(unreadable)?;
    check(&expr)?;
    let subquery = |expr: &Expr| match expr {
        Expr::Subquery(_) | Expr::InSubquery { .. } | Expr::Exists { .. } => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    };
    if visit_expressions(&expr, subquery).is_break() {
        return Err(
            Error::bad_request("--where cannot have a subquery").hint("write its values out")
        );
    }
    Ok(expr)
}

impl RowFilters for SqlFilters {
    fn is_repeatable(&self, condition: &str) -> bool {
        with_deep_stack(|| parse(condition).is_ok_and(|expr| is_repeatable(&expr)))
    }

    fn compile(
        &self,
        condition: &str,
        dataset: &Dataset,
        now: SystemTime,
    ) -> Result<Box<dyn RowFilter>> {
        let manifest = dataset.manifest().ok_or_else(|| Error::internal("a dataset is empty"))?;
        with_deep_stack(|| {
            compile(condition, &columns::stored_schema(manifest), Some(dataset), now)
        })
    }

    fn names(&self, condition: &str) -> Result<Vec<String>> {
        with_deep_stack(|| {
            let mut names = Vec::new();
            let _ = visit_expressions(&parse(condition)?, |expr| {
                match expr {
                    Expr::Identifier(name) => names.push(name.value.clone()),
                    // The parser takes this common field for a function.
                    Expr::Function(call) if call.to_string().eq_ignore_ascii_case("user") => {
                        names.push(call.to_string())
                    }
                    _ => {}
                }
                ControlFlow::Continue(())
            });
            Ok(names)
        })
    }

    fn compile_for(
        &self,
        condition: &str,
        columns: &[Column],
        now: SystemTime,
    ) -> Result<Box<dyn RowFilter>> {
        with_deep_stack(|| compile(condition, &columns::schema(columns, &[]), None, now))
    }
}

/// `dataset` is set if the rows are its own.
fn compile(
    condition: &str,
    table: &Schema,
    dataset: Option<&Dataset>,
    now: SystemTime,
) -> Result<Box<dyn RowFilter>> {
    let manifest = dataset.and_then(Dataset::manifest);
    let twins = names::twins(
        [table.fields().iter().map(|field| field.name().as_str()).collect()].into_iter(),
    );
    let folded = |field: &Field| field.clone().with_name(names::fold(field.name(), &twins));
    let schema_of = |fields: &[&Field]| {
        DFSchema::try_from(Schema::new(Vec::from_iter(fields.iter().map(|it| folded(it)))))
    };
    let mut fields = Vec::from_iter(table.fields().iter().map(AsRef::as_ref));
    let whole = schema_of(&fields).map_err(explained)?;
    let parsed = parse(condition)?;
    let typed = names::typed(parsed.clone());
    let named = fields.iter().filter(|field| typed.contains_key(&names::key(field.name())));
    let binder = Binder {
        are_columns_small: true,
        reads_documents: manifest.is_some_and(|it| it.kind == DatasetKind::Documents),
        has_zone: manifest.map_or(Some(true), |it| has_zone(named.map(|&field| (it, field)))),
    };
    let state = state_builder(binder, settings::language()).build();
    let mut typed = ExprWithAlias { expr: names::folded(parsed, &twins), alias: None };
    marks::mark(&mut typed.expr);
    let expr = state.create_logical_expr_from_sql_expr(typed, &whole).map_err(explained)?;
    if !matches!(expr.get_type(&whole).map_err(explained)?, DataType::Boolean) {
        return Err(Error::bad_request("--where is not a condition")
            .hint("write one such as: population > 1000"));
    }
    let named = expr.column_refs();
    fields.retain(|field| named.iter().any(|column| column.name == *folded(field).name()));
    for (column, usage) in text_order::in_expression(&expr) {
        if dataset.is_none() && column.name == "level" {
            return Err(Error::bad_request(
                "`level` is text, so it would be compared by its letters",
            )
            .hint("give --level, or write level in ('high', 'critical')"));
        }
        let is_it = |field: &&&Field| column.name == *folded(field).name();
        if let Some((field, dataset)) =
            fields.iter().find(is_it).filter(|it| it.data_type().is_string()).zip(dataset)
        {
            text_order::check(dataset, field.name(), usage)?;
        }
    }
    let schema = Arc::new(schema_of(&fields).map_err(explained)?);
    let context = SimplifyContext::builder()
        .with_schema(schema.clone())
        .with_query_execution_start_time(Some(now.into()));
    let simplifier = ExprSimplifier::new(context.build());
    let simple =
        simplifier.coerce(expr.clone(), &schema).and_then(|expr| simplifier.simplify(expr));
    let expr =
        simple.and_then(|expr| state.create_physical_expr(expr, &schema)).map_err(explained)?;
    let columns = fields.iter().map(|field| field.name().clone()).collect();
    Ok(Box::new(Condition { columns, schema: schema.inner().clone(), expr }))
}

struct Condition {
    columns: Vec<String>,
    schema: SchemaRef,
    expr: Arc<dyn PhysicalExpr>,
}

impl RowFilter for Condition {
    fn columns(&self) -> &[String] {
        &self.columns
    }

    fn passes(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        let arrays = self
            .columns
            .iter()
            .map(|name| crisol_store::columns::named(batch, name).cloned())
            .collect::<Result<_>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        let batch = RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
            .map_err(Error::internal)?;
        let verdicts = with_deep_stack(|| self.expr.evaluate(&batch)?.into_array(batch.num_rows()))
            .map_err(explained)?;
        verdicts
            .as_boolean_opt()
            .cloned()
            .ok_or_else(|| Error::internal("a condition gave no booleans"))
    }
}
