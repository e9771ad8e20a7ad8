use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crisol_messages::{Error, ErrorCode, Result, Row, Value};
use serde::{Deserialize, Serialize};

const VALUES_BYTES_MAX: usize = 128 << 20;

/// How many times each value was seen.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    counts: HashMap<Value, u64>,
    values_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CountOrder {
    /// Ties go by value.
    LargestFirst,
    ByValue,
}

impl Counts {
    pub fn add(&mut self, value: Value, count: u64) -> Result<()> {
        match self.counts.entry(value) {
            Entry::Occupied(mut entry) => *entry.get_mut() += count,
            Entry::Vacant(entry) => {
                self.values_bytes += entry.key().weight_bytes();
                entry.insert(count);
            }
        }
        if self.values_bytes > VALUES_BYTES_MAX {
            let limit = VALUES_BYTES_MAX >> 20;
            let message = format!("the distinct values to count take over {limit} MiB");
            return Err(Error::new(ErrorCode::TooLarge, message)
                .hint("count --by a column with fewer values, or narrow the question"));
        }
        Ok(())
    }

    pub fn fuse(&mut self, other: Self) -> Result<()> {
        other.counts.into_iter().try_for_each(|(value, count)| self.add(value, count))
    }

    /// In any order.
    pub fn into_pairs(self) -> impl Iterator<Item = (Value, u64)> {
        self.counts.into_iter()
    }

    /// Rows of a value and its count.
    pub fn finish(self, order: CountOrder) -> Vec<Row> {
        let mut counts: Vec<(Value, u64)> = self.counts.into_iter().collect();
        match order {
            CountOrder::LargestFirst => {
                counts.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
            }
            CountOrder::ByValue => counts.sort_unstable(),
        }
        counts.into_iter().map(|(value, count)| vec![value, count.into()]).collect()
    }
}
