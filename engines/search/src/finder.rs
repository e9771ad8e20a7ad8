//! Searching one table of documents.

use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use crisol_core::Stop;
use crisol_inputs::{Reader, stored_columns};
use crisol_messages::ColumnType::{Bytes, Integer, Text};
use crisol_messages::schedule::Profile;
use crisol_messages::{Column, Error, ErrorCode, Highlight, Result, Row};
use crisol_store::{RunReader, Segment, SideIndex, columns};
use crisol_survey::{Finder, RowLayout, Sink, Table, find_column};
use fixedbitset::FixedBitSet;
use regex_syntax::hir::Hir;

use crate::index::{BlockMap, Candidates, Lookup, NgramIndex, Requirement, TEXT};
use crate::pattern::Pattern;
use crate::request::Search;
use crate::texts::{ColumnTexts, IndexedTexts, Texts};

const CONDITIONS_MAX: usize = 32;
/// On each side of a match, within its line.
const CONTEXT_BYTES: usize = 80;
const SHOWN: [&str; 5] = ["id", "date", "title", "match", "context"];

pub(crate) struct SearchFinder {
    /// The main pattern, then `--and`, then `--not`.
    terms: Vec<Term>,
    column: String,
    only_matching: bool,
    uses_index: bool,
    shown: Vec<&'static str>,
}

struct Term {
    pattern: Pattern,
    requirement: Requirement,
    must_match: bool,
}

/// Which stretches of a row's text a term must be searched in: `None` for all of it.
type Spans<'a> = dyn Fn(usize, usize) -> Option<Vec<Range<usize>>> + 'a;

impl SearchFinder {
    pub(crate) fn new(search: &Search, reader: &dyn Reader) -> Result<Self> {
        if search.and.len() + search.not.len() > CONDITIONS_MAX {
            let message = format!("there are over {CONDITIONS_MAX} --and and --not patterns");
            return Err(Error::new(ErrorCode::TooLarge, message).hint("join the --not ones with |"));
        }
        let searchable: Vec<Column> =
            stored_columns(reader).into_iter().filter(|column| column.kind != Bytes).collect();
        let column = find_column(&searchable, search.column.as_deref().unwrap_or(TEXT), "--in")?;
        let column = searchable[column].name.clone();
        let normalizes = reader.normalizes(&column);
        let wanted = [&search.pattern].into_iter().chain(&search.and).map(|source| (source, true));
        let terms = wanted.chain(search.not.iter().map(|source| (source, false))).map(
            |(source, must_match)| {
                let pattern = Pattern::new(source, search.options, normalizes)?;
                Ok(Term { requirement: Requirement::of(pattern.hir()), pattern, must_match })
            },
        );
        let finder = Self {
            terms: terms.collect::<Result<_>>()?,
            uses_index: column == TEXT && !search.no_index && NgramIndex.serves(reader.kind()),
            shown: [&SHOWN, reader.whereabouts()].concat(),
            column,
            only_matching: search.only_matching,
        };
        if let Some(name) =
            finder.group_names().find(|name| finder.shown.contains(name) || name.starts_with('_'))
        {
            let message =
                format!("a group cannot be named `{name}`: the answer keeps that name for itself");
            return Err(Error::new(ErrorCode::BadPattern, message).hint("rename the group"));
        }
        Ok(finder)
    }

    fn group_names(&self) -> impl Iterator<Item = &str> {
        self.terms[0].pattern.named_groups().map(|(_, name)| name).filter(|_| self.only_matching)
    }

    fn find_indexed(&self, segment: &Segment, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let (block_map, candidates, rows): (Arc<BlockMap>, Vec<Candidates>, _) = segment
            .with_side(&NgramIndex, |file| {
                let (mut lookup, mut rows, mut candidates) =
                    (Lookup::open(file)?, rows.clone(), Vec::new());
                for term in &self.terms {
                    let found = lookup.candidates(&term.requirement, &rows)?;
                    // A candidate for `--not` may yet not match, so it rules nothing out.
                    if term.must_match {
                        rows.clone_from(&found.rows);
                    }
                    candidates.push(found);
                }
                Ok((lookup.into_block_map(), candidates, rows))
            })?;

        let is_scan = rows.count_ones(..) * 2 > rows.len() && !candidates[0].has_blocks();
        let mut texts = IndexedTexts {
            block_map: &block_map,
            reader: RunReader::new(segment, block_map.runs(), is_scan)?,
            bytes_examined: 0,
        };
        let spans = |term: usize, row: usize| candidates[term].spans(&block_map, row);
        self.verify(&rows, &mut texts, &spans, sink)?;
        sink.tally().count("bytes_decoded", texts.reader.bytes_decoded());
        // Several patterns can examine the same text.
        let examined = texts.bytes_examined.min(block_map.text_bytes());
        sink.tally().count("bytes_examined", examined as u64);
        sink.tally().count("bytes_skipped", (block_map.text_bytes() - examined) as u64);
        Ok(())
    }

