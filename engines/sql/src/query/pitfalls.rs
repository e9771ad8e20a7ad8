//! Refusing what DataFusion would answer wrongly, or not as the user means it.

use std::ops::ControlFlow;

use crisol_messages::{Error, Result};
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, Query, SetExpr, SetOperator, SetQuantifier, Visit, Visitor,
};

pub(crate) fn check(tree: &impl Visit) -> Result<()> {
    tree.visit(&mut Pitfalls).break_value().map_or(Ok(()), Err)
}

struct Pitfalls;

/// DataFusion does not count the copies of a row on each side.
fn counts_copies(body: &SetExpr) -> bool {
    let SetExpr::SetOperation { op, set_quantifier, left, right } = body else { return false };
    let is_all = matches!(set_quantifier, SetQuantifier::All | SetQuantifier::AllByName);
    is_all && *op != SetOperator::Union || counts_copies(left) || counts_copies(right)
}

impl Visitor for Pitfalls {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        if counts_copies(&query.body) {
            return ControlFlow::Break(
                Error::bad_request("EXCEPT ALL and INTERSECT ALL are not supported")
                    .hint("leave ALL out; to tell copies apart, number them with row_number()"),
            );
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<Error> {
        if let Expr::BinaryOp { op: BinaryOperator::BitwiseXor, .. } = expr {
            return ControlFlow::Break(
                Error::bad_request("`^` is a power in some dialects and an exclusive or in others")
                    .hint("write power(a, b), or (a | b) - (a & b)"),
            );
        }
        ControlFlow::Continue(())
    }
}
