//! Searching the text of documents: for words, for a list of names, or for a regex. The scan is the truth, and the n-gram index may only skip work.
//!
//! Internal to Crisol: it has no stable API.

mod context;
mod find;
mod finder;
mod index;
mod many;
mod marker;
mod passages;
mod pattern;
mod request;
mod screen;
mod texts;

use crisol_core::{Claim, Context, Engine, Registry, Round};
use crisol_messages::codec::AsJson;
use crisol_messages::work::Plan;
use crisol_messages::{DatasetKind, Endpoint, Payload, Question, Result, Source};
use crisol_survey as survey;
use crisol_survey::{Step, Survey};

pub use self::find::FindEngine;
use self::finder::SearchFinder;
pub use self::index::NgramIndex;
pub use self::many::compile_many;
pub use self::marker::Marker;
pub use self::screen::{NAMES_MAX, Screen, ScreenEngine, too_many_names};
use crate::request::Search;

pub struct SearchEngine;

impl Engine for SearchEngine {
    fn name(&self) -> &'static str {
        "search"
    }

    fn endpoints(&self) -> Vec<Endpoint> {
        vec![Endpoint::of::<Search>()]
    }

    fn claim(&self, question: &Question) -> Option<Claim> {
        let search = question.get::<Search>()?;
        Some(survey::claim(&search.source))
    }

    fn serves(&self, kind: DatasetKind) -> bool {
        kind != DatasetKind::Table
    }

    fn cache_key(&self, question: &Question, _: &Registry) -> Option<Vec<u8>> {
        let search = question.get::<Search>()?;
        survey::cache_key(search, &search.source)
    }

    fn plan(&self, question: &Question, context: &Context) -> Result<Plan> {
        let search = question.claimed::<Search>()?;
        let kind = match &search.source {
            Source::Path { path, reading } => {
                context.registry.kind_of(std::slice::from_ref(path), reading)?
            }
            _ => None,
        };
        let mut plan =
            survey::plan(search.clone(), &search.source, kind.unwrap_or_default().kind, context)?;
        if search.sort == Some(find::Sort::Newest) {
            plan.units.reverse();
        }
        Ok(plan)
    }

    fn prepare(&self, step: Payload, context: Context) -> Result<Box<dyn Round>> {
        let Step::<Search> { question: AsJson(question), kind, opening } = step.take()?;
        let finder = SearchFinder::new(&question, context.registry.reader(kind)?)?;
        Ok(Box::new(
            Survey::new(context, kind, finder, question.scope, &question.listing, opening)?
                .filtered(&question.filters)?,
        ))
    }
}

#[cfg(test)]
mod corpus;
#[cfg(test)]
mod tests;
