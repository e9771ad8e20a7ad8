//! Gives each operator and function its meaning, once the types of its arguments are known.
//!
//! The meanings are DuckDB's. Where DataFusion has the same one, its own expression is used, so
//! that filters still reach Parquet's statistics and the search index.

pub(super) mod call;
pub(super) mod comparisons;
pub(super) mod operand;
pub(super) mod operators;
mod syntax;
pub(super) mod types;
pub(crate) mod unions;

use datafusion::common::{DFSchema, Result};
use datafusion::logical_expr::planner::{
    ExprPlanner, PlannerResult, RawBinaryExpr, RawFieldAccessExpr, RawScalarExpr,
};
use datafusion::logical_expr::{Expr, GetFieldAccess};

use self::call::Call;
use self::operand::Operand;
pub(crate) use self::syntax::{COLUMN_OR, MARKS, STORED, TYPED};
use super::library;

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
pub(super) struct Scope<'a> {
    pub(super) binder: &'a Binder,
    pub(super) schema: &'a DFSchema,
}

impl<'a> Scope<'a> {
    pub(super) fn operand(self, expr: Expr) -> Result<Operand> {
        Operand::new(expr, self.schema)
    }

    pub(super) fn call(
        self,
        name: &'a str,
        arguments: impl IntoIterator<Item = Expr>,
    ) -> Result<Call<'a>> {
        let arguments = arguments.into_iter().map(|expr| self.operand(expr));
        Ok(Call { name, arguments: arguments.collect::<Result<_>>()?, scope: self })
    }

    /// A call of one of the library's functions.
    pub(super) fn bind(
        self,
        name: &str,
        arguments: impl IntoIterator<Item = Expr>,
    ) -> Result<Expr> {
        let function = library::find(name);
        let function =
            function.ok_or_else(|| datafusion::common::internal_datafusion_err!("no {name}"))?;
        let call = self.call(function.name(), arguments)?;
        call.check_count(&function.arguments)?;
        (function.bind)(&call)
    }
}

impl ExprPlanner for Binder {
    fn plan_binary_op(
        &self,
        raw: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        operators::bind(raw, Scope { binder: self, schema })
    }

    fn plan_scalar(
        &self,
        mut raw: RawScalarExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawScalarExpr>> {
        let scope = Scope { binder: self, schema };
        let name = raw.func.name();
        if MARKS.contains(&name) {
            return syntax::bind(name, raw.args, scope).map(PlannerResult::Planned);
        }
        if library::find(name).is_some() {
            return scope.bind(name, raw.args).map(PlannerResult::Planned);
        }
        if !name.contains("struct") {
            raw.args = raw.args.into_iter().map(operand::float_if_decimal).collect();
        }
        Ok(PlannerResult::Original(raw))
    }

    fn plan_array_literal(
        &self,
        items: Vec<Expr>,
        schema: &DFSchema,
    ) -> Result<PlannerResult<Vec<Expr>>> {
        Scope { binder: self, schema }.bind("list_value", items).map(PlannerResult::Planned)
    }

    fn plan_field_access(
        &self,
        raw: RawFieldAccessExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        use super::values::kinds::Kind;
        let scope = Scope { binder: self, schema };
        let kind = scope.operand(raw.expr.clone())?.kind();
        let bound = match raw.field_access {
            GetFieldAccess::ListIndex { key } if matches!(kind, Kind::Text | Kind::List) => {
                scope.bind("list_extract", [raw.expr, *key])
            }
            GetFieldAccess::ListRange { start, stop, stride } => {
                scope.bind("list_slice", [raw.expr, *start, *stop, *stride])
            }
            _ => return Ok(PlannerResult::Original(raw)),
        };
        bound.map(PlannerResult::Planned)
    }
}
