//! Making text safe and easy to read.

use std::borrow::Cow;

use crisol_messages::terminal::{is_unsafe, may_be_unsafe};

/// One line that cannot steer a terminal: what could is spelt out, as `\n` or `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    printable_except(text, None)
}

pub fn printable_except(text: &str, kept: Option<char>) -> Cow<'_, str> {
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

/// `53875` gives `53,875`.
pub fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}
