//! Building a segment's index from the segment itself, at ingestion or when it is damaged.

use crisol_messages::{Error, Result};
use crisol_store::{PlainPage, Segment};

use super::layout::Layout;
use super::{TEXT, grams, postings};

/// A block ends at the first line end after this many bytes.
const BLOCK_BYTES_MIN: usize = if cfg!(test) { 16 } else { 2048 };
/// Gazette text has about one distinct gram for this many bytes of source.
const SOURCE_BYTES_PER_BUCKET: u64 = 256;

pub(super) fn build(segment: &Segment) -> Result<Vec<u8>> {
    if u32::try_from(segment.info().bytes).is_err() {
        return Err(Error::internal("a segment is too large to index"));
    }
    let bucket_bits =
        (segment.info().source_bytes / SOURCE_BYTES_PER_BUCKET).max(1).ilog2().clamp(10, 18);
    let mut builder = Builder {
        layout: Layout { bucket_bits, ..Layout::default() },
        buckets: Vec::new(),
        buckets_per_block: Vec::new(),
        in_block: vec![false; 1 << bucket_bits],
        symbols: Vec::new(),
    };
    segment.for_each_page(TEXT, |page| builder.add_page(&page))?;
    Ok(builder.finish())
}

struct Builder {
    layout: Layout,
    /// Each block's distinct buckets, one block after another.
    buckets: Vec<u32>,
    buckets_per_block: Vec<usize>,
    in_block: Vec<bool>,
    symbols: Vec<u8>,
}

/// One bucket's list, as it is sized and then written.
#[derive(Clone, Copy, Default)]
struct Cursor {
    last_block: u32,
    at: u32,
}

impl Builder {
    fn add_page(&mut self, page: &PlainPage) {
        let number = self.layout.pages.len() as u32;
        self.layout.pages.push([
            page.compressed.start as u32,
            page.compressed.end as u32,
            page.decoded.len() as u32,
        ]);
        for value in &page.values {
            let first_block = self.layout.block_ends.len() as u32;
            self.layout.rows.push([number, value.start as u32, value.len() as u32, first_block]);
            self.add_document(&page.decoded[value.clone()]);
        }
    }

    fn add_document(&mut self, text: &[u8]) {
        let mut start = 0;
        while start <= text.len() {
            let at_least = text.len().min(start + BLOCK_BYTES_MIN);
            let end =
                memchr::memchr(b'\n', &text[at_least..]).map_or(text.len(), |more| at_least + more);
            self.add_block(&text[start..end]);
            self.layout.block_ends.push(end as u32);
            start = end + 1;
        }
    }

    fn add_block(&mut self, text: &[u8]) {
        let (text, _) = encoding_rs::UTF_8.decode_without_bom_handling(text);
        grams::fold(&text, &mut self.symbols);

        // Whether a gram is new is a coin toss, so each is written and only a new one is kept.
        let start = self.buckets.len();
        self.buckets.resize(start + self.symbols.len().min(self.in_block.len() + 1), 0);
        let (found, mut count) = (&mut self.buckets[start..], 0);
        for gram in self.symbols.array_windows() {
            let bucket = grams::bucket(gram, self.layout.bucket_bits);
            found[count] = bucket;
            count += usize::from(!std::mem::replace(&mut self.in_block[bucket as usize], true));
        }
        found[..count].iter().for_each(|&bucket| self.in_block[bucket as usize] = false);
        self.buckets.truncate(start + count);
        self.buckets_per_block.push(count);
    }

    /// Visits each bucket of each block with the gap from the bucket's previous block.
    fn each_gap(&self, cursors: &mut [Cursor], mut visit: impl FnMut(&mut u32, u32)) {
        let mut rest = &self.buckets[..];
        for (block, &count) in (0..).zip(&self.buckets_per_block) {
            let (buckets, after) = rest.split_at(count);
            for &bucket in buckets {
                let cursor = &mut cursors[bucket as usize];
                visit(&mut cursor.at, block - std::mem::replace(&mut cursor.last_block, block));
            }
            rest = after;
        }
    }

    /// A counting sort by bucket: one pass sizes the lists, and the next writes them in place.
    fn finish(self) -> Vec<u8> {
        let mut cursors = vec![Cursor::default(); self.in_block.len()];
        self.each_gap(&mut cursors, |bytes, gap| *bytes += postings::gap_bytes(gap));
        let mut total = 0;
        for cursor in &mut cursors {
            let at = total;
            total += cursor.at;
            *cursor = Cursor { last_block: 0, at };
        }
        let mut gaps = vec![0; total as usize];
        self.each_gap(&mut cursors, |at, gap| {
            *at = postings::write_gap(&mut gaps, *at as usize, gap) as u32
        });
        let Self { layout, .. } = self;
        drop(self.buckets);

        let mut file = layout.encode();
        let (table_start, lists_start) = (file.len(), layout.lists_start() as usize);
        file.resize(lists_start, 0);
        let (mut table, mut start) = (vec![0_u32], 0);
        for cursor in cursors {
            postings::append(&gaps[start..cursor.at as usize], layout.block_ends.len(), &mut file);
            table.push((file.len() - lists_start) as u32);
            start = cursor.at as usize;
        }
        file.splice(table_start..lists_start, table.into_iter().flat_map(u32::to_le_bytes));
        file
    }
}
