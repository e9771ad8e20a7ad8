//! Where the words of a [folded](crate::folded) text start and end.
//!
//! Dots do not part the letters of an abbreviation (`S.A.`, `EE. UU.`) or the thousands of a number.

use std::ops::Range;

use crate::folded::{is_letter, is_word};

/// A run of digits and dots that is longer than this is no number.
const NUMBER_BYTES_MAX: usize = 64;

/// Whether a letter or a digit stands at a place.
#[inline]
pub fn is_word_at(text: &[u8], at: usize) -> bool {
    text.get(at).is_some_and(|&byte| is_word(byte))
}

#[inline]
pub fn follows_word(text: &[u8], at: usize) -> bool {
    is_word_at(text, at.wrapping_sub(1))
}

/// Where the run of bytes of some kind that starts at a place ends.
#[inline]
pub fn run_end(text: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> usize {
    at + text[at..].iter().take_while(|&&byte| belongs(byte)).count()
}

/// The end of the letters, or of the digits, that start at a place, with the dots among them.
pub fn piece_end(text: &[u8], at: usize) -> usize {
    if text[at].is_ascii_digit() {
        let end = run_end(text, at, |byte| byte.is_ascii_digit());
        return number_around(text, end).map_or(end, |number| number.end);
    }
    let end = run_end(text, at, is_letter);
    let is_unit = |unit: &[u8]| match *unit {
        [letter] => letter.is_ascii() && end - at == 1,
        [first, second] => first == second && end - at == 2,
        _ => false,
    };
    // `A.C.S. S.A.` is two abbreviations: within one, either every dot has a space or none has.
    let is_spaced = text.get(end + 1) == Some(&b' ');
    let mut last = at..end;
    while is_unit(&text[last.clone()]) && text.get(last.end) == Some(&b'.') {
        if is_spaced && text.get(last.end + 1) != Some(&b' ') {
            break;
        }
        let start = last.end + 1 + usize::from(is_spaced);
        let next = start..run_end(text, start, is_letter);
        // In `apartado b. A continuación`, the second letter is a word.
        if !is_unit(&text[next.clone()]) || (is_spaced && text.get(next.end) == Some(&b' ')) {
            break;
        }
        last = next;
    }
    last.end
}

/// The number that a dot belongs to, if the dot parts its thousands.
pub fn number_around(text: &[u8], dot: usize) -> Option<Range<usize>> {
    let is_digit = |at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
    let is_inner_dot =
        |at: usize| text.get(at) == Some(&b'.') && is_digit(at.wrapping_sub(1)) && is_digit(at + 1);
    if !is_inner_dot(dot) {
        return None;
    }
    let belongs = |&at: &usize| is_digit(at) || is_inner_dot(at);
    let start = (0..dot).rev().take(NUMBER_BYTES_MAX).take_while(belongs).last()?;
    let end = (dot..text.len()).take(NUMBER_BYTES_MAX).take_while(belongs).last()? + 1;
    let mut groups = text[start..end].split(|&byte| byte == b'.');
    let is_number = end - start < NUMBER_BYTES_MAX
        && groups.next()?.len() <= 3
        && groups.all(|group| group.len() == 3);
    is_number.then_some(start..end)
}

/// The letters and digits of a piece, without what parts them.
pub fn without_signs(piece: &[u8]) -> Vec<u8> {
    piece.iter().copied().filter(|&byte| is_word(byte)).collect()
}

/// Each run of letters or of digits, in order.
pub fn pieces(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = run_end(text, at, |byte| !is_word(byte));
        at = if start < text.len() { piece_end(text, start) } else { start };
        (start < at).then_some(start..at)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dots_join_only_abbreviations_and_thousands() {
        for (text, expected) in [
            ("faros, s. a. u. y s.l", "faros|s. a. u|y|s.l"),
            ("a.c.s. s.a.", "a.c.s|s.a"),
            ("ee. uu., ee.u.", "ee. uu|ee|u"),
            ("letra b. a continuacion", "letra|b|a|continuacion"),
            (
                "1.000.000,50 149.1.130 1234.567 b12.345.678.",
                "1.000.000|50|149|1|130|1234|567|b|12.345.678",
            ),
        ] {
            let found = Vec::from_iter(pieces(text.as_bytes()).map(|piece| &text[piece]));
            assert_eq!(found.join("|"), expected);
        }
    }
}
