//! The round that lists or counts the hits.

use crisol_core::Context;
use crisol_messages::schedule::Profile;
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Result, Warning};
use crisol_survey::{Finder, Found, HitKey, Order, Ranked, RowLayout, Sink, Table};
use fixedbitset::FixedBitSet;

use super::cursor::{self, Cursor};
use super::excerpt;
use super::hint::{self, Hint};
use super::job::{Job, Stage};
use super::relevance::Weights;
use super::request::Sort;
use crate::context;

const SHOWN: [&str; 7] = ["id", "date", "title", "section", "department", "context", "url"];
const TOGETHER: &str = "together";

pub(super) struct HitFinder {
    pub(super) job: Job,
    after: Option<HitKey>,
    weights: Option<Weights>,
    may_hint: bool,
}

impl HitFinder {
    pub(super) fn new(job: Job, weights: Option<Weights>, may_hint: bool) -> Result<Self> {
        let (after, weights) = match Cursor::of(job.find.after.as_deref(), job.find.sort)? {
            Some(cursor) => (Some(cursor.last), cursor.weights),
            None => (None, weights),
        };
        if weights.as_ref().is_some_and(|weights| !weights.are_for(job.query.wanted.len())) {
            return Err(cursor::foreign());
        }
        Ok(Self { job, after, weights, may_hint })
    }

    /// Adds the keys that every answer of `find` has.
    pub(super) fn add_facts(&self, found: &mut Found, context: &Context) -> Result<()> {
        Cursor::add_facts(found, self.job.find.sort, self.weights.clone(), context)?;
        let together = found.answer.stats.counters.remove(TOGETHER).unwrap_or(0);
        let together = self.job.query.together.as_ref().map(|_| together);
        found.answer.facts.push((TOGETHER.to_owned(), together.into()));
        Ok(())
    }

    fn words_apart(&self, answer: &Answer, hits: u64) -> Option<Hint> {
        let query = &self.job.query;
        let (_, span) = query.together.as_ref()?;
        let together = answer.fact(TOGETHER)?.as_integer().filter(|&it| (it as u64) < hits)?;
        let quoted = query.with(span.clone(), &format!("\"{}\"", &query.text[span.clone()]));
        let message = format!(
            "hits with the words together: {together} of {hits}; to see only those, put the words in quotes: {quoted}"
        );
        Some(Hint::new(Warning::new("hint_words_apart", message), together, Some(quoted)))
    }

    /// For `ceuta o melilla`, which asks for all three words.
    pub(super) fn lowercase_or(&self) -> Option<Hint> {
        let query = &self.job.query;
        let inner = query.clauses.get(1..query.clauses.len().saturating_sub(1))?;
        let span = inner
            .iter()
            .map(|it| it.span.clone())
            .find(|it| ["o", "O", "or"].contains(&&query.text[it.clone()]))?;
        let (word, either) = (&query.text[span.clone()], query.with(span, "OR"));
        let message =
            format!("`{word}` was taken as a word; for either of two words, write: {either}");
        Some(Hint::new(Warning::new("hint_or", message), word, Some(either)))
    }
}

impl Finder for HitFinder {
    fn layout(&self) -> RowLayout {
        let find = &self.job.find;
        let order = Order {
            is_newest_first: find.sort != Sort::Oldest,
            has_ranks: self.weights.is_some(),
            after: self.after.clone(),
        };
        RowLayout {
            own: context::columns(),
            shown: SHOWN.map(str::to_owned).to_vec(),
            highlight: Some(context::HIGHLIGHT),
            order: Some(order),
            has_facets: find.facets,
            has_places: true,
            ..RowLayout::default()
        }
    }

    fn describe(&self, profile: &mut Profile) {
        let query = &self.job.query;
        let grams: usize = query.wanted.iter().map(|&term| query.needs[term].grams()).sum();
        profile.mode =
            if grams == 0 || self.job.find.no_index { "scan" } else { "index" }.to_owned();
        profile.count("grams", grams);
        profile.count("terms", query.terms.len());
        profile.count("facets", self.job.find.facets);
    }

    fn needs_text(&self) -> bool {
        (0..self.job.query.terms.len()).any(|term| self.job.query.is_in_text(term))
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let condition = &self.job.query.condition;
        let together = self.job.query.together_term();
        let is_enough = |has: &[Option<bool>]| match condition.holds(has) {
            Some(true) => together.is_none_or(|term| has[term].is_some()),
            holds => holds.is_some(),
        };
        self.job.task(table, rows, true).run(sink, |matcher, sink| {
            let mut hits = Vec::new();
            for row in std::mem::take(&mut matcher.candidates).ones() {
                let has = matcher.examine(row, is_enough)?;
                if condition.holds(has) == Some(true) {
                    let is_together = together.is_some_and(|term| has[term] == Some(true));
                    let rank = self.weights.as_ref().map(|it| it.rank(matcher, row, is_together));
                    hits.push(Ranked { rank: rank.unwrap_or(Ok(0))?, row, detail: is_together });
                }
            }
            sink.tally().count(TOGETHER, hits.iter().filter(|hit| hit.detail).count() as u64);
            sink.rank(hits, |hit| excerpt::values(matcher, hit.row, hit.detail))
        })
    }

    fn conclude(&self, mut found: Found, context: &Context) -> Result<Outcome> {
        let Job { find, query } = &self.job;
        let hits = found.answer.stats.counters.get("hits").copied().unwrap_or(0);
        if self.may_hint && hits == 0 && found.answer.searched > 0 {
            return Stage::Hints.plan(find, context).map(Outcome::Next);
        }
        self.add_facts(&mut found, context)?;
        let mut answer = found.answer;
        if self.may_hint {
            let hint = self.lowercase_or().or_else(|| self.words_apart(&answer, hits));
            hint::add(&mut answer, Vec::from_iter(hint));
        }
        if query.terms.is_empty() && !query.text.trim().is_empty() {
            let message = "the query has no letter or digit, so it finds every document; \
                           `crisol search -F` looks for signs";
            answer.warnings.push(Warning::new("query_without_words", message));
        }
        Ok(answer.into())
    }
}
