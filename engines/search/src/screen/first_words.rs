//! A quick filter of the words of a text that may start a name of the list.

use crisol_text::folded::{ORDINAL, is_word};

/// Of a word, only its first bytes count.
const KEY_BYTES: usize = size_of::<u64>();
const CHUNK_BYTES: usize = u64::BITS as usize;
const HIGH_BITS: u64 = u64::from_le_bytes([0x80; KEY_BYTES]);
/// It fits in a core's nearest cache. A list of two thousand names sets a bit in twenty.
const TABLE_BITS: u32 = 18;

pub(super) struct FirstWords {
    table: Box<[u64; 1 << (TABLE_BITS - 6)]>,
}

/// What a pass over a text needs.
#[derive(Default)]
pub(super) struct Scratch {
    classes: Vec<u8>,
    starts: Vec<u32>,
}

/// A word's byte gets the high bit. What can follow an initial is 1, and any other sign is 0.
#[inline]
fn class(byte: u8) -> u8 {
    if is_word(byte) { byte | 0x80 } else { u8::from((byte == b'.') | (byte == ORDINAL)) }
}

/// The bit of the word that some classes start with, and of the sign after it.
#[inline]
fn bit_of(classes: [u8; KEY_BYTES]) -> usize {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let classes = u64::from_le_bytes(classes);
    let signs = !classes & HIGH_BITS;
    let key = classes & (signs ^ signs.wrapping_sub(1));
    (key.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - TABLE_BITS)) as usize
}

/// A bit for each byte of a word.
#[inline]
fn word_bits(chunk: &[u8; CHUNK_BYTES]) -> u64 {
    const GATHER_HIGH_BITS: u64 = 0x0002_0408_1020_4081;
    chunk.as_chunks::<KEY_BYTES>().0.iter().rev().fold(0, |bits, &eight| {
        bits << 8 | (u64::from_le_bytes(eight) & HIGH_BITS).wrapping_mul(GATHER_HIGH_BITS) >> 56
    })
}

impl FirstWords {
    /// Any word can be an abbreviation, so whatever may start one always passes.
    pub(super) fn new() -> Self {
        let mut words = Self { table: Box::new([0; _]) };
        for letter in b'a'..=b'z' {
            words.set(&[letter, b'.']);
            words.set(&[letter, letter, b'.']);
        }
        words.set(b"ma.");
        words.add(b"fco");
        words
    }

    /// Takes a folded word.
    pub(super) fn add(&mut self, word: &[u8]) {
        let start = &word[..word.len().min(KEY_BYTES)];
        self.set(start);
        self.set(&[start, b"."].concat());
    }

    fn set(&mut self, text: &[u8]) {
        let bit = bit_of(std::array::from_fn(|at| text.get(at).map_or(0, |&byte| class(byte))));
        self.table[bit / 64] |= 1 << (bit % 64);
    }

    /// Where the words that pass start in a folded text.
    pub(super) fn find<'a>(&self, text: &[u8], scratch: &'a mut Scratch) -> &'a [u32] {
        let Scratch { classes, starts } = scratch;
        let padded = text.len().next_multiple_of(CHUNK_BYTES);
        classes.clear();
        classes.extend(text.iter().map(|&byte| class(byte)));
        classes.resize(padded + KEY_BYTES, 0);
        starts.clear();
        let mut carry = 0;
        for offset in (0..padded).step_by(CHUNK_BYTES) {
            let Some(window) = classes[offset..].first_chunk::<{ CHUNK_BYTES + KEY_BYTES }>()
            else {
                break;
            };
            let words = window.first_chunk().map_or(0, word_bits);
            let mut left = words & !(words << 1 | carry);
            carry = words >> 63;
            while left != 0 {
                let at = left.trailing_zeros() as usize % CHUNK_BYTES;
                let bit = bit_of(window[at..].first_chunk().copied().unwrap_or_default());
                if self.table[bit / 64] >> (bit % 64) & 1 != 0 {
                    starts.push((offset + at) as u32);
                }
                left &= left - 1;
            }
        }
        starts
    }
}
