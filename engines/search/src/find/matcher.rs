//! Running a query on one table.

use std::cmp::Reverse;
use std::ops::{ControlFlow, Range};

use crisol_core::Stop;
use crisol_messages::Result;
use crisol_store::columns;
use crisol_survey::{Sink, Table};
use crisol_text::folded::Folded;
use fixedbitset::FixedBitSet;

use super::condition::Condition;
use super::query::{Query, parts_of};
use crate::index::Lookup;
use crate::passages::{Passages, Places, look_up};
use crate::texts::{ColumnTexts, Texts};

pub(super) struct Matcher<'a> {
    pub(super) query: &'a Query,
    /// The rows that may meet the clauses.
    pub(super) candidates: FixedBitSet,
    pub(super) passages: Passages<'a>,
    pub(super) folded: Folded,
    /// By term, for every candidate. A term of another column than the text is in just these rows.
    places: Vec<Places>,
    /// By term, whether the document that was last examined has it, if that is known.
    has: Vec<Option<bool>>,
    stop: Stop,
}

/// A match in a document's text.
pub(super) struct Match {
    pub(super) term: usize,
    pub(super) place: Range<usize>,
    /// A text's first line is its title.
    pub(super) is_in_title: bool,
}

/// What to run, and on what.
pub(super) struct Task<'a> {
    pub(super) query: &'a Query,
    pub(super) table: &'a Table,
    pub(super) rows: &'a FixedBitSet,
    pub(super) uses_index: bool,
    /// Whether only the documents that meet the whole query will be examined.
    pub(super) needs_every_clause: bool,
}

impl Task<'_> {
    pub(super) fn run(
        self,
        sink: &mut Sink,
        work: impl FnOnce(&mut Matcher, &mut Sink) -> Result<()>,
    ) -> Result<()> {
        let stop = sink.stop.clone();
        let (block_map, (candidates, places)) =
            look_up(self.table, self.uses_index, |lookup| self.narrow(lookup, &stop))?;
        let is_scan = candidates.count_ones(..) * 2 > candidates.len()
            && (0..places.len()).any(|term| self.query.needs[term].is_nothing());
        sink.tally().count("candidates", candidates.count_ones(..) as u64);
        let passages = Passages::open(self.table, block_map.as_deref(), is_scan)?;
        places.iter().try_for_each(|places| passages.fetch_ahead(places, &candidates))?;
        let mut matcher = Matcher {
            query: self.query,
            candidates,
            passages,
            folded: Folded::default(),
            has: vec![None; places.len()],
            places,
            stop,
        };
        work(&mut matcher, sink)?;
        matcher.passages.count(sink.tally());
        Ok(())
    }

    /// A term is looked up among the rows that the clauses before it have left. Those include every
    /// candidate, so what is known of a candidate does not depend on the order of the clauses.
    fn narrow(
        &self,
        mut lookup: Option<&mut Lookup>,
        stop: &Stop,
    ) -> Result<(FixedBitSet, Vec<Places>)> {
        let query = self.query;
        let mut clauses = Vec::from_iter(query.clauses.iter().map(|clause| &clause.condition));
        clauses.sort_by_key(|clause| match clause {
            Condition::Term(term) if query.is_in_text(*term) => Reverse(query.needs[*term].grams()),
            _ => Reverse(0),
        });
        let others = query.together_term().into_iter().chain(query.words_of_phrases.clone());
        let others = Vec::from_iter(others.map(Condition::Term));
        let mut rows = self.rows.clone();
        let mut places: Vec<Option<Places>> = query.terms.iter().map(|_| None).collect();
        for (number, clause) in clauses.iter().copied().chain(&others).enumerate() {
            let mut terms = Vec::new();
            clause.each_term(true, &mut |term, _| terms.push(term));
            for term in terms {
                stop.check()?;
                if places[term].is_none() {
                    places[term] = Some(match &query.terms[term].column {
                        Some(column) => Places::everywhere(&self.rows_with(term, column, &rows)?),
                        None => Places::of(&query.needs[term], &rows, lookup.as_deref_mut())?,
                    });
                }
            }
            if self.needs_every_clause && number < clauses.len() {
                rows = possible(clause, &rows, &places);
            }
        }
        let or_nowhere = |places: Option<Places>| {
            places.unwrap_or_else(|| Places::everywhere(&FixedBitSet::with_capacity(rows.len())))
        };
        let places = places.into_iter().map(or_nowhere).collect();
        Ok((rows, places))
    }

    fn rows_with(&self, term: usize, column: &str, rows: &FixedBitSet) -> Result<FixedBitSet> {
        let mut found = FixedBitSet::with_capacity(rows.len());
        if rows.is_clear() {
            return Ok(found);
        }
        let names = parts_of(column);
        let batch = self.table.columns(&names)?;
        let texts =
            names.iter().map(|name| Ok(ColumnTexts::new(columns::named(&batch, name)?.clone())));
        let mut texts = texts.collect::<Result<Vec<_>>>()?;
        let mut text = Vec::new();
        let mut folded = Folded::default();
        for row in rows.ones() {
            text.clear();
            for part in &mut texts {
                text.extend(part.part(row, 0..usize::MAX)?.unwrap_or_default());
                text.push(b' ');
            }
            let is_sought = |_: &(), sought| sought == term;
            let first = |_: &mut (), _, _| ControlFlow::Break(());
            found.set(
                row,
                self.query.each_match(&text, &mut folded, &mut (), is_sought, first).is_break(),
            );
        }
        Ok(found)
    }
}

