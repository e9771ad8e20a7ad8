//! Order, `DISTINCT` and limits. Ties break by the terms, so a limit always keeps the same rows.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::dataset::Dataset;
use super::rank::Rank;
use crate::query::stages::Shape;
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
    pub(super) fn add(&mut self, shape: &Shape, dataset: &Dataset, numbers: &[Option<u32>]) {
        let rank = |&(slot, _): &(usize, bool)| Rank::of(dataset.text(numbers[slot]).as_deref());
        let terms = shape.slots.iter().map(|&slot| dataset.text(numbers[slot])).collect();
        self.list.push(Solution { ranks: shape.order.iter().map(rank).collect(), terms });
        if !shape.is_distinct && shape.limit.is_none() {
            self.kept = self.list.len();
        } else if self.list.len() > TRIM_MIN.max(2 * self.kept) {
            self.trim(shape);
        }
    }

    /// No more than the window's answer is sure to need.
    pub(super) fn len(&self) -> usize {
        self.kept
    }

    pub(super) fn fuse(&mut self, other: Self, shape: &Shape) {
        self.list.extend(other.list);
        self.trim(shape);
    }

    /// Sorts them, and drops those that cannot be in the answer.
    pub(super) fn trim(&mut self, shape: &Shape) {
        self.list.sort_by(|a, b| {
            let ranks = a.ranks.iter().zip(&b.ranks).zip(&shape.order);
            let mut orders =
                ranks.map(|((a, b), &(_, descends))| if descends { b.cmp(a) } else { a.cmp(b) });
            orders.find(|order| *order != Ordering::Equal).unwrap_or_else(|| a.terms.cmp(&b.terms))
        });
        if shape.is_distinct {
            let mut seen = FxHashSet::default();
            let mut is_first =
                Vec::from_iter(self.list.iter().map(|it| seen.insert(&it.terms))).into_iter();
            self.list.retain(|_| is_first.next() == Some(true));
        }
        self.list
            .truncate(shape.limit.map_or(usize::MAX, |limit| limit.saturating_add(shape.offset)));
        self.kept = self.list.len();
    }

    pub(super) fn finish(mut self, shape: &Shape) -> Vec<Terms> {
        self.trim(shape);
        self.list.into_iter().skip(shape.offset).map(|solution| solution.terms).collect()
    }
}
