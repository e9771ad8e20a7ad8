//! From characters to symbols, and from four symbols to a bucket.
//!
//! Each character folds to one symbol or to none, whatever its neighbours, and a run of [`GAP`]s then
//! counts as one. So if a text holds a string, the folded text holds the folded string, and that is
//! all that soundness needs. How much is folded together affects only how much the index can skip.

use crisol_text::folded::{Folded, FoldedChar, fold_char, is_word};

pub(super) const GRAM_SYMBOLS: usize = 4;
/// Stands for all that is no letter or digit, and for each end of a block. So the grams of a phrase
/// do not depend on its punctuation, and a whole word of two letters has a gram.
pub(crate) const GAP: u8 = b' ';

pub(super) fn symbol(character: char) -> Option<u8> {
    match fold_char(character) {
        FoldedChar::Word(letter) => letter.encode_utf8(&mut [0; 4]).bytes().last(),
        FoldedChar::Sign(_) => Some(GAP),
        FoldedChar::Accent => None,
    }
}

/// Replaces `symbols` with those of a [`Folded`] text. A letter of several bytes is its last one.
pub(super) fn of_folded(text: &[u8], symbols: &mut Vec<u8>) {
    symbols.clear();
    symbols.resize(text.len(), GAP);
    let (mut length, mut follows_gap) = (0, false);
    for (at, &byte) in text.iter().enumerate() {
        let is_gap = !is_word(byte);
        let goes_on = byte >= 0x80 && text.get(at + 1).is_some_and(|next| next & 0xc0 == 0x80);
        symbols[length] = if is_gap { GAP } else { byte };
        length += usize::from(!((is_gap & follows_gap) | goes_on));
        follows_gap = is_gap;
    }
    symbols.truncate(length);
}

/// Replaces `symbols` with those of a block.
pub(super) fn of_block(block: &Folded, symbols: &mut Vec<u8>) {
    of_folded(block.bytes(), symbols);
    if symbols.first() != Some(&GAP) {
        symbols.insert(0, GAP);
    }
    if symbols.last() != Some(&GAP) {
        symbols.push(GAP);
    }
}

pub(super) fn join_gaps(symbols: &mut Vec<u8>) {
    symbols.dedup_by(|next, last| *next == GAP && *last == GAP);
}

/// Grams that share a bucket share a list, which costs a few false candidates and saves a
/// dictionary.
pub(super) fn bucket(gram: &[u8; GRAM_SYMBOLS], bucket_bits: u32) -> u32 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    (u64::from(u32::from_le_bytes(*gram)).wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - bucket_bits))
        as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_patterns_fold_every_character_alike() {
        let text: String = ('\0'..=char::MAX).collect();
        let mut symbols = Vec::new();
        of_folded(Folded::of(&text).bytes(), &mut symbols);
        let mut expected = Vec::from_iter(text.chars().filter_map(symbol));
        join_gaps(&mut expected);
        assert!(symbols == expected);
    }
}
