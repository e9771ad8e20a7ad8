//! A function and a call of it, whose arguments are converted as the function asks for them.

use std::ops::RangeInclusive;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::{DFSchema, DataFusionError, Result, ScalarValue, internal_datafusion_err};
use datafusion::logical_expr::Expr;

use super::operand::Operand;
use crate::errors::refusal;
use crate::functions::kernel::{Kernel, Output, Row};
use crate::functions::native::NATIVE;
use crate::functions::values::kinds::{self, INTERVAL, Kind};

pub(crate) const MANY: usize = usize::MAX;

pub(crate) struct Function {
    /// With spaces between them.
    pub(crate) names: &'static str,
    pub(crate) arguments: RangeInclusive<usize>,
    pub(crate) bind: fn(&Call) -> Result<Expr>,
}

pub(crate) const fn function(
    names: &'static str,
    arguments: RangeInclusive<usize>,
    bind: fn(&Call) -> Result<Expr>,
) -> Function {
    Function { names, arguments, bind }
}

impl Function {
    pub(crate) fn name(&self) -> &'static str {
        self.names.split(' ').next().unwrap_or_default()
    }
}

/// What binding needs to know of the datasets that a query reads.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Binder {
    /// No column that the query names can add up to more than 64 bits hold.
    pub(crate) are_columns_small: bool,
    /// Patterns are then read as a search reads them.
    pub(crate) reads_documents: bool,
    /// Whether the stored instants that it names were written with a zone, if that is known of all.
    pub(crate) has_zone: Option<bool>,
}

/// Where an expression stands.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub(crate) binder: &'a Binder,
    pub(crate) schema: &'a DFSchema,
    /// Looks a name up in the library, whose functions bind calls of each other.
    pub(crate) find: fn(&str) -> Option<&'static Function>,
}

impl<'a> Scope<'a> {
    pub(crate) fn operand(self, expr: Expr) -> Result<Operand> {
        Operand::new(expr, self.schema)
    }

    pub(crate) fn call(
        self,
        name: &'a str,
        arguments: impl IntoIterator<Item = Expr>,
    ) -> Result<Call<'a>> {
        let arguments = arguments.into_iter().map(|expr| self.operand(expr));
        Ok(Call { name, arguments: arguments.collect::<Result<_>>()?, scope: self })
    }

    /// A call of one of the library's functions.
    pub(crate) fn bind(
        self,
        name: &str,
        arguments: impl IntoIterator<Item = Expr>,
    ) -> Result<Expr> {
        let function = (self.find)(name);
        let function = function.ok_or_else(|| internal_datafusion_err!("no {name}"))?;
        let call = self.call(function.name(), arguments)?;
        call.check_count(&function.arguments)?;
        (function.bind)(&call)
    }
}

/// What a function takes an argument as.
#[derive(Clone, Copy, Debug)]
pub(crate) enum As {
    Text,
    Integer,
    Float,
    /// A date is taken as its midnight.
    Timestamp,
    Interval,
    List,
}

pub(crate) struct Call<'a> {
    pub(crate) name: &'a str,
    pub(crate) arguments: Vec<Operand>,
    pub(crate) scope: Scope<'a>,
}

/// A call of one of DataFusion's own functions.
pub(crate) fn native(name: &str, arguments: impl Into<Vec<Expr>>) -> Result<Expr> {
    let function = NATIVE.get(name).ok_or_else(|| internal_datafusion_err!("no {name}"))?;
    Ok(function.call(arguments.into()))
}

impl Call<'_> {
    pub(crate) fn count(&self) -> usize {
        self.arguments.len()
    }

    pub(crate) fn check_count(&self, allowed: &RangeInclusive<usize>) -> Result<()> {
        if allowed.contains(&self.count()) {
            return Ok(());
        }
        let hint = match (allowed.start(), allowed.end()) {
            (least, &usize::MAX) => format!("give it {least} or more"),
            (least, most) if least == most => format!("give it {least}"),
            (least, most) => format!("give it from {least} to {most}"),
        };
        Err(refusal(format!("`{}` does not take {} arguments", self.name, self.count()), hint))
    }

    pub(crate) fn mistyped(&self) -> DataFusionError {
        let types = Vec::from_iter(self.arguments.iter().map(|it| kinds::name(&it.data_type)));
        refusal(
            format!("`{}` does not take ({})", self.name, types.join(", ")),
            "cast its arguments, as in x::date or x::text; `crisol describe` gives each column's type",
        )
    }

    pub(crate) fn kind(&self, place: usize) -> Kind {
        self.arguments.get(place).map_or(Kind::Null, Operand::kind)
    }

    pub(crate) fn expr(&self, place: usize) -> Expr {
        self.arguments[place].expr.clone()
    }

    pub(crate) fn exprs(&self) -> Vec<Expr> {
        self.arguments.iter().map(|operand| operand.expr.clone()).collect()
    }

    pub(crate) fn get(&self, place: usize, wanted: As) -> Result<Expr> {
        let operand = self.arguments.get(place).ok_or_else(|| self.mistyped())?;
        let kind = operand.kind();
        let is_whole =
            kind == Kind::Integer || matches!(operand.data_type, DataType::Decimal128(_, 0));
        let (fits, to) = match wanted {
            As::Text => (!matches!(kind, Kind::List), DataType::Utf8),
            As::Integer => (is_whole, DataType::Int64),
            As::Float => (kind.is_number(), DataType::Float64),
            As::Timestamp => (kind.is_on_calendar(), kinds::in_microseconds(&operand.data_type)),
            As::Interval => (kind == Kind::Interval, INTERVAL),
            As::List if kind == Kind::List => (true, operand.data_type.clone()),
            As::List => (false, DataType::new_list(DataType::Null, true)),
        };
        match fits || kind == Kind::Null || operand.quoted().is_some() {
            true => operand.to(&to),
            false => Err(self.mistyped()),
        }
    }

    /// As many of them as were given.
    pub(crate) fn all(&self, wanted: &[As]) -> Result<Vec<Expr>> {
        (0..self.count()).zip(wanted).map(|(place, &wanted)| self.get(place, wanted)).collect()
    }

    fn not_constant(&self, place: usize) -> DataFusionError {
        refusal(
            format!("argument {} of `{}` must be written out", place + 1, self.name),
            "to vary it from row to row, use CASE with a call for each value",
        )
    }

    pub(crate) fn constant_text(&self, place: usize) -> Result<&str> {
        self.arguments[place].quoted().ok_or_else(|| self.not_constant(place))
    }

    pub(crate) fn constant_integer(&self, place: usize) -> Result<i64> {
        match self.get(place, As::Integer)? {
            Expr::Literal(ScalarValue::Int64(Some(number)), _) => Ok(number),
            _ => Err(self.not_constant(place)),
        }
    }

    /// DataFusion's function of that name.
    pub(crate) fn native(&self, name: &str, wanted: &[As]) -> Result<Expr> {
        native(name, self.all(wanted)?)
    }

    pub(crate) fn each_row<T: Output>(
        &self,
        wanted: &[As],
        run: impl Fn(Row) -> Result<T> + Send + Sync + 'static,
    ) -> Result<Expr> {
        Ok(Kernel::of_rows(self.name, run).call(self.all(wanted)?))
    }
}
