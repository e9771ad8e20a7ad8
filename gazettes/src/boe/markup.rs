//! What the classes of the BOE's paragraphs mean.

use crisol_messages::Result;

use crate::blocks::Block;
use crate::html::{self, Dialect, Style};
use crate::xml::Parser;

pub(super) const SITE: &str = "https://www.boe.es";

fn style_of(class: &str) -> Style {
    match class.split('_').next().unwrap_or_default() {
        "libro" | "titulo" | "anexo" => Style::Heading(1),
        "capitulo" => Style::Heading(2),
        "seccion" | "subseccion" | "centro" => Style::Heading(3),
        "articulo" => Style::Heading(4),
        "sangrado" | "cita" => Style::Indented,
        _ => Style::Paragraph,
    }
}

pub(super) fn blocks(source: &str) -> Result<Vec<Block>> {
    let mut parser = Parser::new(source);
    let mut blocks = Vec::new();
    parser.root("documento")?;
    while let Some(part) = parser.child()? {
        match part.local_name().as_ref() {
            "texto" => blocks.extend(html::blocks(&mut parser, &Dialect { style_of, site: SITE })?),
            _ => parser.skip()?,
        }
    }
    Ok(blocks)
}
