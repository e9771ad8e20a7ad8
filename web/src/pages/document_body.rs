//! A document's blocks, with the matches of a search marked.

use askama::Template;
use askama::filters::HtmlSafe;
use crisol_core::Stop;
use crisol_messages::{Result, Row, Value};
use crisol_search::Marker;

/// Later matches are counted and not marked, so that a search for `de` does not double a long page.
const MARKS_MAX: usize = 5000;

/// Pieces of text. A match has its number, from 1, and links to the next.
#[derive(Template, Default)]
#[template(
    source = r##"{% for (text, mark) in self.0 %}{% if let Some(number) = mark %}<a id="m{{ number }}" href="#m{{ number + 1 }}" tabindex="-1"><mark>{{ text }}</mark></a>{% else %}{{ text }}{% endif %}{% endfor %}"##,
    ext = "html"
)]
pub(super) struct Text(Vec<(String, Option<usize>)>);

impl HtmlSafe for Text {}

pub(super) enum Block {
    /// Its HTML level, its number among the headings, and its level in the document.
    Heading(usize, usize, i64, Text),
    Paragraph(i64, Text),
    Entry(i64, Text, Text),
    /// Its address, if that is on the web.
    Image(Option<String>),
    /// Its number, and its rows.
    Table(i64, Vec<Vec<Cell>>),
}

pub(super) struct Cell {
    pub(super) text: Text,
    is_header: bool,
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl Cell {
    pub(super) fn tag(&self) -> &'static str {
        if self.is_header { "th" } else { "td" }
    }
}

pub(super) struct Body {
    marker: Option<Marker>,
    stop: Stop,
    pub(super) matches: usize,
    pub(super) blocks: Vec<Block>,
    /// Each heading's level in the document, and its text.
    pub(super) headings: Vec<(i64, String)>,
    /// The levels of the headings that the next block is under.
    open_levels: Vec<i64>,
}

impl Body {
    pub(super) fn new(marker: Option<Marker>, stop: Stop) -> Self {
        Self {
            marker,
            stop,
            matches: 0,
            blocks: Vec::new(),
            headings: Vec::new(),
            open_levels: Vec::new(),
        }
    }

    pub(super) fn text(&mut self, text: String) -> Result<Text> {
        let marks = self
            .marker
            .as_mut()
            .map(|marker| marker.marks(&text, &self.stop))
            .transpose()?
            .unwrap_or_default();
        let first = self.matches + 1;
        self.matches += marks.len();
        let (mut pieces, mut done) = (Vec::new(), 0);
        for (number, mark) in (first..=MARKS_MAX).zip(marks) {
            pieces.extend([
                (text[done..mark.start].to_owned(), None),
                (text[mark.clone()].to_owned(), Some(number)),
            ]);
            done = mark.end;
        }
        pieces.push((if done == 0 { text } else { text[done..].to_owned() }, None));
        Ok(Text(pieces))
    }

    /// Takes a row of `show --blocks`.
    pub(super) fn add(&mut self, row: Row) -> Result<()> {
        let Ok([kind, level, text, cells, spans]) = <[Value; 5]>::try_from(row) else {
            return Ok(());
        };
        let level = level.as_integer().unwrap_or(0);
        let text = if let Value::Text(text) = text { text } else { String::new() };
        let block = match kind.as_text().unwrap_or_default() {
            "heading" => {
                // Levels that a document skips are closed up, for a screen reader.
                self.open_levels.retain(|&open| open < level);
                self.open_levels.push(level);
                self.headings.push((level, text.clone()));
                Block::Heading(
                    (self.open_levels.len() + 1).min(6),
                    self.headings.len(),
                    level,
                    self.text(text)?,
                )
            }
            "paragraph" => Block::Paragraph(level.min(3), self.text(text)?),
            "image" => Block::Image(Some(text).filter(|address| address.starts_with("https://"))),
            "entry" => {
                let mut parts = cells.into_items().into_iter();
                let label = self.text(parts.next().unwrap_or_default())?;
                Block::Entry(level.min(3), label, self.text(parts.next().unwrap_or_default())?)
            }
            kind => return self.add_table_row(level, kind == "table_header", cells, spans),
        };
        self.blocks.push(block);
        Ok(())
    }

    fn add_table_row(
        &mut self,
        table: i64,
        is_header: bool,
        cells: Value,
        spans: Value,
    ) -> Result<()> {
        let mut row = Vec::new();
        for (text, span) in cells.into_items().into_iter().zip(spans.into_items()) {
            let (rows, columns) = span.split_once('x').unwrap_or_default();
            let [rows, columns] = [rows, columns].map(|count| count.parse().unwrap_or(1));
            row.push(Cell {
                is_header: is_header && !text.is_empty(),
                text: self.text(text)?,
                rows,
                columns,
            });
        }
        match self.blocks.last_mut() {
            Some(Block::Table(number, rows)) if *number == table => rows.push(row),
            _ => self.blocks.push(Block::Table(table, vec![row])),
        }
        Ok(())
    }
}
