use std::collections::{BTreeMap, BTreeSet};

use crisol_messages::{Answer, Refusal, Warning};
use serde::{Deserialize, Serialize};

/// What every kind of work reports beside its result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub searched: u64,
    pub refused: BTreeSet<Refusal>,
    pub warnings: BTreeSet<Warning>,
    counters: BTreeMap<String, u64>,
}

impl Tally {
    pub fn count(&mut self, counter: &str, amount: u64) {
        *self.counters.entry(counter.to_owned()).or_default() += amount;
    }

    pub fn counter(&self, counter: &str) -> u64 {
        self.counters.get(counter).copied().unwrap_or_default()
    }

    /// Removes the counters whose names start so, and gives each with the rest of its name.
    pub fn take_counters(&mut self, start: &str) -> Vec<(String, u64)> {
        let taken = self.counters.extract_if(.., |name, _| name.starts_with(start));
        taken.map(|(name, count)| (name[start.len()..].to_owned(), count)).collect()
    }

    pub fn fuse(&mut self, other: Self) {
        self.searched += other.searched;
        self.refused.extend(other.refused);
        self.warnings.extend(other.warnings);
        for (counter, amount) in other.counters {
            *self.counters.entry(counter).or_default() += amount;
        }
    }

    pub fn finish(self, mut answer: Answer) -> Answer {
        answer.searched = self.searched;
        answer.refused.extend(self.refused);
        answer.warnings.extend(self.warnings);
        answer.stats.counters = self.counters;
        answer
    }
}
