//! SQL over datasets. DataFusion plans and executes, and this crate places the pieces.
//!
//! Every node makes the same plan from the same text and [`Settings`], so no plan crosses a wire.
//! `stages` cuts it into the parts that workers run, one to a round, and the rest runs on the top
//! fusioner.
//!
//! Internal to Crisol: it has no stable API.

mod answer;
mod chunks;
mod demand;
mod errors;
mod explain;
mod filter;
mod functions;
mod memory;
mod query;
mod relations;
mod replay;
mod request;
mod round;
mod row_order;
mod runtime;
mod session;
mod settings;
mod stages;
mod step;
mod tables;
mod text_order;

use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_days as days;
use crisol_messages::work::Plan;
use crisol_messages::{Endpoint, Payload, Question, Result};
use crisol_store::Intent;
use datafusion::sql::sqlparser::tokenizer::Token;

pub use self::filter::SqlFilters;
pub use self::query::Attached;
pub use self::request::Sql;
use self::round::SqlRound;
use self::runtime::with_deep_stack;
use self::settings::Settings;

pub struct SqlEngine;

/// The paths that a query names: as tables, and as rules or areas.
pub fn paths(sql: &Sql) -> Result<(Vec<String>, Vec<Attached>)> {
    with_deep_stack(|| sql.parse().map(|query| (query.paths(), query.attached_paths())))
}

/// Whether it ends with a semicolon that is in no text or comment.
pub fn is_finished(query: &str) -> bool {
    matches!(query::last_token(query), Ok(Some(Token::SemiColon)))
}

/// Whether it is all spaces and comments.
pub fn is_blank(query: &str) -> bool {
    matches!(query::last_token(query), Ok(None))
}

/// Keywords and the names of functions, for a prompt to complete.
pub fn words() -> Vec<String> {
    let keywords = "select distinct from where group by having order limit offset join left right inner \
                    full cross using with recursive union except intersect between like ilike null case \
                    when then else over partition exists cast interval asc desc";
    let own = keywords.split(' ').chain(query::REPORTS).chain(query::SEARCHES).map(str::to_owned);
    own.chain(functions::names()).collect()
}

impl Engine for SqlEngine {
    fn name(&self) -> &'static str {
        "sql"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::without_command::<Sql>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let sql = question.get::<Sql>()?;
        // A query that cannot be read is refused when it is planned.
        let datasets = with_deep_stack(|| sql.parse().map(|query| query.datasets()));
        Some(datasets.unwrap_or_default().into_iter().map(|name| (name, Intent::Use)).collect())
    }

    fn cache_key(&self, question: &Question, _: &Registry) -> Option<Vec<u8>> {
        let sql = question.get::<Sql>()?;
        let text = with_deep_stack(|| sql.parse().ok()?.repeatable_text())?;
        days::cache_key(&(text, sql.limit, sql.memory_bytes, &sql.attached))
            .filter(|_| !sql.explain)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let sql = question.claimed::<Sql>()?;
        with_deep_stack(|| step::start(sql, Settings::new(sql, context)?, context))
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        Ok(Box::new(SqlRound::new(step.take()?, context)))
    }
}
