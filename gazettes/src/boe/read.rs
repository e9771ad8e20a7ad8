//! From a document's XML to its columns.

use crisol_messages::{Error, Result, Value};

use super::body::Body;
use super::{acts, appointments, awards, markup, metadata, references};
use crate::document::{Document, Field, is_id};
use crate::lines::leaves_text;
use crate::reports::{self, Reference};
use crate::xml::Parser;

/// Fills in the metadata, and gives the links to other acts. `read_body` must close each `<texto>`.
fn read_parts(
    document: &mut Document,
    source: &str,
    mut read_body: impl FnMut(&mut Parser) -> Result<()>,
) -> Result<Vec<Reference>> {
    document[Field::Id] = Value::Null;
    let mut links = Vec::new();
    let mut parser = Parser::new(source);
    let root = parser.root("documento")?;
    document[Field::Updated] = parser.attribute(&root, "fecha_actualizacion")?.into();
    while let Some(part) = parser.child()? {
        match part.local_name().as_ref() {
            "metadatos" | "analisis" => metadata::read(&mut parser, document, &mut links)?,
            "texto" => read_body(&mut parser)?,
            _ => parser.skip()?,
        }
    }
    parser.end()?;

    if !is_id(document.text(Field::Id)) {
        return Err(Error::bad_input(
            "its <identificador> is missing, or is not an id such as BOE-A-2015-1234",
        )
        .hint("download the document again"));
    }
    Ok(links)
}

pub(super) fn characters(source: &str) -> Result<Option<String>> {
    let (mut document, mut written) = (Document::default(), String::with_capacity(source.len()));
    let mut is_plain = true;
    read_parts(&mut document, source, |parser| {
        is_plain &= parser.add_characters(&mut written)?;
        Ok(())
    })?;
    let has_text = leaves_text(&written);
    written.extend(["\n", document.text(Field::Title)]);
    Ok((is_plain && has_text).then_some(written))
}

pub(super) fn derive(document: &mut Document, source: &str) -> Result<()> {
    let mut body = Body::with_capacity(source.len());
    let links = read_parts(document, source, |parser| body.read(parser))?;
    document[Field::Images] = body.images.into();
    document[Field::NoText] = Value::Boolean(body.text().is_empty());

    let title = document.text(Field::Title).to_owned();
    acts::derive(document, &title, &body.signed_text());
    let lines = [title.as_str(), body.text()].into_iter().filter(|part| !part.is_empty());
    document[Field::Text] = lines.collect::<Vec<_>>().join("\n").into();
    document[Field::Title] = title.into();
    derive_rows(document, source, links)
}

/// Few documents have rows in their body, so only those are parsed again for their structure.
fn derive_rows(document: &mut Document, source: &str, mut links: Vec<Reference>) -> Result<()> {
    if awards::is_award(document) {
        let awards = awards::awards(document, &markup::blocks(source)?);
        document[Field::Awards] = reports::encode(&awards)?;
    }
    if !document.text(Field::Id).starts_with("BOE-B") {
        let appointments = appointments::appointments(document, || markup::blocks(source))?;
        document[Field::Appointments] = reports::encode(&appointments)?;
        if !links.iter().any(|link| !link.is_later && link.kind.is_change()) {
            links.extend(references::in_title(document.text(Field::Title)));
        }
    }
    document[Field::References] = reports::encode(&links)?;
    Ok(())
}
