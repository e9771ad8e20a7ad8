//! Which reader a source is for.

use crisol_messages::Result;

use crate::blocks::Block;
use crate::document::{Document, Field, Format};
use crate::origin::Origin;
use crate::{ALL, DEFAULT, Gazette, pdf, plain, web_page};

/// An XML file shows whose it is within so many bytes.
const START_BYTES: usize = 16 << 10;

/// The gazette of a file that starts so.
pub fn recognising(format: Format, source: &str) -> Option<&'static dyn Gazette> {
    let end = if format == Format::Xml { START_BYTES } else { source.len() };
    let start = &source[..source.floor_char_boundary(end)];
    ALL.iter().copied().find(|gazette| gazette.recognises(format, start))
}

/// The default gazette says what is wrong with XML that none recognises.
pub fn gazette_for(format: Format, source: &str) -> Option<&'static dyn Gazette> {
    recognising(format, source).or((format == Format::Xml).then_some(DEFAULT))
}

/// Fills in every column that follows from a document's source and origin.
pub fn derive(document: &mut Document, source: &str) -> Result<()> {
    let format = document.format();
    if let Some(gazette) = gazette_for(format, source) {
        document[Field::GazetteName] = gazette.name().into();
        return gazette.read(document, source, &Origin::decode(&document[Field::CameWith])?);
    }
    match format {
        Format::Pdf => pdf::derive(document, source)?,
        Format::Html => web_page::derive(document, source),
        _ => plain::derive(document, source, DEFAULT)?,
    }
    Ok(())
}

/// A document's body.
pub fn blocks(format: Format, source: &str, text: &str, origin: &Origin) -> Result<Vec<Block>> {
    match (gazette_for(format, source), format) {
        (Some(gazette), _) => gazette.blocks(format, source, origin),
        (_, Format::Pdf) => pdf::blocks(source),
        (_, Format::Html) => Ok(web_page::blocks(source)),
        _ => Ok(plain::blocks(text, format == Format::Markdown)),
    }
}

/// What a segment's keys call a document's source: its gazette's name, or one of these.
const TEXT_FILES: &str = "text files";
const PAGES: &str = "PDFs or web pages";

pub fn source_key(format: Format, gazette: Option<&str>) -> &str {
    gazette.unwrap_or(if matches!(format, Format::Html | Format::Pdf) { PAGES } else { TEXT_FILES })
}

/// Whose reports the documents of a source fill. Text files are read for the default gazette's acts.
pub fn reporting_on(source_key: &str) -> Option<&'static dyn Gazette> {
    if source_key == TEXT_FILES { Some(DEFAULT) } else { crate::named(source_key).ok() }
}
