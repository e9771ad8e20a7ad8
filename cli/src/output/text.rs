//! Fitting text to a terminal.

use std::borrow::Cow;

use console::{measure_text_width, truncate_str};
pub(super) use crisol_formats::text::{grouped, printable, printable_except};

/// Ends with `…` if it had to be shortened to fit a number of terminal columns.
pub(super) fn cut(text: &str, width: usize) -> Cow<'_, str> {
    if measure_text_width(text) <= width { text.into() } else { truncate_str(text, width, "…") }
}

/// `1 document`, `53,875 documents`.
pub(crate) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{} {}", grouped(count), if count == 1 { one } else { many })
}
