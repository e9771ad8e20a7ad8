//! Aggregates, over groups or over windows, and the functions that only windows have.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::tree_node::TreeNode;
use datafusion::common::{Result, ScalarValue, internal_datafusion_err, internal_err};
use datafusion::functions_window::nth_value::{first_value_udwf, last_value_udwf};
use datafusion::logical_expr::expr::{
    AggregateFunction, AggregateFunctionParams, NullTreatment, Sort, WindowFunctionParams,
};
use datafusion::logical_expr::{AggregateUDF, Expr, WindowFrameBound, cast, lit, when};

use super::sliding::sliding;
use super::summaries::Summary;
use crate::errors::refusal;
use crate::functions::binding::call::As::{Float, Integer, Interval, Text, Timestamp};
use crate::functions::binding::call::{Call, Scope, native};
use crate::functions::binding::comparisons::length;
use crate::functions::binding::operand::float_if_decimal;
use crate::functions::binding::operators::{ADD, SUBTRACT};
use crate::functions::kernel::Kernel;
use crate::functions::native::NATIVE_AGGREGATES;
use crate::functions::values::calendar;
use crate::functions::values::casts::Misfit;
use crate::functions::values::kinds::{self, Kind, TIME};

/// Those that DataFusion lacks, or has with another meaning.
const NAMES: &str = "arbitrary arg_max arg_min argmax argmin count_if countif entropy favg first fsum \
                     geomean geometric_mean group_concat kurtosis last list listagg mad max_by min_by \
                     mode product quantile quantile_cont quantile_disc sem skewness variance";
/// Ten million of these are still far from overflowing.
const SMALL: i64 = 1 << 32;

/// They only let DataFusion plan a call, which is then bound.
pub(crate) fn placeholders() -> impl Iterator<Item = Arc<AggregateUDF>> {
    NAMES.split_whitespace().map(|name| Summary::Mode.function(name))
}

/// A call with its `DISTINCT`, `FILTER`, `ORDER BY` and `OVER`.
struct Aggregation<'a> {
    whole: Expr,
    call: Call<'a>,
}

pub(crate) fn bind(mut whole: Expr, scope: Scope) -> Result<Expr> {
    if let Expr::WindowFunction(call) = &mut whole {
        count_in_days(&mut call.params, scope)?;
    }
    let (name, arguments) = match &whole {
        Expr::AggregateFunction(call) => (call.func.name().to_owned(), call.params.args.clone()),
        Expr::WindowFunction(call) => (call.fun.name().to_owned(), call.params.args.clone()),
        _ => return internal_err!("not an aggregate"),
    };
    Aggregation { whole, call: scope.call(&name, arguments)? }.bind()
}

fn is_statistic(name: &str) -> bool {
    ["stddev", "var", "covar", "regr_"].iter().any(|start| name.starts_with(start))
}

/// Among dates, `range 7 preceding` is seven days. DataFusion would take it for seconds.
fn count_in_days(window: &mut WindowFunctionParams, scope: Scope) -> Result<()> {
    let Some(key) = window.order_by.first() else { return Ok(()) };
    if scope.operand(key.expr.clone())?.kind() != Kind::Date {
        return Ok(());
    }
    for bound in [&mut window.window_frame.start_bound, &mut window.window_frame.end_bound] {
        if let WindowFrameBound::Preceding(distance) | WindowFrameBound::Following(distance) = bound
            && let ScalarValue::Utf8(Some(distance)) = distance
            && distance.parse::<u32>().is_ok()
        {
            distance.push_str(" days");
        }
    }
    Ok(())
}

fn only_where(call: &mut AggregateFunctionParams, condition: Expr) {
    call.filter = Some(Box::new(call.filter.take().into_iter().fold(condition, |a, b| a.and(*b))));
}

