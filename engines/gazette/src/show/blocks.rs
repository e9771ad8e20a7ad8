//! A document's body as the rows of an answer.

use crisol_gazettes::blocks::{Block, Cell, is_header};
use crisol_messages::ColumnType::{Integer, List, Text};
use crisol_messages::{Column, Row, Value};

pub(super) fn columns() -> Vec<Column> {
    Column::list(&[("kind", Text), ("level", Integer), ("text", Text), ("cells", List)])
}

/// `level` is a heading's level, an indent, or a table's number. A cell that another spans is null.
pub(super) fn rows(blocks: Vec<Block>) -> Vec<Row> {
    let (mut rows, mut tables) = (Vec::new(), 0);
    let mut add =
        |kind: &str, level: u64, text: Option<String>, cells: Option<Vec<Option<String>>>| {
            rows.push(vec![kind.into(), level.into(), text.into(), cells.map(Value::List).into()]);
        };
    for block in blocks {
        match block {
            Block::Heading { level, text } => add("heading", level.into(), Some(text), None),
            Block::Paragraph { indent, text } => add("paragraph", indent.into(), Some(text), None),
            Block::Entry { indent, label, value } => {
                add("entry", indent.into(), None, Some(vec![Some(label), Some(value)]));
            }
            Block::Image(address) => add("image", 0, Some(address), None),
            Block::Table(table) => {
                tables += 1;
                for row in table {
                    let text = |cell: &Cell| {
                        matches!(cell, Cell::Own { .. }).then(|| cell.paragraphs().join("\n"))
                    };
                    let kind = if is_header(&row) { "table_header" } else { "table_row" };
                    add(kind, tables, None, Some(row.iter().map(text).collect()));
                }
            }
        }
    }
    rows
}
