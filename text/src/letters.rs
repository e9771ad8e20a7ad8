//! What counts as the same letter: always, and when accents are ignored.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use unicode_normalization::char::{canonical_combining_class, decompose_canonical};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// Accents written as characters of their own, after their letter.
pub const COMBINING_ACCENTS: RangeInclusive<char> = '\u{300}'..='\u{36f}';

/// `á` gives `a`, `Ñ` gives `N` and `ç` gives `c`. So do Greek letters, and the Cyrillic ones
/// that readers take for `е` and `и`. `й` and `ї` are letters of their own.
pub fn without_accent(letter: char) -> char {
    let takes_accents = |base: &char| {
        base.is_ascii_alphabetic()
            || matches!(base, 'Α'..='Ω' | 'α'..='ω')
            || "ЀЁЍѐёѝ".contains(letter)
    };
    let mut first = None;
    decompose_canonical(letter, |part| {
        first.get_or_insert(part);
    });
    first.filter(takes_accents).unwrap_or(letter)
}

/// What a reader types for a character that only typesetting needs. It is empty for an invisible one.
pub fn plain_form(character: char) -> Option<&'static str> {
    Some(match character {
        '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{180e}' | '\u{feff}' => "",
        '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' => "",
        '\u{fe00}'..='\u{fe0f}' => "",
        '\u{2010}' | '\u{2011}' => "-",
        'Ĳ' => "IJ",
        'ĳ' => "ij",
        'ﬀ' => "ff",
        'ﬁ' => "fi",
        'ﬂ' => "fl",
        'ﬃ' => "ffi",
        'ﬄ' => "ffl",
        'ﬅ' | 'ﬆ' => "st",
        _ => return None,
    })
}

/// Whether NFC keeps a character as it is, and never joins it to the one before.
#[inline]
pub fn is_stable(character: char) -> bool {
    character < *COMBINING_ACCENTS.start()
        || (canonical_combining_class(character) == 0
            && is_nfc_quick([character].into_iter()) == IsNormalized::Yes)
}

/// In NFC, and with each character's [`plain_form`].
pub fn normalize(text: &str) -> Cow<'_, str> {
    let (mut normal, mut rest, mut plain) = (String::new(), text, String::new());
    while let Some(first) = first_to_normalize(rest) {
        // The character before it may take an accent, and nothing joins across the next ASCII one.
        let start = rest.floor_char_boundary(first.saturating_sub(1));
        let ascii = rest.as_bytes()[first..].iter().position(u8::is_ascii);
        let end = ascii.map_or(rest.len(), |length| first + length);
        plain.clear();
        for character in rest[start..end].chars() {
            match plain_form(character) {
                Some(form) => plain.push_str(form),
                None => plain.push(character),
            }
        }
        normal.reserve(rest.len());
        normal.push_str(&rest[..start]);
        normal.extend(plain.nfc());
        rest = &rest[end..];
    }
    if rest.len() == text.len() { Cow::Borrowed(text) } else { Cow::Owned(normal + rest) }
}

/// Nearly all text has nothing to change, so it is tested a block of bytes at a time, which the
/// compiler vectorises.
fn first_to_normalize(text: &str) -> Option<usize> {
    const BLOCK: usize = 32;
    // The soft hyphen, `ĳ` and its neighbours, and everything from the combining accents on.
    let is_suspect =
        |byte: u8, next: u8| ((byte == 0xc2) & (next == 0xad)) | (byte == 0xc4) | (byte >= 0xcc);
    let changes = |c: char| plain_form(c).is_some() || !is_stable(c);
    let bytes = text.as_bytes();
    (0..bytes.len()).step_by(BLOCK).find_map(|start| {
        if let Some(block) = bytes[start..].first_chunk::<{ BLOCK + 1 }>()
            && !(0..BLOCK).fold(false, |found, i| found | is_suspect(block[i], block[i + 1]))
        {
            return None;
        }
        let places = start..(start + BLOCK).min(bytes.len() - 1);
        places
            .into_iter()
            .find(|&at| is_suspect(bytes[at], bytes[at + 1]) && text[at..].starts_with(changes))
    })
}

/// Lowercase and without accents, for comparing names.
pub fn fold(text: &str) -> String {
    let letters = text.chars().filter(|c| !COMBINING_ACCENTS.contains(c));
    letters.map(without_accent).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_test_knows_every_character_that_changes_wherever_it_stands() {
        for c in ('\0'..=char::MAX).filter(|&c| plain_form(c).is_some() || !is_stable(c)) {
            for before in [0, 1, 30, 31, 32, 33] {
                for after in [0, 40] {
                    let [start, end] = [before, after].map(|length| "e".repeat(length));
                    let plain = plain_form(c).map_or(c.to_string(), str::to_owned);
                    let expected: String = format!("{start}{plain}{end}").nfc().collect();
                    assert_eq!(normalize(&format!("{start}{c}{end}")), expected, "{c:?}");
                }
            }
        }
    }

    #[test]
    fn a_text_is_normalized_in_stretches_as_it_would_be_whole() {
        let alphabet = ['e', 'é', 'ﬁ', '\u{ad}', '\u{301}', '\u{323}', '\u{1100}', '\u{1161}'];
        for number in 0..8_usize.pow(5) {
            let text = String::from_iter((0..5).map(|place| alphabet[number >> (3 * place) & 7]));
            let plain = |it: char| plain_form(it).map_or(it.to_string(), str::to_owned);
            let whole = String::from_iter(String::from_iter(text.chars().map(plain)).nfc());
            assert_eq!(normalize(&text), whole, "{text:?}");
        }
    }

    #[test]
    fn folding_drops_case_and_accents_however_they_are_written() {
        assert_eq!(fold("IBÁÑEZ Argu\u{308}ello ≠ й"), "ibanez arguello ≠ й");
        assert_eq!(fold("Μαΐου ΆΡΘΡΟ ἀρχὴ Пётр ѝ"), "μαιου αρθρο αρχη петр и");
    }
}
