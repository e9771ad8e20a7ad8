//! The text of a Formex file.

use std::mem::take;

use crisol_messages::Result;
use quick_xml::events::BytesStart;

use crate::blocks::Block;
use crate::html::Style;
use crate::writer::{OpenCell, Writer};
use crate::xml::Parser;

/// These describe an act, and are no part of its text.
pub(super) const DESCRIPTIONS: [&str; 5] =
    ["BIB.INSTANCE", "INFO.CONSLEG", "INFO.PROD", "FAM.COMP", "BIB.DATA"];
/// These stand within a word or a sentence.
const INLINE: &str = "HT DATE FT LINK IE ADDR EXPONENT IND REF.DOC REF.DOC.OJ REF.DOC.SE \
    REF.DOC.ECR REF.NP.ECR NO.CASE NO.ECLI NO.ELI NO.DOC.C";
/// These have spaces around them, and share a paragraph with their neighbours.
const RUN_IN: &str = "NO.P NO.PARAG TXT TERM FORMULA EXPR FRACTION DIVIDEND DIVISOR OVER OP.MATH \
    OP.CMP ROOT BAR SUM ITEM.REF";

struct Reader<'a> {
    writer: &'a mut Writer,
    /// Set until the first title, if that is the document's.
    wants_title: bool,
    title: Vec<String>,
    /// They stand inside sentences, and are written after the text.
    footnotes: Vec<Block>,
    /// The open line holds only the number of the paragraph that comes next.
    has_only_number: bool,
}

fn read_with(source: &str, writer: &mut Writer, wants_title: bool) -> Result<Vec<String>> {
    let mut parser = Parser::new(source);
    parser.any_root()?;
    let mut reader = Reader::new(writer, wants_title);
    reader.read_children(&mut parser)?;
    parser.end()?;
    let Reader { title, footnotes, .. } = reader;
    writer.end_block();
    footnotes.into_iter().for_each(|note| writer.add(note));
    Ok(title)
}

/// Gives the title, if it is wanted apart from the text.
pub(super) fn read(source: &str, writer: &mut Writer, wants_title: bool) -> Result<String> {
    read_with(source, writer, wants_title).map(|lines| lines.join(" "))
}

pub(super) fn title_lines(source: &str) -> Result<Vec<String>> {
    read_with(source, &mut Writer::default(), true)
}

impl<'a> Reader<'a> {
    fn new(writer: &'a mut Writer, wants_title: bool) -> Self {
        Self {
            writer,
            wants_title,
            title: Vec::new(),
            footnotes: Vec::new(),
            has_only_number: false,
        }
    }

    /// Closes the current element, and gives its lines without writing them.
    fn take_lines(&mut self, parser: &mut Parser) -> Result<Vec<String>> {
        let mut writer = Writer::default();
        let mut inner = Reader::new(&mut writer, false);
        inner.read_children(parser)?;
        self.footnotes.append(&mut inner.footnotes);
        Ok(writer.finish().blocks.iter().flat_map(Block::lines).collect())
    }

    /// The parser's limit on depth bounds the recursion.
    fn read_children(&mut self, parser: &mut Parser) -> Result<()> {
        loop {
            let child = parser.child_after(|text| {
                self.has_only_number &= text.trim().is_empty();
                self.writer.line.push(text);
            })?;
            let Some(element) = child else { return Ok(()) };
            self.read_element(parser, element.local_name().as_ref(), &element)?;
        }
    }

    fn read_element(
        &mut self,
        parser: &mut Parser,
        name: &str,
        element: &BytesStart,
    ) -> Result<()> {
        let kind = parser.attribute(element, "TYPE")?.unwrap_or_default();
        let is_in = |names: &str| names.split(' ').any(|known| known == name);
        match name {
            _ if DESCRIPTIONS.contains(&name) => parser.skip()?,
            "TITLE" if take(&mut self.wants_title) => self.title = self.take_lines(parser)?,
            "HT" if kind == "SUP" => _ = parser.add_raised_to(&mut self.writer.line)?,
            "NOTE" => {
                let text = self.take_lines(parser)?.join(" ");
                self.footnotes
                    .extend((!text.is_empty()).then_some(Block::Paragraph { indent: 1, text }));
                self.writer.line.end_word();
            }
            "QUOT.START" | "QUOT.END" => {
                let code = parser.attribute(element, "CODE")?.unwrap_or_default();
                let sign = u32::from_str_radix(&code, 16).ok().and_then(char::from_u32);
                self.writer.line.push(&String::from_iter(sign));
                parser.skip()?;
            }
            "INCL.ELEMENT" => {
                (kind != "FORMEX.DOC").then(|| self.writer.count_image());
                self.read_children(parser)?;
            }
            "CORPUS" => {
                self.writer.start_table();
                self.read_children(parser)?;
                self.writer.end_table();
            }
            "ROW" => {
                self.writer.start_row();
                self.read_children(parser)?;
            }
            "CELL" => {
                let span = |name| -> Result<usize> {
                    Ok(parser.attribute(element, name)?.and_then(|it| it.parse().ok()).unwrap_or(1))
                };
                let (rows, columns) = (span("ROWSPAN")?, span("COLSPAN")?);
                let is_header = kind == "HEADER";
                self.writer.start_cell(OpenCell { is_header, rows, columns, blocks: Vec::new() });
                self.read_children(parser)?;
                self.writer.end_cell();
            }
            _ if is_in(INLINE) => self.read_children(parser)?,
            _ if is_in(RUN_IN) => {
                self.writer.line.space();
                self.read_children(parser)?;
                self.writer.line.space();
                self.has_only_number = name.starts_with("NO.");
            }
            _ => self.read_block(parser, name)?,
        }
        Ok(())
    }

    fn read_block(&mut self, parser: &mut Parser, name: &str) -> Result<()> {
        if !self.has_only_number {
            self.writer.end_block();
        }
        let outer = self.writer.style;
        self.writer.style = match name {
            "TITLE" => Style::Heading(2),
            "TI.ART" | "STI.ART" => Style::Heading(4),
            "LIST" | "QUOT.S" => Style::Indented,
            _ => outer,
        };
        self.read_children(parser)?;
        self.writer.end_block();
        (self.writer.style, self.has_only_number) = (outer, false);
        Ok(())
    }
}
