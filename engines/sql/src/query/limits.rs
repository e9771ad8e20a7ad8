//! Refusing at once a query that would take too long to plan.

use std::collections::HashMap;
use std::ops::ControlFlow;

use crisol_messages::{Error, ErrorCode, Result};
use datafusion::sql::sqlparser::ast::{Expr, Query, Select, TableFactor, Visit};
use datafusion::sql::sqlparser::tokenizer::{TokenWithSpan, Tokenizer};

use super::dialect::Grammar;
use crate::errors::unreadable;
use crate::query::walk::{Inspector, inspect};

const TEXT_BYTES_MAX: usize = 256 << 10;
/// Of brackets and subqueries. The parser also counts the statement, the query and the innermost value.
pub(super) const NESTING_MAX: usize = 100 + 4;
/// `a or b or c` has three levels.
const EXPRESSION_LEVELS_MAX: usize = 500;
/// A `WITH` query counts again at each use.
const PARTS_MAX: usize = 400;

pub(super) fn too_large(what: String) -> Error {
    Error::new(ErrorCode::TooLarge, format!("the query {what}, which is the limit"))
        .hint("shorten it; a long list of values goes in IN (…), or in a table to join")
}

pub(super) fn tokens(text: &str) -> Result<Vec<TokenWithSpan>> {
    if text.len() > TEXT_BYTES_MAX {
        return Err(too_large(format!("is over {} KiB long", TEXT_BYTES_MAX >> 10)));
    }
    Tokenizer::new(&Grammar, text.trim_start_matches('\u{feff}'))
        .tokenize_with_location()
        .map_err(unreadable)
}

pub(crate) fn check(tree: &impl Visit) -> Result<()> {
    inspect(tree, &mut Census::default()).break_value().map_or(Ok(()), Err)
}

#[derive(Default)]
struct Census {
    levels: usize,
    parts: usize,
    /// `parts` as it was at the start of each query that is open.
    starts: Vec<usize>,
    with_names: HashMap<*const Query, String>,
    with_parts: HashMap<String, usize>,
}

impl Census {
    fn count(&mut self, parts: usize) -> ControlFlow<Error> {
        self.parts += parts;
        if self.parts > PARTS_MAX {
            return ControlFlow::Break(too_large(format!(
                "has over {PARTS_MAX} tables and SELECTs, counting each use of a WITH"
            )));
        }
        ControlFlow::Continue(())
    }
}

impl Inspector for Census {
    fn pre_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.levels += 1;
        if self.levels > EXPRESSION_LEVELS_MAX {
            return ControlFlow::Break(too_large(format!(
                "has an expression of over {EXPRESSION_LEVELS_MAX} levels"
            )));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, _: &Expr) -> ControlFlow<Error> {
        self.levels -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        for named in query.with.iter().flat_map(|with| &with.cte_tables) {
            self.with_names.insert(&raw const *named.query, named.alias.name.value.to_lowercase());
        }
        self.starts.push(self.parts);
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &Query) -> ControlFlow<Error> {
        if let (Some(start), Some(name)) =
            (self.starts.pop(), self.with_names.remove(&(&raw const *query)))
        {
            let parts = self.with_parts.entry(name).or_default();
            *parts = (self.parts - start).max(*parts);
            self.parts = start;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, _: &Select) -> ControlFlow<Error> {
        self.count(1)
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Error> {
        let name = if let TableFactor::Table { name, .. } = table {
            name.0.last().and_then(|it| it.as_ident())
        } else {
            None
        };
        self.count(
            name.and_then(|name| self.with_parts.get(&name.value.to_lowercase()))
                .copied()
                .unwrap_or(1),
        )
    }
}
