//! Building a segment's index from the segment itself, at ingestion or when it is damaged.

use crisol_messages::Result;
use crisol_store::Segment;
use crisol_text::folded::Folded;

use super::block_map::BlockMap;
use super::grams::{self, Symbols};
use super::postings::{self, STRIPE_BLOCKS, Stripe};

/// A block ends at the first line end after this many bytes. Tests want many blocks in little text.
const BLOCK_BYTES_MIN: usize = if cfg!(test) { 16 } else { 4096 };
/// A full segment gets 2¹⁷ buckets.
const SOURCE_BYTES_PER_BUCKET: u64 = 256;
/// The column that is indexed.
pub(crate) const TEXT: &str = "text";

pub(super) fn build(segment: &Segment) -> Result<Vec<u8>> {
    let bucket_bits =
        (segment.info().source_bytes / SOURCE_BYTES_PER_BUCKET).max(1).ilog2().clamp(10, 18);
    let mut builder = Builder {
        bucket_bits,
        block_map: BlockMap::default(),
        stripes: Vec::new(),
        open_stripe: vec![0; 1 << bucket_bits],
        folded: Folded::default(),
        symbols: Symbols::default(),
    };
    // The store refuses a column whose places do not fit in 32 bits.
    let runs = segment.for_each_value(TEXT, |start, text| builder.add_document(start, text))?;
    builder.close_stripe();

    let block_map = BlockMap { runs, ..builder.block_map };
    let mut file = block_map.encode(bucket_bits);
    postings::encode(&builder.stripes, 1 << bucket_bits, block_map.block_ends.len(), &mut file);
    Ok(file)
}

struct Builder {
    bucket_bits: u32,
    block_map: BlockMap,
    stripes: Vec<Stripe>,
    /// By bucket, a bit for each of the latest blocks. A gram costs one `|=`, repeated or not, and
    /// the lists are touched once a stripe instead of once a block.
    open_stripe: Vec<u64>,
    folded: Folded,
    symbols: Symbols,
}

impl Builder {
    fn add_document(&mut self, place: usize, text: &[u8]) {
        self.block_map
            .rows
            .push([place, text.len(), self.block_map.block_ends.len()].map(|word| word as u32));
        let mut start = 0;
        while start <= text.len() {
            let at_least = text.len().min(start + BLOCK_BYTES_MIN);
            let end =
                memchr::memchr(b'\n', &text[at_least..]).map_or(text.len(), |more| at_least + more);
            self.add_block(&text[start..end]);
            self.block_map.block_ends.push(end as u32);
            start = end + 1;
        }
    }

    fn add_block(&mut self, text: &[u8]) {
        let block = self.block_map.block_ends.len();
        if block / STRIPE_BLOCKS > self.stripes.len() {
            self.close_stripe();
        }
        self.folded.set(text);
        let (bit, bucket_bits) = (1 << (block % STRIPE_BLOCKS), self.bucket_bits);
        let open_stripe = &mut self.open_stripe[..];
        grams::each_gram(self.symbols.of_block(self.folded.bytes()), |gram| {
            open_stripe[grams::bucket(gram, bucket_bits) as usize] |= bit;
        });
    }

    fn close_stripe(&mut self) {
        let mut stripe = Stripe::new();
        // Testing 64 buckets into one word, and walking its bits, avoids a branch for each bucket.
        for (first, buckets) in (0..).step_by(64).zip(self.open_stripe.as_chunks_mut::<64>().0) {
            let mut used =
                buckets.iter().rev().fold(0, |used, &bits| used << 1 | u64::from(bits != 0));
            while used != 0 {
                let bucket = used.trailing_zeros();
                stripe.push((first + bucket, std::mem::take(&mut buckets[bucket as usize])));
                used &= used - 1;
            }
        }
        stripe.shrink_to_fit();
        self.stripes.push(stripe);
    }
}
