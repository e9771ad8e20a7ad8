//! Screening one table, and summing up the names.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use crisol_core::Context;
use crisol_fusion::SortedRows;
use crisol_messages::ColumnType::Text as TextColumn;
use crisol_messages::schedule::Profile;
use crisol_messages::work::Outcome;
use crisol_messages::{Answer, Column, Result, Row, Value, Warning};
use crisol_survey::{Finder, Found, Order, Ranked, RowLayout, Sink, Table};
use crisol_text::folded::Folded;
use fixedbitset::FixedBitSet;

use super::first_words::Scratch;
use super::list::{Hit, List};
use super::mention::Text;
use super::vocabulary::is_given_name;
use crate::context;
use crate::index::Lookup;
use crate::passages::{Passages, Places, look_up};

const SHOWN: [&str; 8] = ["name", "id", "date", "title", "match", "quality", "context", "url"];

pub(super) struct ScreenFinder {
    pub(super) list: List,
    pub(super) uses_index: bool,
    /// Set to list the names with no hit, up to a number of them.
    pub(super) missing: Option<Option<u64>>,
}

/// Whether it is a variant, and its place in its document.
type Mention = (bool, Range<usize>);

/// By name, it keeps a document's first exact mention, or else its first variant.
pub(super) fn keep_best(best: &mut BTreeMap<usize, Mention>, hit: Hit, offset: usize) {
    let Hit { name, place, is_variant } = hit;
    if best.get(&name).is_none_or(|(was_variant, _)| *was_variant && !is_variant) {
        best.insert(name, (is_variant, offset + place.start..offset + place.end));
    }
}

pub(super) fn quality(is_variant: bool) -> &'static str {
    if is_variant { "variant" } else { "exact" }
}

impl ScreenFinder {
    fn mentions(
        &self,
        row: usize,
        places: &Places,
        passages: &mut Passages,
        (folded, scratch): &mut (Folded, Scratch),
        sink: &Sink,
    ) -> Result<BTreeMap<usize, Mention>> {
        let mut best: BTreeMap<usize, Mention> = BTreeMap::new();
        for passage in passages.of(row).filter(|passage| places.has(passage)) {
            let offset = passage.span.start;
            let original = passages.read(row, passage.span)?;
            folded.set(original);
            let mut keep = |hit| keep_best(&mut best, hit, offset);
            self.list.each_hit(Text { original, folded }, scratch, sink.stop, &mut keep)?;
        }
        Ok(best)
    }

    fn values(&self, passages: &mut Passages, hit: &Ranked<Mention>) -> Result<Row> {
        let (is_variant, place) = &hit.detail;
        let (text, found) = passages.read_around(hit.row, place)?;
        let mut values = context::values(text, &found, std::slice::from_ref(&found));
        values.push(self.list.typed[hit.rank as usize].as_str().into());
        values.extend([quality(*is_variant).into(), place.start.into()]);
        Ok(values)
    }
}

/// For entries that cannot be what the user meant, as when a table's surnames were left out.
fn doubtful(names: &[String]) -> Option<Warning> {
    const GIVEN_NAME_BYTES_MAX: usize = 16;
    let is_given = |name: &str| {
        name.len() <= GIVEN_NAME_BYTES_MAX && is_given_name(Folded::of(name.trim()).bytes())
    };
    let mut doubtful = names.iter().filter(|name| name.contains([';', '\t']) || is_given(name));
    let first = doubtful.next()?;
    let message = format!(
        "{} of the list's entries, such as `{first}`, may be only a given name, or several names; each entry is looked for as one whole name",
        1 + doubtful.count()
    );
    Some(Warning::new("names_doubtful", message))
}

impl Finder for ScreenFinder {
    fn layout(&self) -> RowLayout {
        let own = Column::list(&[("name", TextColumn), ("quality", TextColumn)]);
        RowLayout {
            own: [context::columns(), own].concat(),
            shown: SHOWN.map(str::to_owned).to_vec(),
            highlight: Some(context::HIGHLIGHT),
            order: Some(Order { is_newest_first: true, has_ranks: true, after: None }),
            notes_ranks: true,
            has_places: true,
            ..RowLayout::default()
        }
    }

    fn describe(&self, profile: &mut Profile) {
        let is_indexed = self.uses_index && self.list.needs.is_some();
        profile.mode = if is_indexed { "index" } else { "scan" }.to_owned();
        profile.count("names", self.list.typed.len());
    }

    fn needs_text(&self) -> bool {
        true
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let narrow =
            |lookup: Option<&mut Lookup>| Places::of_any(self.list.needs.as_ref(), rows, lookup);
        let (block_map, places) = look_up(table, self.uses_index, narrow)?;
        sink.tally().count("candidates", places.rows.count_ones(..) as u64);
        let mut passages = Passages::open(table, block_map.as_deref(), places.is_scan())?;
        passages.fetch_ahead(&places, &places.rows)?;
        let (mut hits, mut buffers) = (Vec::new(), Default::default());
        for row in places.rows.ones() {
            sink.stop.check()?;
            let mentions = self.mentions(row, &places, &mut passages, &mut buffers, sink)?;
            let ranked = |(name, detail)| Ranked { rank: name as i64, row, detail };
            hits.extend(mentions.into_iter().map(ranked));
        }
        sink.rank(hits, |hit| self.values(&mut passages, hit))?;
        passages.count(sink.tally());
        Ok(())
    }

    fn conclude(
        &self,
        Found { mut answer, notes, .. }: Found,
        context: &Context,
    ) -> Result<Outcome> {
        let found: HashSet<Value> = notes.into_pairs().map(|(name, _)| name).collect();
        let names = &self.list.typed;
        let without_hit = (names.len() - found.len()) as u64;
        answer.facts.push(("names".to_owned(), names.len().into()));
        answer.facts.push(("names_without_hit".to_owned(), without_hit.into()));
        answer.warnings.extend(doubtful(names));
        let Some(limit) = self.missing else { return Ok(answer.into()) };
        let mut rows = SortedRows::new(limit);
        for (number, name) in names.iter().enumerate().filter(|it| !found.contains(&it.0.into())) {
            rows.push(vec![number.into(), name.as_str().into()], context.blobs.as_ref())?;
        }
        Ok(Outcome::from(Answer {
            total: without_hit,
            columns: vec![Column::new("name", TextColumn)],
            slots: vec![1],
            rows: rows.finish(),
            highlight: None,
            ..answer
        }))
    }
}
