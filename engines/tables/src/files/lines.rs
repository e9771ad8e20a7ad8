//! The lines of a text, and the rows that they hold.

use crisol_messages::{Error, Result};

/// A row that is not empty.
pub(super) struct Line {
    /// From 1, as a spreadsheet counts.
    pub(super) row: u64,
    pub(super) start: usize,
    pub(super) end: usize,
    pub(super) cells: Vec<String>,
}

impl Line {
    /// Up to its last cell that is not empty.
    pub(super) fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }

    pub(super) fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }

    pub(super) fn has_year(&self, column: usize) -> bool {
        self.cell(column).parse().is_ok_and(|year: u16| (1700..2200).contains(&year))
    }
}

pub(super) fn text(bytes: &[u8], first_line: u64) -> Result<&str> {
    str::from_utf8(bytes).map_err(|cause| {
        let line = first_line + line_ends(&bytes[..cause.valid_up_to()]);
        Error::bad_input(format!("line {line} is not valid UTF-8"))
            .hint("name its encoding with --encoding, such as windows-1252")
    })
}

pub(super) fn line_ends(text: &[u8]) -> u64 {
    let count = |byte| memchr::memchr_iter(byte, text).count() as u64;
    let returns = if memchr::memchr(b'\r', text).is_none() { 0 } else { count(b'\r') };
    let both =
        if returns == 0 { 0 } else { memchr::memmem::find_iter(text, b"\r\n").count() as u64 };
    count(b'\n') + returns - both
}
