//! Counting a person or a company once, however the name is spelt.

use std::collections::HashMap;
use std::hash::Hash;

use crisol_fusion::Counts;
use crisol_messages::{Result, Value};

/// The commonest. Of spellings that tie, the one with most accents and marks has lost least.
pub(super) fn best_spelling(spellings: impl IntoIterator<Item = (Value, u64)>) -> Value {
    let merit = |(name, count): (Value, u64)| (count, name.as_text().map_or(0, str::len), name);
    spellings.into_iter().map(merit).max().map_or(Value::Null, |(.., name)| name)
}

/// Counts the names with one key under their best spelling.
pub(super) fn join_spellings<K: Eq + Hash>(counts: Counts, key: fn(&str) -> K) -> Result<Counts> {
    let mut groups: HashMap<Option<K>, Vec<(Value, u64)>> = HashMap::new();
    for (name, count) in counts.into_pairs() {
        groups.entry(name.as_text().map(key)).or_default().push((name, count));
    }
    let mut joined = Counts::default();
    for spellings in groups.into_values() {
        let total = spellings.iter().map(|(_, count)| count).sum();
        joined.add(best_spelling(spellings), total)?;
    }
    Ok(joined)
}
