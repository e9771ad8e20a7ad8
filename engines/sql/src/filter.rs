//! `--where`: one expression of SQL, for engines that pick rows by it.

use std::ops::ControlFlow;
use std::sync::Arc;

use crisol_core::{RowFilter, RowFilters};
use crisol_messages::{Error, Result};
use datafusion::arrow::array::{AsArray, BooleanArray, RecordBatch, RecordBatchOptions};
use datafusion::arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::ExprSchemable;
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::PhysicalExpr;
use datafusion::sql::sqlparser::ast::{Expr, ExprWithAlias, visit_expressions};
use datafusion::sql::sqlparser::tokenizer::Token;

use crate::errors::{explained, unreadable};
use crate::functions::{BASE, ExactIntegers};
use crate::query::{check, is_repeatable, names, parser};
use crate::runtime::with_deep_stack;

pub struct SqlFilters;

fn parse(text: &str) -> Result<Expr> {
    let mut parser = parser(text)?;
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
        table: &Schema,
        now: std::time::SystemTime,
    ) -> Result<Box<dyn RowFilter>> {
        with_deep_stack(|| {
            let twins = names::twins(
                [table.fields().iter().map(|field| field.name().as_str()).collect()].into_iter(),
            );
            let folded = |field: &Field| field.clone().with_name(names::fold(field.name(), &twins));
            let schema_of = |fields: &[&Field]| {
                DFSchema::try_from(Schema::new(Vec::from_iter(fields.iter().map(|it| folded(it)))))
            };
            let mut fields = Vec::from_iter(table.fields().iter().map(AsRef::as_ref));
            let (mut state, whole) = (BASE.clone(), schema_of(&fields).map_err(explained)?);
            state
                .register_function_rewrite(Arc::new(ExactIntegers { are_columns_small: true }))
                .map_err(explained)?;
            let typed =
                ExprWithAlias { expr: names::folded(parse(condition)?, &twins), alias: None };
            let expr = state.create_logical_expr_from_sql_expr(typed, &whole).map_err(explained)?;
            if !matches!(expr.get_type(&whole).map_err(explained)?, DataType::Boolean) {
                return Err(Error::bad_request("--where is not a condition")
                    .hint("write one such as: population > 1000"));
            }
            let named = expr.column_refs();
            fields.retain(|field| named.iter().any(|column| column.name == *folded(field).name()));
            let schema = Arc::new(schema_of(&fields).map_err(explained)?);
            let context = SimplifyContext::builder()
                .with_schema(schema.clone())
                .with_query_execution_start_time(Some(now.into()));
            let simplifier = ExprSimplifier::new(context.build());
            let simple =
                simplifier.coerce(expr.clone(), &schema).and_then(|expr| simplifier.simplify(expr));
            let expr = simple
                .and_then(|expr| state.create_physical_expr(expr, &schema))
                .map_err(explained)?;
            let columns = fields.iter().map(|field| field.name().clone()).collect();
            Ok(Box::new(Condition { columns, schema: schema.inner().clone(), expr }) as _)
        })
    }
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
            .map(|name| crisol_core::columns::named(batch, name).cloned())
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
