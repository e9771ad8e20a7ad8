//! Many searches of any kind, in one pass over some documents.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use crisol_core::Stop;
use crisol_messages::{Column, Result};
use crisol_survey::Table;
use crisol_survey::many::{Compiled, Hit, HitSink, ManySearches, Sought};
use crisol_text::letters;
use fixedbitset::FixedBitSet;

use crate::context;
use crate::find::ManyQueries;
use crate::index::{Lookup, Requirement};
use crate::passages::look_up;
use crate::pattern::Pattern;
use crate::request::MatchOptions;
use crate::screen::{ManyLists, check_names};

/// So many documents are held at a time.
const BATCH_ROWS: usize = 512;
/// Of a pattern's matches in a document, so many tell whether a correction has a new one.
const PATTERN_MATCHES_MAX: usize = 64;
const FOUND_CHARS_MAX: usize = 100;

struct Searches {
    queries: ManyQueries,
    lists: ManyLists,
    patterns: Vec<OnePattern>,
}

struct OnePattern {
    search: usize,
    pattern: Pattern,
    requirement: Requirement,
}

/// See [`crisol_survey::many::Compile`].
pub fn compile_many(sought: &[(usize, Sought)], columns: &[Column]) -> Compiled {
    let mut queries = ManyQueries::new(columns);
    let mut lists = Vec::new();
    let mut patterns = Vec::new();
    let mut refused = Vec::new();
    for &(search, sought) in sought {
        let added = match sought {
            Sought::Words { query, is_exact } => queries.add(search, query, is_exact),
            Sought::Names(names) => check_names(names).map(|()| lists.push((search, names))),
            Sought::Pattern { pattern, is_exact } => {
                OnePattern::new(search, pattern, is_exact).map(|it| patterns.push(it))
            }
        };
        refused.extend(added.err().map(|error| (search, error)));
    }
    let searches = Searches { queries, lists: ManyLists::new(&lists), patterns };
    Compiled { searches: Box::new(searches), refused }
}

impl ManySearches for Searches {
    fn find(
        &self,
        table: &Table,
        rows: &FixedBitSet,
        sink: &mut dyn HitSink,
        stop: &Stop,
    ) -> Result<()> {
        let narrow = |mut lookup: Option<&mut Lookup>| {
            let candidates = self.patterns.iter().map(|it| match &mut lookup {
                Some(lookup) => Ok(lookup.candidates(&it.requirement, rows)?.rows),
                None => Ok(rows.clone()),
            });
            candidates.collect::<Result<Vec<_>>>()
        };
        let (_, candidates) = look_up(table, !self.patterns.is_empty(), narrow)?;
        let mut find_words = self.queries.finder();
        let mut find_names = self.lists.finder(stop);
        let columns = self.queries.stored_columns();
        for batch in Vec::from_iter(rows.ones().map(|row| row as u32)).chunks(BATCH_ROWS) {
            for (&row, values) in batch.iter().zip(table.rows(&columns, batch)?) {
                stop.check()?;
                let row = row as usize;
                let text = values[0].as_text().unwrap_or_default().as_bytes();
                find_words(row, &values, sink)?;
                find_names(row, text, sink)?;
                for (pattern, candidates) in self.patterns.iter().zip(&candidates) {
                    if candidates[row]
                        && sink.wants(pattern.search, row)?
                        && let Some(hit) = pattern.hit(text, stop)?
                    {
                        sink.take(pattern.search, row, hit)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl OnePattern {
    fn new(search: usize, source: &str, is_exact: bool) -> Result<Self> {
        let pattern = Pattern::new(source, MatchOptions::forgiving_unless(is_exact), true)?;
        Ok(Self { search, requirement: Requirement::of(pattern.hir()), pattern })
    }

    fn hit(&self, text: &[u8], stop: &Stop) -> Result<Option<Hit>> {
        let mut places = Vec::new();
        _ = self.pattern.each_match(text, 0..text.len(), stop, |place| {
            places.push(place);
            let is_last = places.len() == PATTERN_MATCHES_MAX;
            Ok(if is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        })?;
        let found = places.iter().map(|place| String::from_utf8_lossy(&text[place.clone()]));
        let found = found.map(|it| letters::fold(&format!("{it:.FOUND_CHARS_MAX$}")));
        Ok(places.first().map(|first| Hit {
            context: context::values(text, first, &places),
            found: BTreeSet::from_iter(found).into_iter().collect(),
            name: None,
            place: Some(first.start),
        }))
    }
}
