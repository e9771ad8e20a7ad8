//! `crisol find`: words and phrases, for people who write no patterns.

mod condition;
mod cursor;
mod excerpt;
mod hint;
mod hits;
mod job;
mod many;
mod matcher;
mod no_hits;
mod phrase;
mod query;
mod relevance;
mod request;
mod spelling;
mod statistics;
mod syntax;
mod term_index;

use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_messages::codec::AsJson;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Listing, Payload, Question, Result, Scope};
use crisol_survey::{self as survey, Step, Survey};

pub(crate) use self::cursor::Cursor;
pub(crate) use self::excerpt::WordMarker;
use self::hits::HitFinder;
use self::job::{Job, Stage};
pub(crate) use self::many::ManyQueries;
use self::no_hits::HintFinder;
use self::query::Query;
use self::request::Find;
pub(crate) use self::request::Sort;
use self::statistics::StatisticsFinder;

pub struct FindEngine;

impl Engine for FindEngine {
    fn name(&self) -> &'static str {
        "find"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::of::<Find>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        Some(survey::claim(&question.get::<Find>()?.source))
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind == DatasetKind::Documents
    }

    fn cache_key(&self, question: &Question, _: &Registry) -> Option<Vec<u8>> {
        let find = question.get::<Find>()?;
        survey::cache_key(find, &find.source)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let find = question.claimed::<Find>()?;
        // A cursor brings the first page's statistics, and counts need no order.
        let stage = match (find.sort, &find.after, &find.listing.by) {
            (Sort::Relevance, None, None) => Stage::Statistics,
            _ => Stage::Hits { weights: None, may_hint: true },
        };
        stage.plan(find, context)
    }

    fn plan_rows(&self, question: &Question, context: &Context) -> Result<Plan> {
        Stage::Hits { weights: None, may_hint: false }.plan(question.claimed()?, context)
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step::<(Find, Stage)> { question: AsJson((find, stage)), kind, opening } =
            step.take()?;
        let is_for_hints = matches!(stage, Stage::Hints);
        let query = Query::new(
            &find.query,
            find.exact,
            is_for_hints,
            survey::scope::columns(&find.scope, context.registry.reader(kind)?),
        )?;
        let job = Job { find: find.clone(), query };
        let Find { scope, listing, filters, .. } = find;
        Ok(match stage {
            Stage::Statistics => {
                let (everything, no_rows) = (Scope::default(), Listing::default());
                let finder = StatisticsFinder(job);
                Box::new(Survey::new(context, kind, finder, everything, &no_rows, opening)?)
            }
            Stage::Hits { weights, may_hint } => {
                let finder = HitFinder::new(job, weights, may_hint)?;
                Box::new(
                    Survey::new(context, kind, finder, scope, &listing, opening)?
                        .filtered(&filters)?,
                )
            }
            Stage::Hints => {
                let finder = HintFinder::new(HitFinder::new(job, None, false)?, &context);
                Box::new(
                    Survey::new(context, kind, finder, scope, &listing, opening)?
                        .filtered(&filters)?,
                )
            }
        })
    }
}

#[cfg(test)]
mod tests;
