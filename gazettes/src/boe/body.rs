//! `<texto>`: a line for each paragraph, table row or list item.

use std::ops::Range;

use crisol_messages::Result;

use super::acts::SignedText;
use crate::html::is_block;
use crate::lines::Lines;
use crate::xml::Parser;

#[derive(Default)]
pub(super) struct Body {
    lines: Lines,
    pub(super) images: u64,
    /// Tables and quotations, in order.
    set_apart: Vec<Range<usize>>,
    royal_signature: Option<Range<usize>>,
}

#[derive(Clone, Copy, Default)]
struct Within {
    row: bool,
    set_apart: bool,
}

impl Body {
    pub(super) fn with_capacity(bytes: usize) -> Self {
        Self { lines: Lines::with_capacity(bytes), ..Self::default() }
    }

    pub(super) fn text(&self) -> &str {
        self.lines.as_str()
    }

    pub(super) fn signed_text(&self) -> SignedText<'_> {
        SignedText {
            text: self.text(),
            set_apart: &self.set_apart,
            royal_signature: self.royal_signature.clone(),
        }
    }

    pub(super) fn read(&mut self, parser: &mut Parser) -> Result<()> {
        self.lines.end_line();
        self.read_children(parser, Within::default())
    }

    /// The parser's limit on depth bounds the recursion.
    fn read_children(&mut self, parser: &mut Parser, within: Within) -> Result<()> {
        while let Some(element) = parser.child_after(|text| self.lines.push(text))? {
            let name = element.local_name();
            let name: &str = name.as_ref();
            if name == "sup" {
                self.images += parser.add_raised_to(&mut self.lines)?;
                continue;
            }
            let gap: fn(&mut Lines) = match name {
                "tr" => Lines::end_line,
                "br" => Lines::space,
                "td" | "th" => Lines::end_cell,
                _ if is_block(name) && within.row => Lines::end_cell,
                _ if is_block(name) => Lines::end_line,
                _ => |_| {},
            };
            let sets_apart = matches!(name, "table" | "blockquote");
            let start = self.text().len();
            self.images += u64::from(name == "img");

            gap(&mut self.lines);
            let inner = Within {
                row: within.row || name == "tr",
                set_apart: within.set_apart || sets_apart,
            };
            self.read_children(parser, inner)?;
            gap(&mut self.lines);

            let place = start..self.text().len();
            if within.set_apart || place.is_empty() {
                continue;
            }
            if sets_apart {
                self.set_apart.push(place);
            } else if is_block(name) && element.attributes_raw().contains("firma_") {
                self.note_signature(parser.attribute(&element, "class")?.as_deref(), place);
            }
        }
        Ok(())
    }

    /// The first royal signature is the document's own; annexes come after it.
    fn note_signature(&mut self, class: Option<&str>, place: Range<usize>) {
        match (class, &mut self.royal_signature) {
            (Some("firma_rey"), None) => self.royal_signature = Some(place),
            (Some(_), Some(signature)) if signature.end == place.start => signature.end = place.end,
            _ => {}
        }
    }
}
