//! The cells of a part of CSV.

use std::sync::Arc;

use arrow_array::builder::StringBuilder;
use crisol_messages::{Error, Result};
use csv::StringRecord;

use super::Part;
use super::dialect::{Dialect, reader};
use super::grid::{Grid, GridColumn, Origin};
use super::limits::unreadable;
use super::lines::line_ends;

pub(super) fn read(text: &str, dialect: &Dialect, part: &Part) -> Result<Grid> {
    let Dialect { names, is_padded, .. } = dialect;
    let rows_usual = (part.slots as usize).min(text.len() / names.len().max(1) + 1);
    let builder = |_| StringBuilder::with_capacity(rows_usual, text.len() / names.len());
    let mut columns = Vec::from_iter(names.iter().map(builder));
    let mut reader = reader(text, dialect.delimiter, dialect.quoting);
    let mut record = StringRecord::new();
    let mut rows = 0;
    while reader.read_record(&mut record).map_err(unreadable)? {
        // Files that were joined end to end repeat their header.
        let is_header = || names.len() > 1 && record.iter().map(str::trim).eq(names);
        if record.as_slice().trim_start().is_empty() || is_header() {
            continue;
        }
        if record.len() > names.len()
            && record.iter().skip(names.len()).any(|it| !it.trim().is_empty())
        {
            let before = text[..reader.position().byte() as usize].trim_end();
            let line = part.first_line + line_ends(before.as_bytes());
            let (cells, named) = (record.len(), names.len());
            return Err(Error::bad_input(format!("line {line} has {cells} cells, and the header has {named}"))
                .hint("put quotes around a cell that holds the delimiter, with no space before them; or give --header-row or --delimiter, which is `none` for one column"));
        }
        let mut cells = record.iter();
        for column in &mut columns {
            match cells.next().map(|cell| if *is_padded { unpadded(cell) } else { cell }) {
                None | Some("") => column.append_null(),
                Some(cell) => column.append_value(cell),
            }
        }
        rows += 1;
    }
    let column = |(place, (name, mut cells)): (usize, (&String, StringBuilder))| {
        let (name, origin) = match name.as_str() {
            "" => (format!("column_{}", place + 1), Origin::Unnamed),
            _ => (unpadded(name).to_owned(), Origin::Written),
        };
        GridColumn { name, cells: Arc::new(cells.finish()), origin }
    };
    Ok(Grid { columns: names.iter().zip(columns).enumerate().map(column).collect(), rows })
}

/// After a space, the `csv` crate takes quotes for text.
fn unpadded(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell)
}
