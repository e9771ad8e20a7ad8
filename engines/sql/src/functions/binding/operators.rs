//! Binary operators. Integers never wrap around, and `/` keeps the fraction.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray, Datum};
use datafusion::arrow::compute::kernels::numeric;
use datafusion::arrow::datatypes::{DECIMAL128_MAX_PRECISION, DataType, Float64Type};
use datafusion::arrow::error::ArrowError;
use datafusion::common::{DataFusionError, Result};
use datafusion::logical_expr::planner::{PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Expr, Like, Operator, binary_expr, lit, not};
use datafusion::physical_expr_common::datum::apply;
use datafusion::sql::sqlparser::ast::BinaryOperator as Typed;

use super::call::{As, Call, Scope, native};
use super::comparisons::comparable;
use crate::errors::refusal;
use crate::functions::kernel::Kernel;
use crate::functions::library::patterns;
use crate::functions::values::calendar::{self, DAY};
use crate::functions::values::kinds::{self, Kind, TIME, TIMESTAMP};

pub(super) fn bind(raw: RawBinaryExpr, scope: Scope) -> Result<PlannerResult<RawBinaryExpr>> {
    let bind: fn(&Call) -> Result<Expr> = match raw.op {
        Typed::Eq => |call| compare(call, Operator::Eq),
        Typed::NotEq => |call| compare(call, Operator::NotEq),
        Typed::Lt => |call| compare(call, Operator::Lt),
        Typed::LtEq => |call| compare(call, Operator::LtEq),
        Typed::Gt => |call| compare(call, Operator::Gt),
        Typed::GtEq => |call| compare(call, Operator::GtEq),
        Typed::Plus => |call| arithmetic(call, Operator::Plus),
        Typed::Minus => |call| arithmetic(call, Operator::Minus),
        Typed::Multiply => |call| arithmetic(call, Operator::Multiply),
        Typed::Modulo => |call| arithmetic(call, Operator::Modulo),
        Typed::Divide => divide,
        Typed::DuckIntegerDivide => divide_whole,
        Typed::PGBitwiseShiftLeft => shift_left,
        Typed::PGBitwiseShiftRight => shift_right,
        Typed::StringConcat => join,
        Typed::PGRegexMatch => |call| patterns::is_match(call, ""),
        Typed::PGRegexIMatch => |call| patterns::is_match(call, "i"),
        Typed::PGRegexNotMatch => |call| patterns::is_match(call, "").map(not),
        Typed::PGRegexNotIMatch => |call| patterns::is_match(call, "i").map(not),
        Typed::PGLikeMatch => |call| like(call, false),
        Typed::PGILikeMatch => |call| like(call, true),
        Typed::PGNotLikeMatch => |call| like(call, false).map(not),
        Typed::PGNotILikeMatch => |call| like(call, true).map(not),
        Typed::Arrow => |call| call.scope.bind("json_extract", call.exprs()),
        Typed::LongArrow => |call| call.scope.bind("json_extract_string", call.exprs()),
        _ => return Ok(PlannerResult::Original(raw)),
    };
    bind(&scope.call(&raw.op.to_string(), [raw.left, raw.right])?).map(PlannerResult::Planned)
}

fn like(call: &Call, any_case: bool) -> Result<Expr> {
    let [text, pattern] = [0, 1].map(|place| Box::new(call.expr(place)));
    patterns::like(Like::new(false, text, pattern, None, any_case), call.scope)
}

fn binary(operands: Vec<Expr>, operator: Operator) -> Result<Expr> {
    let [left, right] = datafusion::common::utils::take_function_args("an operator", operands)?;
    Ok(binary_expr(left, operator, right))
}

pub(super) fn compare(call: &Call, operator: Operator) -> Result<Expr> {
    binary(comparable(call.arguments.clone())?, operator)
}

type Arithmetic = fn(&dyn Datum, &dyn Datum) -> Result<ArrayRef, ArrowError>;

/// Arrow's kernels give an error where DataFusion's operators would wrap around.
fn on_integers(call: &Call, name: &str, kernel: Arithmetic) -> Result<Expr> {
    let kernel = Kernel::of_columns(name, DataType::Int64, move |columns, rows| {
        apply(&columns[0], &columns[1], kernel)?.into_array(rows)
    });
    Ok(kernel.call(call.all(&[As::Integer; 2])?))
}

