//! Order, `DISTINCT` and limits. Ties break by the terms, so a limit always keeps the same rows.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::dataset::Dataset;
use super::rank::Rank;
use crate::query::stages::Modifiers;
use crate::term::Terms;

const TRIM_MIN: usize = 4096;

#[derive(Clone, Serialize, Deserialize)]
struct Solution {
    ranks: Vec<Rank>,
    terms: Terms,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Solutions {
    list: Vec<Solution>,
    /// How many the last trim left.
    kept: usize,
}

impl Solutions {
    pub(super) fn add(
        &mut self,
        modifiers: &Modifiers,
        dataset: &Dataset,
        numbers: &[Option<u32>],
    ) {
        let rank = |&(slot, _): &(usize, bool)| Rank::of(dataset.text(numbers[slot]).as_deref());
        let terms = modifiers.slots.iter().map(|&slot| dataset.text(numbers[slot])).collect();
        self.list.push(Solution { ranks: modifiers.order.iter().map(rank).collect(), terms });
        if !modifiers.is_distinct && modifiers.limit.is_none() {
            self.kept = self.list.len();
        } else if self.list.len() > TRIM_MIN.max(2 * self.kept) {
            self.trim(modifiers);
        }
    }

    /// No more than the window's answer is sure to need.
    pub(super) fn len(&self) -> usize {
        self.kept
    }

    pub(super) fn fuse(&mut self, other: Self, modifiers: &Modifiers) {
        self.list.extend(other.list);
        self.trim(modifiers);
    }

    /// Sorts them, and drops those that cannot be in the answer.
    pub(super) fn trim(&mut self, modifiers: &Modifiers) {
        self.list.sort_by(|a, b| {
            let ranks = a.ranks.iter().zip(&b.ranks).zip(&modifiers.order);
            let mut orders =
                ranks.map(|((a, b), &(_, descends))| if descends { b.cmp(a) } else { a.cmp(b) });
            orders.find(|order| *order != Ordering::Equal).unwrap_or_else(|| a.terms.cmp(&b.terms))
        });
        if modifiers.is_distinct {
            let mut seen = FxHashSet::default();
            let mut is_first =
                Vec::from_iter(self.list.iter().map(|it| seen.insert(&it.terms))).into_iter();
            self.list.retain(|_| is_first.next() == Some(true));
        }
        self.list.truncate(
            modifiers.limit.map_or(usize::MAX, |limit| limit.saturating_add(modifiers.offset)),
        );
        self.kept = self.list.len();
    }

    pub(super) fn finish(mut self, modifiers: &Modifiers) -> Vec<Terms> {
        self.trim(modifiers);
        self.list.into_iter().skip(modifiers.offset).map(|solution| solution.terms).collect()
    }
}
