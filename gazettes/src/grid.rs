//! Places the cells of a table, some of which span rows and columns.

use crate::blocks::Cell;

/// A table may have this many covered cells for each of its own, and as many again as
/// [`SPANNED_CELLS_BASE`]. Past that, spans are ignored, so that a small file cannot fill the memory.
const SPANNED_CELLS_PER_CELL: usize = 8;
const SPANNED_CELLS_BASE: usize = 1024;

#[derive(Default)]
pub(crate) struct Grid {
    rows: Vec<Vec<Cell>>,
    /// By column, the cell that covers it and the row before which that ends.
    covers: Vec<((usize, usize), usize)>,
    own_cells: usize,
    spanned_cells: usize,
}

impl Grid {
    pub(crate) fn start_row(&mut self) {
        self.rows.push(Vec::new());
    }

    pub(crate) fn into_rows(self) -> Vec<Vec<Cell>> {
        self.rows
    }

    fn may_span(&mut self) -> bool {
        let has_room =
            self.spanned_cells < SPANNED_CELLS_BASE + SPANNED_CELLS_PER_CELL * self.own_cells;
        self.spanned_cells += usize::from(has_room);
        has_room
    }

    /// Adds to the last row the cells that earlier rows cover.
    pub(crate) fn fill_from_above(&mut self) {
        let Some(row) = self.rows.len().checked_sub(1) else { return };
        while let Some(&((top, left), end)) = self.covers.get(self.rows[row].len())
            && (top < row && row < end && self.may_span())
        {
            self.rows[row].push(Cell::Spanned(top, left));
        }
    }

    pub(crate) fn push(&mut self, cell: Cell, rows: usize, columns: usize) {
        if self.rows.is_empty() {
            self.rows.push(Vec::new());
        }
        self.fill_from_above();
        self.own_cells += 1;
        let row = self.rows.len() - 1;
        let column = self.rows[row].len();
        self.rows[row].push(cell);
        while self.rows[row].len() - column < columns && self.may_span() {
            self.rows[row].push(Cell::Spanned(row, column));
        }
        let end = self.rows[row].len();
        self.covers.resize(end.max(self.covers.len()), Default::default());
        self.covers[column..end].fill(((row, column), row.saturating_add(rows)));
    }
}