/// Their names in a plan. A sum takes any other function for one that may give large terms.
pub(crate) const ADD: &str = "add";
pub(crate) const SUBTRACT: &str = "subtract";

pub(crate) fn arithmetic(call: &Call, operator: Operator) -> Result<Expr> {
    let kinds = [call.kind(0), call.kind(1)];
    if kinds.iter().any(|kind| kind.is_temporal()) {
        return on_calendar(call, operator);
    }
    if kinds.contains(&Kind::Decimal) && kinds.iter().all(|&kind| kind <= Kind::Decimal) {
        let scales: i16 = call.arguments.iter().map(|it| kinds::digits(&it.data_type).1).sum();
        if scales <= DECIMAL128_MAX_PRECISION.into() && !kinds.contains(&Kind::Boolean) {
            return binary(call.exprs(), operator);
        }
    }
    if kinds.iter().all(|&kind| kind <= Kind::Integer) {
        return match operator {
            Operator::Plus => on_integers(call, ADD, numeric::add),
            Operator::Minus => on_integers(call, SUBTRACT, numeric::sub),
            Operator::Multiply => on_integers(call, "multiply", numeric::mul),
            _ => binary(call.all(&[As::Integer; 2])?, operator),
        };
    }
    binary(floats(call)?, operator)
}

/// Singles stay single unless a double is among them.
fn floats(call: &Call) -> Result<Vec<Expr>> {
    let has = |data_type| call.arguments.iter().any(|it| it.data_type == data_type);
    let doubles = call.all(&[As::Float; 2])?;
    if has(DataType::Float32) && !has(DataType::Float64) {
        return call.arguments.iter().map(|it| it.to(&DataType::Float32)).collect();
    }
    Ok(doubles)
}

fn divide(call: &Call) -> Result<Expr> {
    if call.kind(0) == Kind::Interval && call.kind(1) == Kind::Interval {
        return Err(refusal(
            "an interval cannot be divided by another",
            "write epoch(a) / epoch(b)",
        ));
    }
    if call.kind(0) == Kind::Interval {
        return call.each_row(&[As::Interval, As::Float], |row| {
            let is_defined = row.float(1) != 0.0;
            is_defined.then(|| calendar::scaled(row.interval(0), 1.0 / row.float(1))).transpose()
        });
    }
    let operands = floats(call)?;
    let is_never_zero = |divisor: &Expr| divisor.as_literal().is_some() && *divisor != lit(0.0);
    if is_never_zero(&operands[1])
        || call.scope.operand(operands[0].clone())?.data_type == DataType::Float32
    {
        return binary(operands, Operator::Divide);
    }
    let kernel = Kernel::of_columns("divide", DataType::Float64, |columns, rows| {
        let quotients = apply(&columns[0], &columns[1], numeric::div)?.into_array(rows)?;
        let quotients = quotients.as_primitive::<Float64Type>();
        Ok(Arc::new(quotients.unary::<_, Float64Type>(one_nan)))
    });
    Ok(kernel.call(operands))
}

/// `//` drops the fraction only between whole numbers.
fn divide_whole(call: &Call) -> Result<Expr> {
    let is_whole = |place: usize| {
        call.kind(place) <= Kind::Integer || call.arguments[place].data_type == kinds::HUGE_INTEGER
    };
    match is_whole(0) && is_whole(1) {
        true => on_integers(call, "divide_whole", numeric::div),
        false => divide(call),
    }
}

fn overflow() -> DataFusionError {
    refusal("a shift overflows 64 bits", "write x * power(2, n)")
}

fn shift_left(call: &Call) -> Result<Expr> {
    call.each_row(&[As::Integer; 2], |row| {
        let factor = u32::try_from(row.integer(1)).ok().and_then(|bits| 2i64.checked_pow(bits));
        factor.and_then(|factor| row.integer(0).checked_mul(factor)).ok_or_else(overflow)
    })
}

fn shift_right(call: &Call) -> Result<Expr> {
    call.each_row(&[As::Integer; 2], |row| {
        let bits = u32::try_from(row.integer(1)).ok();
        Ok(bits.and_then(|bits| row.integer(0).checked_shr(bits)).unwrap_or(0))
    })
}

