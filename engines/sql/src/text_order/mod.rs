//! Refusing to compare as text a column that mostly holds numbers or dates, where `95` is more than `210`.

mod contents;

use std::collections::BTreeMap;
use std::sync::Arc;

use crisol_messages::{DatasetKind, Result};
use crisol_store::Dataset;
use datafusion::common::Column;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};

use self::contents::Use;
pub(crate) use self::contents::check;
use crate::tables::Table;

/// A table's column whose order decides a query's answer.
pub(crate) struct Ordered {
    pub(crate) dataset: Arc<Dataset>,
    pub(crate) column: String,
    pub(crate) usage: Use,
}

/// The column whose values an expression passes on. A cast to text is the way to ask for the order of text.
fn column_in(expr: &Expr) -> Option<&Column> {
    const PASSING: [&str; 7] = ["btrim", "ltrim", "rtrim", "lower", "upper", "coalesce", "nullif"];
    match expr {
        Expr::Column(column) => Some(column),
        Expr::Alias(alias) => column_in(&alias.expr),
        Expr::Cast(cast) if cast.field.data_type().is_string() => column_in(&cast.expr),
        Expr::Case(case) => case.when_then_expr.iter().find_map(|(_, result)| column_in(result)),
        Expr::ScalarFunction(call) if PASSING.contains(&call.name()) => {
            column_in(call.args.first()?)
        }
        _ => None,
    }
}

/// The columns that an expression puts in order, of any type.
pub(crate) fn in_expression(expr: &Expr) -> Vec<(Column, Use)> {
    let is_ordering = |name: &str| {
        ["min", "max", "greatest", "least"].contains(&name) || name.starts_with("quantile_disc")
    };
    let mut found = Vec::new();
    let _ = expr.apply(|part| {
        let (compared, keys): (Vec<&Expr>, &[_]) = match part {
            Expr::BinaryExpr(BinaryExpr {
                left,
                op: Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq,
                right,
            }) => (vec![left, right], &[]),
            Expr::Between(between) => (vec![&between.expr, &between.low, &between.high], &[]),
            Expr::ScalarFunction(call) if is_ordering(call.name()) => {
                (call.args.iter().collect(), &[])
            }
            Expr::AggregateFunction(call) => {
                let is_picking = call.func.name().ends_with("_value");
                let compared = call.params.args.iter().filter(|_| is_ordering(call.func.name()));
                (compared.collect(), if is_picking { &call.params.order_by } else { &[] })
            }
            Expr::WindowFunction(call) => {
                let compared = call.params.args.iter().filter(|_| is_ordering(call.fun.name()));
                (compared.collect(), &call.params.order_by)
            }
            _ => (Vec::new(), &[]),
        };
        let compared = compared.into_iter().map(|expr| (expr, Use::Compared));
        let all = compared.chain(keys.iter().map(|key| (&key.expr, Use::Sorted)));
        found.extend(all.filter_map(|(expr, usage)| Some((column_in(expr)?.clone(), usage))));
        Ok(TreeNodeRecursion::Continue)
    });
    found
}

/// Before it is optimised. An `ORDER BY` with no `LIMIT` leaves out no row, and shows its order.
pub(crate) fn in_plan(plan: &LogicalPlan) -> Vec<Ordered> {
    let mut found: BTreeMap<_, Ordered> = BTreeMap::new();
    let _ = plan.apply_with_subqueries(|mut node| {
        let mut columns = Vec::from_iter(node.expressions().iter().flat_map(in_expression));
        if let LogicalPlan::Limit(limit) = node {
            node = &limit.input;
            while let LogicalPlan::Projection(projection) = node {
                node = &projection.input;
            }
            if let LogicalPlan::Sort(sort) = node {
                let keys = sort.expr.iter().filter_map(|key| column_in(&key.expr));
                columns.extend(keys.map(|column| (column.clone(), Use::Sorted)));
            }
        }
        for (column, usage) in columns {
            for (dataset, column) in node.inputs().into_iter().flat_map(|it| origins(it, &column)) {
                let key = (dataset.pin().version.clone(), column.clone());
                let ordered = found.entry(key).or_insert(Ordered { dataset, column, usage });
                ordered.usage = ordered.usage.max(usage);
            }
        }
        Ok(TreeNodeRecursion::Continue)
    });
    found.into_values().collect()
}

/// The tables' columns of text from which a plan's column has its values.
fn origins(plan: &LogicalPlan, column: &Column) -> Vec<(Arc<Dataset>, String)> {
    let place = plan.schema().maybe_index_of_column(column);
    let Some(place) = place.filter(|&it| plan.schema().field(it).data_type().is_string()) else {
        return Vec::new();
    };
    let below = |expr: Option<&Expr>, input: &LogicalPlan| {
        expr.and_then(column_in).map_or_else(Vec::new, |column| origins(input, column))
    };
    match plan {
        LogicalPlan::TableScan(scan) => {
            let provider = source_as_provider(&scan.source).ok();
            let table = provider.as_ref().and_then(|provider| provider.downcast_ref::<Table>());
            let table =
                table.filter(|it| it.manifest().is_ok_and(|it| it.kind == DatasetKind::Table));
            Vec::from_iter(table.map(|table| (table.dataset.clone(), column.name.clone())))
        }
        LogicalPlan::Projection(projection) => below(projection.expr.get(place), &projection.input),
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Union(_) => {
            let in_input =
                |input: &LogicalPlan| origins(input, &input.schema().qualified_field(place).into());
            plan.inputs().into_iter().flat_map(in_input).collect()
        }
        _ => plan.inputs().into_iter().flat_map(|input| origins(input, column)).collect(),
    }
}

pub(crate) fn check_all(ordered: &[Ordered]) -> Result<()> {
    ordered.iter().try_for_each(|it| check(&it.dataset, &it.column, it.usage))
}
