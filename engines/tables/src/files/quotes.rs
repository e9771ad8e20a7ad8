//! Where a row of CSV can end, and whether its quotes are sound.
//!
//! The `csv` crate never fails on a quote: one that is left open takes the following rows into its
//! cell. So they are checked here, on the pass that cuts the file.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Quoting {
    /// A quote within quotes is written twice.
    Doubled,
    Backslash,
    /// Quotes are text like any other.
    None,
}

/// The place of a quote that opens a cell and does not close it as it should.
pub(super) struct StrayQuote(pub(super) usize);

impl Quoting {
    /// How many of the text's bytes are whole rows. It starts at a row.
    pub(super) fn whole_rows(
        self,
        text: &[u8],
        delimiter: u8,
        is_all: bool,
    ) -> Result<usize, StrayQuote> {
        let is_edge = |byte: u8| matches!(byte, b'\n' | b'\r') || byte == delimiter;
        // A last `\r` may be half of a line end.
        let text = if is_all { text } else { text.strip_suffix(b"\r").unwrap_or(text) };
        let (mut from, mut whole) = (0, 0);
        loop {
            let quote = memchr::memchr(b'"', &text[from..]).filter(|_| self != Self::None);
            let open = quote.map_or(text.len(), |at| from + at);
            whole =
                memchr::memrchr2(b'\n', b'\r', &text[from..open]).map_or(whole, |at| from + at + 1);
            if quote.is_none() {
                return Ok(if is_all { text.len() } else { whole });
            }
            from = open + 1;
            if open > 0 && !is_edge(text[open - 1]) {
                continue;
            }
            from = match self.past_closing(text, from) {
                Some(end) => end,
                None if is_all => return Err(StrayQuote(open)),
                None => return Ok(whole),
            };
            let next = text[from..].iter().find(|&&byte| byte != b' ' || byte == delimiter);
            if next.is_some_and(|&byte| !is_edge(byte)) {
                return Err(StrayQuote(open));
            }
        }
    }

    fn past_closing(self, text: &[u8], mut from: usize) -> Option<usize> {
        let escape = if self == Self::Backslash { b'\\' } else { b'"' };
        loop {
            let at = from + memchr::memchr2(b'"', escape, text.get(from..)?)?;
            if text[at] == b'"' && text.get(at + 1) != Some(&b'"') {
                return Some(at + 1);
            }
            from = at + 2;
        }
    }
}
