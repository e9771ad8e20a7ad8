//! DataFusion lets integers wrap around in silence. Here they are exact, or an error.

use std::sync::Arc;

use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::DataType::{self, Decimal128, Int64};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result};
use datafusion::config::ConfigOptions;
use datafusion::logical_expr::expr_rewriter::FunctionRewrite;
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, ExprSchemable, Operator, ScalarFunctionArgs, ScalarUDF,
    ScalarUDFImpl, Signature, Volatility, cast,
};
use datafusion::physical_expr_common::datum::apply;

/// Ten million of these are still far from overflowing.
const SMALL: i64 = 1 << 32;

#[derive(Debug)]
pub(crate) struct ExactIntegers {
    /// No stored column that the query names can add up to more than 64 bits hold.
    pub(crate) are_columns_small: bool,
}

impl ExactIntegers {
    /// Sums of decimals are slower, so they are for what is not known to be small.
    fn widen(&self, terms: &mut [Expr], schema: &DFSchema) -> Result<bool> {
        let [term] = terms else { return Ok(false) };
        let may_be_large = |expr: &Expr| {
            Ok(match expr {
                Expr::Literal(value, _) => {
                    value.cast_to(&Int64).is_ok_and(|it| it > SMALL.into() || it < (-SMALL).into())
                }
                Expr::ScalarFunction(call) => call.name() == Checked::name_of(Operator::Multiply),
                Expr::Cast(_) | Expr::TryCast(_) => true,
                _ => false,
            })
        };
        let is_wide = matches!(term.get_type(schema), Ok(Int64))
            && (!self.are_columns_small || term.exists(may_be_large)?);
        if is_wide {
            *term = cast(term.clone(), Decimal128(28, 0));
        }
        Ok(is_wide)
    }
}

impl FunctionRewrite for ExactIntegers {
    fn name(&self) -> &str {
        "exact_integers"
    }

    fn rewrite(
        &self,
        mut expr: Expr,
        schema: &DFSchema,
        _: &ConfigOptions,
    ) -> Result<Transformed<Expr>> {
        let is_changed = match &mut expr {
            Expr::BinaryExpr(BinaryExpr {
                left,
                op: op @ (Operator::Plus | Operator::Minus | Operator::Multiply),
                right,
            }) => {
                let types = [left.get_type(schema), right.get_type(schema)].map(Result::ok);
                if types.contains(&Some(Int64))
                    && types.iter().all(|it| it.as_ref().is_some_and(DataType::is_signed_integer))
                {
                    let checked =
                        Checked(*op, Signature::exact(vec![Int64, Int64], Volatility::Immutable));
                    return Ok(Transformed::yes(
                        Arc::new(ScalarUDF::from(checked))
                            .call(vec![*left.clone(), *right.clone()]),
                    ));
                }
                false
            }
            Expr::AggregateFunction(call) if call.func.name() == "sum" => {
                self.widen(&mut call.params.args, schema)?
            }
            Expr::WindowFunction(call) if call.fun.name() == "sum" => {
                self.widen(&mut call.params.args, schema)?
            }
            _ => false,
        };
        Ok(Transformed::new_transformed(expr, is_changed))
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Checked(Operator, Signature);

impl Checked {
    fn name_of(operator: Operator) -> &'static str {
        match operator {
            Operator::Plus => "add",
            Operator::Minus => "subtract",
            _ => "multiply",
        }
    }
}

impl ScalarUDFImpl for Checked {
    fn name(&self) -> &str {
        Self::name_of(self.0)
    }

    fn signature(&self) -> &Signature {
        &self.1
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(Int64)
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let kernel = match self.0 {
            Operator::Plus => numeric::add,
            Operator::Minus => numeric::sub,
            _ => numeric::mul,
        };
        apply(&call.args[0], &call.args[1], kernel)
    }
}
