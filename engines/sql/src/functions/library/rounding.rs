//! Rounding. A decimal stays a decimal, and an integer an integer.

use std::sync::Arc;

use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{DataType, Decimal128Type};
use datafusion::common::Result;
use datafusion::logical_expr::Expr;

use crate::functions::binding::call::{As, Call, Function, function};
use crate::functions::kernel::Kernel;
use crate::functions::values::kinds::{self, Kind};

pub(super) const FUNCTIONS: &[Function] = &[
    function("round", 1..=2, |call| bind(call, Towards::Nearest)),
    function("round_even roundbankers", 1..=2, |call| bind(call, Towards::NearestEven)),
    function("trunc", 1..=2, |call| bind(call, Towards::Zero)),
    function("floor", 1..=1, |call| bind(call, Towards::Floor)),
    function("ceil ceiling", 1..=1, |call| bind(call, Towards::Ceiling)),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Towards {
    /// A half goes away from zero.
    Nearest,
    NearestEven,
    Zero,
    Floor,
    Ceiling,
}

fn bind(call: &Call, towards: Towards) -> Result<Expr> {
    let places = if call.count() == 2 { call.constant_integer(1).ok() } else { Some(0) };
    let keeps_integers = !matches!(towards, Towards::Floor | Towards::Ceiling);
    match (call.kind(0), places) {
        (Kind::Integer, Some(0..)) if keeps_integers => Ok(call.expr(0)),
        (Kind::Integer, Some(places @ ..0)) => {
            call.scope.operand(decimal(call, towards, places)?)?.to(&DataType::Int64)
        }
        (Kind::Decimal, Some(places)) => decimal(call, towards, places),
        _ => call.each_row(&[As::Float, As::Integer], move |row| {
            Ok(float(row.float(0), towards, if row.count() == 2 { row.integer(1) } else { 0 }))
        }),
    }
}

fn float(number: f64, towards: Towards, places: i64) -> f64 {
    let factor = 10f64.powi(places.unsigned_abs().min(308) as i32);
    let scaled = if places < 0 { number / factor } else { number * factor };
    if scaled.is_nan() || scaled.abs() >= 2f64.powi(52) && places >= 0 {
        return number;
    }
    // 2.675 is a little less than it looks, and only the multiplication makes a half of it.
    let error = match places < 0 {
        true => -scaled.mul_add(factor, -number),
        false => number.mul_add(factor, -scaled),
    };
    let is_false_half = scaled.fract().abs() == 0.5 && error != 0.0;
    let whole = match towards {
        Towards::Nearest | Towards::NearestEven if is_false_half => scaled + 0.5f64.copysign(error),
        Towards::Nearest => scaled.round(),
        Towards::NearestEven => scaled.round_ties_even(),
        Towards::Zero => scaled.trunc(),
        Towards::Floor => scaled.floor(),
        Towards::Ceiling => scaled.ceil(),
    };
    if places < 0 { whole * factor } else { whole / factor }
}

fn decimal(call: &Call, towards: Towards, places: i64) -> Result<Expr> {
    let (before, after) = kinds::digits(&call.arguments[0].data_type);
    let places = places.clamp(i64::from(after) - 38, after.into()) as i16;
    let unit = 10i128.pow((after - places) as u32);
    let zeros = 10i128.pow((-places).max(0) as u32);
    let returns = kinds::decimal(before + 1, places.max(0));
    let kernel = Kernel::of_arrays(format!("{}_{places}", call.name), returns.clone(), move |it| {
        let rounded = it[0].as_primitive::<Decimal128Type>().unary::<_, Decimal128Type>(|number| {
            let (whole, rest) = (number / unit, number % unit);
            let half = rest.abs().cmp(&(unit - rest.abs()));
            let goes_out = match towards {
                Towards::Nearest => half.is_ge(),
                Towards::NearestEven => half.is_gt() || half.is_eq() && whole % 2 != 0,
                Towards::Zero => false,
                Towards::Floor => rest < 0,
                Towards::Ceiling => rest > 0,
            };
            (whole + if goes_out { rest.signum() } else { 0 }).saturating_mul(zeros)
        });
        Ok(Arc::new(rounded.with_data_type(returns.clone())))
    });
    Ok(kernel.call([call.arguments[0].to(&kinds::decimal(before, after))?]))
}
