//! The words of a hit that are shown.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::{ControlFlow, Range};

use crisol_gazettes::document::COLUMNS;
use crisol_messages::{Result, Row, Value};
use crisol_text::folded::Folded;

use super::matcher::{Match, Matcher};
use super::query::Query;
use crate::context::{self, MARGIN_BYTES};

/// The best of this many matches is shown.
pub(super) const MATCHES_MAX: usize = 32;
/// Matches that start this close are in one context.
const NEAR_BYTES: usize = 60;
const TITLE_BYTES_MAX: usize = 4 << 10;

/// The values of [`context::columns`] for a document that meets the query, and the place of its match.
pub(super) fn values(matcher: &mut Matcher, row: usize, is_together: bool) -> Result<Row> {
    let Some(found) = best_match(matcher, row, is_together)? else {
        let start = opening(matcher.passages.read(row, 0..TITLE_BYTES_MAX + MARGIN_BYTES)?);
        return Ok([start, vec![Value::Null]].concat());
    };
    let (query, place) = (matcher.query, found.start);
    let (text, found) = matcher.passages.read_around(row, &found)?;
    let marks = marks(query, text, &mut matcher.folded, Some(found.clone()));
    let mut values = context::values(text, &found, &marks);
    values.push(place.into());
    Ok(values)
}

/// The matches in a text, in order, with those that touch joined.
fn marks(
    query: &Query,
    text: &[u8],
    folded: &mut Folded,
    known: Option<Range<usize>>,
) -> Vec<Range<usize>> {
    let mut marks = Vec::from_iter(known);
    let is_sought = |_: &Vec<Range<usize>>, term| query.is_wanted_in_text(term);
    _ = query.each_match(text, folded, &mut marks, is_sought, |marks, _, place| {
        marks.push(place);
        ControlFlow::Continue(())
    });
    joined(marks)
}

pub(super) fn joined(mut marks: Vec<Range<usize>>) -> Vec<Range<usize>> {
    marks.sort_unstable_by_key(|mark| mark.start);
    marks.dedup_by(|next, mark| {
        let overlaps = next.start <= mark.end;
        if overlaps {
            mark.end = mark.end.max(next.end);
        }
        overlaps
    });
    marks
}

pub(crate) struct WordMarker(Query, Folded);

impl WordMarker {
    pub(crate) fn new(query: &str, is_exact: bool) -> Result<Self> {
        Ok(Self(Query::new(query, is_exact, false, COLUMNS.clone())?, Folded::default()))
    }

    pub(crate) fn marks(&mut self, text: &str) -> Vec<Range<usize>> {
        marks(&self.0, text.as_bytes(), &mut self.1, None)
    }
}

/// The words together if it has them, or else the match with most terms near it. The title is shown
/// anyway, so a match in the body is better.
fn best_match(
    matcher: &mut Matcher,
    row: usize,
    is_together: bool,
) -> Result<Option<Range<usize>>> {
    let query = matcher.query;
    let together = query.together_term().filter(|_| is_together);
    let is_sought = |term| together.map_or(query.is_wanted_in_text(term), |it| it == term);
    let is_one_term = together.is_some() || query.wanted.len() == 1;
    let mut matches: Vec<Match> = Vec::new();
    matcher.each_match(row, is_sought, |found| {
        let is_last = (is_one_term && !found.is_in_title) || matches.len() + 1 == MATCHES_MAX;
        matches.push(found);
        if is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    Ok(best_of(&matches, &query.typed))
}

/// `typed` is by term.
pub(super) fn best_of(matches: &[Match], typed: &[String]) -> Option<Range<usize>> {
    let merit = |found: &&Match| {
        let near = matches.iter().filter(|other| {
            other.is_in_title == found.is_in_title
                && other.place.start.abs_diff(found.place.start) <= NEAR_BYTES
        });
        let terms = BTreeSet::from_iter(near.map(|other| other.term));
        // A long term says more than `de` does.
        let letters: usize = terms.iter().map(|&term| typed[term].len()).sum();
        (letters, !found.is_in_title, Reverse(found.place.start))
    };
    matches.iter().max_by_key(merit).map(|found| found.place.clone())
}

/// For a hit with nothing to mark in its text: how its body starts.
pub(super) fn opening(text: &[u8]) -> Row {
    let start = memchr::memchr(b'\n', &text[..text.len().min(TITLE_BYTES_MAX)]);
    let start = start.map_or(0, |title_end| title_end + 1);
    let mut values = context::values(text, &(start..start), &[]);
    values[0] = Value::Null;
    values
}
