//! Checking what the publisher replies: a day's summary, and the document that was asked for.

use std::collections::HashSet;

use crisol_messages::crawl::{Item, Summary};
use crisol_messages::{Error, Period, Result};
use jiff::civil::Date;

use super::xml::Parser;
use super::{decode, is_id};

/// The API's envelope, in which its errors come too.
#[derive(Default)]
struct Envelope {
    code: String,
    text: String,
    date: Option<Date>,
    summary: Summary,
}

/// What the API says, unless it is a summary.
pub struct ApiError {
    pub code: String,
    pub text: String,
}

/// The outer error means that this is no reply of the API's, or none about that day.
pub fn read_summary(bytes: &[u8], date: Date) -> Result<Result<Summary, ApiError>> {
    let (source, mut envelope) = (decode(bytes, None)?, Envelope::default());
    let mut parser = Parser::new(&source);
    parser.root("response")?;
    envelope.read(&mut parser, "")?;
    parser.end()?;

    let Envelope { code, text, date: found, mut summary } = envelope;
    if code != "200" {
        return Ok(Err(ApiError { code, text }));
    }
    if found != Some(date) {
        let found = found.map_or("no day".to_owned(), |found| found.to_string());
        return Err(Error::bad_input(format!("it is the summary of {found}")));
    }
    if summary.editions.is_empty() || summary.items.is_empty() {
        return Err(Error::bad_input("it lists no edition, or no item"));
    }
    // An item can be listed twice, and its XML offered only once.
    summary.items.sort_by_key(|item| !item.has_xml);
    let mut seen = HashSet::new();
    summary.items.retain(|item| seen.insert(item.id.clone()));
    Ok(Ok(summary))
}

impl Envelope {
    /// Reads the current element's children. Items count wherever they are nested.
    fn read(&mut self, parser: &mut Parser, section: &str) -> Result<()> {
        while let Some(element) = parser.child()? {
            match element.local_name().as_ref() {
                "code" => self.code = parser.line()?,
                "text" => self.text = parser.line()?,
                "fecha_publicacion" => self.date = Period::day(&parser.line()?),
                "item" => self.summary.items.push(read_item(parser, section)?),
                "diario" => {
                    let number = parser.attribute(&element, "numero")?;
                    self.summary.editions.push(number.unwrap_or_default());
                    self.read(parser, section)?;
                }
                "seccion" => {
                    let code = parser.attribute(&element, "codigo")?.unwrap_or_default();
                    self.read(parser, &code.to_uppercase())?;
                }
                _ => self.read(parser, section)?,
            }
        }
        Ok(())
    }
}

fn read_item(parser: &mut Parser, section: &str) -> Result<Item> {
    let mut item = Item { id: String::new(), section: section.to_owned(), has_xml: false };
    while let Some(field) = parser.child()? {
        match field.local_name().as_ref() {
            "identificador" => item.id = parser.line()?,
            "url_xml" => item.has_xml = !parser.line()?.is_empty(),
            _ => parser.skip()?,
        }
    }
    if !is_id(&item.id) {
        return Err(parser.error(format_args!("an item has `{:.40}` for its id", item.id)));
    }
    Ok(item)
}

/// Why a question about a day can miss a document that its summary lists.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Oddity {
    NoText,
    OtherDate,
}

/// Fails unless this is one whole document with that id.
pub fn check_document(bytes: &[u8], id: &str, listed_on: Date) -> Result<Vec<Oddity>> {
    let source = decode(bytes, None)?;
    let (mut found, mut dated, mut has_text) = (String::new(), String::new(), false);
    let mut parser = Parser::new(&source);
    parser.root("documento")?;
    while let Some(part) = parser.child()? {
        match part.local_name().as_ref() {
            "metadatos" => {
                while let Some(field) = parser.child()? {
                    match field.local_name().as_ref() {
                        "identificador" if found.is_empty() => found = parser.line()?,
                        "fecha_publicacion" if dated.is_empty() => dated = parser.line()?,
                        _ => parser.skip()?,
                    }
                }
            }
            "texto" => parser.content(|text| has_text = has_text || !text.trim().is_empty())?,
            _ => parser.skip()?,
        }
    }
    parser.end()?;
    if found.is_empty() {
        return Err(Error::bad_input("it is a document with no id"));
    }
    if found != id {
        return Err(Error::bad_input(format!("it is another document, {found:.40}")));
    }
    let other_date = (Period::day(&dated) != Some(listed_on)).then_some(Oddity::OtherDate);
    Ok(other_date.into_iter().chain((!has_text).then_some(Oddity::NoText)).collect())
}
