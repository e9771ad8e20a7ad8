//! One group's events within a correlation's timespan.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::Counted;
use crate::rules::{Correlation, CorrelationType};

#[derive(Default)]
pub(super) struct Window {
    /// Each event's time, its counted value or rule, and its number.
    events: VecDeque<(i64, Option<String>, usize)>,
    /// How many events have each value or rule.
    values: HashMap<Option<String>, u64>,
    /// For `temporal_ordered`: by its last step and its length, the latest start of a sequence of
    /// events in the order of the rules.
    sequences: BTreeMap<(usize, u64), i64>,
}

impl Window {
    pub(super) fn slide_to(&mut self, now: i64, rule: &Correlation) {
        let has_run_out = |time: i64| now.saturating_sub(time) > rule.span_micros;
        while let Some((_, value, _)) = self.events.pop_front_if(|(time, ..)| has_run_out(*time)) {
            match self.values.get_mut(&value) {
                Some(count @ 2..) => *count -= 1,
                _ => _ = self.values.remove(&value),
            }
        }
        self.sequences.retain(|_, start| !has_run_out(*start));
    }

    pub(super) fn add(&mut self, number: usize, event: &Counted, rule: &Correlation) {
        let value = if rule.kind.is_temporal() { &event.part } else { &event.value };
        self.events.push_back((event.micros(), value.clone(), number));
        *self.values.entry(value.clone()).or_default() += 1;
    }

    /// For one event that can take any of some steps, which ascend. The last goes first, so that the
    /// event never follows itself.
    pub(super) fn advance(&mut self, now: i64, steps: &[usize], rule: &Correlation) {
        for &step in steps.iter().rev() {
            let earlier = self.sequences.range(..(step, 0));
            let longer = earlier.map(|(&(_, length), &start)| (length + 1, start));
            let steps_left = (rule.parts.len() - step - 1) as u64;
            let can_fire = |(length, _): &(u64, i64)| length + steps_left >= rule.threshold;
            for (length, start) in Vec::from_iter(longer.chain([(1, now)]).filter(can_fire)) {
                let latest = self.sequences.entry((step, length)).or_insert(start);
                *latest = start.max(*latest);
            }
        }
    }

    pub(super) fn count(&self, rule: &Correlation) -> u64 {
        match rule.kind {
            CorrelationType::EventCount => self.events.len() as u64,
            _ => self.values.len() as u64,
        }
    }

    pub(super) fn fires(&self, rule: &Correlation) -> bool {
        if let Some(formula) = &rule.formula {
            let mut has = |&part: &usize| self.values.contains_key(&Some(rule.parts[part].clone()));
            return formula.holds(&mut has);
        }
        match rule.kind {
            CorrelationType::TemporalOrdered => {
                self.sequences.keys().any(|&(_, length)| length >= rule.threshold)
            }
            _ => self.count(rule) >= rule.threshold,
        }
    }

    /// Starts again, and gives the numbers of its events.
    pub(super) fn take(&mut self) -> Vec<usize> {
        std::mem::take(self).events.into_iter().map(|(.., number)| number).collect()
    }
}
