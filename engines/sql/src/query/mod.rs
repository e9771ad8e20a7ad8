//! A query's text: what it reads, and whether it may be run.

pub(crate) mod aliases;
mod dialect;
mod limits;
pub(crate) mod marks;
pub(crate) mod names;
mod parameters;
mod pitfalls;
mod sources;
pub(crate) mod using;
pub(crate) mod walk;

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crisol_messages::{DatasetName, Error, Result};
use datafusion::sql::parser::Statement as Planned;
use datafusion::sql::resolve::resolve_table_references;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::ast::{BinaryOperator, Expr, SetExpr, Statement};
use datafusion::sql::sqlparser::parser::Parser;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer, TokenizerError};

use self::dialect::Grammar;
pub(crate) use self::dialect::{DESCRIBED, SUMMARIZED};
pub use self::parameters::Parameters;
pub(crate) use self::sources::{Place, REPORTS, SEARCHES, Source, View};
use crate::errors::{explained, unreadable};
use crate::functions;
use crate::query::walk::{edit, visit_expressions};

pub(crate) struct Query {
    pub(crate) body: Box<ast::Query>,
    /// By the name that `body` now has for each.
    pub(crate) sources: BTreeMap<String, Source>,
    /// It starts with `EXPLAIN`.
    pub(crate) explains: bool,
}

/// A file that a query names, and whose content must come with the request.
pub enum Attached {
    Rules(String),
    Areas(String),
}

/// YAML and GeoJSON both have a colon.
pub(crate) fn is_path(argument: &str) -> bool {
    !argument.contains(':')
}

pub(crate) fn parser(text: &str, parameters: &Parameters) -> Result<Parser<'static>> {
    let tokens = dialect::spelt_out(limits::tokens(text)?);
    pitfalls::check_tokens(&tokens)?;
    let tokens = parameters::bind(tokens, parameters)?;
    Ok(Parser::new(&Grammar)
        .with_tokens_with_locations(tokens)
        .with_recursion_limit(limits::NESTING_MAX))
}

/// Leaving out spaces and comments. An open text or comment is an error.
pub(crate) fn last_token(text: &str) -> Result<Option<Token>, TokenizerError> {
    let tokens = Tokenizer::new(&Grammar, text).tokenize()?;
    Ok(tokens.into_iter().rfind(|token| !matches!(token, Token::Whitespace(_))))
}

impl Query {
    pub(crate) fn parse(text: &str, parameters: &Parameters) -> Result<Self> {
        let mut statements = parser(text, parameters)?.parse_statements().map_err(unreadable)?;
        if statements.len() != 1 {
            let message =
                format!("there are {} queries, and one is answered at a time", statements.len());
            return Err(
                Error::bad_request(message).hint("give one, such as: select count(*) from DATASET")
            );
        }
        let (statement, explains) = match statements.remove(0) {
            Statement::Explain { statement, analyze: false, .. } => (*statement, true),
            statement => (statement, false),
        };
        let Statement::Query(mut body) = statement else { return Err(read_only()) };
        check(body.as_ref())?;
        let mut finder = sources::Finder::of(&body);
        if let ControlFlow::Break(error) = edit(&mut body, &mut finder) {
            return Err(error);
        }
        let mut sources = finder.sources;
        let statement =
            Planned::Statement(Box::new(Statement::Query(names::folded(body.clone(), &[]))));
        for table in resolve_table_references(&statement, true).map_err(explained)?.0 {
            let name = table.to_string();
            if !sources.contains_key(&name) && !sources::SERIES.contains(&name.as_str()) {
                sources.insert(
                    name.clone(),
                    Source { place: Place::Dataset(name.parse()?), view: View::Whole },
                );
            }
        }
        Ok(Self { body, sources, explains })
    }

    fn places(&self) -> Vec<&Place> {
        let mut places = Vec::from_iter(self.sources.values().map(|source| &source.place));
        places.sort();
        places.dedup();
        places
    }

    pub(crate) fn datasets(&self) -> Vec<DatasetName> {
        let name = |place: &Place| {
            if let Place::Dataset(name) = place { Some(name.clone()) } else { None }
        };
        self.places().into_iter().filter_map(name).collect()
    }

    pub(crate) fn paths(&self) -> Vec<String> {
        let path =
            |place: &Place| if let Place::Path(path) = place { Some(path.clone()) } else { None };
        self.places().into_iter().filter_map(path).collect()
    }

    /// The paths of the rules and the areas that it names.
    pub(crate) fn attached_paths(&self) -> Vec<Attached> {
        let attached = |source: &Source| match &source.view {
            View::Detect(rules) if is_path(rules) => Some(Attached::Rules(rules.clone())),
            View::Within(areas) if is_path(areas) => Some(Attached::Areas(areas.clone())),
            _ => None,
        };
        self.sources.values().filter_map(attached).collect()
    }

    /// The same for any spacing, comments and case of keywords. `None` if the same datasets may give
    /// another answer later.
    pub(crate) fn repeatable_text(&self) -> Option<String> {
        let is_repeatable =
            self.paths().is_empty() && !self.explains && is_repeatable(self.body.as_ref());
        // The tree's own `Display` does not keep every quote within a text.
        let mut texts = Vec::new();
        let _ = visit_expressions(self.body.as_ref(), |expr| {
            texts.extend(if let Expr::Value(value) = expr {
                value.value.clone().into_string()
            } else {
                None
            });
            ControlFlow::<()>::Continue(())
        });
        is_repeatable.then(|| format!("{} {texts:?} {:?}", self.body, self.sources))
    }
}

pub(crate) fn is_repeatable(tree: &impl ast::Visit) -> bool {
    let check = |expr: &Expr| match expr {
        Expr::Function(call) if !functions::is_repeatable(&call.name.to_string()) => {
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    };
    visit_expressions(tree, check).is_continue()
}

/// Whether a subquery makes values that may be far larger than those of any stored column.
pub(crate) fn has_inner_products(query: &ast::Query) -> bool {
    let is_product = |expr: &Expr| match expr {
        Expr::BinaryOp { op: BinaryOperator::Multiply, .. } | Expr::Cast { .. } => {
            ControlFlow::Break(())
        }
        _ => ControlFlow::Continue(()),
    };
    let in_tables = match query.body.as_ref() {
        SetExpr::Select(select) => visit_expressions(&select.from, is_product),
        other => visit_expressions(other, is_product),
    };
    in_tables.is_break() || visit_expressions(&query.with, is_product).is_break()
}

pub(crate) fn check(tree: &impl ast::Visit) -> Result<()> {
    limits::check(tree).and_then(|()| pitfalls::check(tree))
}

pub(crate) fn read_only() -> Error {
    Error::bad_request("SQL can only read datasets here: it starts with SELECT or WITH, and writes nothing")
        .hint("`crisol datasets` and `crisol describe` show what there is, and --format csv saves an answer")
}
