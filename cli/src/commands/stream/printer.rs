//! Printing windows as they close.

use crisol_messages::{Answer, Result};

use crate::output::{Format, is_stdout_closed, print_more_rows};

pub(super) struct Printer {
    format: Format,
    has_begun: bool,
    pub(super) shown: u64,
    limit: u64,
}

impl Printer {
    pub(super) fn new(format: Format, limit: Option<u64>) -> Self {
        Self { format, has_begun: false, shown: 0, limit: limit.unwrap_or(u64::MAX) }
    }

    /// As many of its inline rows as the limit leaves.
    pub(super) fn print(&mut self, mut window: Answer) -> Result<()> {
        let mut rows = std::mem::take(&mut window.rows.inline);
        rows.truncate((self.limit - self.shown).try_into().unwrap_or(usize::MAX));
        if rows.is_empty() && self.has_begun {
            return Ok(());
        }
        self.shown += rows.len() as u64;
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        print_more_rows(&window, &mut rows.into_iter().map(Ok), self.format, is_first)
    }

    /// Rows that were printed another way.
    pub(super) fn count(&mut self, rows: u64) {
        self.shown = self.limit.min(self.shown + rows);
    }

    pub(super) fn wants_more(&self) -> bool {
        self.shown < self.limit && !is_stdout_closed()
    }
}
