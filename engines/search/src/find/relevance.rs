//! BM25F, with the title and the body as fields.
//!
//! Its statistics are exact counts over the whole dataset, which a first round gathers. So a score
//! does not depend on the filters, nor on how documents fall into segments and groups.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use crisol_messages::Result;
use serde::{Deserialize, Serialize};

use super::matcher::Matcher;

/// BM25's `k1` and `b`.
const SATURATION: f64 = 1.2;
const LENGTH_SHARE: f64 = 0.75;
const TITLE_WEIGHT: f64 = 3.0;
/// Weights and scores are whole millionths, so that every machine and every page orders alike.
const SCALE: f64 = 1e6;
/// More than any score.
const TOGETHER_BONUS: i64 = 1 << 50;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Weights {
    mean_bytes: u64,
    /// Each wanted term's inverse document frequency.
    rarities: Vec<u32>,
}

impl Weights {
    /// `having` is the number of documents with each wanted term.
    pub(super) fn new(documents: u64, bytes: u64, having: impl Iterator<Item = u64>) -> Self {
        let rarity = |having: u64| {
            let rarity = ((documents as f64 - having as f64 + 0.5) / (having as f64 + 0.5)).ln_1p();
            (rarity * SCALE).ceil() as u32
        };
        Self { mean_bytes: bytes / documents.max(1), rarities: having.map(rarity).collect() }
    }

    pub(super) fn are_for(&self, wanted_terms: usize) -> bool {
        self.rarities.len() == wanted_terms
    }

    /// Lower is better.
    pub(super) fn rank(&self, matcher: &mut Matcher, row: usize, is_together: bool) -> Result<i64> {
        let query = matcher.query;
        let length = matcher.passages.length(row)? as f64 / self.mean_bytes.max(1) as f64;
        let body_weight = 1.0 / (1.0 - LENGTH_SHARE + LENGTH_SHARE * length);
        // By term, its matches in the title and in the body.
        let mut counts: BTreeMap<usize, [u32; 2]> = BTreeMap::new();
        let in_columns = query.wanted.iter().filter(|&&term| matcher.has_in_column(row, term));
        counts.extend(in_columns.map(|&term| (term, [1, 0])));
        let is_sought = |term| query.is_wanted_in_text(term);
        matcher.each_match(row, is_sought, |found| {
            counts.entry(found.term).or_default()[usize::from(!found.is_in_title)] += 1;
            ControlFlow::Continue(())
        })?;
        let score = |(term, [title, body]): (usize, [u32; 2])| {
            let rarity = self.rarities[query.wanted.partition_point(|&known| known < term)];
            let frequency = TITLE_WEIGHT * f64::from(title) + body_weight * f64::from(body);
            (f64::from(rarity) * frequency * (SATURATION + 1.0) / (frequency + SATURATION)) as i64
        };
        let bonus = if is_together { TOGETHER_BONUS } else { 0 };
        Ok(-(bonus + counts.into_iter().map(score).sum::<i64>()))
    }
}
