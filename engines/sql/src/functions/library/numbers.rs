//! Functions of numbers.

use std::sync::Arc;

use crisol_messages::points::{STEPS_PER_KM, is_on_earth, steps_between, vector};
use datafusion::arrow::array::AsArray;
use datafusion::arrow::datatypes::{DataType, Float64Type};
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, Operator};

use crate::functions::binding::call::As::{Float, Integer};
use crate::functions::binding::call::{Call, Function, function, native};
use crate::functions::binding::operators::{arithmetic, one_nan};
use crate::functions::kernel::Kernel;
use crate::functions::values::kinds::Kind;

pub(super) const FUNCTIONS: &[Function] = &[
    function("sqrt", 1..=1, |call| unary(call, f64::sqrt)),
    function("cbrt", 1..=1, |call| unary(call, f64::cbrt)),
    function("exp", 1..=1, |call| unary(call, f64::exp)),
    function("ln", 1..=1, |call| unary(call, f64::ln)),
    function("log2", 1..=1, |call| unary(call, f64::log2)),
    function("log10", 1..=1, |call| unary(call, f64::log10)),
    function("log", 1..=2, |call| match call.count() {
        1 => unary(call, f64::log10),
        _ => binary(call, |base, number| number.log10() / base.log10()),
    }),
    function("power pow", 2..=2, |call| binary(call, f64::powf)),
    function("sin", 1..=1, |call| unary(call, f64::sin)),
    function("cos", 1..=1, |call| unary(call, f64::cos)),
    function("tan", 1..=1, |call| unary(call, f64::tan)),
    function("cot", 1..=1, |call| unary(call, |angle| 1.0 / angle.tan())),
    function("asin", 1..=1, |call| unary(call, f64::asin)),
    function("acos", 1..=1, |call| unary(call, f64::acos)),
    function("atan", 1..=1, |call| unary(call, f64::atan)),
    function("atan2", 2..=2, |call| binary(call, f64::atan2)),
    function("acosh", 1..=1, |call| unary(call, f64::acosh)),
    function("atanh", 1..=1, |call| unary(call, f64::atanh)),
    function("degrees", 1..=1, |call| unary(call, f64::to_degrees)),
    function("radians", 1..=1, |call| unary(call, f64::to_radians)),
    // As `near` measures it, from two latitudes and longitudes.
    function("distance_km", 4..=4, |call| {
        call.each_row(&[Float; 4], |row| {
            let [a, b] = [0, 2].map(|first| [row.float(first), row.float(first + 1)]);
            let km = || steps_between(vector(a), vector(b)) as f64 / STEPS_PER_KM;
            Ok((is_on_earth(a) && is_on_earth(b)).then(km))
        })
    }),
    function("even", 1..=1, |call| unary(call, |it| ((it.abs() / 2.0).ceil() * 2.0).copysign(it))),
    function("mod", 2..=2, |call| arithmetic(call, Operator::Modulo)),
    function("fmod", 2..=2, |call| binary(call, |a, b| a - b * (a / b).floor())),
    function("fdiv", 2..=2, |call| binary(call, |a, b| (a / b).floor())),
    function("abs", 1..=1, |call| match call.kind(0) {
        Kind::Integer => call.native("abs", &[Integer]),
        _ => native("abs", call.exprs()),
    }),
    function("sign", 1..=1, |call| {
        call.each_row(&[Float], |row| {
            Ok(i64::from(row.float(0) > 0.0) - i64::from(row.float(0) < 0.0))
        })
    }),
    function("isnan", 1..=1, |call| call.each_row(&[Float], |row| Ok(row.float(0).is_nan()))),
    function("isinf", 1..=1, |call| call.each_row(&[Float], |row| Ok(row.float(0).is_infinite()))),
    function("isfinite", 1..=1, |call| call.each_row(&[Float], |row| Ok(row.float(0).is_finite()))),
    function("gcd greatest_common_divisor", 2..=2, |call| call.native("gcd", &[Integer; 2])),
    function("lcm least_common_multiple", 2..=2, |call| call.native("lcm", &[Integer; 2])),
    function("xor", 2..=2, |call| {
        call.each_row(&[Integer; 2], |row| Ok(row.integer(0) ^ row.integer(1)))
    }),
];

pub(super) fn unary(call: &Call, function: fn(f64) -> f64) -> Result<Expr> {
    let kernel = Kernel::of_arrays(call.name, DataType::Float64, move |arrays| {
        let numbers = arrays[0].as_primitive::<Float64Type>();
        Ok(Arc::new(numbers.unary::<_, Float64Type>(|number| one_nan(function(number)))))
    });
    Ok(kernel.call([call.get(0, Float)?]))
}

fn binary(call: &Call, function: fn(f64, f64) -> f64) -> Result<Expr> {
    call.each_row(&[Float; 2], move |row| Ok(one_nan(function(row.float(0), row.float(1)))))
}
