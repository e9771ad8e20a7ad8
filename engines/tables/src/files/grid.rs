//! The cells of a part, as every format gives them.

use arrow_array::{ArrayRef, BooleanArray};
use arrow_select::filter::filter;
use crisol_messages::{Error, Result};

use super::limits::garbled;

/// A part's rows, before their types are settled.
pub(crate) struct Grid {
    pub(crate) columns: Vec<GridColumn>,
    pub(crate) rows: usize,
}

pub(crate) struct GridColumn {
    pub(crate) name: String,
    pub(crate) cells: ArrayRef,
    pub(crate) origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Text that may be anything.
    Written,
    /// Written, under an empty name.
    Unnamed,
    /// JSON with strings that could pass for numbers or booleans.
    Quoted,
    /// The file gives its type.
    Typed,
}

impl Grid {
    pub(super) fn without(mut self, rows: &[u32]) -> Result<Self> {
        if rows.is_empty() {
            return Ok(self);
        }
        let mut stays = vec![true; self.rows];
        for &row in rows {
            *stays.get_mut(row as usize).ok_or_else(|| garbled("it names no row"))? = false;
        }
        let stays = BooleanArray::from(stays);
        for column in &mut self.columns {
            column.cells = filter(&column.cells, &stays).map_err(Error::internal)?;
        }
        Ok(Self { rows: stays.true_count(), ..self })
    }
}
