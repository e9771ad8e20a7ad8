//! `<sup>`: an ordinal's ending, a unit's power, a footnote's mark, or an exponent.

use super::lines::Lines;
use crate::pattern::pattern;

/// Adds raised text to a line, so that it is part of the word before it only where a reader takes
/// it so.
pub(super) fn push(line: &mut Lines, content: &str) {
    let raised = content.trim();
    if raised.is_empty() {
        return line.push(content);
    }
    let base = line.open_word();
    if content.starts_with(char::is_whitespace) && !is_footnote_mark(base, raised) {
        line.space();
    }
    let base = line.open_word();
    if is_ending(base, raised) || is_power_of_unit(base, raised) {
        line.push(raised);
    } else if is_footnote_mark(base, raised) {
        // Left out, so that a phrase which runs through it is found.
        line.end_word();
    } else if let Some(digits) = in_raised_digits(raised) {
        // These are no word characters, and an exponent keeps its meaning.
        line.push(&digits);
    } else {
        let is_word = |c: char| c.is_alphanumeric();
        if raised.starts_with(is_word) && base.ends_with(is_word) {
            line.space();
        }
        line.push(raised);
        line.end_word();
    }
    if content.ends_with(char::is_whitespace) {
        line.space();
    }
}

/// `3.a`, `1er`, `n.o`, `Mª`, `Excmos`, `20oC`.
fn is_ending(base: &str, raised: &str) -> bool {
    let letters = raised.trim_matches('.');
    let is_short_number = || pattern!(r"(?:^|[^\d.,])\d{1,3}$|[.,]\d{1,2}$|\d\.$").is_match(base);
    let is_abbreviation = || {
        pattern!(r"(?i)(?:^|\P{L})(?:\p{L}{1,2}|avd|excm|ilm|fc|srt|dpt|cí|[ivxlc]+)\.?$")
            .is_match(base)
    };
    match letters {
        "ª" | "º" | "°" => true,
        "a" | "o" | "A" | "O" | "e" => is_short_number() || is_abbreviation(),
        _ => !base.is_empty() && pattern!(r"^\p{Ll}{2,3}$").is_match(letters) && letters != "bis",
    }
}

/// `m2`, `€/km2`, `5,5cm3`, `s-1`.
fn is_power_of_unit(base: &str, raised: &str) -> bool {
    let unit = pattern!(concat!(
        r"(?i)(?:^|\P{L})(?:[kdhcmµμn]?m|dam|mts?|(?:kiló|hectó|decí|centí|milí)?metros?",
        r"|s|seg|ft|in|pulg)\.?$"
    ));
    pattern!(r"^[-−]?[123][.,]?$").is_match(raised) && unit.is_match(base)
}

/// A mark after a word or a long number. After a symbol or a short number it may be an exponent.
fn is_footnote_mark(base: &str, raised: &str) -> bool {
    let marks = pattern!(r"^(?:[(\[]?(?:(?:\d{1,3}|[a-z])\b|[*†‡]{1,3})[)\]]?[ ,;–-]*)+$");
    let word =
        pattern!(r"(?:\p{L}{3}|\p{Lu}\p{L}|\d{4}|\d[.,]\d{3}|\d{3},\d\d|[%€])[.,;:»”\x22]*$");
    let is_bracketed = raised.starts_with(['(', '[', '*', '†', '‡']);
    let is_formula = pattern!(r"[+*×·∙^=]|\p{L}/").is_match(base);
    !base.is_empty()
        && marks.is_match(raised)
        && !is_formula
        && (is_bracketed || word.is_match(base))
}

fn in_raised_digits(text: &str) -> Option<String> {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |c: char| match c {
        '-' | '−' => Some('⁻'),
        '+' => Some('⁺'),
        ',' | '.' => Some(c),
        _ => Some(DIGITS[c.to_digit(10)? as usize]),
    };
    text.chars().map(raise).collect()
}
