//! Functions that choose one of their arguments.

use datafusion::arrow::datatypes::DataType;
use datafusion::common::utils::take_function_args;
use datafusion::logical_expr::{lit, when};

use crate::functions::binding::call::{Function, MANY, function, native};
use crate::functions::binding::operand::unified;
use crate::functions::values::kinds;

pub(super) const FUNCTIONS: &[Function] = &[
    function("coalesce ifnull nvl", 1..=MANY, |call| native("coalesce", unified(&call.arguments)?)),
    function("greatest", 1..=MANY, |call| native("greatest", unified(&call.arguments)?)),
    function("least", 1..=MANY, |call| native("least", unified(&call.arguments)?)),
    function("nullif", 2..=2, |call| {
        let result = call.scope.operand(native("nullif", unified(&call.arguments)?)?)?;
        match &call.arguments[0].data_type {
            DataType::Null => Ok(result.expr),
            own => result.to(own),
        }
    }),
    function("if", 3..=3, |call| {
        let [then, otherwise] = take_function_args("if", unified(&call.arguments[1..])?)?;
        when(call.arguments[0].to(&DataType::Boolean)?, then).otherwise(otherwise)
    }),
    function("typeof", 1..=1, |call| Ok(lit(kinds::name(&call.arguments[0].data_type)))),
];
