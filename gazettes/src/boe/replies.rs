//! Checking what the publisher replies: a day's summary, and the document that was asked for.

use std::collections::HashSet;

use crisol_messages::crawl::{Item, Summary};
use crisol_messages::{Error, Period, Result};
use jiff::civil::Date;

use crate::document::is_id;
use crate::xml::Parser;
use crate::{BadReply, Oddity};

/// The API's envelope, in which its errors come too.
#[derive(Default)]
struct Envelope {
    code: String,
    text: String,
    date: Option<Date>,
    summary: Summary,
}

/// Empty for a day with no gazette. Only the API's own 404 says that, and not any server's.
pub(super) fn read_summary(status: u16, source: &str, date: Date) -> Result<Summary, BadReply> {
    let mut envelope = Envelope::default();
    let mut parser = Parser::new(source);
    let read = parser.root("response").and_then(|_| envelope.read(&mut parser, ""));
    read.and_then(|()| parser.end()).map_err(|error| BadReply::Unreadable(error.message))?;

    let Envelope { code, text, date: found, mut summary } = envelope;
    match (status, code.as_str()) {
        (404, "404") => return Ok(Summary::default()),
        (200, "200") => {}
        (_, "200") => return Err(BadReply::Unreadable("its status is not 200".to_owned())),
        _ => return Err(BadReply::Error(format!("{code:.10} {text:.200}"))),
    }
    if found != Some(date) {
        let found = found.map_or("no day".to_owned(), |found| found.to_string());
        return Err(BadReply::Unreadable(format!("it is the summary of {found}")));
    }
    if summary.editions.is_empty() || summary.items.is_empty() {
        return Err(BadReply::Unreadable("it lists no edition, or no item".to_owned()));
    }
    // An item can be listed twice, and its XML offered only once.
    summary.items.sort_by_key(|item| !item.has_xml);
    let mut seen = HashSet::new();
    summary.items.retain(|item| seen.insert(item.id.clone()));
    Ok(summary)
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

/// Fails unless this is one whole document with that id.
pub(super) fn check_document(source: &str, id: &str, listed_on: Date) -> Result<Vec<Oddity>> {
    let (mut found, mut dated, mut has_text) = (String::new(), String::new(), false);
    let mut parser = Parser::new(source);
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