/// Those of `rows` that may meet a condition. A row that may have a term may also lack it, so a
/// negation rules nothing out.
fn possible(condition: &Condition, rows: &FixedBitSet, places: &[Option<Places>]) -> FixedBitSet {
    match condition {
        Condition::Term(term) => places[*term].as_ref().map_or(rows.clone(), |it| &it.rows & rows),
        Condition::Not(_) => rows.clone(),
        Condition::All(parts) => {
            parts.iter().fold(rows.clone(), |left, part| possible(part, &left, places))
        }
        Condition::Any(parts) => {
            let none = FixedBitSet::with_capacity(rows.len());
            parts.iter().fold(none, |any, part| &any | &possible(part, rows, places))
        }
    }
}

impl Matcher<'_> {
    /// Which terms a document has. It reads only until `is_enough` says so, and only the terms that
    /// were not needed are then unknown.
    pub(super) fn examine(
        &mut self,
        row: usize,
        is_enough: impl Fn(&[Option<bool>]) -> bool,
    ) -> Result<&[Option<bool>]> {
        self.stop.check()?;
        let Self { query, places, has, .. } = self;
        for (term, (has, places)) in has.iter_mut().zip(&*places).enumerate() {
            let may_have = places.rows[row];
            *has = (!may_have || !query.is_in_text(term)).then_some(may_have);
        }
        if is_enough(has) {
            return Ok(has);
        }
        for passage in self.passages.of(row) {
            let is_open = |term: usize| has[term].is_none() && places[term].has(&passage);
            let open = (0..has.len()).filter(|&term| is_open(term)).count();
            if open == 0 {
                continue;
            }
            let mut left = open;
            let text = self.passages.read(row, passage.span)?;
            let is_sought = |has: &Vec<Option<bool>>, term: usize| has[term].is_none();
            _ = query.each_match(text, &mut self.folded, has, is_sought, |has, term, _| {
                has[term] = Some(true);
                left -= 1;
                if left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            if left < open && is_enough(has) {
                return Ok(has);
            }
        }
        has.iter_mut().for_each(|has| *has = has.or(Some(false)));
        Ok(has)
    }

    pub(super) fn meets(&mut self, row: usize, condition: &Condition) -> Result<bool> {
        let has = self.examine(row, |has| condition.holds(has).is_some())?;
        Ok(condition.holds(has) == Some(true))
    }

    /// For a term of another column than the text.
    pub(super) fn has_in_column(&self, row: usize, term: usize) -> bool {
        !self.query.is_in_text(term) && self.places[term].rows[row]
    }

    /// Visits the matches in a document's text of the terms that are sought, in order.
    pub(super) fn each_match(
        &mut self,
        row: usize,
        is_sought: impl Fn(usize) -> bool,
        mut visit: impl FnMut(Match) -> ControlFlow<()>,
    ) -> Result<()> {
        self.stop.check()?;
        let terms = self.places.iter().enumerate();
        let sought = Vec::from_iter(terms.filter(|(term, it)| it.rows[row] && is_sought(*term)));
        for passage in self.passages.of(row) {
            if !sought.iter().any(|(_, places)| places.has(&passage)) {
                continue;
            }
            let offset = passage.span.start;
            let text = self.passages.read(row, passage.span)?;
            let title_end = match offset {
                0 => memchr::memchr(b'\n', text).unwrap_or(text.len()),
                _ => 0,
            };
            let found = |_: &mut (), term, place: Range<usize>| {
                let is_in_title = place.start < title_end;
                visit(Match { term, place: offset + place.start..offset + place.end, is_in_title })
            };
            let is_sought = |_: &(), term| is_sought(term);
            if self.query.each_match(text, &mut self.folded, &mut (), is_sought, found).is_break() {
                break;
            }
        }
        Ok(())
    }
}
