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

/// A quote that starts a cell, and does not enclose it as it should.
#[derive(Clone, Copy)]
pub(super) struct StrayQuote {
    pub(super) at: usize,
    /// Another quote closes it, but there seem to be whole rows between the two.
    pub(super) holds_rows: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Rows {
    pub(super) quoting: Quoting,
    pub(super) delimiter: u8,
    /// How many cells the header has.
    pub(super) width: usize,
    /// The user said that quotes enclose cells, whatever those hold.
    pub(super) are_quotes_sure: bool,
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

impl Rows {
    /// How many of the text's bytes are whole rows. It starts at a row.
    pub(super) fn whole(self, text: &[u8], is_all: bool) -> Result<usize, StrayQuote> {
        let is_edge = |byte: u8| is_line_end(&byte) || byte == self.delimiter;
        // A last `\r` may be half of a line end.
        let text = if is_all { text } else { text.strip_suffix(b"\r").unwrap_or(text) };
        let (mut from, mut whole) = (0, 0);
        loop {
            let quote = match self.quoting {
                Quoting::None => None,
                _ => memchr::memchr(b'"', &text[from..]),
            };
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
            let stray = StrayQuote { at: open, holds_rows: false };
            let spans_lines;
            (from, spans_lines) = match self.past_closing(text, from) {
                Some(closing) => closing,
                None if is_all => return Err(stray),
                None => return Ok(whole),
            };
            let next = text[from..].iter().find(|&&byte| byte != b' ' || byte == self.delimiter);
            if next.is_some_and(|&byte| !is_edge(byte)) {
                return Err(stray);
            }
            if spans_lines && !self.are_quotes_sure {
                let end = match memchr::memchr2(b'\n', b'\r', &text[from..]) {
                    Some(at) => from + at,
                    None if is_all => text.len(),
                    None => return Ok(whole),
                };
                let start = memchr::memrchr2(b'\n', b'\r', &text[..open]).map_or(0, |at| at + 1);
                if self.are_rows(&text[start..end], &text[open..from]) {
                    return Err(StrayQuote { holds_rows: true, ..stray });
                }
            }
        }
    }

    /// Also says whether the cell has a line end.
    fn past_closing(self, text: &[u8], mut from: usize) -> Option<(usize, bool)> {
        let escape = if self.quoting == Quoting::Backslash { b'\\' } else { b'"' };
        let mut spans_lines = false;
        loop {
            let rest = text.get(from..)?;
            let at = from
                + match self.quoting {
                    Quoting::Doubled if !spans_lines => memchr::memchr3(b'"', b'\n', b'\r', rest)?,
                    Quoting::Backslash if !spans_lines => {
                        rest.iter().position(|byte| b"\"\\\n\r".contains(byte))?
                    }
                    _ => memchr::memchr2(b'"', escape, rest)?,
                };
            if is_line_end(&text[at]) {
                (from, spans_lines) = (at + 1, true);
            } else if text[at] == b'"' && text.get(at + 1) != Some(&b'"') {
                return Some((at + 1, spans_lines));
            } else {
                from = at + 2;
            }
        }
    }

    /// Whether the lines that a quoted cell spans look like rows, as they do between `"Faro` and a
    /// later `12"`. Tabs are rare within a cell, so other delimiters need more to show it.
    fn are_rows(self, lines: &[u8], cell: &[u8]) -> bool {
        let Self { delimiter, width, .. } = self;
        let last_word = cell.rsplit(|byte| *byte == b' ').next().unwrap_or_default();
        let ends_with_inches =
            matches!(last_word, [b'0'..=b'9', b'"'] | [b'0'..=b'9', b'0'..=b'9', b'"']);
        if width < 2 || !cell.contains(&delimiter) {
            return width < 2 && ends_with_inches;
        }
        let lines = lines.split(is_line_end).filter(|line| !line.is_empty());
        let rows = lines.map(|line| Vec::from_iter(line.split(move |byte| *byte == delimiter)));
        let rows = Vec::from_iter(rows);
        let Some((first, later)) = rows.split_first() else { return false };
        let has_number = |row: &[&[u8]], column: usize| {
            matches!(row.get(column), Some([b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..]))
        };
        let numeric = Vec::from_iter((0..first.len()).filter(|&column| has_number(first, column)));
        let has_numbers_too = |row: &&Vec<&[u8]>| numeric.iter().any(|&at| has_number(row, at));
        let are_alike = later.iter().filter(has_numbers_too).count() * 2 >= later.len();
        if delimiter == b'\t' {
            let fits = |row: &Vec<&[u8]>| row.iter().skip(width).all(|cell| cell.is_empty());
            let split = later.iter().filter(|row| row.len() > 1).count();
            return rows.iter().all(fits)
                && split * 2 >= later.len()
                && (are_alike || numeric.is_empty());
        }
        let is_prose = cell.windows(2).any(|pair| pair == [delimiter, b' ']);
        rows.iter().all(|row| row.len() == width)
            && !is_prose
            && (are_alike || numeric.is_empty() && (later.len() > 1 || ends_with_inches))
    }
}
