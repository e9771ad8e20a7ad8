//! From a document's XML to its blocks, and to the lines that describe it.

use crisol_messages::Result;
use quick_xml::events::BytesStart;

use super::kinds::kind;
use crate::blocks::Block;
use crate::html::Style;
use crate::writer::{Body, OpenCell, Writer};
use crate::xml::Parser;

/// The typefaces that are set above or below the line, and so stand within a word.
const SHIFTED_TYPEFACES: [&str; 4] = ["51", "52", "53", "54"];

#[derive(Default)]
pub(super) struct Facts {
    /// The root's name.
    pub(super) kind: String,
    pub(super) title: String,
    pub(super) agencies: Vec<String>,
    pub(super) subagencies: Vec<String>,
    pub(super) dockets: Vec<String>,
    pub(super) rins: Vec<String>,
    pub(super) cfr: Vec<String>,
    /// As in `[FR Doc. 2016-08717 Filed 4-14-16; 8:45 am]`.
    pub(super) filing: String,
    pub(super) pages: Vec<i64>,
    /// Of a presidential document: the name of its inner element, the lines above its title, its last
    /// date, and the name of the picture of its signature.
    pub(super) form: String,
    pub(super) captions: Vec<String>,
    pub(super) dateline: String,
    pub(super) signature: String,
}

#[derive(Default)]
struct Reader {
    facts: Facts,
    writer: Writer,
    /// The name of a picture that is a signature if a `PSIG` comes next.
    picture: Option<String>,
    is_after_title: bool,
}

pub(super) fn read(source: &str) -> Result<(Facts, Body)> {
    let mut parser = Parser::new(source);
    let mut reader = Reader::default();
    reader.facts.kind = parser.any_root()?.local_name().as_ref().to_owned();
    if kind(&reader.facts.kind).is_none() {
        return Err(parser.error("it is not a document of the Federal Register"));
    }
    reader.read_children(&mut parser, false)?;
    parser.end()?;
    reader.end_picture();
    Ok((reader.facts, reader.writer.finish()))
}

impl Reader {
    fn is_presidential(&self) -> bool {
        self.facts.kind == "PRESDOCU"
    }

    fn end_picture(&mut self) {
        if self.picture.take().is_some() {
            self.writer.add(Block::Image(String::new()));
        }
    }

    /// Many files have lost the spaces around their inline elements.
    fn end_word(&mut self) {
        let line = &mut self.writer.line;
        if line.as_str().ends_with(|c: char| c.is_alphanumeric() || ".,;:)”".contains(c)) {
            line.end_word();
        }
    }

    /// The parser's limit on depth bounds the recursion.
    fn read_children(&mut self, parser: &mut Parser, is_in_line: bool) -> Result<()> {
        while let Some(element) = parser.child_after(|text| self.writer.line.push(text))? {
            match element.local_name().as_ref() {
                "SU" => _ = parser.add_raised_to(&mut self.writer.line)?,
                "E" if is_shifted(parser, &element)? => self.read_children(parser, true)?,
                name @ ("E" | "FR" | "FTREF" | "PRTPAGE" | "AC") => {
                    if name == "PRTPAGE" {
                        let page = parser.attribute(&element, "P")?;
                        self.facts.pages.extend(page.and_then(|it| it.parse::<i64>().ok()));
                    }
                    // An accent belongs to the letter before it.
                    let parts_words = name != "AC";
                    parts_words.then(|| self.end_word());
                    self.read_children(parser, true)?;
                    parts_words.then(|| self.end_word());
                }
                "LI" if is_in_line => {
                    self.writer.line.space();
                    self.read_children(parser, true)?;
                }
                name => self.read_block(parser, name, &element)?,
            }
        }
        Ok(())
    }

    /// Closes the current element, and gives its text without writing it.
    fn take_line(&mut self, parser: &mut Parser) -> Result<String> {
        self.writer.end_block();
        self.read_children(parser, true)?;
        Ok(std::mem::take(&mut self.writer.line).finish())
    }

