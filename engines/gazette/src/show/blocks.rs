//! A document's body as the rows of an answer.

use crisol_gazettes::blocks::{Block, Cell, is_header};
use crisol_messages::ColumnType::{Integer, List, Text};
use crisol_messages::{Column, Row, Value};

pub(super) fn columns() -> Vec<Column> {
    Column::list(&[
        ("kind", Text),
        ("level", Integer),
        ("text", Text),
        ("cells", List),
        ("spans", List),
    ])
}

/// `level` is a heading's level, an indent, or a table's number.
pub(super) fn rows(blocks: Vec<Block>) -> Vec<Row> {
    let (mut rows, mut tables) = (Vec::new(), 0);
    let row = |kind: &str, level: u8, text: Value, cells: Value| {
        vec![kind.into(), u64::from(level).into(), text, cells, Value::Null]
    };
    for block in blocks {
        match block {
            Block::Heading { level, text } => {
                rows.push(row("heading", level, text.into(), Value::Null))
            }
            Block::Paragraph { indent, text } => {
                rows.push(row("paragraph", indent, text.into(), Value::Null))
            }
            Block::Entry { indent, label, value } => {
                rows.push(row("entry", indent, Value::Null, vec![label, value].into()))
            }
            Block::Image(address) => rows.push(row("image", 0, address.into(), Value::Null)),
            Block::Table(table) => {
                tables += 1;
                rows.extend((0..table.len()).map(|place| table_row(&table, place, tables)));
            }
        }
    }
    rows
}

/// A cell's span is its rows and columns, as in `2x1`. A cell that another covers is null in both lists.
fn table_row(table: &[Vec<Cell>], place: usize, number: u64) -> Row {
    let row = &table[place];
    let own = |(column, cell): (usize, &Cell)| {
        let covered = Cell::Spanned(place, column);
        let below = table[place + 1..].iter().take_while(|row| row.get(column) == Some(&covered));
        let beside = row[column + 1..].iter().take_while(|cell| **cell == covered);
        let span = || format!("{}x{}", 1 + below.count(), 1 + beside.count());
        matches!(cell, Cell::Own { .. }).then(|| (cell.paragraphs().join("\n"), span())).unzip()
    };
    let (cells, spans) = row.iter().enumerate().map(own).unzip();
    let kind = if is_header(row) { "table_header" } else { "table_row" };
    vec![kind.into(), number.into(), Value::Null, Value::List(cells), Value::List(spans)]
}