    fn verify(
        &self,
        rows: &FixedBitSet,
        texts: &mut dyn Texts,
        spans: &Spans,
        sink: &mut Sink,
    ) -> Result<()> {
        sink.tally().count("candidates", rows.count_ones(..) as u64);
        let stop = sink.stop;
        'rows: for row in rows.ones() {
            stop.check()?;
            for (index, term) in self.terms.iter().enumerate().skip(1) {
                let mut matches = false;
                each_match(&term.pattern, texts, row, spans(index, row), stop, |_, _, _| {
                    matches = true;
                    Ok(ControlFlow::Break(()))
                })?;
                if matches != term.must_match {
                    continue 'rows;
                }
            }
            each_match(
                &self.terms[0].pattern,
                texts,
                row,
                spans(0, row),
                stop,
                |text, offset, found| {
                    // As in grep, -o has nothing to show for an empty match.
                    if self.only_matching && found.is_empty() {
                        return Ok(ControlFlow::Continue(()));
                    }
                    sink.hit(row, offset + found.start, || self.values(text, found))?;
                    Ok(if self.only_matching {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    })
                },
            )?;
        }
        Ok(())
    }

    fn values(&self, text: &[u8], found: Range<usize>) -> Row {
        let part = |range: Range<usize>| String::from_utf8_lossy(&text[range]).into_owned();
        let context = context(text, &found);
        let mut values: Row = vec![
            part(found.clone()).into(),
            part(context.clone()).into(),
            (found.start - context.start).into(),
        ];
        if self.only_matching {
            values.extend(
                self.terms[0]
                    .pattern
                    .groups_in(text, found)
                    .into_iter()
                    .map(|group| group.map(part).into()),
            );
        }
        values
    }
}

/// Visits each match with some whole lines around it, where those start in the row's text, and its
/// place in them.
fn each_match(
    pattern: &Pattern,
    texts: &mut dyn Texts,
    row: usize,
    spans: Option<Vec<Range<usize>>>,
    stop: &Stop,
    mut visit: impl FnMut(&[u8], usize, Range<usize>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let whole = 0..usize::MAX;
    for span in spans.as_deref().unwrap_or(std::slice::from_ref(&whole)) {
        // A line end on either side tells `\A` and `\z` that the text goes on.
        let offset = span.start.saturating_sub(1);
        let Some(text) = texts.part(row, offset..span.end.saturating_add(1))? else { break };
        let span = span.start - offset..text.len().min(span.end - offset);
        if pattern.each_match(text, span, stop, |found| visit(text, offset, found))?.is_break() {
            break;
        }
    }
    Ok(())
}

/// The match with some of its line on each side, cut between words where it can be.
fn context(text: &[u8], found: &Range<usize>) -> Range<usize> {
    let is_inside_character = |at: &usize| text.get(*at).is_some_and(|byte| byte & 0xc0 == 0x80);
    let earliest = found.start.saturating_sub(CONTEXT_BYTES);
    let before = &text[earliest..found.start];
    let start = match memchr::memrchr(b'\n', before) {
        None if earliest == 0 => 0,
        cut => earliest + cut.or_else(|| memchr::memchr(b' ', before)).map_or(0, |at| at + 1),
    };
    let after = &text[found.end..text.len().min(found.end + CONTEXT_BYTES)];
    let end = match memchr::memchr(b'\n', after) {
        None if after.len() < CONTEXT_BYTES => text.len(),
        cut => found.end + cut.or_else(|| memchr::memrchr(b' ', after)).unwrap_or(after.len()),
    };
    let start = (start..found.start).find(|at| !is_inside_character(at)).unwrap_or(found.start);
    start..(found.end..=end).rfind(|at| !is_inside_character(at)).unwrap_or(found.end)
}

impl Finder for SearchFinder {
    fn layout(&self) -> RowLayout {
        let mut own = Column::list(&[("match", Text), ("context", Text), ("_offset", Integer)]);
        own.extend(self.group_names().map(|name| Column::new(name, Text)));
        let shown =
            self.shown.iter().copied().chain(self.group_names()).map(str::to_owned).collect();
        RowLayout { own, shown, highlight: Some(Highlight { matched: 0, context: 1, offset: 2 }) }
    }

    fn needs_text(&self) -> bool {
        // The empty pattern lists every document.
        let is_empty = |term: &Term| *term.pattern.hir() == Hir::empty();
        [TEXT, "xml"].contains(&self.column.as_str()) && !self.terms.iter().all(is_empty)
    }

    fn describe(&self, profile: &mut Profile) {
        let wanted = self.terms.iter().filter(|term| term.must_match);
        let grams: usize = wanted.map(|term| term.requirement.grams()).sum();
        profile.mode = match grams {
            _ if !self.uses_index => format!("read {}", self.column),
            0 => "scan".to_owned(),
            _ => "index".to_owned(),
        };
        profile.count("grams", grams);
        profile.count("terms", self.terms.len());
        profile.count("every_match", self.only_matching);
        self.terms.iter().for_each(|term| term.pattern.describe(profile));
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        match table {
            Table::Stored(segment) if self.uses_index => self.find_indexed(segment, rows, sink),
            _ => {
                let array = columns::named(&table.columns(&[&self.column])?, &self.column)?.clone();
                self.verify(rows, &mut ColumnTexts::new(array), &|_, _| None, sink)
            }
        }
    }
}
