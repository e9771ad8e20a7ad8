//! A query, ready to be run on texts.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use aho_corasick::{AhoCorasick, Input, MatchKind};
use crisol_messages::{Column, ColumnType, Error, Result};
use crisol_text::folded::Folded;
use crisol_text::letters;
use crisol_text::words::follows_word;

use super::condition::Condition;
use super::syntax::{self, Clause, Parsed, Term};
use crate::index::LineNeed;

/// So much of a term's start tells it from nearly all text.
const START_BYTES_MAX: usize = 16;

pub(super) struct Query {
    /// As stored text is spelt.
    pub(super) text: String,
    pub(super) terms: Vec<Term>,
    pub(super) typed: Vec<String>,
    /// By term.
    pub(super) needs: Vec<LineNeed>,
    pub(super) clauses: Vec<Clause>,
    pub(super) condition: Condition,
    /// The terms that a document is better for having, in ascending order.
    pub(super) wanted: Vec<usize>,
    pub(super) together: Option<(usize, Range<usize>)>,
    /// Terms that are there only to explain why a phrase was not found.
    pub(super) words_of_phrases: Vec<usize>,
    /// One pass finds the starts of all the terms, however many there are.
    starts: AhoCorasick,
    terms_by_start: Vec<Vec<usize>>,
}

impl Query {
    pub(super) fn new(
        typed: &str,
        is_exact: bool,
        is_for_hints: bool,
        columns: Vec<Column>,
    ) -> Result<Self> {
        let text = letters::normalize(typed).into_owned();
        let mut parsed = syntax::parse(&text, is_exact, &searchable(&columns))?;
        let condition = parsed.condition();
        let wanted = condition.wanted_terms();
        let words_of_phrases = parsed.add_words_of(if is_for_hints { &wanted } else { &[] });
        let Parsed { terms, typed, clauses, together } = parsed;
        let (starts, terms_by_start) = starts_of(&terms)?;
        let needs = terms.iter().map(|term| term.phrase.need()).collect();
        Ok(Self {
            text,
            terms,
            typed,
            needs,
            clauses,
            condition,
            wanted,
            together,
            words_of_phrases,
            starts,
            terms_by_start,
        })
    }

    /// Its text with some of it replaced.
    pub(super) fn with(&self, span: Range<usize>, other: &str) -> String {
        let parts = [self.text[..span.start].trim(), other, self.text[span.end..].trim()];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(" ")
    }

    pub(super) fn together_term(&self) -> Option<usize> {
        self.together.as_ref().map(|(term, _)| *term)
    }

    pub(super) fn is_in_text(&self, term: usize) -> bool {
        self.terms[term].column.is_none()
    }

    /// Whether it is a term of the text that a document is better for having.
    pub(super) fn is_wanted_in_text(&self, term: usize) -> bool {
        self.is_in_text(term) && self.wanted.binary_search(&term).is_ok()
    }

    /// Visits each match of each term that `is_sought`, in order, with its place in the original.
    pub(super) fn each_match<S>(
        &self,
        original: &[u8],
        folded: &mut Folded,
        state: &mut S,
        is_sought: impl Fn(&S, usize) -> bool,
        mut visit: impl FnMut(&mut S, usize, Range<usize>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        folded.set(original);
        let mut input = Input::new(folded.bytes());
        while let Some(found) = self.starts.find(input.clone()) {
            let start = found.start();
            input.set_start(start + 1);
            if follows_word(folded.bytes(), start) {
                continue;
            }
            for &term in &self.terms_by_start[found.pattern()] {
                if is_sought(state, term)
                    && let Some(end) = self.terms[term].phrase.match_at(original, folded, start)
                {
                    visit(state, term, folded.original(start..end))?;
                }
            }
        }
        ControlFlow::Continue(())
    }
}

/// The names of the columns that a query can look in.
pub(super) fn searchable(columns: &[Column]) -> Vec<String> {
    let has_words = |it: &&Column| matches!(it.kind, ColumnType::Text | ColumnType::List);
    columns
        .iter()
        .filter(has_words)
        .filter(|it| !it.is_hidden())
        .map(|it| it.name.clone())
        .collect()
}

/// The columns whose values are searched for `column:`. As in a filter, section 2A is one word.
pub(super) fn parts_of(column: &str) -> Vec<&str> {
    [column].into_iter().chain((column == "section").then_some("subsection")).collect()
}

/// The automaton gives only the longest start at a place, so each start also lists the terms of those
/// that it begins with.
fn starts_of(terms: &[Term]) -> Result<(AhoCorasick, Vec<Vec<usize>>)> {
    let mut own: HashMap<&[u8], Vec<usize>> = HashMap::new();
    for (number, term) in terms.iter().enumerate() {
        for start in term.phrase.starts() {
            own.entry(&start[..start.len().min(START_BYTES_MAX)]).or_default().push(number);
        }
    }
    let starts = Vec::from_iter(own.keys().copied());
    let terms_of = |start: &&[u8]| {
        let beginnings = (1..=start.len()).filter_map(|length| own.get(&start[..length]));
        let mut terms = Vec::from_iter(beginnings.flatten().copied());
        terms.sort_unstable();
        terms.dedup();
        terms
    };
    let automaton = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&starts);
    Ok((automaton.map_err(Error::internal)?, starts.iter().map(terms_of).collect()))
}
