//! A bucket's list of blocks: a bitmap, or the gaps between blocks as varints where that is
//! shorter. Its length tells which.

use fixedbitset::FixedBitSet;

/// How many blocks a stripe has: one for each bit of a word.
pub(super) const STRIPE_BLOCKS: usize = u64::BITS as usize;

/// Which blocks of one stripe hold each bucket that any of them holds.
pub(super) type Stripe = Vec<(u32, u64)>;

fn bitmap_bytes(blocks: usize) -> usize {
    blocks.div_ceil(STRIPE_BLOCKS) * size_of::<u64>()
}

/// One bucket's list, as it is sized and then written.
#[derive(Clone, Copy, Default)]
struct Cursor {
    last_block: u32,
    at: u32,
}

/// Marks a cursor whose list is a bitmap.
const BITMAP: u32 = u32::MAX;

/// Appends where each bucket's list starts, where the last one ends, and then the lists.
///
/// It is a counting sort by bucket: one pass sizes the lists, and the next writes them in place.
pub(super) fn encode(stripes: &[Stripe], buckets: usize, blocks: usize, out: &mut Vec<u8>) {
    let first_blocks = || (0_u32..).step_by(STRIPE_BLOCKS);
    let mut cursors = vec![Cursor::default(); buckets];
    for (first_block, stripe) in first_blocks().zip(stripes) {
        for &(bucket, bits) in stripe {
            let cursor = &mut cursors[bucket as usize];
            let gap = first_block + bits.trailing_zeros() - cursor.last_block;
            // Gaps within a stripe take one byte each.
            cursor.at += (gap | 1).ilog2() / 7 + bits.count_ones();
            cursor.last_block = first_block + bits.ilog2();
        }
    }

    let (bitmap_bytes, mut total) = (bitmap_bytes(blocks) as u32, 0_u32);
    for cursor in &mut cursors {
        out.extend(total.to_le_bytes());
        let gaps_bytes = cursor.at;
        *cursor =
            Cursor { last_block: if gaps_bytes < bitmap_bytes { 0 } else { BITMAP }, at: total };
        total += gaps_bytes.min(bitmap_bytes);
    }
    out.extend(total.to_le_bytes());

    let lists_start = out.len();
    out.resize(lists_start + total as usize, 0);
    let lists = &mut out[lists_start..];
    for (first_block, stripe) in first_blocks().zip(stripes) {
        for &(bucket, mut bits) in stripe {
            let cursor = &mut cursors[bucket as usize];
            if cursor.last_block == BITMAP {
                lists[(cursor.at + first_block / 8) as usize..][..8]
                    .copy_from_slice(&bits.to_le_bytes());
                continue;
            }
            while bits != 0 {
                let block = first_block + bits.trailing_zeros();
                cursor.at = write_gap(lists, cursor.at as usize, block - cursor.last_block) as u32;
                cursor.last_block = block;
                bits &= bits - 1;
            }
        }
    }
}

/// Gives the place after the gap.
fn write_gap(out: &mut [u8], mut at: usize, mut gap: u32) -> usize {
    while gap >= 0x80 {
        out[at] = gap as u8 | 0x80;
        (at, gap) = (at + 1, gap >> 7);
    }
    out[at] = gap as u8;
    at + 1
}

/// Keeps only the blocks that are in a stored list. `None` if it is no list of those blocks.
pub(super) fn intersect(blocks: &mut FixedBitSet, list: &[u8]) -> Option<()> {
    if list.len() == bitmap_bytes(blocks.len()) {
        let words = list.as_chunks().0.iter().map(|&word| usize::from_le_bytes(word));
        blocks.as_mut_slice().iter_mut().zip(words).for_each(|(kept, listed)| *kept &= listed);
        return Some(());
    }
    let mut listed = FixedBitSet::with_capacity(blocks.len());
    let (mut block, mut shift) = (0, 0);
    for &byte in list {
        block += usize::from(byte & 0x7f) << shift;
        if block >= blocks.len() || shift >= u32::BITS {
            return None;
        }
        if byte < 0x80 {
            listed.insert(block);
            shift = 0;
        } else {
            shift += 7;
        }
    }
    blocks.intersect_with(&listed);
    (shift == 0).then_some(())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::block_map::words;
    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_bytes_are_refused_or_only_take_blocks_away(
            list in vec(prop_oneof![0..4_u8, Just(0x80), any::<u8>()], 0..40),
            count in 1..300_usize,
        ) {
            let mut before = FixedBitSet::with_capacity(count);
            before.extend((0..count).step_by(2));
            let mut after = before.clone();
            prop_assert!(intersect(&mut after, &list).is_none() || after.is_subset(&before));
        }
    }

    #[test]
    fn lists_of_every_density_come_back() {
        const BLOCKS: usize = 40_001;
        let steps = [1, 7, 8, 9, 64, 127, 128, 129, 16_383, 16_384, 40_000, 50_000];
        let bits = |first: usize, step: usize| {
            let blocks =
                (first..BLOCKS.min(first + STRIPE_BLOCKS)).filter(|block| (block + 1) % step == 0);
            blocks.map(|block| 1 << (block - first)).sum::<u64>()
        };
        let stripe = |first| {
            (0..).zip(steps.map(|step| bits(first, step))).filter(|&(_, bits)| bits != 0).collect()
        };
        let stripes: Vec<Stripe> = (0..BLOCKS).step_by(STRIPE_BLOCKS).map(stripe).collect();
        let mut file = Vec::new();
        encode(&stripes, steps.len(), BLOCKS, &mut file);

        let (table, lists) = file.split_at((steps.len() + 1) * 4);
        for (&[start, end], step) in words(table).array_windows().zip(steps) {
            let mut blocks = FixedBitSet::with_capacity(BLOCKS);
            blocks.insert_range(..);
            intersect(&mut blocks, &lists[start as usize..end as usize]).unwrap();
            assert!(blocks.ones().eq((step - 1..BLOCKS).step_by(step)), "step {step}");
        }
    }
}