    fn read_block(&mut self, parser: &mut Parser, name: &str, element: &BytesStart) -> Result<()> {
        if name == "PSIG" {
            self.facts.signature = self.picture.take().unwrap_or_default();
        }
        self.end_picture();
        let is_title = self.facts.title.is_empty()
            && name == if self.is_presidential() { "HD" } else { "SUBJECT" };
        let was_after_title = std::mem::replace(&mut self.is_after_title, is_title);
        match name {
            _ if is_title => self.facts.title = self.take_line(parser)?,
            "LI" if was_after_title => {
                let rest = self.take_line(parser)?;
                self.facts.title = format!("{} {rest}", self.facts.title).trim().to_owned();
                self.is_after_title = true;
            }
            "GID" | "MID" => self.picture = Some(parser.line()?),
            // It holds only the typesetter's code for the signature.
            "PSIG" => parser.skip()?,
            "GPOTABLE" => {
                self.writer.start_table();
                self.read_children(parser, false)?;
                self.writer.end_table();
            }
            "BOXHD" => self.read_table_head(parser)?,
            "ROW" => {
                self.writer.start_row();
                self.read_children(parser, false)?;
            }
            "ENT" => {
                self.writer.start_cell(OpenCell::default());
                self.read_children(parser, true)?;
                self.writer.end_cell();
            }
            "TNOTE" => {
                self.writer.end_table();
                self.read_paragraph(parser, name, Style::Indented)?;
                self.writer.start_table();
            }
            _ => self.read_paragraph(parser, name, style_of(parser, name, element)?)?,
        }
        Ok(())
    }

    fn read_paragraph(&mut self, parser: &mut Parser, name: &str, style: Style) -> Result<()> {
        let is_above_title = self.facts.title.is_empty();
        if self.is_presidential() && self.facts.form.is_empty() {
            name.clone_into(&mut self.facts.form);
        }
        self.writer.end_block();
        let outer = self.writer.style;
        if style != Style::Paragraph {
            self.writer.style = style;
        }
        self.read_children(parser, matches!(style, Style::Heading(_)))?;
        let (facts, line) = (&mut self.facts, self.writer.line.as_str());
        match name {
            _ if line.is_empty() => {}
            "FRDOC" => line.clone_into(&mut facts.filing),
            "DATE" => line.clone_into(&mut facts.dateline),
            "DEPDOC" => facts.dockets.push(line.to_owned()),
            "RIN" => facts.rins.push(line.to_owned()),
            _ if !is_above_title => {}
            "AGENCY" => facts.agencies.push(line.to_owned()),
            "SUBAGY" => facts.subagencies.push(line.to_owned()),
            "CFR" => facts.cfr.push(line.to_owned()),
            _ => facts.captions.push(line.to_owned()),
        }
        self.writer.end_block();
        self.writer.style = outer;
        Ok(())
    }

    /// Its headings come as a tree, each with its depth. A column gets those that are above it.
    fn read_table_head(&mut self, parser: &mut Parser) -> Result<()> {
        let mut headings: Vec<(usize, String)> = Vec::new();
        while let Some(heading) = parser.child()? {
            let depth = parser.attribute(&heading, "H")?.and_then(|it| it.parse().ok());
            headings.push((depth.unwrap_or(1).clamp(1, 8), self.take_line(parser)?));
        }
        let deepest = headings.iter().map(|(depth, _)| *depth).max().unwrap_or(0);
        let is_leaf = |at: usize| headings.get(at + 1).is_none_or(|next| next.0 <= headings[at].0);
        for row in 1..=deepest {
            self.writer.start_row();
            for (at, (_, text)) in headings.iter().enumerate().filter(|(_, it)| it.0 == row) {
                let below = (at + 1..headings.len()).take_while(|&next| headings[next].0 > row);
                self.writer.start_cell(OpenCell {
                    is_header: true,
                    rows: if is_leaf(at) { deepest + 1 - row } else { 1 },
                    columns: below.filter(|&next| is_leaf(next)).count(),
                    blocks: Vec::new(),
                });
                self.writer.line.push(text);
            }
        }
        self.writer.end_cell();
        Ok(())
    }
}

fn is_shifted(parser: &Parser, element: &BytesStart) -> Result<bool> {
    let typeface = parser.attribute(element, "T")?.unwrap_or_default();
    Ok(SHIFTED_TYPEFACES.contains(&typeface.as_str()) || typeface.len() > 2)
}

fn style_of(parser: &Parser, name: &str, element: &BytesStart) -> Result<Style> {
    Ok(match name {
        "HD" => {
            let source = parser.attribute(element, "SOURCE")?.unwrap_or_default();
            let level = source.strip_prefix("HD").and_then(|it| it.parse::<u8>().ok());
            Style::Heading(level.map_or(1, |level| level.min(5) + 1))
        }
        "SECTNO" | "SUBJECT" => Style::Heading(4),
        "FTNT" | "EXTRACT" | "NOTE" => Style::Indented,
        _ => Style::Paragraph,
    })
}
