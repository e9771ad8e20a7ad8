//! What counts as the same letter when accents are ignored.

use std::ops::RangeInclusive;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::decompose_canonical;

/// Accents written as characters of their own, after their letter.
pub const COMBINING_ACCENTS: RangeInclusive<char> = '\u{300}'..='\u{36f}';

/// `á` gives `a`, `Ñ` gives `N` and `ç` gives `c`. Only Latin letters change.
pub fn without_accent(letter: char) -> char {
    let mut first = None;
    decompose_canonical(letter, |part| {
        first.get_or_insert(part);
    });
    first.filter(char::is_ascii_alphabetic).unwrap_or(letter)
}

/// With each accent joined to its letter, as nearly all text has them.
pub fn composed(text: &str) -> String {
    if text.contains(|c| COMBINING_ACCENTS.contains(&c)) {
        text.nfc().collect()
    } else {
        text.to_owned()
    }
}

/// Lowercase and without accents, for comparing names.
pub fn fold(text: &str) -> String {
    let letters = text.chars().filter(|c| !COMBINING_ACCENTS.contains(c));
    letters.map(without_accent).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn folding_drops_case_and_accents_however_they_are_written() {
        assert_eq!(super::fold("IBÁÑEZ Argu\u{308}ello ≠ й"), "ibanez arguello ≠ й");
    }
}