impl Aggregation<'_> {
    fn bind(&self) -> Result<Expr> {
        let call = &self.call;
        let count = |allowed| call.check_count(&allowed);
        match call.name {
            "sum" | "fsum" => count(1..=1).and_then(|()| self.sum()),
            "count_if" | "countif" => {
                count(1..=1)?;
                let holds = call.scope.operand(call.arguments[0].to(&DataType::Boolean)?)?;
                self.native("sum", [holds.cast(&DataType::Int64, Misfit::Error)?])
            }
            "avg" | "favg" => count(1..=1).and_then(|()| self.mean()),
            "geomean" | "geometric_mean" => {
                let logarithm = call.scope.bind("ln", call.exprs())?;
                call.scope.bind("exp", [self.native("avg", [logarithm])?])
            }
            "variance" => self.native("var", call.all(&[Float; 2])?),
            "sem" => {
                let root = call.scope.bind("sqrt", [self.native("count", call.exprs())?])?;
                Ok(self.native("stddev_pop", call.all(&[Float; 2])?)? / root)
            }
            "corr" | "regr_slope" => {
                count(2..=2)?;
                let numbers = call.all(&[Float; 2])?;
                // DataFusion gives null where a value never varies.
                let pairs = self.native("count", [numbers[0].clone() + numbers[1].clone()])?;
                let undefined = when(pairs.gt(lit(0i64)), lit(f64::NAN)).end()?;
                native("coalesce", [self.native(call.name, numbers)?, undefined])
            }
            "regr_r2" => {
                let numbers = call.all(&[Float; 3])?;
                // A level line fits values that never vary.
                let level =
                    when(self.native("regr_sxx", numbers.clone())?.gt(lit(0.0)), lit(1.0)).end()?;
                native("coalesce", [self.native(call.name, numbers)?, level])
            }
            "bool_and" | "bool_or" => self.native(call.name, call.exprs()),
            name if is_statistic(name) => self.native(name, call.all(&[Float; 3])?),
            "median" => count(1..=1).and_then(|()| self.median()),
            "quantile_cont" | "percentile_cont" => {
                self.quantiles(|fraction| self.between(fraction))
            }
            "quantile" | "quantile_disc" => self.quantiles(|fraction| self.among(fraction)),
            "mode" => count(1..=1).and_then(|()| self.summary(Summary::Mode, self.value()?)),
            "entropy" => count(1..=1).and_then(|()| self.summary(Summary::Entropy, self.value()?)),
            "mad" => self.of_numbers(Summary::Deviation),
            "skewness" => self.of_numbers(Summary::Skewness),
            "kurtosis" => self.of_numbers(Summary::Kurtosis),
            "product" => self.of_numbers(Summary::Product),
            "arg_max" | "argmax" | "max_by" => {
                count(2..=2).and_then(|()| self.by_key(self.key(1), true))
            }
            "arg_min" | "argmin" | "min_by" => {
                count(2..=2).and_then(|()| self.by_key(self.key(1), false))
            }
            "min" | "max" if call.count() == 2 => Err(refusal(
                format!("`{}` takes one argument", call.name),
                "write list(x order by x desc)[1:3] for the three greatest, or greatest(a, b) within a row",
            )),
            "min" | "max" if call.kind(0) == Kind::Interval => {
                self.by_key(self.key(0), call.name == "max")
            }
            "first" | "arbitrary" => self.at_an_end("first_value", None),
            "last" => self.at_an_end("last_value", None),
            "any_value" => self.at_an_end("first_value", Some(NullTreatment::IgnoreNulls)),
            "list" => self.native("array_agg", call.exprs()),
            "string_agg" | "group_concat" | "listagg" => self.joined(),
            "lag" | "lead" if call.count() > 1 => self.neighbour(),
            name if name.contains("percentile") => {
                self.with(None, call.exprs().into_iter().map(float_if_decimal))
            }
            _ => Ok(self.whole.clone()),
        }
    }

    fn with(
        &self,
        function: Option<Arc<AggregateUDF>>,
        arguments: impl IntoIterator<Item = Expr>,
    ) -> Result<Expr> {
        let mut whole = self.whole.clone();
        match &mut whole {
            Expr::AggregateFunction(call) => {
                call.params.args = arguments.into_iter().collect();
                call.func = function.unwrap_or_else(|| call.func.clone());
            }
            Expr::WindowFunction(call) => {
                call.params.args = arguments.into_iter().collect();
                call.fun = function.map_or_else(|| call.fun.clone(), Into::into);
            }
            _ => {}
        }
        Ok(whole)
    }

    fn native(&self, name: &str, arguments: impl IntoIterator<Item = Expr>) -> Result<Expr> {
        let function =
            NATIVE_AGGREGATES.get(name).ok_or_else(|| internal_datafusion_err!("no {name}"))?;
        let is_sliding = matches!(&self.whole, Expr::WindowFunction(call)
            if !call.params.window_frame.start_bound.is_unbounded() && !call.params.distinct);
        // Counts and whole sums lose nothing by a subtraction, and the rest keep their rows.
        let is_merged = match name {
            "sum" => self.call.kind(0) == Kind::Float,
            "regr_count" => false,
            _ => name == "avg" || name == "corr" || name.starts_with("bool_") || is_statistic(name),
        };
        let function = function.clone();
        self.with(
            Some(if is_sliding && is_merged { sliding(function) } else { function }),
            arguments,
        )
    }

    fn summary(&self, summary: Summary, values: Expr) -> Result<Expr> {
        let name = match summary {
            Summary::Between(fraction) => format!("quantile_cont_{}", f64::from_bits(fraction)),
            Summary::Among(fraction) => format!("quantile_disc_{}", f64::from_bits(fraction)),
            _ => self.call.name.to_owned(),
        };
        let mut whole = self.with(Some(summary.function(&name)), [values])?;
        let is_distinct = match &mut whole {
            Expr::AggregateFunction(call) => {
                call.params.order_by.clear();
                call.params.distinct
            }
            Expr::WindowFunction(call) => call.params.distinct,
            _ => false,
        };
        if is_distinct {
            return Err(refusal(
                format!("`{}` does not take DISTINCT", self.call.name),
                "take it over a subquery with SELECT DISTINCT",
            ));
        }
        Ok(whole)
    }

    fn of_numbers(&self, summary: Summary) -> Result<Expr> {
        self.call.check_count(&(1..=1))?;
        self.summary(summary, self.call.get(0, Float)?)
    }

    /// The first argument, to be kept. A view of text would keep its whole page.
    fn value(&self) -> Result<Expr> {
        Ok(match self.call.arguments[0].data_type {
            DataType::Utf8View => cast(self.call.expr(0), DataType::Utf8),
            _ => self.call.expr(0),
        })
    }

    fn sum(&self) -> Result<Expr> {
        let term = &self.call.arguments[0];
        let may_be_large = |part: &Expr| {
            Ok(match part {
                Expr::Literal(ScalarValue::Int64(Some(number)), _) => {
                    number.unsigned_abs() > SMALL as u64
                }
                Expr::ScalarFunction(call) => {
                    ![ADD, SUBTRACT, "coalesce", "abs"].contains(&call.name())
                }
                _ => false,
            })
        };
        // Sums of decimals are slower, so they are for what is not known to be small.
        let is_small =
            self.call.scope.binder.are_columns_small && !term.expr.exists(may_be_large)?;
        let term = match term.kind() {
            Kind::Interval => {
                return self.in_microseconds(|micros| {
                    self.native("sum", [cast(micros, kinds::decimal(28, 0))])
                });
            }
            Kind::Boolean => term.cast(&DataType::Int64, Misfit::Error)?,
            Kind::Integer if term.data_type == DataType::Int32 || is_small => {
                self.call.get(0, Integer)?
            }
            Kind::Integer => term.cast(&kinds::decimal(28, 0), Misfit::Error)?,
            Kind::Decimal => term.expr.clone(),
            _ => self.call.get(0, Float)?,
        };
        self.native("sum", [term])
    }

    fn mean(&self) -> Result<Expr> {
        match self.call.kind(0).is_temporal() {
            true => self.in_microseconds(|micros| {
                self.native("avg", [cast(micros, kinds::decimal(24, 0))])
            }),
            false => self.native("avg", [self.call.get(0, Float)?]),
        }
    }

    /// An aggregate of dates, times or intervals, taken as one of their microseconds.
    fn in_microseconds(&self, aggregate: impl Fn(Expr) -> Result<Expr>) -> Result<Expr> {
        let call = &self.call;
        let micros = Kernel::of_rows("microseconds_of", |row| Ok(row.integer(0)));
        let (micros, returns) = match call.kind(0) {
            Kind::Interval => (length(call.get(0, Interval)?), None),
            Kind::Time => (micros.call([call.arguments[0].to(&TIME)?]), Some(TIME)),
            _ => (
                micros.call([call.get(0, Timestamp)?]),
                Some(kinds::in_microseconds(&call.arguments[0].data_type)),
            ),
        };
        let result = call.scope.operand(aggregate(micros)?)?.to(&DataType::Int64)?;
        Ok(match returns {
            Some(returns) => cast(result, returns),
            None => {
                Kernel::of_rows("elapsed", |row| calendar::elapsed(row.integer(0))).call([result])
            }
        })
    }

    fn median(&self) -> Result<Expr> {
        match self.call.kind(0) {
            Kind::Integer | Kind::Float | Kind::Null => {
                self.native("median", [self.call.get(0, Float)?])
            }
            Kind::Decimal => self.native("median", self.call.exprs()),
            kind if kind.is_temporal() => self.between(0.5),
            _ => self.among(0.5),
        }
    }

    /// The second argument is a fraction, or a list of them.
    fn quantiles(&self, quantile: impl Fn(f64) -> Result<Expr>) -> Result<Expr> {
        self.call.check_count(&(2..=2))?;
        let at = |fraction: Expr| match self.call.scope.operand(fraction)?.to(&DataType::Float64)? {
            Expr::Literal(ScalarValue::Float64(Some(fraction)), _) if fraction.abs() <= 1.0 => {
                quantile(fraction)
            }
            _ => Err(refusal(
                format!("`{}` takes a fraction from 0 to 1, written out", self.call.name),
                "write quantile_cont(x, 0.9)",
            )),
        };
        match self.call.expr(1) {
            Expr::ScalarFunction(list) if list.name() == "make_array" => {
                native("make_array", list.args.into_iter().map(at).collect::<Result<Vec<_>>>()?)
            }
            fraction => at(fraction),
        }
    }

    fn between(&self, fraction: f64) -> Result<Expr> {
        let summary = Summary::Between(fraction.to_bits());
        let Call { scope, arguments, .. } = &self.call;
        match arguments[0].data_type {
            // As in DuckDB, it has no more places than the values have.
            DataType::Decimal128(_, places) => {
                let unit = lit(10f64.powi(places.into()));
                let unscaled = scope.bind("round", [self.call.get(0, Float)? * unit.clone()])?;
                let cut = scope.bind("trunc", [self.summary(summary, unscaled)?])?;
                scope.operand(cut / unit)?.to(&arguments[0].data_type)
            }
            _ if self.call.kind(0).is_temporal() => {
                self.in_microseconds(|it| self.summary(summary, cast(it, DataType::Float64)))
            }
            _ => self.summary(summary, self.call.get(0, Float)?),
        }
    }

    fn among(&self, fraction: f64) -> Result<Expr> {
        self.summary(Summary::Among(fraction.to_bits()), self.value()?)
    }

    /// The first argument, from the row with the least or greatest key. Rows in which either is null are left out.
    fn by_key(&self, key: Expr, descending: bool) -> Result<Expr> {
        let value = self.call.expr(0);
        let has_both = value.clone().is_not_null().and(key.clone().is_not_null());
        let mut whole = self.native("first_value", [value.clone()])?;
        let Expr::AggregateFunction(AggregateFunction { params, .. }) = &mut whole else {
            let pairs = when(has_both, native("struct", [value, key])?).end()?;
            return self.summary(Summary::ByKey { descending }, pairs);
        };
        params.order_by.insert(0, Sort::new(key, !descending, false));
        only_where(params, has_both);
        Ok(whole)
    }

    /// The value by which an argument is put in order.
    fn key(&self, place: usize) -> Expr {
        let key = self.call.expr(place);
        if self.call.kind(place) == Kind::Interval { length(key) } else { key }
    }

    fn at_an_end(&self, name: &str, nulls: Option<NullTreatment>) -> Result<Expr> {
        self.call.check_count(&(1..=1))?;
        let mut whole = self.native(name, self.call.exprs())?;
        match &mut whole {
            Expr::AggregateFunction(call) => call.params.null_treatment = nulls,
            Expr::WindowFunction(call) => {
                call.fun =
                    if name == "first_value" { first_value_udwf() } else { last_value_udwf() }
                        .into();
                call.params.null_treatment = nulls.or(call.params.null_treatment);
            }
            _ => {}
        }
        Ok(whole)
    }

    fn joined(&self) -> Result<Expr> {
        let call = &self.call;
        call.check_count(&(1..=2))?;
        let separator = if call.count() == 2 { call.constant_text(1)? } else { "," };
        let mut list = self.native("array_agg", [call.expr(0)])?;
        match &mut list {
            // A list orders its own values, of any type, so two calls may ask for different orders.
            Expr::AggregateFunction(AggregateFunction { params, .. })
                if !params.order_by.is_empty() =>
            {
                only_where(params, call.expr(0).is_not_null());
                call.scope.bind("array_to_string", [list, lit(separator)])
            }
            _ => self.native("string_agg", [call.get(0, Text)?, lit(separator)]),
        }
    }

    /// DataFusion takes only constants for the distance and the default.
    fn neighbour(&self) -> Result<Expr> {
        let call = &self.call;
        call.check_count(&(2..=3))?;
        let distance = lit(call.constant_integer(1)?);
        let found = self.with(None, [call.expr(0), distance.clone()])?;
        let Some(default) = call.arguments.get(2) else { return Ok(found) };
        let default = default.to(&call.arguments[0].data_type)?;
        if default.as_literal().is_some() {
            return self.with(None, [call.expr(0), distance, default]);
        }
        when(self.with(None, [call.expr(0).is_null(), distance])?.is_null(), default)
            .otherwise(found)
    }
}
