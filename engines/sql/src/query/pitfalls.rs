//! Refusing what DataFusion would answer wrongly, or not as the user means it.

use std::ops::ControlFlow;

use crisol_messages::{Error, Result};
use datafusion::sql::sqlparser::ast::{
    BinaryOperator, Expr, JoinConstraint, JoinOperator, Query, Select, SetExpr, SetOperator,
    SetQuantifier, Visit,
};
use datafusion::sql::sqlparser::tokenizer::{Token, TokenWithSpan};

use super::dialect::is_word;
use crate::query::walk::{Inspector, inspect};

pub(crate) fn check(tree: &impl Visit) -> Result<()> {
    inspect(tree, &mut Pitfalls).break_value().map_or(Ok(()), Err)
}

/// DuckDB's forms for which the parser's own message would not say what to write.
pub(super) fn check_tokens(tokens: &[TokenWithSpan]) -> Result<()> {
    for (place, pair) in tokens.windows(2).enumerate() {
        let (this, next) = (&pair[0].token, &pair[1].token);
        let is_first = place == 0
            || tokens[place - 1].token == Token::LParen && matches!(next, Token::Word(_));
        let is_form = |word| is_word(this, word) && (is_first || *next == Token::LParen);
        let (what, hint) = match (this, next) {
            _ if is_form("pivot") => {
                ("PIVOT", "write a column for each value: sum(x) filter (where kind = 'a') as a")
            }
            _ if is_form("unpivot") => {
                ("UNPIVOT", "write a SELECT for each column, with UNION ALL between them")
            }
            _ if is_word(this, "using") && is_word(next, "sample") => {
                ("USING SAMPLE", "write order by random() limit 10")
            }
            _ if is_word(this, "asof") && (is_word(next, "join") || is_word(next, "left")) => (
                "ASOF JOIN",
                "join on the inequality, and keep the nearest row with QUALIFY row_number() over (…) = 1",
            ),
            _ if is_word(this, "collate") => {
                ("COLLATE", "compare or order by lower(strip_accents(x))")
            }
            (Token::Mul, Token::Mul) => ("`**`", "write power(a, b)"),
            _ => continue,
        };
        return Err(Error::bad_request(format!("{what} is not supported")).hint(hint));
    }
    Ok(())
}

struct Pitfalls;

/// DataFusion does not count the copies of a row on each side.
fn counts_copies(body: &SetExpr) -> bool {
    let SetExpr::SetOperation { op, set_quantifier, left, right } = body else { return false };
    let is_all = matches!(set_quantifier, SetQuantifier::All | SetQuantifier::AllByName);
    is_all && *op != SetOperator::Union || counts_copies(left) || counts_copies(right)
}

impl Inspector for Pitfalls {
    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        if counts_copies(&query.body) {
            return ControlFlow::Break(
                Error::bad_request("EXCEPT ALL and INTERSECT ALL are not supported")
                    .hint("leave ALL out; to tell copies apart, number them with row_number()"),
            );
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<Error> {
        use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
        // DataFusion would pair every row with every other, also after a word such as POSITIONAL.
        for join in select.from.iter().flat_map(|from| &from.joins) {
            if let Join(on) | Inner(on) | Left(on) | LeftOuter(on) | Right(on) | RightOuter(on)
            | FullOuter(on) = &join.join_operator
                && *on == JoinConstraint::None
            {
                return ControlFlow::Break(
                    Error::bad_request("a JOIN has neither ON nor USING")
                        .hint("say which rows match, or write CROSS JOIN for all pairs"),
                );
            }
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
