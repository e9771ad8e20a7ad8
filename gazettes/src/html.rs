//! From the HTML inside a gazette's XML to blocks.

use crisol_messages::Result;
use quick_xml::events::BytesStart;

use crate::blocks::{Block, Cell};
use crate::grid::Grid;
use crate::lines::Lines;
use crate::xml::Parser;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Style {
    Heading(u8),
    #[default]
    Paragraph,
    Indented,
    Label,
    Value,
}

/// What is particular to a gazette's markup.
pub(crate) struct Dialect {
    /// Of a paragraph's `class`.
    pub(crate) style_of: fn(&str) -> Style,
    /// Goes before an address that starts with a slash.
    pub(crate) site: &'static str,
}

pub(crate) fn is_block(name: &str) -> bool {
    matches!(
        name,
        "p" | "dt"
            | "dd"
            | "dl"
            | "table"
            | "caption"
            | "blockquote"
            | "div"
            | "pre"
            | "hr"
            | "ul"
            | "ol"
            | "li"
            | "h1"
            | "h2"
            | "h3"
            | "h4"
            | "h5"
            | "h6"
    )
}

/// Closes the current element, and gives its content.
pub(crate) fn blocks(parser: &mut Parser, dialect: &Dialect) -> Result<Vec<Block>> {
    let mut reader = Reader { dialect, blocks: Vec::new(), line: Lines::default() };
    reader.read_children(parser, Style::Paragraph, 0)?;
    reader.end_block(Style::Paragraph, 0);
    Ok(reader.blocks)
}

struct Reader<'a> {
    dialect: &'a Dialect,
    blocks: Vec<Block>,
    line: Lines,
}

impl Reader<'_> {
    /// The parser's limit on depth bounds the recursion.
    fn read_children(&mut self, parser: &mut Parser, style: Style, indent: u8) -> Result<()> {
        while let Some(element) = parser.child_after(|text| self.line.push(text))? {
            let name = element.local_name();
            let name: &str = name.as_ref();
            match name {
                "sup" => _ = parser.add_raised_to(&mut self.line)?,
                "img" => {
                    self.end_block(style, indent);
                    let address = parser.attribute(&element, "src")?.unwrap_or_default();
                    let site = if address.starts_with('/') { self.dialect.site } else { "" };
                    self.blocks.push(Block::Image(format!("{site}{address}")));
                    self.read_children(parser, style, indent)?;
                }
                "table" => {
                    self.end_block(style, indent);
                    let mut grid = Grid::default();
                    self.read_rows(parser, &mut grid)?;
                    let rows = grid.into_rows();
                    self.blocks.extend((!rows.is_empty()).then_some(Block::Table(rows)));
                }
                _ if is_block(name) => {
                    self.end_block(style, indent);
                    let is_deeper = name == "blockquote" || (name == "dl" && style == Style::Value);
                    let inner_indent = indent.saturating_add(is_deeper.into());
                    let inner = self.style_of(parser, &element, style)?;
                    self.read_children(parser, inner, inner_indent)?;
                    self.end_block(inner, inner_indent);
                }
                _ => {
                    if matches!(name, "br" | "td" | "th" | "tr") {
                        self.line.space();
                    }
                    self.read_children(parser, style, indent)?;
                }
            }
        }
        Ok(())
    }

    fn style_of(&self, parser: &Parser, element: &BytesStart, outer: Style) -> Result<Style> {
        Ok(match element.local_name().as_ref().as_bytes() {
            b"dt" => Style::Label,
            b"dd" => Style::Value,
            b"li" => Style::Indented,
            [b'h', level @ b'1'..=b'6'] => Style::Heading(level - b'0'),
            b"p" if outer != Style::Value => {
                (self.dialect.style_of)(&parser.attribute(element, "class")?.unwrap_or_default())
            }
            _ => outer,
        })
    }

    fn end_block(&mut self, style: Style, indent: u8) {
        if self.line.as_str().is_empty() {
            return;
        }
        let text = std::mem::take(&mut self.line).finish();
        let block = match (style, self.blocks.last_mut()) {
            (Style::Value, Some(Block::Entry { indent: own, value, .. })) if *own == indent => {
                *value = format!("{value} {text}").trim_start().to_owned();
                return;
            }
            (Style::Heading(level), _) => Block::Heading { level, text },
            (Style::Label, _) => Block::Entry { indent, label: text, value: String::new() },
            (Style::Paragraph, _) => Block::Paragraph { indent, text },
            (Style::Indented | Style::Value, _) => Block::Paragraph { indent: indent.max(1), text },
        };
        self.blocks.push(block);
    }

    /// What a table holds outside its cells, such as a caption, goes before it.
    fn read_rows(&mut self, parser: &mut Parser, grid: &mut Grid) -> Result<()> {
        while let Some(element) = parser.child_after(|text| self.line.push(text))? {
            match element.local_name().as_ref() {
                "tr" => {
                    grid.start_row();
                    self.read_rows(parser, grid)?;
                    grid.fill_from_above();
                }
                name @ ("td" | "th") => {
                    let span = |name| -> Result<usize> {
                        let span = parser.attribute(&element, name)?.and_then(|it| it.parse().ok());
                        Ok(span.unwrap_or(1).max(1))
                    };
                    let (rows, columns) = (span("rowspan")?, span("colspan")?);
                    let lines = |block: Block| match block {
                        Block::Image(_) => vec!["[image]".to_owned()],
                        other => other.lines(),
                    };
                    let paragraphs =
                        blocks(parser, self.dialect)?.into_iter().flat_map(lines).collect();
                    grid.push(Cell::Own { paragraphs, is_header: name == "th" }, rows, columns);
                }
                "thead" | "tbody" | "tfoot" => self.read_rows(parser, grid)?,
                _ => self.read_children(parser, Style::Paragraph, 0)?,
            }
            self.end_block(Style::Paragraph, 0);
        }
        self.end_block(Style::Paragraph, 0);
        Ok(())
    }
}
