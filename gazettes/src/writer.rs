//! Builds blocks from the text and structure of any markup, in the order of reading.

use std::mem::take;

use crisol_messages::Value;

use crate::blocks::{Block, Cell};
use crate::document::{Document, Field};
use crate::grid::Grid;
use crate::html::Style;
use crate::lines::Lines;

/// The content of a table that is nested deeper counts as that of the cell around it.
const TABLES_MAX: usize = 32;
/// A cell with more paragraphs holds a part of the page, and not a value.
const CELL_PARAGRAPHS_MAX: usize = 8;
/// Such as `(12)` or `—`, before an item of a list.
const MARKER_CHARS_MAX: usize = 8;

#[derive(Default)]
pub(crate) struct Writer {
    pub(crate) line: Lines,
    /// Of the text that comes next.
    pub(crate) style: Style,
    blocks: Vec<Block>,
    tables: Vec<OpenTable>,
    ignored_tables: usize,
    images: u64,
}

#[derive(Default)]
struct OpenTable {
    before: Vec<Block>,
    rows: Vec<Vec<OpenCell>>,
    is_in_cell: bool,
}

#[derive(Default)]
pub(crate) struct OpenCell {
    pub(crate) is_header: bool,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) blocks: Vec<Block>,
}

/// A document's content.
pub(crate) struct Body {
    pub(crate) blocks: Vec<Block>,
    pub(crate) images: u64,
}

impl Writer {
    pub(crate) fn end_block(&mut self) {
        let text = take(&mut self.line).finish();
        self.blocks.extend((!text.is_empty()).then_some(match self.style {
            Style::Heading(level) => Block::Heading { level, text },
            Style::Indented | Style::Value => Block::Paragraph { indent: 1, text },
            Style::Paragraph | Style::Label => Block::Paragraph { indent: 0, text },
        }));
    }

    pub(crate) fn add(&mut self, block: Block) {
        self.end_block();
        self.images += u64::from(matches!(block, Block::Image(_)));
        self.blocks.push(block);
    }

    /// For a picture that stands inside a sentence.
    pub(crate) fn count_image(&mut self) {
        self.images += 1;
    }

    pub(crate) fn start_table(&mut self) {
        self.end_block();
        match self.tables.len() {
            TABLES_MAX => self.ignored_tables += 1,
            _ => {
                self.tables.push(OpenTable { before: take(&mut self.blocks), ..Default::default() })
            }
        }
    }

    /// Gives what was written to the open cell. What is in no cell, such as a caption, goes before
    /// the table.
    pub(crate) fn end_cell(&mut self) -> Option<()> {
        self.end_block();
        let table = self.tables.last_mut().filter(|_| self.ignored_tables == 0)?;
        let cell = table.rows.last_mut().and_then(|row| row.last_mut());
        let cell = cell.filter(|_| take(&mut table.is_in_cell));
        cell.map_or(&mut table.before, |cell| &mut cell.blocks).append(&mut self.blocks);
        Some(())
    }

    pub(crate) fn start_row(&mut self) {
        if let Some(table) = self.end_cell().and(self.tables.last_mut()) {
            table.rows.push(Vec::new());
        }
    }

    pub(crate) fn start_cell(&mut self, cell: OpenCell) {
        if let Some(table) = self.end_cell().and(self.tables.last_mut()) {
            match table.rows.last_mut() {
                Some(row) => row.push(cell),
                None => table.rows.push(vec![cell]),
            }
            table.is_in_cell = true;
        }
    }

    pub(crate) fn end_table(&mut self) {
        if self.end_cell().is_none() {
            self.ignored_tables = self.ignored_tables.saturating_sub(1);
        } else if let Some(OpenTable { before, mut rows, .. }) = self.tables.pop() {
            self.blocks = before;
            rows.retain(|row| !row.is_empty());
            if is_layout(&rows) {
                rows.into_iter().for_each(|row| add_as_text(&mut self.blocks, row));
            } else {
                self.blocks.push(table(rows));
            }
        }
    }

    pub(crate) fn finish(mut self) -> Body {
        while !self.tables.is_empty() {
            self.end_table();
        }
        self.end_block();
        Body { blocks: self.blocks, images: self.images }
    }
}

/// Whether a table only places text on the page, as those of old sites and of numbered lists do.
fn is_layout(rows: &[Vec<OpenCell>]) -> bool {
    let is_large = |cell: &OpenCell| {
        cell.blocks.len() > CELL_PARAGRAPHS_MAX
            || cell.blocks.iter().any(|block| matches!(block, Block::Table(_)))
    };
    rows.len() <= 1 || rows.iter().all(|row| row.len() == 1) || rows.iter().flatten().any(is_large)
}

fn add_as_text(blocks: &mut Vec<Block>, row: Vec<OpenCell>) {
    let mut cells = row.into_iter().map(|cell| cell.blocks).filter(|it| !it.is_empty()).peekable();
    while let Some(cell) = cells.next() {
        match (&cell[..], cells.peek_mut().and_then(|next| next.first_mut())) {
            ([Block::Paragraph { text: marker, .. }], Some(Block::Paragraph { text, .. }))
                if marker.chars().nth(MARKER_CHARS_MAX).is_none() =>
            {
                *text = format!("{marker} {text}");
            }
            _ => blocks.extend(cell),
        }
    }
}

fn table(rows: Vec<Vec<OpenCell>>) -> Block {
    let mut grid = Grid::default();
    for row in rows {
        grid.start_row();
        for OpenCell { is_header, rows, columns, blocks } in row {
            let paragraphs = blocks.iter().flat_map(Block::lines).collect();
            grid.push(Cell::Own { paragraphs, is_header }, rows.max(1), columns.max(1));
        }
        grid.fill_from_above();
    }
    Block::Table(grid.into_rows())
}

impl Body {
    /// Fills in the title, and the text, which starts with it.
    pub(crate) fn store(&self, document: &mut Document, title: &str) {
        let mut text = title.to_owned();
        let mut add = |line: &str| {
            if !line.is_empty() {
                text.extend((!text.is_empty()).then_some('\n'));
                text.push_str(line);
            }
        };
        for block in &self.blocks {
            match block {
                Block::Heading { text, .. } | Block::Paragraph { text, .. } => add(text),
                other => other.lines().iter().for_each(|line| add(line)),
            }
        }
        document[Field::NoText] = Value::Boolean(text.len() == title.len());
        document[Field::Images] = self.images.into();
        document[Field::Title] = title.into();
        document[Field::Text] = text.into();
    }
}
