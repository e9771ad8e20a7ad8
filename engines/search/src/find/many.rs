//! Many queries on one document. The work goes by the terms that the document has, not by the queries.

use crisol_messages::{Column, Result, Value};
use crisol_survey::many::{Hit, HitSink};
use crisol_text::letters;

use super::condition::Condition;
use super::excerpt::{self, MATCHES_MAX};
use super::matcher::Match;
use super::query::{parts_of, searchable};
use super::request::check_size;
use super::syntax;
use super::term_index::{Matches, Scratch, TermIndex};
use crate::context;
use crate::index::TEXT;
use crate::texts::searched_text;

pub(crate) struct ManyQueries {
    searchable: Vec<String>,
    /// The first is the text.
    columns: Vec<ColumnTerms>,
    queries: Vec<OneQuery>,
    /// The queries that a document with none of their terms meets, such as `-corrección`.
    unconditional: Vec<usize>,
}

#[derive(Default)]
struct ColumnTerms {
    name: String,
    index: TermIndex,
    /// By term, the queries that have it.
    users: Vec<Vec<usize>>,
}

struct OneQuery {
    search: usize,
    condition: Condition,
    /// By its own term: the column, and the term's number there.
    terms: Vec<(usize, usize)>,
    typed: Vec<String>,
    wanted: Vec<usize>,
    together: Option<usize>,
}

impl ManyQueries {
    pub(crate) fn new(columns: &[Column]) -> Self {
        Self {
            searchable: searchable(columns),
            columns: vec![ColumnTerms { name: TEXT.to_owned(), ..ColumnTerms::default() }],
            queries: Vec::new(),
            unconditional: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, search: usize, typed: &str, is_exact: bool) -> Result<()> {
        check_size(typed)?;
        let parsed = syntax::parse(&letters::normalize(typed), is_exact, &self.searchable)?;
        let number = self.queries.len();
        let condition = parsed.condition();
        let mut terms = Vec::new();
        for term in parsed.terms {
            let name = term.column.as_deref().unwrap_or(TEXT);
            let place = self.columns.iter().position(|it| it.name == name).unwrap_or_else(|| {
                self.columns.push(ColumnTerms { name: name.to_owned(), ..ColumnTerms::default() });
                self.columns.len() - 1
            });
            let ColumnTerms { index, users, .. } = &mut self.columns[place];
            let term = index.add(term.phrase);
            users.resize(users.len().max(term + 1), Vec::new());
            users[term].push(number);
            terms.push((place, term));
        }
        if condition.holds(&vec![Some(false); terms.len()]) == Some(true) {
            self.unconditional.push(number);
        }
        self.queries.push(OneQuery {
            search,
            wanted: condition.wanted_terms(),
            condition,
            terms,
            typed: parsed.typed,
            together: parsed.together.map(|(term, _)| term),
        });
        Ok(())
    }

    /// The stored columns that it needs. The first is the text.
    pub(crate) fn stored_columns(&self) -> Vec<&str> {
        self.columns.iter().flat_map(|column| parts_of(&column.name)).collect()
    }

    /// Gives a function that takes a document's row, and its values of [`Self::stored_columns`].
    pub(crate) fn finder(&self) -> impl FnMut(usize, &[Value], &mut dyn HitSink) -> Result<()> {
        let mut scratch = Scratch::default();
        move |row, values, sink| {
            if self.queries.is_empty() {
                return Ok(());
            }
            let text = values[0].as_text().unwrap_or_default().as_bytes();
            let mut matches = vec![self.columns[0].index.matches(text, &mut scratch)];
            let mut others = values[1..].iter();
            for ColumnTerms { name, index, .. } in &self.columns[1..] {
                let parts = others.by_ref().take(parts_of(name).len());
                let parts = Vec::from_iter(parts.filter_map(|it| searched_text(it.clone())));
                matches.push(index.matches(parts.join(" ").as_bytes(), &mut scratch));
            }
            for query in self.met(&matches) {
                if sink.wants(query.search, row)? {
                    sink.take(query.search, row, query.hit(text, &matches))?;
                }
            }
            Ok(())
        }
    }

    /// `matches` is by column.
    fn met(&self, matches: &[Matches]) -> impl Iterator<Item = &OneQuery> {
        let mut candidates = self.unconditional.clone();
        for (column, found) in self.columns.iter().zip(matches) {
            candidates.extend(found.keys().flat_map(|&term| &column.users[term]));
        }
        candidates.sort_unstable();
        candidates.dedup();
        let mut has = Vec::new();
        candidates.into_iter().map(|number| &self.queries[number]).filter(move |query| {
            has.clear();
            has.extend(query.terms.iter().map(|(at, term)| Some(matches[*at].contains_key(term))));
            query.condition.holds(&has) == Some(true)
        })
    }
}

impl OneQuery {
    /// Its context is the one that `find` gives.
    fn hit(&self, text: &[u8], matches: &[Matches]) -> Hit {
        let places = |own: usize| matches[self.terms[own].0].get(&self.terms[own].1);
        let title_end = memchr::memchr(b'\n', text).unwrap_or(text.len());
        let in_text = |terms: &[usize]| {
            let mut all = Vec::new();
            for &term in terms.iter().filter(|&&term| self.terms[term].0 == 0) {
                all.extend(places(term).into_iter().flatten().map(|place| Match {
                    term,
                    place: place.clone(),
                    is_in_title: place.start < title_end,
                }));
            }
            all.sort_by_key(|found| found.place.start);
            all
        };
        let (together, apart) = (in_text(self.together.as_slice()), in_text(&self.wanted));
        let shown = if together.is_empty() { &apart } else { &together };
        let best = excerpt::best_of(&shown[..shown.len().min(MATCHES_MAX)], &self.typed);
        let place = best.as_ref().map(|best| best.start);
        let context = match best {
            Some(best) => {
                let marks = apart.iter().map(|found| found.place.clone()).chain([best.clone()]);
                context::values(text, &best, &excerpt::joined(marks.collect()))
            }
            None => excerpt::opening(text),
        };
        let found = self.wanted.iter().filter(|&&term| places(term).is_some());
        Hit {
            context,
            place,
            found: found.map(|&it| letters::fold(&self.typed[it])).collect(),
            name: None,
        }
    }
}