fn join(call: &Call) -> Result<Expr> {
    match [call.kind(0), call.kind(1)] {
        [Kind::List, Kind::List] => {
            let either_is_null = call.expr(0).is_null().or(call.expr(1).is_null());
            let joined = call.scope.bind("list_concat", call.exprs())?;
            datafusion::logical_expr::when(not(either_is_null), joined).end()
        }
        [Kind::List, Kind::Null] | [Kind::Null, Kind::List] => {
            Ok(lit(datafusion::common::ScalarValue::Null))
        }
        [Kind::List, _] => native("array_append", call.exprs()),
        [_, Kind::List] => native("array_prepend", call.exprs()),
        [Kind::Other, Kind::Other] => binary(call.exprs(), Operator::StringConcat),
        _ => binary(call.all(&[As::Text; 2])?, Operator::StringConcat),
    }
}

/// Arithmetic with a date, a timestamp, a time or an interval.
fn on_calendar(call: &Call, operator: Operator) -> Result<Expr> {
    use Kind::{Date, Decimal, Float, Integer, Interval, Null, Text, Time, Timestamp};
    use Operator::{Minus, Multiply, Plus};
    let sign = if operator == Minus { -1 } else { 1 };
    match (call.kind(0), operator, call.kind(1)) {
        (Null, ..) | (.., Null) => Ok(lit(datafusion::common::ScalarValue::Null)),
        (Integer | Decimal | Time | Interval, Plus, Date)
        | (Interval | Text, Plus, Timestamp)
        | (Interval, Plus, Time)
        | (Integer | Decimal | Float, Multiply, Interval) => {
            on_calendar(&call.scope.call(call.name, [call.expr(1), call.expr(0)])?, operator)
        }
        (Date, Plus | Minus, Integer | Decimal) => {
            let kernel = Kernel::of_rows_as(call.name, DataType::Date32, move |row| {
                Ok(row.integer(0).saturating_add(row.integer(1).saturating_mul(sign)))
            });
            Ok(kernel.call([call.arguments[0].to(&DataType::Date32)?, call.get(1, As::Integer)?]))
        }
        (Date, Minus, Date) | (Date, Minus, Text) | (Text, Minus, Date) => {
            let days = call.arguments.iter().map(|it| it.to(&DataType::Date32));
            let kernel = Kernel::of_rows("days_between", |row| Ok(row.integer(0) - row.integer(1)));
            Ok(kernel.call(days.collect::<Result<Vec<_>>>()?))
        }
        (Date | Timestamp, Minus, Date | Timestamp) => call.each_row(&[As::Timestamp; 2], |row| {
            calendar::elapsed(row.integer(0).saturating_sub(row.integer(1)))
        }),
        (Date | Timestamp | Text, Plus | Minus, Interval) | (Timestamp, Plus | Minus, Text) => {
            binary(call.all(&[As::Timestamp, As::Interval])?, operator)
        }
        (Date, Plus, Time) => {
            let kernel = Kernel::of_rows_as(call.name, TIMESTAMP, |row| {
                Ok(row.integer(0).saturating_add(row.integer(1)))
            });
            Ok(kernel.call([call.get(0, As::Timestamp)?, call.arguments[1].to(&TIME)?]))
        }
        (Time, Plus | Minus, Interval) => {
            let kernel = Kernel::of_rows_as(call.name, TIME, move |row| {
                Ok((row.integer(0) + sign * (row.interval(1).nanoseconds / 1000)).rem_euclid(DAY))
            });
            Ok(kernel.call([call.arguments[0].to(&TIME)?, call.get(1, As::Interval)?]))
        }
        (Time, Minus, Time) => {
            let kernel = Kernel::of_rows(call.name, |row| {
                calendar::elapsed(row.integer(0) - row.integer(1))
            });
            Ok(kernel.call([call.arguments[0].to(&TIME)?, call.arguments[1].to(&TIME)?]))
        }
        (Interval, Plus | Minus, Interval) => binary(call.all(&[As::Interval; 2])?, operator),
        (Interval, Multiply, Integer | Decimal | Float) => call
            .each_row(&[As::Interval, As::Float], |row| {
                calendar::scaled(row.interval(0), row.float(1))
            }),
        _ => Err(call.mistyped()),
    }
}

/// Every NaN is the same value, and sorts above all numbers. Arrow sorts one with a sign below them.
pub(crate) fn one_nan(number: f64) -> f64 {
    if number.is_nan() { f64::NAN } else { number }
}
