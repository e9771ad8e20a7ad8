//! A running node's cache of what it has read, checked and decoded.

use std::sync::Arc;

use arrow_array::ArrayRef;
use bytes::Bytes;
use crisol_messages::Result;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};

/// A scan of more than the cache holds would evict every text before its next use, and pay for
/// making it. So a full cache takes in only one miss of this many.
const ADMIT_ONE_IN: u32 = 32;
const TEXT_BYTES_USUAL: u64 = 16 << 20;
const PIECE_BYTES_USUAL: u64 = 8 << 10;
const ENTRY_OVERHEAD_BYTES: usize = 96;
/// An entry must fit in its shard.
const PIECE_SHARDS: usize = 4;
const COLUMN_BYTES_MAX: u64 = 4 << 20;

/// The hash of a file's name, and which part of the file.
type Key = (u64, u64);

#[derive(Clone)]
enum Page {
    Bytes(Arc<Vec<u8>>),
    Column(ArrayRef),
    Range(Bytes),
}

#[derive(Clone)]
struct ByBytes;

impl Weighter<Key, Page> for ByBytes {
    fn weight(&self, _: &Key, page: &Page) -> u64 {
        let bytes = match page {
            Page::Bytes(bytes) => bytes.capacity(),
            Page::Range(range) => range.len(),
            Page::Column(column) => column.get_array_memory_size(),
        };
        (ENTRY_OVERHEAD_BYTES + bytes) as u64
    }
}

/// Scans and indexed questions each have their part, so that one does not flush the other's.
pub(crate) struct PageCache {
    /// Whole seekable columns, and the column chunks that SQL reads.
    texts: Cache<Key, Page, ByBytes>,
    /// Small columns, runs of text, and chunks of side indexes.
    pieces: Cache<Key, Page, ByBytes>,
}

impl PageCache {
    pub(crate) fn new(bytes_max: u64) -> Self {
        let cache = |shards, bytes: u64, usual_bytes: u64| {
            let options = OptionsBuilder::new()
                .shards(shards)
                .weight_capacity(bytes)
                .estimated_items_capacity((bytes / usual_bytes).clamp(256, 1 << 20) as usize)
                .build()
                .expect("both capacities are set");
            Cache::with_options(
                options,
                ByBytes,
                DefaultHashBuilder::default(),
                DefaultLifecycle::default(),
            )
        };
        Self {
            texts: cache(1, bytes_max / 4 * 3, TEXT_BYTES_USUAL),
            pieces: cache(PIECE_SHARDS, bytes_max / 4, PIECE_BYTES_USUAL),
        }
    }

    pub(crate) fn hits_misses_and_bytes(&self) -> [u64; 3] {
        [Cache::hits, Cache::misses, Cache::weight].map(|of| of(&self.texts) + of(&self.pieces))
    }

    pub(crate) fn text(&self, segment: u64) -> Option<Arc<Vec<u8>>> {
        let Page::Bytes(text) = self.texts.get(&(segment, 0))? else { return None };
        Some(text)
    }

    pub(crate) fn admits_text(&self, bytes: usize) -> bool {
        let (bytes, capacity) = (bytes as u64, self.texts.capacity());
        self.texts.weight() + bytes <= capacity
            || (bytes <= capacity / 2 && rand::random_ratio(1, ADMIT_ONE_IN))
    }

    pub(crate) fn keep_text(&self, segment: u64, text: Vec<u8>) -> Arc<Vec<u8>> {
        let text = Arc::new(text);
        self.texts.insert((segment, 0), Page::Bytes(text.clone()));
        text
    }

    pub(crate) fn range(&self, key: Key, read: impl FnOnce() -> Result<Bytes>) -> Result<Bytes> {
        if let Some(Page::Range(range)) = self.texts.get(&key) {
            return Ok(range);
        }
        read().inspect(|range| self.texts.insert(key, Page::Range(range.clone())))
    }

    pub(crate) fn retain_texts(&self, is_kept: impl Fn(u64) -> bool) {
        self.texts.retain(|&(segment, _), _| is_kept(segment));
    }

    /// Whether a column is small enough to be read whole and kept.
    pub(crate) fn admits_column(&self, bytes: u64) -> bool {
        bytes <= COLUMN_BYTES_MAX.min(self.pieces.capacity() / (8 * PIECE_SHARDS as u64))
    }

    pub(crate) fn column(
        &self,
        key: Key,
        read: impl FnOnce() -> Result<ArrayRef>,
    ) -> Result<ArrayRef> {
        if let Some(Page::Column(column)) = self.pieces.get(&key) {
            return Ok(column);
        }
        read().inspect(|column| self.pieces.insert(key, Page::Column(column.clone())))
    }

    pub(crate) fn piece(
        &self,
        key: Key,
        read: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Arc<Vec<u8>>> {
        if let Some(Page::Bytes(piece)) = self.pieces.get(&key) {
            return Ok(piece);
        }
        read().map(Arc::new).inspect(|piece| self.pieces.insert(key, Page::Bytes(piece.clone())))
    }
}
