//! Making text safe and easy to read.

use std::borrow::Cow;

use console::{measure_text_width, truncate_str};
use crisol_messages::terminal::{is_unsafe, may_be_unsafe};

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
pub(crate) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}
