//! Making text safe and easy to read.

use std::borrow::Cow;

/// Control characters, and the marks that reorder what a terminal shows.
pub(super) fn is_unsafe(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line that cannot steer a terminal: what could is spelt out, as `\n` or `\u{1b}`.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    escaped(text, is_unsafe)
}

pub(super) fn escaped(text: &str, needs_escape: impl Fn(char) -> bool) -> Cow<'_, str> {
    if !text.contains(&needs_escape) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_escape(character) {
            safe.extend(character.escape_default())
        } else {
            safe.push(character)
        }
    }
    safe.into()
}

/// `53875` gives `53,875`.
pub(super) fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// `1 document`, `53,875 documents`.
pub(super) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}
