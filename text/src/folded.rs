//! Text as words are compared: lowercase, without accents, and with all punctuation in ASCII.

use std::ops::Range;
use std::sync::LazyLock;

use crate::letters::{COMBINING_ACCENTS, without_accent};

/// Stands for `ª`, `º` and `°`. UTF-8 never has this byte, nor the ten after it, which stand for the
/// raised digits.
pub const ORDINAL: u8 = 0xf5;
const RAISED_DIGITS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
const OTHER_SIGN: u8 = b'~';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FoldedChar {
    /// A letter or a digit.
    Word(char),
    Sign(u8),
    /// An accent on the letter before it.
    Accent,
}

pub fn fold_char(character: char) -> FoldedChar {
    let sign = match character {
        _ if character.is_ascii_alphanumeric() => {
            return FoldedChar::Word(character.to_ascii_lowercase());
        }
        _ if character.is_ascii() => character as u8,
        _ if COMBINING_ACCENTS.contains(&character) => return FoldedChar::Accent,
        'ª' | 'º' | '°' | '˚' | 'ᵃ' | 'ᵒ' => ORDINAL,
        '‘' | '’' | '´' | '′' | 'ʹ' | 'ʻ' | 'ʼ' | 'ʽ' => b'\'',
        '\u{2010}'..='\u{2015}' | '−' => b'-',
        _ if character.is_whitespace() => b' ',
        _ => match RAISED_DIGITS.chars().position(|raised| raised == character) {
            Some(digit) => ORDINAL + 1 + digit as u8,
            None if character.is_alphanumeric() => return FoldedChar::Word(fold_letter(character)),
            None => OTHER_SIGN,
        },
    };
    FoldedChar::Sign(sign)
}

/// Through uppercase, so that `ς` joins `σ`. `ß` has no single capital, and stays.
fn fold_letter(letter: char) -> char {
    let plain = without_accent(letter);
    let mut upper = plain.to_uppercase();
    let single = if upper.len() == 1 { upper.next() } else { None };
    single.unwrap_or(plain).to_lowercase().next().unwrap_or(plain)
}

/// Whether a folded byte belongs to a letter or a digit.
#[inline]
pub fn is_word(byte: u8) -> bool {
    // Without branches, so that loops over it are vectorised.
    (byte.wrapping_sub(b'a') < 26)
        | (byte.wrapping_sub(b'0') < 10)
        | (byte.wrapping_sub(0x80) < ORDINAL - 0x80)
}

#[inline]
pub fn is_letter(byte: u8) -> bool {
    is_word(byte) && !byte.is_ascii_digit()
}

/// An ordinal's mark or a raised digit.
pub fn is_mark(byte: u8) -> bool {
    byte >= ORDINAL
}

/// A folded text, which knows where each of its bytes came from.
#[derive(Default)]
pub struct Folded {
    /// It only grows, so that it is not cleared for each text.
    buffer: Vec<u8>,
    length: usize,
    /// Where each character that is not ASCII ends, here and in the original.
    ends: Vec<[u32; 2]>,
}

/// The byte that each of U+0080 to U+00FF folds to, or 0 if it takes more than one.
static LATIN_1: LazyLock<[u8; 128]> = LazyLock::new(|| {
    std::array::from_fn(|low| match fold_char(char::from(0x80 | low as u8)) {
        FoldedChar::Word(letter) if letter.is_ascii() => letter as u8,
        FoldedChar::Sign(sign) => sign,
        _ => 0,
    })
});

impl Folded {
    pub fn of(text: &str) -> Self {
        let mut folded = Self::default();
        folded.set(text.as_bytes());
        folded
    }

    /// Takes UTF-8. What is left of a character that was cut counts as punctuation.
    pub fn set(&mut self, text: &[u8]) {
        const STEP: usize = 16;
        const HIGH_BITS: u128 = u128::from_le_bytes([0x80; STEP]);
        // A few letters take three bytes in lowercase and two in capitals.
        let room = text.len() + text.len() / 2 + STEP;
        if self.buffer.len() < room {
            self.buffer.resize(room, 0);
        }
        self.ends.clear();
        let latin_1 = &*LATIN_1;
        let out = &mut self.buffer[..room];
        let (mut read, mut written) = (0, 0);
        while read < text.len() {
            if let Some(chunk) = text[read..].first_chunk::<STEP>() {
                out[written..written + STEP].copy_from_slice(chunk);
                let high = u128::from_le_bytes(*chunk) & HIGH_BITS;
                if high == 0 {
                    read += STEP;
                    written += STEP;
                    continue;
                }
                let ascii = high.trailing_zeros() as usize / 8;
                read += ascii;
                written += ascii;
            }
            let (taken, given) = match text[read..] {
                [byte @ ..0x80, ..] => {
                    out[written] = byte;
                    read += 1;
                    written += 1;
                    continue;
                }
                [lead @ 0xc2..=0xc3, next @ 0x80..=0xbf, ..]
                    if let byte @ 1.. = latin_1[usize::from((lead & 1) << 6 | next & 0x3f)] =>
                {
                    out[written] = byte;
                    (2, 1)
                }
                _ => fold_first(&text[read..], &mut out[written..]),
            };
            read += taken;
            written += given;
            self.ends.push([written as u32, read as u32]);
        }
        out[..written].make_ascii_lowercase();
        self.length = written;
    }

    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    /// Where some whole characters are in the original, with their accents.
    pub fn original(&self, range: Range<usize>) -> Range<usize> {
        let place = |at: usize| {
            let before = self.ends.partition_point(|&[end, _]| end as usize <= at);
            let [end, original] = before.checked_sub(1).map_or([0, 0], |last| self.ends[last]);
            original as usize + (at - end as usize)
        };
        place(range.start)..place(range.end)
    }
}

/// How many bytes the first character has, and how many it gives.
#[cold]
fn fold_first(text: &[u8], out: &mut [u8]) -> (usize, usize) {
    let chunk = text[..text.len().min(4)].utf8_chunks().next();
    let character = chunk.and_then(|chunk| chunk.valid().chars().next());
    let given = match character.map_or(FoldedChar::Sign(OTHER_SIGN), fold_char) {
        FoldedChar::Word(letter) => letter.encode_utf8(out).len(),
        FoldedChar::Sign(sign) => {
            out[0] = sign;
            1
        }
        FoldedChar::Accent => 0,
    };
    (character.map_or(1, char::len_utf8), given)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_folds_alike_alone_and_in_a_text_and_keeps_its_place() {
        let text: String = ('\0'..=char::MAX).collect();
        let folded = Folded::of(&text);
        let mut at = 0;
        for (place, character) in text.char_indices() {
            let expected = match fold_char(character) {
                FoldedChar::Word(letter) => {
                    assert!(letter.to_string().bytes().all(is_word), "{character:?}");
                    letter.to_string().into_bytes()
                }
                FoldedChar::Sign(sign) => {
                    assert!(!is_word(sign), "{character:?}");
                    vec![sign]
                }
                FoldedChar::Accent => continue,
            };
            assert_eq!(folded.bytes()[at..at + expected.len()], expected, "{character:?}");
            assert_eq!(folded.original(at..at).start, place, "{character:?}");
            at += expected.len();
        }
        assert_eq!(at, folded.bytes().len());
    }

    #[test]
    fn a_word_keeps_its_last_accent() {
        let text = "«JOSE\u{301}» Ñu";
        let folded = Folded::of(text);
        assert_eq!(folded.bytes(), b"~jose~ nu");
        assert_eq!(&text[folded.original(1..5)], "JOSE\u{301}");
    }
}
