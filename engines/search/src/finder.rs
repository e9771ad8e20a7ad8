//! Searching one table of documents.

use std::ops::{ControlFlow, Range};

use crisol_core::{Context, Stop};
use crisol_inputs::{Prefilter, Reader};
use crisol_messages::ColumnType::{Bytes, Text};
use crisol_messages::schedule::Profile;
use crisol_messages::work::Outcome;
use crisol_messages::{Column, DatasetKind, Error, ErrorCode, Result, Row};
use crisol_store::{PageReader, SOURCE, Segment, SideIndex, columns, shared_lines};
use crisol_survey::{Finder, Found, Order, Ranked, RowLayout, Sink, Table, find_column, scope};
use fixedbitset::FixedBitSet;
use regex_syntax::hir::Hir;

use crate::context::{self, MARGIN_BYTES};
use crate::find::{Cursor, Sort};
use crate::index::{Candidates, Lookup, NgramIndex, Requirement, TEXT};
use crate::pattern::{Pattern, RequiredWords};
use crate::request::Search;
use crate::texts::{ColumnTexts, IndexedTexts, SourceTexts, Texts, count_bytes};

const CONDITIONS_MAX: usize = 32;
const SHOWN: [&str; 5] = ["id", "date", "title", "match", "context"];

pub(crate) struct SearchFinder {
    /// The main pattern, then `--and`, then `--not`.
    terms: Vec<Term>,
    column: String,
    only_matching: bool,
    /// Whether the segments have an index of their `text`, and it may be used.
    has_index: bool,
    shown: Vec<&'static str>,
    /// Set for a list that has a cursor.
    order: Option<(Sort, Order)>,
    has_facets: bool,
    has_places: bool,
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
        let searchable: Vec<Column> = scope::columns(&search.scope, reader)
            .into_iter()
            .filter(|column| column.kind != Bytes)
            .collect();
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
        if search.facets && reader.kind() != DatasetKind::Documents {
            return Err(Error::bad_request("--facets is for documents").hint("count with --by"));
        }
        let order = |sort| {
            let after = Cursor::of(search.after.as_deref(), sort)?.map(|cursor| cursor.last);
            Ok::<_, Error>((
                sort,
                Order { is_newest_first: sort == Sort::Newest, has_ranks: false, after },
            ))
        };
        let finder = Self {
            order: search.sort.map(order).transpose()?,
            has_facets: search.facets,
            has_places: reader.kind() == DatasetKind::Documents,
            terms: terms.collect::<Result<_>>()?,
            has_index: !search.no_index && NgramIndex.serves(reader.kind()),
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

    /// Each term's candidates, and the rows that are candidates of all that must match.
    fn narrow(
        &self,
        lookup: &mut Lookup,
        rows: &FixedBitSet,
    ) -> Result<(Vec<Candidates>, FixedBitSet)> {
        let (mut rows, mut candidates) = (rows.clone(), Vec::new());
        for term in &self.terms {
            let found = lookup.candidates(&term.requirement, &rows)?;
            // A candidate for `--not` may yet not match, so it rules nothing out.
            if term.must_match {
                rows.clone_from(&found.rows);
            }
            candidates.push(found);
        }
        Ok((candidates, rows))
    }

    /// The index of `text` also serves a source that has nothing but lines of its text: whatever a
    /// pattern needs of a line of that source, it then needs of a line of the text.
    fn find_in_sources(
        &self,
        segment: &Segment,
        rows: &FixedBitSet,
        sink: &mut Sink,
    ) -> Result<()> {
        let mut stored = PageReader::new(segment, SOURCE)?;
        if !segment.info().keys.has_shared_lines {
            return self.verify(rows, &mut SourceTexts::new(stored, None), &|_, _| None, sink);
        }
        let (block_map, mut candidates) = segment.with_side(&NgramIndex, |file| {
            let mut lookup = Lookup::open(file)?;
            Ok((lookup.block_map()?, self.narrow(&mut lookup, rows)?.1))
        })?;
        for row in rows.ones() {
            if !shared_lines::are_all(stored.value(row)?) {
                candidates.insert(row);
            }
        }
        let texts = IndexedTexts::new(segment, &block_map, false)?;
        texts.fetch_ahead(&candidates, None)?;
        self.verify(&candidates, &mut SourceTexts::new(stored, Some(texts)), &|_, _| None, sink)
    }

    fn find_indexed(&self, segment: &Segment, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let (block_map, text_bytes, candidates, rows) = segment.with_side(&NgramIndex, |file| {
            let mut lookup = Lookup::open(file)?;
            let (candidates, rows) = self.narrow(&mut lookup, rows)?;
            let block_map = (!rows.is_clear()).then(|| lookup.block_map()).transpose()?;
            Ok((block_map, lookup.text_bytes(), candidates, rows))
        })?;
        let Some(block_map) = block_map else {
            sink.tally().count("candidates", 0);
            count_bytes(sink.tally(), [0, 0, text_bytes]);
            return Ok(());
        };

        let is_scan = rows.count_ones(..) * 2 > rows.len() && candidates[0].blocks().is_none();
        let mut texts = IndexedTexts::new(segment, &block_map, is_scan)?;
        candidates.iter().try_for_each(|term| texts.fetch_ahead(&rows, term.blocks()))?;
        let spans = |term: usize, row: usize| candidates[term].spans(&block_map, row);
        self.verify(&rows, &mut texts, &spans, sink)?;
        texts.count(sink.tally());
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
        let mut hits = Vec::new();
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
                    if self.order.is_some() {
                        hits.push(Ranked {
                            rank: 0,
                            row,
                            detail: offset + found.start..offset + found.end,
                        });
                        return Ok(ControlFlow::Break(()));
                    }
                    sink.hit(row, offset + found.start, || {
                        self.values(text, offset, found.clone())
                    })?;
                    Ok(if self.only_matching {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    })
                },
            )?;
        }
        if self.order.is_none() {
            return Ok(());
        }
        sink.rank(hits, |Ranked { row, detail: found, .. }| {
            let start = found.start.saturating_sub(MARGIN_BYTES);
            let text = texts.part(*row, start..found.end + MARGIN_BYTES)?.unwrap_or_default();
            Ok(self.values(text, start, found.start - start..found.end - start))
        })
    }

    /// `text` starts at `offset` in its document.
    fn values(&self, text: &[u8], offset: usize, found: Range<usize>) -> Row {
        let place = (self.column == TEXT).then_some(offset + found.start);
        let part = |range: Range<usize>| String::from_utf8_lossy(&text[range]).into_owned();
        let mut values = context::values(text, &found, std::slice::from_ref(&found));
        if self.only_matching {
            values.extend(
                self.terms[0]
                    .pattern
                    .groups_in(text, found)
                    .into_iter()
                    .map(|group| group.map(part).into()),
            );
        }
        values.extend(self.has_places.then(|| place.into()));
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

impl Finder for SearchFinder {
    fn layout(&self) -> RowLayout {
        let mut own = context::columns();
        own.extend(self.group_names().map(|name| Column::new(name, Text)));
        let shown =
            self.shown.iter().copied().chain(self.group_names()).map(str::to_owned).collect();
        RowLayout {
            own,
            shown,
            highlight: Some(context::HIGHLIGHT),
            order: self.order.clone().map(|(_, order)| order),
            has_facets: self.has_facets,
            has_places: self.has_places,
            ..RowLayout::default()
        }
    }

    fn conclude(&self, mut found: Found, context: &Context) -> Result<Outcome> {
        if let Some((sort, _)) = self.order {
            Cursor::add_facts(&mut found, sort, None, context)?;
        }
        Ok(found.answer.into())
    }

    fn needs_text(&self) -> bool {
        // The empty pattern lists every document.
        let is_empty = |term: &Term| *term.pattern.hir() == Hir::empty();
        [TEXT, SOURCE].contains(&self.column.as_str()) && !self.terms.iter().all(is_empty)
    }

    fn prefilter(&self) -> Option<Box<Prefilter>> {
        let wanted = self.terms.iter().filter(|term| term.must_match).map(|it| it.pattern.hir());
        let words =
            (self.has_index && self.column == TEXT).then(|| RequiredWords::of(wanted))??;
        Some(Box::new(move |characters| words.are_in(characters)))
    }

    fn describe(&self, profile: &mut Profile) {
        let wanted = self.terms.iter().filter(|term| term.must_match);
        let grams: usize = wanted.map(|term| term.requirement.grams()).sum();
        profile.mode = match grams {
            _ if !self.has_index || self.column != TEXT => format!("read {}", self.column),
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
            Table::Stored(segment) if self.has_index && self.column == TEXT => {
                self.find_indexed(segment, rows, sink)
            }
            Table::Stored(segment) if self.has_index && self.column == SOURCE => {
                self.find_in_sources(segment, rows, sink)
            }
            _ => {
                let array = columns::named(&table.columns(&[&self.column])?, &self.column)?.clone();
                self.verify(rows, &mut ColumnTexts::new(array), &|_, _| None, sink)
            }
        }
    }
}
