//! A running node's cache of decoded text: each entry is one segment's seekable column.

use std::sync::Arc;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

/// A scan of more than the cache holds would evict every entry before its next use, and pay for
/// making it. So a full cache takes in only one miss of this many.
const ADMIT_ONE_IN: u32 = 32;
const ENTRY_BYTES_USUAL: u64 = 16 << 20;

type Column = Arc<Vec<u8>>;

#[derive(Clone)]
struct ByBytes;

impl Weighter<String, Column> for ByBytes {
    fn weight(&self, _: &String, column: &Column) -> u64 {
        column.capacity().max(1) as u64
    }
}

/// By the segment's hash.
pub(crate) struct PageCache(Cache<String, Column, ByBytes>);

impl PageCache {
    pub(crate) fn new(bytes_max: u64) -> Self {
        // An entry must fit in its shard, and entries are large.
        let options = OptionsBuilder::new()
            .shards(1)
            .weight_capacity(bytes_max)
            .estimated_items_capacity((bytes_max / ENTRY_BYTES_USUAL).clamp(1, 1 << 16) as usize)
            .build()
            .expect("both capacities are set");
        let (hasher, lifecycle) = (DefaultHashBuilder::default(), DefaultLifecycle::default());
        Self(Cache::with_options(options, ByBytes, hasher, lifecycle))
    }

    pub(crate) fn get(&self, segment: &str) -> Option<Column> {
        self.0.get(segment)
    }

    pub(crate) fn admits(&self, bytes: usize) -> bool {
        let (bytes, capacity) = (bytes as u64, self.0.capacity());
        self.0.weight() + bytes <= capacity
            || (bytes <= capacity / 2 && rand::random_ratio(1, ADMIT_ONE_IN))
    }

    pub(crate) fn insert(&self, segment: &str, column: Vec<u8>) -> Column {
        let column = Arc::new(column);
        self.0.insert(segment.to_owned(), column.clone());
        column
    }

    pub(crate) fn retain(&self, is_kept: impl Fn(&str) -> bool) {
        self.0.retain(|segment, _| is_kept(segment));
    }
}
