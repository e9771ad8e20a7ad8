//! Where DataFusion would not keep the order of rows that a query asks for.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, WindowFrameUnits};

use crate::errors::refusal;
use crate::functions::{Kind, interval_length};

pub(crate) fn kept(plan: LogicalPlan) -> Result<LogicalPlan> {
    let kept = plan.transform_up_with_subqueries(|node| match node {
        LogicalPlan::Sort(mut sort) => {
            for key in &mut sort.expr {
                if key.expr.get_type(sort.input.schema()).is_ok_and(|it| Kind::of(&it) == Kind::Interval) {
                    key.expr = interval_length(key.expr.clone());
                }
            }
            Ok(Transformed::yes(LogicalPlan::Sort(sort)))
        }
        LogicalPlan::Aggregate(_) | LogicalPlan::Window(_)
            if node.inputs().into_iter().any(is_sorted)
                && node.expressions().iter().any(|it| it.exists(|part| Ok(takes_rows_as_they_come(part))).unwrap_or(false)) =>
        {
            Err(refusal(
                "the ORDER BY of a subquery does not order an aggregate or a window above it",
                "order the call itself: string_agg(x, ', ' order by y), or row_number() over (order by y)",
            ))
        }
        node => Ok(Transformed::no(node)),
    });
    Ok(kept?.data)
}

fn is_sorted(plan: &LogicalPlan) -> bool {
    use LogicalPlan::{Filter, Limit, Projection, Sort, SubqueryAlias, Window};
    match plan {
        Sort(_) => true,
        Filter(_) | Limit(_) | Projection(_) | SubqueryAlias(_) | Window(_) => {
            plan.inputs().into_iter().any(is_sorted)
        }
        _ => false,
    }
}

fn takes_rows_as_they_come(call: &Expr) -> bool {
    const BY_PLACE: [&str; 9] = [
        "array_agg",
        "string_agg",
        "first_value",
        "last_value",
        "nth_value",
        "row_number",
        "lag",
        "lead",
        "ntile",
    ];
    match call {
        Expr::AggregateFunction(call) => {
            call.params.order_by.is_empty() && BY_PLACE.contains(&call.func.name())
        }
        Expr::WindowFunction(call) => {
            let frame = &call.params.window_frame;
            let is_whole = frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded();
            call.params.order_by.is_empty()
                && (BY_PLACE.contains(&call.fun.name())
                    || frame.units == WindowFrameUnits::Rows && !is_whole)
        }
        _ => false,
    }
}
