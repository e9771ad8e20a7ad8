//! Events as the XML of Event Viewer and of `wevtutil`, which has no root.

use crisol_messages::{Error, Result};
use quick_xml::Reader;
use quick_xml::escape::{resolve_xml_entity, unescape};
use quick_xml::events::{BytesStart, Event};

use super::section::Section;
use super::sink::{EventSink, LineCounter};
use crate::event::Draft;

const DEPTH_MAX: usize = 100;

pub(super) fn recognises(start: &str) -> bool {
    !start.contains("<documento") && (next_event(start, 0).is_some() || start.contains("<Events"))
}

pub(super) fn next_event(text: &str, from: usize) -> Option<usize> {
    let is_tag =
        |at: &usize| text.as_bytes().get(at + 6).is_none_or(|&it| it <= b' ' || it == b'>');
    memchr::memmem::find_iter(&text.as_bytes()[from..], b"<Event").map(|at| from + at).find(is_tag)
}

/// Each event is read by itself, so that a bad one costs no other.
pub(super) fn read(text: &str, sink: &mut EventSink) -> Result<()> {
    let (mut walker, mut lines) = (Walker::default(), LineCounter::default());
    let mut next = next_event(text, 0);
    if next.is_none() && !text.contains("<Events") {
        return Err(Error::bad_input("it has no <Event>").hint("export the log as XML or .evtx"));
    }
    let mut sound_until = Some(0);
    loop {
        if let Some(end) =
            sound_until.filter(|&end| is_wreckage(&text[end..next.unwrap_or(text.len())]))
        {
            sink.lose_about(1, format_args!("line {} is damaged", lines.at(text, end)));
        }
        let Some(start) = next else { return Ok(()) };
        let (accepted, end) = match walker.fill(&text[start..], &mut sink.draft) {
            Ok(length) => (sink.accept()?, start + length),
            Err(cause) => (Err(cause), start + 1),
        };
        if let Err(cause) = accepted {
            sink.lose(1, format_args!("the event on line {}: {cause}", lines.at(text, start)));
        }
        (sound_until, next) = (Some(end).filter(|&end| end > start + 1), next_event(text, end));
    }
}

/// Whether what stands between two events is what is left of another.
fn is_wreckage(between: &str) -> bool {
    between.contains('\0') || between.contains("</Event>")
}

#[derive(Default)]
pub(super) struct Walker {
    /// Of the element that is open, while it is a leaf.
    name: String,
    value: String,
}

impl Walker {
    /// Reads the event that a text starts with, and gives its length.
    pub(super) fn fill(&mut self, text: &str, draft: &mut Draft) -> Result<usize, String> {
        draft.clear();
        let mut reader = Reader::from_str(text);
        let (mut depth, mut section, mut is_leaf) = (0, Section::Other, false);
        loop {
            let event = reader.read_event().map_err(ill_formed)?;
            if let Event::Start(element) | Event::Empty(element) = &event {
                depth += 1;
                let name = element.local_name().into_inner();
                if name == "Event" && (depth == 2 || (depth > 2 && section != Section::UserData)) {
                    return Err("the next one starts before it ends".to_owned());
                }
                match depth {
                    1 => {}
                    2 => section = Section::named(name),
                    DEPTH_MAX.. => {
                        return Err(format!("it nests over the limit of {DEPTH_MAX} deep"));
                    }
                    _ => self.open(element, section, draft)?,
                }
                is_leaf = depth > 2;
            }
            match event {
                Event::End(_) | Event::Empty(_) => {
                    if std::mem::take(&mut is_leaf) {
                        section.take_leaf(&self.name, &self.value, draft);
                    }
                    depth -= 1;
                    if depth == 0 {
                        return Ok(reader.buffer_position() as usize);
                    }
                }
                Event::Text(piece) if is_leaf => self.value.push_str(&piece),
                Event::CData(piece) if is_leaf => self.value.push_str(&piece),
                Event::GeneralRef(entity) if is_leaf => match entity.resolve_char_ref() {
                    Ok(Some(letter)) => self.value.push(letter),
                    _ => match resolve_xml_entity(&entity) {
                        Some(letter) => self.value.push_str(letter),
                        None => self.value.extend(["&", &entity, ";"]),
                    },
                },
                Event::Eof => return Err("it is cut short".to_owned()),
                _ => {}
            }
        }
    }

    fn open(
        &mut self,
        element: &BytesStart,
        section: Section,
        draft: &mut Draft,
    ) -> Result<(), String> {
        let name = element.local_name().into_inner();
        name.clone_into(&mut self.name);
        self.value.clear();
        if element.attributes_raw().is_empty() {
            return Ok(());
        }
        for attribute in element.attributes().with_checks(false) {
            let attribute = attribute.map_err(ill_formed)?;
            let value = unescape(&attribute.value).map_err(ill_formed)?;
            if section.take_attribute(name, attribute.key.into_inner(), &value, draft) {
                value.as_ref().clone_into(&mut self.name);
            }
        }
        Ok(())
    }
}

fn ill_formed(cause: impl std::fmt::Display) -> String {
    format!("it is not well-formed XML ({cause})")
}
