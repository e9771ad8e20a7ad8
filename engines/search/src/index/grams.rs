//! From characters to symbols, and from four symbols to a bucket.
//!
//! Each character folds to one symbol or to none, whatever its neighbours, and a run of [`GAP`]s then
//! counts as one. So if a text holds a string, the folded text holds the folded string, and that is
//! all that soundness needs. How much is folded together affects only how much the index can skip.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use crisol_text::folded::{FoldedChar, ORDINAL, fold_char, is_word};
use regex_syntax::is_word_character;

pub(super) const GRAM_SYMBOLS: usize = 4;
pub(super) type Gram = [u8; GRAM_SYMBOLS];
/// Stands for all that is no letter or digit, and for each end of a block. So the grams of a phrase
/// do not depend on its punctuation, and a whole word of two letters has a gram.
pub(crate) const GAP: u8 = b' ';

/// No symbol is either of these, so the grams that start with them stand for no four characters.
const SHORT_WORD: u8 = 0xfe;
const DIGIT_RUN: u8 = 0xff;
/// Four digits are a year, which most blocks have.
pub(super) const DIGIT_RUNS: RangeInclusive<usize> = 5..=20;

/// The gram of a whole word of three symbols. Its two plain grams are also those of every word that
/// starts or ends like it.
pub(super) fn short_word(symbols: &[u8; GRAM_SYMBOLS + 1]) -> Option<Gram> {
    let &[before, first, second, third, after] = symbols;
    ((before == GAP) & (after == GAP)).then_some([SHORT_WORD, first, second, third])
}

/// Other scripts' digits cannot be told from their letters, so both count.
pub(super) fn may_be_digit(symbol: u8) -> bool {
    symbol.is_ascii_digit() || !symbol.is_ascii()
}

/// The gram of at least so many symbols in a row that may be digits.
pub(super) fn digit_run(length: usize) -> Gram {
    [DIGIT_RUN, 0, 0, length.min(*DIGIT_RUNS.end()) as u8]
}

/// Visits every gram of a block's symbols.
pub(super) fn each_gram(symbols: &[u8], mut visit: impl FnMut(&Gram)) {
    for window @ [gram @ .., _] in symbols.array_windows::<{ GRAM_SYMBOLS + 1 }>() {
        visit(gram);
        if let Some(word) = short_word(window) {
            visit(&word);
        }
    }
    symbols.last_chunk().into_iter().for_each(&mut visit);

    // A run that counts covers one of any five places in a row.
    let (step, mut at) = (*DIGIT_RUNS.start(), 0);
    while let Some(&symbol) = symbols.get(at) {
        if may_be_digit(symbol) {
            let before = symbols[..at].iter().rev().take_while(|&&it| may_be_digit(it)).count();
            let rest = symbols[at..].iter().take_while(|&&it| may_be_digit(it)).count();
            let lengths = DIGIT_RUNS.take_while(|&length| length <= before + rest);
            lengths.for_each(|length| visit(&digit_run(length)));
            at += rest;
        }
        at += step;
    }
}

/// Whether a folded letter can stand for a character at which `\b` ends a word, as `½` and `₂` do.
/// Those count as gaps, so that there is a gap at every word boundary of a regex.
fn ends_words(letter: char) -> bool {
    !letter.is_ascii() && ![letter].into_iter().chain(letter.to_uppercase()).all(is_word_character)
}

fn with_word_ends(folded: &[u8]) -> Cow<'_, [u8]> {
    if !folded.iter().fold(false, |found, byte| found | (0x80..ORDINAL).contains(byte)) {
        return folded.into();
    }
    let mut parted = Vec::with_capacity(folded.len());
    for chunk in folded.utf8_chunks() {
        parted.extend(chunk.valid().replace(ends_words, " ").bytes());
        parted.extend(chunk.invalid());
    }
    parted.into()
}

pub(super) fn symbol(character: char) -> Option<u8> {
    match fold_char(character) {
        FoldedChar::Word(letter) if ends_words(letter) => Some(GAP),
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
        let (Self { marked, symbols }, text) = (self, with_word_ends(text));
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
pub(super) fn bucket(gram: &Gram, bucket_bits: u32) -> u32 {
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

    #[test]
    fn whatever_ends_a_word_of_a_regex_is_a_gap() {
        for character in ('\0'..=char::MAX).filter(|&it| !is_word_character(it)) {
            assert_eq!(symbol(character), Some(GAP), "{character:?}");
        }
    }
}
