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

pub(crate) use self::call::Binder;
use self::call::Scope;
pub(crate) use self::syntax::{COLUMN_OR, MARKS, STORED, TYPED};
use super::library;

impl Binder {
    fn scope<'a>(&'a self, schema: &'a DFSchema) -> Scope<'a> {
        Scope { binder: self, schema, find: library::find }
    }
}

impl ExprPlanner for Binder {
    fn plan_binary_op(
        &self,
        raw: RawBinaryExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawBinaryExpr>> {
        operators::bind(raw, self.scope(schema))
    }

    fn plan_scalar(
        &self,
        mut raw: RawScalarExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawScalarExpr>> {
        let scope = self.scope(schema);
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
        self.scope(schema).bind("list_value", items).map(PlannerResult::Planned)
    }

    fn plan_field_access(
        &self,
        raw: RawFieldAccessExpr,
        schema: &DFSchema,
    ) -> Result<PlannerResult<RawFieldAccessExpr>> {
        use super::values::kinds::Kind;
        let scope = self.scope(schema);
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
