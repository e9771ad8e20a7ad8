//! From characters to symbols, and from four symbols to a bucket.
//!
//! Each character folds to one byte or to none, whatever its neighbours. So if a text holds a
//! string, the folded text holds the folded string, and that is all that soundness needs. How much
//! is folded together affects only how much the index can skip.

use std::sync::LazyLock;

use crisol_text::letters::{COMBINING_ACCENTS, without_accent};

pub(super) const GRAM_SYMBOLS: usize = 4;

pub(super) fn symbol(character: char) -> Option<u8> {
    if character.is_ascii() {
        return Some(character.to_ascii_lowercase() as u8);
    }
    if COMBINING_ACCENTS.contains(&character) {
        return None;
    }
    // Through uppercase, so that `ſ` joins `s` as it does in a regex.
    let upper = without_accent(character).to_uppercase().next().unwrap_or(character);
    let lower = upper.to_lowercase().next().unwrap_or(upper);
    Some(if lower.is_ascii() { lower as u8 } else { 0x80 | (u32::from(lower) % 0x80) as u8 })
}

/// Replaces `symbols` with those of `text`.
pub(super) fn fold(text: &str, symbols: &mut Vec<u8>) {
    static LATIN_1: LazyLock<Vec<Option<u8>>> =
        LazyLock::new(|| ('\0'..='ÿ').map(symbol).collect());
    symbols.clear();
    let mut rest = text;
    loop {
        let ascii = encoding_rs::Encoding::ascii_valid_up_to(rest.as_bytes());
        symbols.extend_from_slice(&rest.as_bytes()[..ascii]);
        let mut characters = rest[ascii..].chars();
        let Some(character) = characters.next() else { break };
        symbols
            .extend(LATIN_1.get(character as usize).copied().unwrap_or_else(|| symbol(character)));
        rest = characters.as_str();
    }
    symbols.make_ascii_lowercase();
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
        fold(&text, &mut symbols);
        assert!(symbols.into_iter().eq(text.chars().filter_map(symbol)));
    }
}
