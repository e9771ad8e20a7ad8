//! The first round of a search by relevance, which counts the documents that have each term.

use std::collections::HashMap;

use crisol_core::Context;
use crisol_messages::work::Outcome;
use crisol_messages::{Result, Value};
use crisol_survey::{Finder, Found, RowLayout, Sink, Table};
use fixedbitset::FixedBitSet;

use super::job::{Job, Stage};
use super::relevance::Weights;

const BYTES: &str = "bytes";

pub(super) struct StatisticsFinder(pub(super) Job);

impl Finder for StatisticsFinder {
    fn layout(&self) -> RowLayout {
        RowLayout::default()
    }

    fn needs_text(&self) -> bool {
        false
    }

    fn find(&self, table: &Table, rows: &FixedBitSet, sink: &mut Sink) -> Result<()> {
        let wanted = &self.0.query.wanted;
        // One term's rarity changes no order, so the index is not asked about it.
        let none = FixedBitSet::with_capacity(rows.len());
        let counted = if wanted.len() > 1 { rows } else { &none };
        self.0.task(table, counted, false).run(sink, |matcher, sink| {
            let mut documents = vec![0; wanted.len()];
            for row in counted.ones() {
                let has = matcher.examine(row, |has| wanted.iter().all(|&it| has[it].is_some()))?;
                for (count, &term) in documents.iter_mut().zip(wanted) {
                    *count += u64::from(has[term] == Some(true));
                }
            }
            let bytes =
                rows.ones().map(|row| matcher.passages.length(row)).sum::<Result<usize>>()?;
            sink.note(BYTES.into(), bytes as u64)?;
            (0_u64..).zip(documents).try_for_each(|(place, count)| sink.note(place.into(), count))
        })
    }

    fn conclude(&self, found: Found, context: &Context) -> Result<Outcome> {
        let notes: HashMap<Value, u64> = found.notes.into_pairs().collect();
        let count = |key: Value| notes.get(&key).copied().unwrap_or(0);
        let having = (0..self.0.query.wanted.len()).map(|place| count(place.into()));
        let weights = Weights::new(found.answer.searched, count(BYTES.into()), having);
        let stage = Stage::Hits { weights: Some(weights), may_hint: true };
        stage.plan(&self.0.find, context).map(Outcome::Next)
    }
}
