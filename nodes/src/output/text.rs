//! Making text safe and easy to read.

use std::borrow::Cow;

use console::{measure_text_width, truncate_str};

/// Control characters, and the marks that reorder what a terminal shows.
pub(super) fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// False for nearly all text, and far quicker than decoding it.
pub(super) fn may_be_unsafe(text: &str) -> bool {
    text.bytes()
        .fold(false, |found, byte| found | (byte < 0x20) | matches!(byte, 0x7f | 0xc2 | 0xe2))
}

/// One line that cannot steer a terminal: what could is spelt out, as `\n` or `\u{1b}`.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    printable_except(text, None)
}

pub(super) fn printable_except(text: &str, kept: Option<char>) -> Cow<'_, str> {
    if !may_be_unsafe(text) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) && Some(character) != kept {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe.into()
}

/// Ends with `…` if it had to be shortened to fit a number of terminal columns.
pub(super) fn cut(text: &str, width: usize) -> Cow<'_, str> {
    if measure_text_width(text) <= width { text.into() } else { truncate_str(text, width, "…") }
}

/// `53875` gives `53,875`.
pub(super) fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// `1 document`, `53,875 documents`.
pub(super) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_test_knows_every_unsafe_character() {
        for character in ('\0'..=char::MAX).filter(|&character| is_unsafe(character)) {
            assert!(may_be_unsafe(&character.to_string()), "{character:?}");
        }
    }
}
