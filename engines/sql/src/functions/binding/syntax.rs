//! Expressions that DataFusion plans without asking. The query's text has each inside a call of a
//! mark, which brings it here with the columns in its scope.

use datafusion::common::utils::take_function_args;
use datafusion::common::{Column, Result};
use datafusion::logical_expr::expr::InList;
use datafusion::logical_expr::{Between, BinaryExpr, Case, Expr, Operator};

use super::call::Scope;
use super::comparisons::comparable;
use super::operand::{Operand, unified};
use super::operators::compare;
use crate::functions::library::{aggregates, patterns};
use crate::functions::values::casts::Misfit;
use crate::functions::values::kinds::Kind;

/// `TYPED(expression)`.
pub(crate) const TYPED: &str = "_typed";
/// `COLUMN_OR(name, expression)`: the column of that name if there is one, or else what the alias stands for.
pub(crate) const COLUMN_OR: &str = "_column_or";
/// `STORED(name)`: a table's column, though an alias has the same name.
pub(crate) const STORED: &str = "_stored";
pub(crate) const MARKS: [&str; 3] = [TYPED, COLUMN_OR, STORED];

pub(super) fn bind(mark: &str, arguments: Vec<Expr>, scope: Scope) -> Result<Expr> {
    if mark == COLUMN_OR {
        let [name, aliased] = take_function_args(mark, arguments)?;
        let is_alias = matches!(&name, Expr::Column(column)
            if !scope.schema.has_column_with_unqualified_name(&column.name));
        return Ok(if is_alias { aliased } else { name });
    }
    let [expr] = take_function_args(mark, arguments)?;
    if mark == TYPED {
        return typed(expr, scope);
    }
    let Expr::Column(Column { name, .. }) = &expr else { return Ok(expr) };
    let mut columns = scope.schema.columns_with_unqualified_name(name).into_iter();
    Ok(columns.find(|column| column.relation.is_some()).map_or(expr, Expr::Column))
}

fn typed(expr: Expr, scope: Scope) -> Result<Expr> {
    let operands = |exprs: Vec<Expr>| -> Result<Vec<Operand>> {
        exprs.into_iter().map(|expr| scope.operand(expr)).collect()
    };
    match expr {
        Expr::Cast(cast) => scope.operand(*cast.expr)?.cast(cast.field.data_type(), Misfit::Error),
        Expr::TryCast(cast) => {
            scope.operand(*cast.expr)?.cast(cast.field.data_type(), Misfit::Null)
        }
        Expr::Between(Between { expr, negated, low, high }) => {
            let values = comparable(operands(vec![*expr, *low, *high])?)?;
            let [expr, low, high] = take_function_args("between", values)?.map(Box::new);
            Ok(Expr::Between(Between::new(expr, negated, low, high)))
        }
        Expr::InList(InList { expr, mut list, negated }) => {
            list.push(*expr);
            let mut list = comparable(operands(list)?)?;
            Ok(list.remove(list.len() - 1).in_list(list, negated))
        }
        Expr::InSubquery(mut test) => {
            let other = test.subquery.subquery.schema().field(0).data_type();
            let sought = scope.operand(*test.expr)?;
            let is_converted = sought.quoted().is_some()
                || sought.kind() == Kind::Decimal && Kind::of(other) == Kind::Float;
            test.expr = Box::new(if is_converted { sought.to(other)? } else { sought.expr });
            Ok(Expr::InSubquery(test))
        }
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: op @ (Operator::IsDistinctFrom | Operator::IsNotDistinctFrom),
            right,
        }) => compare(&scope.call("is distinct from", [*left, *right])?, op),
        Expr::Case(Case { expr: subject, when_then_expr, else_expr }) => {
            let (mut tests, mut results): (Vec<_>, Vec<_>) =
                when_then_expr.into_iter().map(|(test, result)| (*test, *result)).unzip();
            let mut compared = None;
            if let Some(subject) = subject {
                tests.push(*subject);
                tests = comparable(operands(tests)?)?;
                compared = tests.pop().map(Box::new);
            }
            results.extend(else_expr.map(|result| *result));
            let mut results = unified(&operands(results)?)?.into_iter().map(Box::new);
            let branches = tests.into_iter().map(Box::new).zip(results.by_ref()).collect();
            Ok(Expr::Case(Case::new(compared, branches, results.next())))
        }
        Expr::Like(like) => patterns::like(like, scope),
        // DataFusion adds an alias when a function is called by its second name.
        Expr::Alias(alias) => typed(*alias.expr, scope),
        Expr::AggregateFunction(_) | Expr::WindowFunction(_) => aggregates::bind(expr, scope),
        other => Ok(other),
    }
}
