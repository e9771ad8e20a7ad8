//! Walks an XML tree with quick-xml, and refuses what is not one whole, harmless document.

use std::fmt::Display;

use crisol_messages::{Error, Result};
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::lines::Lines;
use super::raised;

const DEPTH_MAX: usize = 200;

pub(super) struct Parser<'a> {
    source: &'a str,
    reader: Reader<&'a [u8]>,
    depth: usize,
}

/// Of a file that starts so.
pub(super) fn root_name(start: &str) -> Option<String> {
    let mut reader = Reader::from_str(start);
    loop {
        match reader.read_event().ok()? {
            Event::Start(root) => return Some(root.local_name().as_ref().to_owned()),
            Event::Empty(_) | Event::Eof => return None,
            _ => {}
        }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn new(source: &'a str) -> Self {
        let mut reader = Reader::from_str(source);
        reader.config_mut().expand_empty_elements = true;
        Self { source, reader, depth: 0 }
    }

    /// Opens the root element.
    pub(super) fn root(&mut self, expected: &str) -> Result<BytesStart<'a>> {
        let root = self.any_root()?;
        let name = root.local_name();
        match name.as_ref() {
            name if name == expected => Ok(root.clone()),
            name => Err(self
                .error(format_args!("its root is <{name:.40}>, where <{expected}> was expected"))
                .hint("leave it out; it is no document of a gazette that `crisol gazettes` lists, and a day's summary only lists documents")),
        }
    }

    pub(super) fn any_root(&mut self) -> Result<BytesStart<'a>> {
        loop {
            let cause = match self.event()? {
                Event::Start(root) if root.local_name().as_ref().eq_ignore_ascii_case("html") => {
                    "it is an HTML page, perhaps an error page, and not the gazette's XML"
                }
                Event::Start(root) => return Ok(root),
                Event::DocType(doctype) if doctype.contains("<!ENTITY") => {
                    "it declares entities, which the gazette never does"
                }
                Event::Text(text) if !text.trim().is_empty() => {
                    "it starts with text, so it is not XML"
                }
                Event::Eof => "it is empty",
                _ => continue,
            };
            return Err(self.error(cause));
        }
    }

    /// Where the last event ended, in the source.
    pub(super) fn position(&self) -> usize {
        self.reader.buffer_position() as usize
    }

    /// Checks that nothing follows the root.
    pub(super) fn end(&mut self) -> Result<()> {
        loop {
            match self.event()? {
                Event::Eof => return Ok(()),
                Event::Comment(_) | Event::PI(_) => {}
                Event::Text(text) if text.trim().is_empty() => {}
                _ => return Err(self.error("there is more after the end of the document")),
            }
        }
    }

    /// Opens the current element's next child, or closes the element and gives `None`. The text on
    /// the way goes to `text`.
    pub(super) fn child_after(
        &mut self,
        mut text: impl FnMut(&str),
    ) -> Result<Option<BytesStart<'a>>> {
        loop {
            match self.event()? {
                Event::Start(child) => return Ok(Some(child)),
                Event::End(_) => return Ok(None),
                Event::Text(piece) => text(&piece),
                Event::CData(piece) => text(&piece),
                Event::GeneralRef(entity) => text(self.resolve(&entity, &mut [0; 4])?),
                Event::Eof => return Err(self.error("it ends in the middle of the document")),
                _ => {}
            }
        }
    }

    pub(super) fn child(&mut self) -> Result<Option<BytesStart<'a>>> {
        self.child_after(|_| {})
    }

    /// Closes the current element, giving `text` all the text within it.
    pub(super) fn content(&mut self, mut text: impl FnMut(&str)) -> Result<()> {
        let depth = self.depth;
        while self.depth >= depth {
            if self.child_after(&mut text)?.is_some_and(|child| child.local_name().as_ref() == "br")
            {
                text(" ");
            }
        }
        Ok(())
    }

    /// Closes the current element, and adds all the text within it as it is written. False if an attribute
    /// is malformed, or a `<sup>` starts with a space, which its line may lose.
    pub(super) fn add_characters(&mut self, written: &mut String) -> Result<bool> {
        let (depth, mut raised, mut is_sound) = (self.depth, Vec::new(), true);
        while self.depth >= depth {
            let Some(child) = self.child_after(|text| written.push_str(text))? else { continue };
            raised.extend((child.local_name().as_ref() == "sup").then_some(written.len()));
            is_sound &= child.attributes().with_checks(false).all(|attribute| {
                attribute.is_ok_and(|it| it.normalized_value(XmlVersion::Implicit1_0).is_ok())
            });
        }
        Ok(is_sound && !raised.iter().any(|&at| written[at..].starts_with(char::is_whitespace)))
    }

    pub(super) fn skip(&mut self) -> Result<()> {
        self.content(|_| {})
    }

    /// Closes the current element, and gives its text on one line.
    pub(super) fn line(&mut self) -> Result<String> {
        let mut line = Lines::default();
        self.add_to(&mut line)?;
        Ok(line.finish())
    }

    /// Closes the current element, and adds its text to a line.
    pub(super) fn add_to(&mut self, line: &mut Lines) -> Result<()> {
        let depth = self.depth;
        while self.depth >= depth {
            let Some(child) = self.child_after(|text| line.push(text))? else { continue };
            match child.local_name().as_ref() {
                "br" => line.space(),
                "sup" => _ = self.add_raised_to(line)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Closes the current `<sup>`, and adds its text to a line. Gives how many images it has.
    pub(super) fn add_raised_to(&mut self, line: &mut Lines) -> Result<u64> {
        let depth = self.depth;
        let mut content = String::new();
        let mut images = 0;
        while self.depth >= depth {
            let Some(child) = self.child_after(|text| content.push_str(text))? else { continue };
            match child.local_name().as_ref() {
                "img" => images += 1,
                "br" | "p" => content.push(' '),
                _ => {}
            }
        }
        raised::push(line, &content);
        Ok(images)
    }

    /// `None` if it is absent or empty.
    pub(super) fn attribute(&self, element: &BytesStart, name: &str) -> Result<Option<String>> {
        let found = element.try_get_attribute(name).map_err(|cause| self.error(cause))?;
        let Some(attribute) = found else { return Ok(None) };
        let value = attribute
            .normalized_value(XmlVersion::Implicit1_0)
            .map_err(|cause| self.error(cause))?;
        Ok(Some(value.trim().to_owned()).filter(|value| !value.is_empty()))
    }

    pub(super) fn error(&self, cause: impl Display) -> Error {
        self.error_at(self.reader.buffer_position(), cause)
    }

    fn event(&mut self) -> Result<Event<'a>> {
        let event = self.reader.read_event().map_err(|cause| {
            let is_cut =
                self.reader.buffer_position() as usize >= self.source.len() && self.depth > 0;
            let why = if is_cut {
                "it ends in the middle of the document"
            } else {
                "it is not well-formed XML"
            };
            self.error_at(
                self.reader.error_position(),
                format_args!("{why} ({:.200})", innermost(&cause)),
            )
        })?;
        match event {
            Event::Start(_) if self.depth == DEPTH_MAX => {
                return Err(self
                    .error(format_args!("its elements nest over the limit of {DEPTH_MAX} deep")));
            }
            Event::Start(_) => self.depth += 1,
            // quick-xml refuses an end that has no start.
            Event::End(_) => self.depth -= 1,
            _ => {}
        }
        Ok(event)
    }

    fn resolve<'b>(&self, entity: &BytesRef, buffer: &'b mut [u8; 4]) -> Result<&'b str> {
        match entity.resolve_char_ref().map_err(|cause| self.error(cause))? {
            Some(character) => Ok(character.encode_utf8(buffer)),
            None => resolve_xml_entity(entity).ok_or_else(|| {
                self.error(format_args!("&{:.40}; is not an entity of XML", &**entity))
            }),
        }
    }

    fn error_at(&self, position: u64, cause: impl Display) -> Error {
        let before = &self.source[..self.source.floor_char_boundary(position as usize)];
        let line = before.split('\n').count();
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Error::bad_input(format!("line {line}, column {column}: {cause}"))
            .hint("download the document again")
    }
}

/// quick-xml's own message is only the kind of fault. Its source has the detail.
fn innermost(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), innermost)
}
