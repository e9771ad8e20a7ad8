//! A bucket's list of blocks. Its length tells which form it has:
//!
//! | Length | Form |
//! |---|---|
//! | 0 | No block |
//! | [`UNLISTED_BYTES`] | Over four fifths of the blocks, which counts as all of them. It would rule out little, and take the most room |
//! | A bit for each block | A bitmap |
//! | Any other | A byte `k`, and Rice codes of how many blocks each one skips: that number's high bits as so many zeros and a one, and then its `k` low bits |

use fixedbitset::FixedBitSet;

/// How many blocks a stripe has: one for each bit of a word.
pub(super) const STRIPE_BLOCKS: usize = u64::BITS as usize;
pub(super) const UNLISTED_BYTES: usize = 1;
/// In a smaller index, leaving lists out saves nothing worth having.
const UNLISTED_BLOCKS_MIN: usize = if cfg!(test) { 64 } else { 1024 };
const WORD_BYTES: usize = size_of::<u64>();
/// How many bits a word holds that is read from any bit on.
const WINDOW_BITS: usize = 56;

/// Which blocks of one stripe hold each bucket that any of them holds.
pub(super) type Stripe = Vec<(u32, u64)>;

fn bitmap_bytes(blocks: usize) -> usize {
    blocks.div_ceil(STRIPE_BLOCKS) * WORD_BYTES
}

#[derive(Clone, Copy)]
enum Form {
    Empty,
    Unlisted,
    Bitmap,
    Codes { low_bits: u8 },
}

/// The best form for a list of so many blocks, and the most bytes that it can take.
fn form_of(count: usize, blocks: usize) -> (Form, usize) {
    if count == 0 {
        return (Form::Empty, 0);
    }
    if count * 5 > blocks * 4 && blocks >= UNLISTED_BLOCKS_MIN {
        return (Form::Unlisted, UNLISTED_BYTES);
    }
    let low_bits = ((blocks - count) / count).max(1).ilog2() as u8;
    // The skipped blocks add up to no more than those that are not listed.
    let bits = count * (1 + usize::from(low_bits)) + ((blocks - count) >> low_bits);
    match 1 + bits.div_ceil(8) {
        bytes if bytes < bitmap_bytes(blocks) => (Form::Codes { low_bits }, bytes),
        _ => (Form::Bitmap, bitmap_bytes(blocks)),
    }
}

/// One bucket's list, as it is written.
struct Cursor {
    form: Form,
    next_block: u32,
    /// In bits. For codes it is where the next one goes, and otherwise where the list starts.
    at: usize,
}

/// Appends where each bucket's list starts, where the last one ends, and then the lists.
///
/// It is a counting sort by bucket: one pass gives each list the room that it may need, and the next
/// writes them all in place.
pub(super) fn encode(stripes: &[Stripe], buckets: usize, blocks: usize, out: &mut Vec<u8>) {
    let mut counts = vec![0_u32; buckets];
    for &(bucket, bits) in stripes.iter().flatten() {
        counts[bucket as usize] += bits.count_ones();
    }
    let (mut rooms, mut cursors, mut end) = (Vec::new(), Vec::new(), 0);
    for count in counts {
        let (form, bytes) = form_of(count as usize, blocks);
        let has_first_byte = matches!(form, Form::Codes { .. });
        cursors.push(Cursor { form, next_block: 0, at: (end + usize::from(has_first_byte)) * 8 });
        rooms.push(end..end + bytes);
        end += bytes;
    }

    let mut roomy = vec![0; end + WORD_BYTES];
    for (first_block, stripe) in (0_u32..).step_by(STRIPE_BLOCKS).zip(stripes) {
        for &(bucket, bits) in stripe {
            cursors[bucket as usize].add(first_block, bits, &mut roomy);
        }
    }

    let mut lists = Vec::with_capacity(end);
    for (Cursor { form, at, .. }, room) in cursors.into_iter().zip(rooms) {
        out.extend((lists.len() as u32).to_le_bytes());
        if let Form::Codes { low_bits } = form {
            lists.push(low_bits);
            lists.extend_from_slice(&roomy[room.start + 1..at.div_ceil(8)]);
        } else {
            lists.extend_from_slice(&roomy[room]);
        }
    }
    out.extend((lists.len() as u32).to_le_bytes());
    out.extend(lists);
}

impl Cursor {
    /// Adds the blocks of one stripe.
    fn add(&mut self, first_block: u32, mut bits: u64, out: &mut [u8]) {
        match self.form {
            Form::Empty | Form::Unlisted => {}
            Form::Bitmap => set_bits(out, self.at + first_block as usize, bits),
            Form::Codes { low_bits } => {
                while bits != 0 {
                    let block = first_block + bits.trailing_zeros();
                    let skipped = u64::from(block - self.next_block);
                    self.at += (skipped >> low_bits) as usize;
                    set_bits(out, self.at, (skipped & ((1 << low_bits) - 1)) << 1 | 1);
                    self.at += 1 + usize::from(low_bits);
                    self.next_block = block + 1;
                    bits &= bits - 1;
                }
            }
        }
    }
}

