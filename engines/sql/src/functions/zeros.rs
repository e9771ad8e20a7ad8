//! DataFusion takes -0.0 for 0.0 in comparisons and groups, but not in `DISTINCT` aggregates,
//! nor in a window's partitions and peers. So there it loses its sign first.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::float_semantics::normalize_floats;
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, Result};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::expr_rewriter::FunctionRewrite;
use datafusion::logical_expr::{
    ColumnarValue, Expr, ExprSchemable, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};

#[derive(Debug)]
pub(crate) struct OneZero;

impl FunctionRewrite for OneZero {
    fn name(&self) -> &str {
        "one_zero"
    }

    fn rewrite(
        &self,
        mut expr: Expr,
        schema: &DFSchema,
        _: &ConfigOptions,
    ) -> Result<Transformed<Expr>> {
        let mut keys: Vec<&mut Expr> = Vec::new();
        match &mut expr {
            // Its order must stay the same expression as its argument.
            Expr::AggregateFunction(call) if call.params.distinct => {
                keys.extend(&mut call.params.args);
                keys.extend(call.params.order_by.iter_mut().map(|key| &mut key.expr));
            }
            Expr::WindowFunction(call) => {
                let params = &mut call.params;
                keys.extend(params.args.iter_mut().filter(|_| params.distinct));
                keys.extend(&mut params.partition_by);
                keys.extend(params.order_by.iter_mut().map(|key| &mut key.expr));
            }
            _ => {}
        }
        keys.retain(|key| {
            !matches!(key, Expr::Literal(..))
                && key.get_type(schema).is_ok_and(|it| it.is_floating())
        });
        let is_changed = !keys.is_empty();
        for key in keys {
            let function = UnsignedZero(Signature::any(1, Volatility::Immutable));
            *key = ScalarUDF::from(function).call(vec![key.clone()]);
        }
        Ok(Transformed::new_transformed(expr, is_changed))
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct UnsignedZero(Signature);

impl ScalarUDFImpl for UnsignedZero {
    fn name(&self) -> &str {
        "unsigned_zero"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(normalize_floats(&call.args[0].to_array(call.number_rows)?).into())
    }
}
