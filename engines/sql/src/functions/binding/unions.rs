//! The types of a `UNION`'s columns. DataFusion settles them only after the expressions above it are
//! bound, and would make decimals of floats.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Union};

use super::operand::Operand;
use crate::functions::values::kinds::{self, Kind};

pub(crate) fn aligned(plan: LogicalPlan) -> Result<LogicalPlan> {
    let mut is_stale = false;
    let aligned = plan.transform_up_with_subqueries(|node| match node {
        LogicalPlan::Union(union) if let Some(types) = other_types(&union) => {
            is_stale = true;
            let inputs = union.inputs.into_iter().map(|input| converted(input, &types));
            let union = Union::try_new_with_loose_types(inputs.collect::<Result<_>>()?)?;
            Ok(Transformed::yes(LogicalPlan::Union(union)))
        }
        node if is_stale => node.recompute_schema().map(Transformed::yes),
        node => Ok(Transformed::no(node)),
    });
    Ok(aligned?.data)
}

/// For each column, its type if its inputs must be converted. It is `None` if none must.
fn other_types(union: &Union) -> Option<Vec<Option<DataType>>> {
    let common = |place: usize| {
        let types =
            Vec::from_iter(union.inputs.iter().map(|it| it.schema().field(place).data_type()));
        let is_text = |data_type: &&DataType| Kind::of(data_type) == Kind::Text;
        if types.iter().all(|it| *it == types[0]) || types.iter().all(is_text) {
            return None;
        }
        let common = types.iter().try_fold(DataType::Null, |all, it| kinds::common(&all, it));
        common.or_else(|| types.iter().any(is_text).then_some(DataType::Utf8))
    };
    let types = Vec::from_iter((0..union.schema.fields().len()).map(common));
    types.iter().any(Option::is_some).then_some(types)
}

fn converted(input: Arc<LogicalPlan>, types: &[Option<DataType>]) -> Result<Arc<LogicalPlan>> {
    let mut columns = Vec::new();
    for (column, to) in input.schema().columns().into_iter().zip(types) {
        let operand = Operand::new(Expr::Column(column.clone()), input.schema())?;
        columns.push(match to {
            Some(to) => operand.to(to)?.alias_qualified(column.relation, column.name),
            None => operand.expr,
        });
    }
    LogicalPlanBuilder::from(input).project(columns)?.build().map(Arc::new)
}
