//! From characters to symbols, and from four symbols to a bucket.
//!
//! Each character folds to one symbol or to none, whatever its neighbours, and a run of [`GAP`]s then
//! counts as one. So if a text holds a string, the folded text holds the folded string, and that is
//! all that soundness needs. How much is folded together affects only how much the index can skip.

use crisol_text::folded::{FoldedChar, fold_char, is_word};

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

/// Turns [folded](crisol_text::folded) texts into symbols.
#[derive(Default)]
pub(super) struct Symbols {
    /// A symbol for each byte, or [`NO_SYMBOL`].
    marked: Vec<u8>,
    symbols: Vec<u8>,
}

const NO_SYMBOL: u8 = 0;

impl Symbols {
    /// A letter of several bytes is its last one.
    pub(super) fn of(&mut self, text: &[u8]) -> &[u8] {
        self.between(false, text, false)
    }

    pub(super) fn of_block(&mut self, text: &[u8]) -> &[u8] {
        self.between(true, text, true)
    }

    fn between(&mut self, starts_with_gap: bool, text: &[u8], ends_with_gap: bool) -> &[u8] {
        // Without branches, so that it is vectorised. Of a run of gaps, the last is kept.
        let symbol = |byte: u8, next: u8| {
            let goes_on = (byte >= 0x80) & (next & 0xc0 == 0x80);
            let [in_word, in_gap] = [
                if goes_on { NO_SYMBOL } else { byte },
                if is_word(next) { GAP } else { NO_SYMBOL },
            ];
            if is_word(byte) { in_word } else { in_gap }
        };
        let Self { marked, symbols } = self;
        marked.clear();
        marked.extend(
            text.iter()
                .zip(text.get(1..).unwrap_or_default())
                .map(|(&byte, &next)| symbol(byte, next)),
        );
        marked.extend(text.last().map(|&last| symbol(last, b'a')));
        symbols.clear();
        symbols.extend(
            (starts_with_gap && text.first().is_some_and(|&it| is_word(it))).then_some(GAP),
        );
        let mut start = 0;
        for end in memchr::memchr_iter(NO_SYMBOL, marked).chain([marked.len()]) {
            symbols.extend_from_slice(&marked[start..end]);
            start = end + 1;
        }
        symbols.extend((ends_with_gap && symbols.last() != Some(&GAP)).then_some(GAP));
        symbols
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
    use crisol_text::folded::Folded;

    use super::*;

    #[test]
    fn text_and_patterns_fold_every_character_alike() {
        let text: String = ('\0'..=char::MAX).collect();
        let mut expected = Vec::from_iter(text.chars().filter_map(symbol));
        join_gaps(&mut expected);
        assert!(Symbols::default().of(Folded::of(&text).bytes()) == expected);
    }
}
