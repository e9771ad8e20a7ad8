//! Regex search. The scan is the truth, and the n-gram index may only skip work.
//!
//! Internal to Crisol: it has no stable API.

mod finder;
mod index;
mod pattern;
mod texts;

use crisol_core::survey::{self, Step, Survey};
use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Error, Payload, Question, Result, Search, Source};

use self::finder::SearchFinder;
pub use self::index::NgramIndex;

pub struct SearchEngine;

impl Engine for SearchEngine {
    fn name(&self) -> &'static str {
        "search"
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let Question::Search(search) = question else { return None };
        Some(survey::claim(&search.source))
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind != DatasetKind::Table
    }

    fn cache_key(&self, question: &Question, _: &Registry) -> Option<Vec<u8>> {
        let Question::Search(search) = question else { return None };
        survey::cache_key(search, &search.source)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let Question::Search(search) = question else {
            return Err(Error::internal("not a search"));
        };
        let kind = match &search.source {
            Source::Path { path, reading } => {
                context.registry.kind_of(std::slice::from_ref(path), reading)
            }
            Source::Dataset(_) => None,
        };
        survey::plan(search.clone(), &search.source, kind.unwrap_or_default().kind, context)
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step::<Search> { question, kind, tally } = step.take()?;
        let finder = SearchFinder::new(&question, context.registry.reader(kind)?)?;
        Ok(Box::new(Survey::new(context, kind, finder, question.scope, &question.listing, tally)?))
    }
}

#[cfg(test)]
mod tests;
