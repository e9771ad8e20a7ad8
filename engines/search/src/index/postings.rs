//! A bucket's list of blocks: a bitmap, or the gaps between blocks as varints where that is
//! shorter. Its length tells which.

use fixedbitset::FixedBitSet;

fn bitmap_bytes(blocks: usize) -> usize {
    blocks.div_ceil(8)
}

pub(super) fn gap_bytes(gap: u32) -> u32 {
    (u32::BITS - (gap | 1).leading_zeros()).div_ceil(7)
}

/// Writes a gap at `at`, and gives the place after it.
pub(super) fn write_gap(out: &mut [u8], mut at: usize, mut gap: u32) -> usize {
    while gap >= 0x80 {
        out[at] = gap as u8 | 0x80;
        (at, gap) = (at + 1, gap >> 7);
    }
    out[at] = gap as u8;
    at + 1
}

fn each_block(gaps: &[u8], mut visit: impl FnMut(usize)) {
    let (mut block, mut shift) = (0, 0);
    for &byte in gaps {
        block += usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            visit(block);
            shift = 0;
        } else {
            shift += 7;
        }
    }
}

/// Appends a list of gaps in whichever form is shorter.
pub(super) fn append(gaps: &[u8], blocks: usize, out: &mut Vec<u8>) {
    if gaps.len() < bitmap_bytes(blocks) {
        return out.extend_from_slice(gaps);
    }
    let start = out.len();
    out.resize(start + bitmap_bytes(blocks), 0);
    each_block(gaps, |block| out[start + block / 8] |= 1 << (block % 8));
}

/// Keeps only the blocks that are in a stored list.
pub(super) fn intersect(blocks: &mut FixedBitSet, list: &[u8]) {
    if list.len() < bitmap_bytes(blocks.len()) {
        let mut listed = FixedBitSet::with_capacity(blocks.len());
        each_block(list, |block| listed.insert(block));
        return blocks.intersect_with(&listed);
    }
    let (whole, rest) = list.as_chunks();
    let last = rest.iter().rev().fold(0, |word, &byte| word << 8 | usize::from(byte));
    let words = whole.iter().map(|&word| usize::from_le_bytes(word)).chain([last]);
    blocks.as_mut_slice().iter_mut().zip(words).for_each(|(kept, listed)| *kept &= listed);
}