/// The bits must fit in the word that starts with the byte of bit `at`.
fn set_bits(out: &mut [u8], at: usize, bits: u64) {
    if let Some(word) = out[at / 8..].first_chunk_mut() {
        *word = (u64::from_le_bytes(*word) | bits << (at % 8)).to_le_bytes();
    }
}

/// At least [`WINDOW_BITS`] bits, with zeros past the end.
fn bits_from(codes: &[u8], at: usize) -> u64 {
    let rest = codes.get(at / 8..).unwrap_or_default();
    let last = || rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    rest.first_chunk().map_or_else(last, |&word| u64::from_le_bytes(word)) >> (at % 8)
}

/// Keeps only the blocks that are in a stored list. `None` if it is no list of those blocks.
pub(super) fn intersect(blocks: &mut FixedBitSet, list: &[u8]) -> Option<()> {
    match list {
        [] => blocks.clear(),
        _ if list.len() == UNLISTED_BYTES => {}
        _ if list.len() == bitmap_bytes(blocks.len()) => {
            let words = list.as_chunks().0.iter().map(|&word| usize::from_le_bytes(word));
            blocks.as_mut_slice().iter_mut().zip(words).for_each(|(kept, listed)| *kept &= listed);
        }
        [low_bits @ ..32, codes @ ..] => {
            let listed = decode(codes, usize::from(*low_bits), blocks.len())?;
            blocks.intersect_with(&listed);
        }
        _ => return None,
    }
    Some(())
}

fn decode(codes: &[u8], low_bits: usize, blocks: usize) -> Option<FixedBitSet> {
    let mut listed = FixedBitSet::with_capacity(blocks);
    let (mut at, mut block) = (0, 0);
    while at < codes.len() * 8 {
        let (mut bits, mut left) = (bits_from(codes, at), WINDOW_BITS);
        loop {
            let zeros = bits.trailing_zeros() as usize;
            let length = zeros + 1 + low_bits;
            if length > left {
                // The code goes on in the next window, unless these zeros pad the last byte.
                let passed = zeros.min(left);
                (at, block) = (at + WINDOW_BITS - left + passed, block + (passed << low_bits));
                break;
            }
            block += zeros << low_bits | (bits >> (zeros + 1)) as usize & ((1 << low_bits) - 1);
            (block < blocks).then(|| listed.insert(block))?;
            (bits, left, block) = (bits >> length, left - length, block + 1);
        }
    }
    Some(listed)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::block_map::words;
    use super::*;

    fn stored_and_read(lists: &[FixedBitSet], blocks: usize) -> Vec<FixedBitSet> {
        let stripe = |word: usize| {
            let bits = lists.iter().map(|list| list.as_slice()[word] as u64);
            (0..).zip(bits).filter(|&(_, bits)| bits != 0).collect()
        };
        let stripes: Vec<Stripe> = (0..blocks.div_ceil(STRIPE_BLOCKS)).map(stripe).collect();
        let mut file = Vec::new();
        encode(&stripes, lists.len(), blocks, &mut file);
        let (table, stored) = file.split_at((lists.len() + 1) * 4);
        let read = |&[start, end]: &[u32; 2]| {
            let mut kept = FixedBitSet::from_iter(0..blocks);
            intersect(&mut kept, &stored[start as usize..end as usize]).unwrap();
            kept
        };
        words(table).array_windows().map(read).collect()
    }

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

        #[test]
        fn a_list_comes_back_or_has_most_blocks_and_gives_all(
            blocks in prop_oneof![1..200_usize, 1..9000_usize],
            shapes in vec(vec((0..9000_usize, 1..700_usize, 1..9_usize), 0..6), 1..8),
        ) {
            let list = |stretches: &Vec<(usize, usize, usize)>| {
                let mut list = FixedBitSet::with_capacity(blocks);
                for &(start, length, step) in stretches {
                    list.extend((start % blocks..blocks).take(length).step_by(step));
                }
                list
            };
            let lists = Vec::from_iter(shapes.iter().map(list));
            for (list, read) in lists.iter().zip(stored_and_read(&lists, blocks)) {
                let is_unlisted = list.count_ones(..) * 5 > blocks * 4 && blocks >= UNLISTED_BLOCKS_MIN;
                let is_right = if is_unlisted { read.is_full() } else { read.ones().eq(list.ones()) };
                prop_assert!(is_right);
            }
        }
    }
}
