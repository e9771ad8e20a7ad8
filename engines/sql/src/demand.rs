//! What a plan will read and compute, before it runs.

use crisol_messages::schedule::Profile;
use crisol_messages::{Result, Warning};
use crisol_store::columns;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::errors::explained;
use crate::tables::{Table, width_bytes};

/// What all its scans give.
#[derive(Clone, Copy, Default)]
pub(crate) struct Reads {
    pub(crate) bytes: u64,
    pub(crate) rows: u64,
    pub(crate) columns: u64,
    pub(crate) row_bytes: u64,
}

impl Reads {
    /// Also gives a warning for each column read that has stray cells.
    pub(crate) fn of(plan: &LogicalPlan) -> Result<(Self, Vec<Warning>)> {
        let mut strays = Vec::new();
        let mut reads = Self::default();
        let count = |node: &LogicalPlan| {
            if let LogicalPlan::TableScan(scan) = node
                && let Ok(table) = source_as_provider(&scan.source)
                && let Some(Ok(manifest)) = table.downcast_ref::<Table>().map(Table::manifest)
            {
                let fields = scan.projected_schema.fields();
                let width: u64 = fields.iter().map(|it| width_bytes(manifest, it.name())).sum();
                let is_read = |name: &str| fields.iter().any(|field| field.name() == name);
                strays.extend(columns::table_warnings(manifest, is_read));
                reads.bytes += width * manifest.rows();
                reads.rows += manifest.rows();
                reads.columns += fields.len() as u64;
                reads.row_bytes += width;
            }
            Ok(TreeNodeRecursion::Continue)
        };
        plan.apply_with_subqueries(count).map_err(explained)?;
        Ok((reads, strays))
    }
}

pub(crate) fn count_operators(plan: &LogicalPlan, profile: &mut Profile) {
    let count = |node: &LogicalPlan| {
        match node {
            LogicalPlan::Filter(_) => profile.count("filters", 1),
            LogicalPlan::Join(_) => profile.count("joins", 1),
            LogicalPlan::Window(_) => profile.count("windows", 1),
            LogicalPlan::Sort(sort) if sort.fetch.is_some() => profile.count("top_ns", 1),
            LogicalPlan::Sort(_) => profile.count("sorts", 1),
            LogicalPlan::Aggregate(aggregate) => {
                profile.count("groupings", 1);
                profile.count("group_keys", aggregate.group_expr.len());
            }
            _ => {}
        }
        node.apply_expressions(|expr| {
            expr.apply(|part| {
                count_expression(part, profile);
                Ok(TreeNodeRecursion::Continue)
            })
        })
    };
    let _ = plan.apply_with_subqueries(count);
}

fn count_expression(expr: &Expr, profile: &mut Profile) {
    match expr {
        // These keep every value, or every distinct one.
        Expr::AggregateFunction(call) if call.params.distinct || call.func.name() == "median" => {
            profile.count("holistic_aggregates", 1);
        }
        Expr::AggregateFunction(_) => profile.count("aggregates", 1),
        Expr::ScalarFunction(_) | Expr::Like(_) => profile.count("functions", 1),
        Expr::BinaryExpr(_) => profile.count("operations", 1),
        _ => {}
    }
}
